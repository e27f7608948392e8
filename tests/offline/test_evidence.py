"""Each advised change comes with the evidence for it."""

import bellmap as bm
from tests.support.logs import steps


def test_on_a_small_log_each_change_shows_the_evidence_that_chose_it():
    changes = []
    for seed in range(8):
        log = steps(8, 20, seed)
        for change in bm.improve(log, gamma=0.95).changes:
            tries = ((log.state == change.state) & (log.action == change.action)).sum()
            assert change.tries == tries
            assert change.advantage.low < change.advantage.estimate < change.advantage.high
            changes.append(change)
    assert len(changes) >= 4
