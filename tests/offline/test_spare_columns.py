"""A column of a log that may have another role is asked about."""

import numpy as np
import pytest

import bellmap as bm
from tests.support.log_forms import FULL_LOG, PLAIN_LOG, WEEKS, dated, fingerprint, shuffled


@pytest.mark.parametrize(
    ("log", "advice"),
    [
        (dated(due_date=WEEKS.to_numpy()[::-1], date=WEEKS), "--columns time="),
        (
            PLAIN_LOG.assign(Hoist="H" + PLAIN_LOG.episode.astype(str)).drop(
                columns=["episode", "step"]
            ),
            "--columns episode=Hoist",
        ),
        (
            shuffled(FULL_LOG.drop(columns="step").rename(columns={"next_state": "result"})),
            "--columns next_state=result",
        ),
        (FULL_LOG.assign(n=range(1, len(FULL_LOG) + 1)), "--columns count=n"),
    ],
)
def test_a_column_in_doubt_is_asked_about(log, advice):
    with pytest.raises(bm.ModelError, match=advice):
        fingerprint(log)


@pytest.mark.parametrize("options", [{}, {"reward": "cost"}, {"totals": "duration"}])
@pytest.mark.parametrize("durations", [[1, 8], ["short", "long"]])
def test_steps_of_different_durations_are_refused(durations, options):
    log = PLAIN_LOG.assign(duration=np.resize(durations, len(PLAIN_LOG)))
    with pytest.raises(bm.ModelError, match=r"different lengths.*--ignore duration"):
        fingerprint(log, **options)
    assert fingerprint(log, ignore="duration") == fingerprint(PLAIN_LOG)


@pytest.mark.parametrize("options", [{}, {"reward": "cost"}])
@pytest.mark.parametrize("stages", [[1, 1, 2], ["early", "late"]])
def test_a_stage_that_does_not_number_the_steps_is_refused(stages, options):
    log = PLAIN_LOG.assign(stage=np.resize(stages, len(PLAIN_LOG)))
    with pytest.raises(bm.ModelError, match=r"--state state,stage.*--ignore stage"):
        fingerprint(log, **options)
    staged = bm.from_log(log, gamma=0.9, state=["state", "stage"])
    assert staged.space.variable_names == ("state", "stage")
