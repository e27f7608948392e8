"""A policy that the user proposes is judged if the log covers it."""

import pytest

import bellmap as bm
from tests.support.log_forms import FULL_LOG
from tests.support.logs import TODAY, holds, machine, steps


def test_a_proposed_policy_is_judged_or_refused(folder):
    log, mine = steps(200), {"worn": "service"}
    found = bm.improve(log, gamma=0.95, policy=mine)
    assert holds(found.value, bm.evaluate(machine(), TODAY | mine).start_value)
    assert [each.state for each in found.changes] == ["worn"]
    (folder / "mine.csv").write_text(
        "state,action\ngood,run\nworn,service\npoor,service\nfailed,replace"
    )
    best = bm.solve(machine())
    assert (
        bm.improve(log, gamma=0.95, policy="mine.csv").value
        == bm.improve(log, gamma=0.95, policy=best).value
    )
    with pytest.raises(bm.BellmapError, match="never tried replace in state worn"):
        bm.improve(log, gamma=0.95, policy={"worn": "replace"})
    # This one never lets a machine fail, so it does not matter what it would do then.
    assert bm.improve(log, gamma=0.95, policy=best.policy | {"failed": "run"}).gain.low > 0


def test_a_table_may_propose_one_change(folder):
    state, action = FULL_LOG.state.iloc[0], FULL_LOG.action.iloc[0]
    (folder / "mine.csv").write_text(f"state,action\n{state},{action}\n")
    gains = [
        bm.improve(FULL_LOG, gamma=0.9, policy=each).gain for each in ({state: action}, "mine.csv")
    ]
    assert gains[0] == gains[1]
    assert bm.improve(FULL_LOG, gamma=0.9, policy={}).gain.high == 0
