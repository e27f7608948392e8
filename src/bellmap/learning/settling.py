"""Saying when a run of `estimate` has not found the policy's value, and what would help."""

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.errors import BellmapError
from bellmap.results.run import Run

if TYPE_CHECKING:
    from bellmap.learning.rules.importance_sampling import WeightedReturns

# A value of which no more than this share is a first guess counts as settled.
SETTLED_SHARE = 0.01
# The start of a note that the verdict must carry.
NOT_SETTLED = "not settled: "
# The mean of rho tends to 1. Far below that, the behaviour has missed much of the policy's play.
_LEAST_MEAN_RATIO = 0.8
_UNLIKE = "the behavior never played the rest of an episode as the policy would"
_CLOSER = "give a behavior closer to the policy, a shorter episode_limit, or more episodes"


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a run's values rest on. The arrays change as the run goes on."""

    pair_shares: Floats
    first_pairs: Ints
    returns: "WeightedReturns | None"
    """The sums behind the values, if those are means of returns."""

    @property
    def guessed(self) -> Floats:
        """Per state: the share of its value that is still a first guess."""
        return np.asarray(self.pair_shares[self.first_pairs])


def with_evidence_checked(run: Run, evidence: Evidence) -> Run:
    """Note what the values of `run` lack. A mean of returns that says nothing is refused."""
    space = run.table.space
    starts = np.flatnonzero((run.table.start > 0) & ~space.terminal)
    if evidence.returns is not None and not run.interrupted and not run.table.visited[starts].any():
        is_unlike = (
            evidence.returns.counts[starts].any() and not evidence.returns.weight[starts].any()
        )
        cause = f"{_UNLIKE}; {_CLOSER}" if is_unlike else _unfinished(run)
        raise BellmapError(f"the start has no estimate, since {cause}")

    notes = []
    chances = run.table.start[starts]
    guessed = float(chances @ evidence.guessed[starts])
    mean_ratio = _mean_ratio(evidence, starts)
    if mean_ratio < _LEAST_MEAN_RATIO:
        notes.append(
            f"{NOT_SETTLED}the episodes played stand for only about {mean_ratio:.0%} of the "
            f"policy's own; {_CLOSER}"
        )
    elif guessed > SETTLED_SHARE:
        notes.append(
            f"{NOT_SETTLED}{guessed:.0%} of the start's value is still a first guess, "
            f"since {_unfinished(run)}"
        )
    if missed := np.count_nonzero(~run.table.visited & (space.visits_by_state(run.visits) > 0)):
        notes.append(
            f"{missed:,} of the states played have no estimate, since too little was seen of how "
            "the policy goes on from them"
        )
    if run.note:
        notes.append(run.note)
    return dataclasses.replace(run, note="; ".join(notes) or None)


def _mean_ratio(evidence: Evidence, starts: Ints) -> float:
    """Return the mean of rho over the returns from the starts; 1 if there are none."""
    returns = evidence.returns
    if returns is None or not returns.counts[starts].any():
        return 1.0
    return float(returns.weight[starts].sum() / returns.counts[starts].sum())


def _unfinished(run: Run) -> str:
    """Say why first guesses are left, and what would remove them."""
    limit = run.settings["episode_limit"]
    assert isinstance(limit, int)
    cause = "too little play was followed to its end"
    advice = ["more steps or episodes"]
    if run.learner in ("td0", "n-step"):
        # Where episodes are very long, these fade a first guess too slowly for more steps to help.
        advice.insert(0, 'method="monte-carlo"')
    if run.episode_lengths.max(initial=0) >= limit:
        cause += f" (episodes are cut at step {limit:,})"
        is_live = run.table.model is None
        needs = ", in an environment that allows it" if is_live else ""
        advice.append(f"a longer episode_limit{needs}")
    if run.objective.gamma == 1:
        advice.append("a gamma below 1 if the policy may never end")
    return f"{cause}; give {', or '.join(advice)}"
