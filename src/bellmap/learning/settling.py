"""Say when a run of `estimate` has not found the policy's value, and what would help.

A value starts as a first guess, usually 0. Bootstrapping, and episodes that are cut short, can keep
much of that guess alive, so that a value looks steady and is still wrong. A value has *settled*
when almost none of it is the first guess; `rules/first_guess.py` measures that share.

Importance sampling can fail in a second way. Its ratio rho has a mean of 1, but most of that may
lie in episodes which the behaviour has never played. The mean that was observed is then far lower.
"""

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import BellmapError
from bellmap.results.run import Run

if TYPE_CHECKING:
    from bellmap.learning.rules.importance_sampling import WeightedReturns

# A value has settled if no more than this share of it is a first guess. It is a round figure: a
# lower one would flag values that are good enough, and a higher one would pass a visible bias.
SETTLED_SHARE = 0.01
# A run's note starts with these words if its verdict must repeat the note.
NOT_SETTLED = "not settled: "
# Below this mean of rho, the behaviour has missed too much of the policy's play. It is a round
# figure that leaves room for the noise of that mean.
_MIN_MEAN_RATIO = 0.8

_BEHAVIOR_ADVICE = "give a behavior closer to the policy, a shorter episode_limit, or more episodes"
_NEVER_LIKE_THE_POLICY = "the behavior never played the rest of an episode as the policy would"
_ZERO_BY_RATIOS = f"the estimate is 0 only because {_NEVER_LIKE_THE_POLICY}"


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a run's values rest on. The rule updates these arrays in place as the run goes on."""

    pair_shares: Floats
    """Per pair: the share of its value that is still a first guess."""
    offsets: Ints
    """Where each state's pairs begin. All the pairs of a state hold the same value."""
    returns: "WeightedReturns | None"
    """The sums behind the values, if those are means of returns."""
    is_weighted: bool
    """False for ordinary importance sampling."""

    @property
    def state_shares(self) -> Floats:
        """Per state: the share of its value that is still a first guess."""
        return np.asarray(self.pair_shares[self.offsets[:-1]])

    @property
    def is_zero_by_ratios(self) -> Flags:
        """Per state: whether it has an ordinary estimate from returns whose ratios are all 0.

        That estimate is 0, and is unbiased like any other. A weighted one would be 0 / 0.
        """
        if self.returns is None or self.is_weighted:
            return np.zeros(len(self.offsets) - 1, bool)
        return np.asarray((self.returns.counts > 0) & (self.returns.weight == 0))

    def has_estimate(self) -> Flags:
        """Flag the pairs whose mean of returns is more than a first guess."""
        is_zero = np.repeat(self.is_zero_by_ratios, np.diff(self.offsets))
        return np.asarray((self.pair_shares <= SETTLED_SHARE) | is_zero)


def with_evidence_checked(run: Run, evidence: Evidence | None) -> Run:
    """Return the run with a note on whatever its values lack. Features give no `evidence`.

    Raises:
        BellmapError: If the values are means of returns, and no start state has an estimate.
    """
    if evidence is None:
        return run
    table = run.table
    starts = np.flatnonzero((table.start > 0) & ~table.space.terminal)
    if evidence.returns is not None and not run.interrupted:
        _require_start_estimate(run, evidence.returns, starts)

    notes = []
    reason = _why_not_settled(run, evidence, starts)
    if reason is not None:
        notes.append(NOT_SETTLED + reason)
    was_played = table.space.visits_by_state(run.visits) > 0
    n_without_estimate = np.count_nonzero(was_played & ~table.visited)
    if n_without_estimate > 0:
        notes.append(
            f"{n_without_estimate:,} of the states played have no estimate, since too little was "
            "seen of how the policy goes on from them"
        )
    n_zero = np.count_nonzero(evidence.is_zero_by_ratios)
    is_already_said = n_zero == 1 and _ZERO_BY_RATIOS in (reason or "")
    if n_zero > 0 and not is_already_said:
        notes.append(f"in {n_zero:,} of the states played, {_ZERO_BY_RATIOS}")
    if run.note:
        notes.append(run.note)
    note = "; ".join(notes) if notes else None
    return dataclasses.replace(run, note=note)


def _require_start_estimate(run: Run, returns: "WeightedReturns", starts: Ints) -> None:
    """Refuse a mean of returns in which none of the states `starts` has an estimate."""
    # For a mean of returns, the table counts a state as visited only once it has an estimate.
    if run.table.visited[starts].any():
        return
    has_returns = returns.counts[starts].any()
    every_ratio_is_zero = not returns.weight[starts].any()
    if has_returns and every_ratio_is_zero:
        cause = f"{_NEVER_LIKE_THE_POLICY}; {_BEHAVIOR_ADVICE}"
    else:
        cause = _explain_first_guesses(run)
    raise BellmapError(f"the start has no estimate, since {cause}")


def _why_not_settled(run: Run, evidence: Evidence, starts: Ints) -> str | None:
    """Say why the value of the start distribution cannot be trusted, or return None if it can."""
    mean_ratio = _mean_ratio(evidence.returns, starts)
    if mean_ratio == 0 and not evidence.is_weighted:
        return f"{_ZERO_BY_RATIOS}; {_BEHAVIOR_ADVICE}"
    if mean_ratio < _MIN_MEAN_RATIO:
        return (
            f"the episodes played stand for only about {mean_ratio:.0%} of the policy's own; "
            f"{_BEHAVIOR_ADVICE}"
        )
    guessed_share = float(run.table.start[starts] @ evidence.state_shares[starts])
    if guessed_share > SETTLED_SHARE:
        return (
            f"{guessed_share:.0%} of the start's value is still a first guess, "
            f"since {_explain_first_guesses(run)}"
        )
    return None


def _mean_ratio(returns: "WeightedReturns | None", starts: Ints) -> float:
    """Return the mean of rho over the returns from the states `starts`, or 1 if there are none."""
    if returns is None or not returns.counts[starts].any():
        return 1.0
    return float(returns.weight[starts].sum() / returns.counts[starts].sum())


def _explain_first_guesses(run: Run) -> str:
    """Say why first guesses remain in the values, and what would remove them."""
    cause = "too little play was followed to its end"
    advice = []
    if run.learner in ("td0", "n-step", "td-lambda", "lambda-return"):
        # Where episodes are very long, these fade a first guess too slowly for more steps to help.
        advice.append('method="monte-carlo"')
    advice.append("more steps or episodes")

    episode_limit = run.settings["episode_limit"]
    assert isinstance(episode_limit, int)
    if run.episode_lengths.max(initial=0) >= episode_limit:
        cause += f" (episodes are cut at step {episode_limit:,})"
        is_live = run.table.model is None
        if is_live:
            advice.append("a longer episode_limit, in an environment that allows it")
        else:
            advice.append("a longer episode_limit")
    if run.objective.gamma == 1:
        advice.append("a gamma below 1 if the policy may never end")
    return f"{cause}; give {', or '.join(advice)}"
