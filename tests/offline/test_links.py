"""Rows that are missing from a log lose only their own steps."""

import bellmap as bm
from tests.support.log_forms import FULL_LOG, fingerprint
from tests.support.logs import steps


def test_missing_rows_do_not_join_two_distant_steps():
    log = steps(3, 40).drop(columns=["next_state", "terminated"])
    holed = log[log.step != 20]
    cut = holed.assign(episode=2 * holed.episode + (holed.step > 20))
    assert bm.from_log(holed, gamma=0.9).fingerprint == bm.from_log(cut, gamma=0.9).fingerprint


def test_many_missing_rows_lose_only_their_own_steps():
    holed = FULL_LOG.sample(frac=0.75, random_state=0)
    assert fingerprint(holed) == fingerprint(holed[["state", "action", "cost", "next_state"]])
