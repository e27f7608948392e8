"""What `simulate` returns.

A simulated step is recorded as one number: the position of the outcome that was drawn, in the
model's arrays. Its state, action, reward and next state are looked up only when they are read.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, as_floats
from bellmap._util.errors import BellmapError, require_count
from bellmap.model.labels import Label, Labels
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective
from bellmap.results.columns import Columns
from bellmap.results.intervals import Estimate, Interval
from bellmap.results.result import Reportable

# A round figure that limits memory, since a table of the steps holds seven Python objects for each.
MAX_LOGGED_STEPS = 10_000_000
# The shares for which `Simulation.quantiles` gives the return.
_QUANTILE_SHARES = (0, 0.05, 0.25, 0.5, 0.75, 0.95, 1)
# Far more bins than a figure can show. The limit only keeps a mistake from exhausting memory.
_MAX_BINS = 10**6
# A histogram takes returns as equal if they differ by no more than this share of their size. It is
# well above the rounding error of a sum, and leaves room for bins with distinct edges.
_EQUAL_RETURNS_RTOL = 1e-6
# How far a histogram reaches to each side if every return is 0. It is NumPy's own choice.
_MARGIN_AROUND_ZERO = 0.5


class Move(NamedTuple):
    """One step of an episode.

    Attributes:
        state: The state in which the step began.
        action: The action that was played.
        reward: The reward, or the cost if the model has costs.
        next_state: The state that followed.
        terminated: Whether the step ended the episode.
    """

    state: Label
    action: Label
    reward: float
    next_state: Label
    terminated: bool


class Trajectory(Sequence[Move]):
    """One episode, which reads like a list of moves.

    Args:
        mdp: The model that was played.
        outcomes: For each step, the position of its outcome in the model's arrays.
    """

    def __init__(self, mdp: MDP, outcomes: Ints) -> None:
        self.mdp = mdp
        self._outcomes = outcomes

    def _moves(self, outcomes: Ints) -> list[Move]:
        log = StepLog.of(self.mdp, outcomes)
        states, actions, rewards, next_states, terminated = log.columns()
        return list(map(Move, states, actions, rewards, next_states, terminated))

    def __len__(self) -> int:
        return len(self._outcomes)

    def __iter__(self) -> Iterator[Move]:
        return iter(self._moves(self._outcomes))

    def __getitem__(self, index: Any) -> Any:
        moves = self._moves(np.atleast_1d(self._outcomes[index]))
        return moves if isinstance(index, slice) else moves[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))


@dataclass(frozen=True, eq=False, repr=False)
class StepLog:
    """Every step of some episodes, one episode after the other, as arrays.

    Attributes:
        states: The labels of the states.
        actions: The labels of the actions.
        state: For each step, the position of its state in `states`.
        action: For each step, the position of its action in `actions`.
        reward: For each step, its reward or cost.
        next_state: For each step, the position of its next state in `states`.
        terminated: For each step, whether it ended the episode.
    """

    states: Labels
    actions: Labels
    state: Ints
    action: Ints
    reward: Floats
    next_state: Ints
    terminated: Flags

    @classmethod
    def of(cls, mdp: MDP, outcomes: Ints) -> "StepLog":
        """Return the steps whose outcomes are at the positions `outcomes` in a model's arrays."""
        space = mdp.space
        dynamics = mdp.dynamics
        # An outcome belongs to the last pair whose outcomes begin at or before it.
        pairs = np.searchsorted(dynamics.offsets, outcomes, "right") - 1
        return cls(
            states=space.states,
            actions=space.actions,
            state=space.pair_state[pairs],
            action=space.pair_action[pairs],
            reward=dynamics.reward[outcomes],
            next_state=dynamics.next_state[outcomes],
            terminated=dynamics.terminated[outcomes],
        )

    def columns(self) -> list[list[Any]]:
        """Return a list over the steps for each field of `Move`, in that order, with labels."""
        return [
            _labels_at(self.states, self.state),
            _labels_at(self.actions, self.action),
            self.reward.tolist(),
            _labels_at(self.states, self.next_state),
            self.terminated.tolist(),
        ]


def _labels_at(labels: Labels, positions: Ints) -> list[Label]:
    """Return the labels at some positions, building each only once however often it repeats."""
    distinct_positions, inverse = np.unique(positions, return_inverse=True)
    distinct_labels = labels.at(distinct_positions)
    return list(map(distinct_labels.__getitem__, inverse.tolist()))


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Reportable):
    """What a policy earned in each of many episodes. `simulate` returns one.

    Attributes:
        objective: The model's objective.
        returns: Each episode's return under that objective. It is the discounted sum of the
            rewards, or under average reward their mean per step.
        undiscounted_returns: The plain sum of each episode's rewards.
        lengths: The number of steps in each episode.
        cut_short: For each episode, whether it ran into `episode_limit`, so that its return leaves
            something out.
        episode_limit: The most steps that an episode was allowed.
        trajectories: The first few episodes. Each is a sequence of moves, which have a `state`, an
            `action`, a `reward`, a `next_state` and `terminated`.
        name: The model's name.
        path: The file that the model was read from, which no output may replace. It is not saved.
        known_log: The `log`, or a function that makes it by playing the same episodes again.
        known_estimate: The `estimate`, or a function that computes it with the help of the model.

    Example:
        >>> import bellmap as bm
        >>> line = bm.lineworld(3, start=0, gamma=0.9)
        >>> played = bm.simulate(line, bm.solve(line), episodes=5)
        >>> round(played.mean, 2), played.lengths.tolist()
        (0.9, [2, 2, 2, 2, 2])
        >>> played.trajectories[0][-1]
        Move(state=1, action=1, reward=1.0, next_state=2, terminated=True)
    """

    objective: Objective
    returns: Floats
    undiscounted_returns: Floats
    lengths: Ints
    cut_short: Flags
    episode_limit: int
    trajectories: Sequence[Sequence[Move]]
    name: str = "model"
    path: Path | None = None
    known_log: StepLog | Callable[[], StepLog] | None = None
    known_estimate: Interval | Callable[[], Interval] | None = None

    @cached_property
    def log(self) -> StepLog | None:
        """Every step of every episode, or None if there are over 10 million steps."""
        if self.lengths.sum() > MAX_LOGGED_STEPS:
            return None
        if callable(self.known_log):
            return self.known_log()
        return self.known_log

    @property
    def totals(self) -> Floats:
        """The same as `undiscounted_returns`. A solution's `totals` are those of named rewards."""
        return self.undiscounted_returns

    @cached_property
    def estimate(self) -> Interval:
        """The `mean` together with its `interval`."""
        if callable(self.known_estimate):
            return self.known_estimate()
        if self.known_estimate is not None:
            return self.known_estimate
        sampled = Estimate.of(self.returns)
        return Interval(estimate=sampled.mean, low=sampled.low, high=sampled.high)

    @property
    def mean(self) -> float:
        """The mean of `returns`. Under average reward, the effect of the start is taken out."""
        if self.objective.average:
            return self.estimate.estimate
        return float(self.returns.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% confidence interval for the policy's value, allowing for episodes cut short."""
        return self.estimate.low, self.estimate.high

    @property
    def quantiles(self) -> dict[float, float]:
        """A dictionary from the shares 0, 0.05, 0.25, 0.5, 0.75, 0.95 and 1 to their `quantile`."""
        return {share: self.quantile(share) for share in _QUANTILE_SHARES}

    def quantile(self, share: Any) -> Any:
        """Find the least return that a given share of the episodes do not exceed.

        The answer is always a return that some episode had. Nothing is interpolated.

        Args:
            share: A number from 0 to 1, or a sequence of them.

        Returns:
            A float, or for a sequence an array with a return for each share.

        Raises:
            BellmapError: If a share is not a number from 0 to 1.

        Example:
            >>> import bellmap as bm
            >>> line = bm.lineworld(3, gamma=0.9)
            >>> played = bm.simulate(line, bm.solve(line), episodes=100)
            >>> played.quantile([0.1, 0.9]).round(2).tolist()
            [0.9, 1.0]
        """
        shares = as_floats("a quantile's share", share)
        if not ((shares >= 0) & (shares <= 1)).all():
            raise BellmapError(f"a quantile's share is from 0 to 1, not {share}")
        quantiles = np.quantile(self.returns, shares, method="inverted_cdf")
        if shares.ndim == 0:
            return float(quantiles)
        return quantiles

    def histogram(self, bins: int = 40) -> tuple[Ints, Floats]:
        """Count the returns in bins of equal width, from the lowest return to the highest.

        Args:
            bins: The number of bins.

        Returns:
            The count in each bin, and the edges of the bins, as from `numpy.histogram`.

        Raises:
            BellmapError: If `bins` is not a whole number from 1 to a million.

        Example:
            >>> import bellmap as bm
            >>> line = bm.lineworld(3, gamma=0.9)
            >>> counts, edges = bm.simulate(line, bm.solve(line), episodes=100).histogram(2)
            >>> int(counts.sum()), edges.round(2).tolist()
            (100, [0.9, 0.95, 1.0])
        """
        low = self.returns.min()
        high = self.returns.max()
        margin = _EQUAL_RETURNS_RTOL * np.abs(self.returns).max()
        if margin == 0:
            margin = _MARGIN_AROUND_ZERO
        if high - low <= margin:
            # Widen the range, so that returns which differ only by rounding are drawn together.
            low -= margin
            high += margin
        bins = require_count("bins", bins, 1, _MAX_BINS)
        return np.histogram(self.returns, bins, range=(low, high))

    def columns(self) -> Columns:
        """Give a row for each step, as the table that `save` exports.

        The table is a log, which `improve` and `from_log` can read.

        Returns:
            A dictionary from headings to lists, with `episode`, `step`, `state`, `action`, `reward`
            or `cost`, `next_state` and `terminated`. Episodes and their steps count from 0.

        Raises:
            BellmapError: If there are over 10 million steps.

        Example:
            >>> import bellmap as bm
            >>> line = bm.lineworld(3, start=0, gamma=0.9)
            >>> columns = bm.simulate(line, bm.solve(line), episodes=2).columns()
            >>> columns["episode"], columns["state"], columns["reward"]
            ([0, 0, 1, 1], [0, 1, 0, 1], [0.0, 1.0, 0.0, 1.0])
        """
        if self.log is None:
            raise BellmapError(
                f"a table holds up to {MAX_LOGGED_STEPS:,} steps, not {self.lengths.sum():,}; "
                "play fewer episodes, or give an episode_limit"
            )
        episode = np.repeat(np.arange(len(self.lengths)), self.lengths)
        first_rows = np.cumsum(self.lengths) - self.lengths
        step = np.arange(len(episode)) - first_rows[episode]
        states, actions, rewards, next_states, terminated = self.log.columns()
        return {
            "episode": episode.tolist(),
            "step": step.tolist(),
            "state": states,
            "action": actions,
            self.objective.noun: rewards,
            "next_state": next_states,
            "terminated": terminated,
        }

    def __repr__(self) -> str:
        episodes = f"{len(self.returns):,} episodes"
        n_cut_short = np.count_nonzero(self.cut_short)
        if n_cut_short > 0:
            episodes += f", {n_cut_short:,} cut short at {self.episode_limit:,} steps"
        return f"<Simulation ({self.objective}): mean return {self.estimate} over {episodes}>"
