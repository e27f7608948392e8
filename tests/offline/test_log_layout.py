"""A log that is laid out for reading gives the same model as a plain one."""

import pandas as pd
import pytest

import bellmap as bm
from tests.support.log_forms import FULL_LOG, PLAIN_LOG, WEEKS, dated, fingerprint


def written_once(log, heading):
    return log.assign(**{heading: log[heading].mask(log[heading].duplicated())})


def with_total(log, label_heading):
    total = pd.DataFrame([{label_heading: "Total", "cost": log.cost.sum()}])
    return pd.concat([log.astype({"episode": object, "step": object}), total])


@pytest.mark.parametrize(
    "log",
    [
        dated(stage=FULL_LOG.step),
        dated(stage=FULL_LOG.step, date=WEEKS),
        PLAIN_LOG.assign(duration=1, stage="live"),
        PLAIN_LOG[["cost", "action", "step", "episode", "state"]],
        PLAIN_LOG.set_axis(
            ["Unit ID", "Time step", "Current state", "Action taken", "Cost"], axis=1
        ),
        written_once(PLAIN_LOG, "episode"),
        written_once(PLAIN_LOG.sort_values("step"), "step"),
        with_total(PLAIN_LOG, "episode"),
        with_total(PLAIN_LOG, "state"),
        with_total(written_once(PLAIN_LOG, "episode"), "step"),
        pd.concat(with_total(rows, "action") for _, rows in PLAIN_LOG.groupby("episode")),
    ],
)
def test_ordinary_layouts(folder, log):
    log.to_csv("log.csv", index=False)
    log.to_excel("log.xlsx", index=False)
    assert {fingerprint(log), fingerprint("log.csv"), fingerprint("log.xlsx")} == {
        fingerprint(PLAIN_LOG)
    }


def test_a_forgotten_unit_is_refused():
    log = PLAIN_LOG.sort_values("step")
    with pytest.raises(bm.ModelError, match="episode cell is empty"):
        fingerprint(log.assign(episode=log.episode.mask(log.index == 40)))
