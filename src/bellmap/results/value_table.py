"""Values and a policy over a space: what every result holds and every view draws."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, frozen, group_argmax, group_first, group_max
from bellmap._util.errors import BellmapError, require_count
from bellmap._util.notebook import in_notebook
from bellmap.model.labels import Label, Labels
from bellmap.model.layout import Layout
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective
from bellmap.model.route import likeliest_route, route_by_stage
from bellmap.model.space import Space
from bellmap.model.weights import spelled


@dataclass(frozen=True, eq=False, repr=False)
class Mixes:
    """The decisions that a plan makes at random: an entry for each stage and pair, in order."""

    stage: Ints
    pair: Ints
    weight: Floats

    @classmethod
    def of(cls, weights_by_stage: Iterable[Floats]) -> "Mixes | None":
        """Pick out the weights between 0 and 1, if there are any."""
        found = []
        for stage, weights in enumerate(weights_by_stage):
            pairs = np.flatnonzero((weights > 0) & (weights < 1))
            found.append((np.full(len(pairs), stage), pairs, weights[pairs]))
        mixes = cls(*map(np.concatenate, zip(*found, strict=True)))
        return mixes if len(mixes.pair) else None


def weights_at(stage: int, chosen: Ints, mixes: Mixes | None, n_pairs: int) -> Floats:
    """Return each pair's probability at a stage of a plan, which plays `chosen` unless it mixes."""
    weights = np.zeros(n_pairs)
    weights[chosen[chosen >= 0]] = 1
    if mixes:
        now = slice(*np.searchsorted(mixes.stage, [stage, stage + 1]))
        weights[mixes.pair[now]] = mixes.weight[now]
    return weights


@dataclass(frozen=True, eq=False, repr=False)
class Stages:
    """A finite-horizon plan. Stage 0 is the first decision."""

    values: Floats
    """(Horizon + 1) x states; the last row holds the final values."""
    chosen: Ints
    """Horizon x states: the pair to play, or the likeliest; -1 in a terminal state."""
    mixes: Mixes | None = None


@dataclass(frozen=True, eq=False, repr=False)
class ValueTable:
    """V, Q, the policy, its ties, and which states were visited."""

    space: Space
    objective: Objective
    start: Floats
    V: Floats
    pair_values: Floats
    """Q, with one entry for each pair of `space`."""
    chosen: Ints
    """Per state: the pair that the policy plays, or -1 in a terminal state."""
    is_best: Flags
    """Per pair: whether it is the chosen one, or tied with it."""
    visited: Flags
    """Per state: False where a learner never acted, so that its value is only a first guess."""
    name: str = "model"
    model: MDP | None = None
    """The model behind the values, while it is at hand: saved files do not hold it."""
    known_route: Ints | None = None
    known_fingerprint: str | None = None
    gain: Floats | None = None
    """Under average reward: each state's long-run reward per step. V is then the bias."""
    stages: Stages | None = None
    """Under a horizon: every stage. The other fields describe the first."""
    weights: Floats | None = None
    """For a policy that plays at random: each pair's probability. `chosen` is the likeliest."""
    reward: str | None = None
    """If the model has named rewards: the sum of them that the values are of."""

    @classmethod
    def greedy(
        cls, over: "MDP | Scope", pair_values: Floats, visited: Flags | None = None
    ) -> "ValueTable":
        """Return the table that plays the first best action of `pair_values` in each state."""
        space, sign = over.space, over.objective.sign
        values = sign * group_max(sign * pair_values, space.pair_offsets) + 0.0
        is_best = pair_values == values[space.pair_state]
        chosen = group_first(is_best, space.pair_offsets)
        return cls.over(over, values, pair_values, chosen, is_best, visited)

    @classmethod
    def over(
        cls,
        over: "MDP | Scope",
        values: Floats,
        pair_values: Floats,
        chosen: Ints,
        is_best: Flags,
        visited: Flags | None = None,
    ) -> "ValueTable":
        """Return a table with the space, objective, start and name of `over`."""
        return cls(
            over.space,
            over.objective,
            over.start,
            frozen(values),
            frozen(pair_values),
            frozen(chosen),
            frozen(is_best),
            frozen(np.ones(len(values), bool) if visited is None else visited),
            over.name,
            model := over if isinstance(over, MDP) else None,
            reward=spelled(model.rewards) if model and model.rewards else None,
        )

    def preferring(self, rank: Floats | Flags) -> "ValueTable":
        """Return the table that plays each state's first pair of the highest `rank`."""
        chosen = group_argmax(np.asarray(rank, np.float64), self.space.pair_offsets)
        values = np.append(self.pair_values, 0)[chosen]
        is_best = self.pair_values == values[self.space.pair_state]
        return dataclasses.replace(
            self, V=frozen(values), chosen=frozen(chosen), is_best=frozen(is_best)
        )

    @cached_property
    def Q(self) -> Floats:
        """States x actions. An action that a state lacks is infinitely bad; terminal rows are 0."""
        dense = self.space.spread(self.pair_values, -self.objective.sign * np.inf)
        dense[self.space.terminal] = 0
        return frozen(dense)

    @cached_property
    def chosen_action(self) -> Ints:
        """Per state: the position in `actions` of what the policy plays, or -1."""
        return frozen(np.append(self.space.pair_action, -1)[self.chosen])

    @property
    def shown(self) -> Flags:
        """Per pair: whether it gets an arrow, as one that ties or that a random policy plays."""
        return self.is_best if self.weights is None else self.weights > 0

    @property
    def usual(self) -> Ints:
        """Per state: the pair that is played more often than not, or -1."""
        if self.weights is None:
            return self.chosen
        return np.where(self.weights[self.chosen] > 0.5, self.chosen, -1)

    @cached_property
    def route(self) -> Ints:
        """The states on the policy's likeliest path from the start, if it has one."""
        if self.model is None:
            return np.zeros(0, np.int64) if self.known_route is None else self.known_route
        if (horizon := self.objective.horizon) is None:
            return likeliest_route(self.model, self.usual)
        if self.stages is None or self.weights is not None:
            return route_by_stage(self.model, np.broadcast_to(self.usual, (horizon, len(self.V))))
        return route_by_stage(self.model, self.stages.chosen)

    @property
    def fingerprint(self) -> str | None:
        """The digest of the model behind the values, if there was one."""
        return self.model.fingerprint if self.model else self.known_fingerprint

    @property
    def path(self) -> Path | None:
        """The file that the model was read from, while the model is at hand."""
        return self.model.path if self.model else None

    @property
    def side_paths(self) -> tuple[Path, ...]:
        """Any others that it was read from."""
        return self.model.side_paths if self.model else ()

    @property
    def start_value(self) -> float:
        """The mean of V, or under average reward of the gain, over the start distribution."""
        possible = self.start > 0
        return float(self.start[possible] @ (self.V if self.gain is None else self.gain)[possible])

    @property
    def policy(self) -> dict[Label, Label]:
        """Each state's action, with None for terminal states."""
        actions = [*self.space.actions, None]
        played = (actions[action] for action in self.chosen_action.tolist())
        return dict(zip(self.space.states, played, strict=True))

    def value(self, state: Label, stage: int = 0) -> float:
        """Return the value of `state`; under a horizon, after `stage` decisions."""
        values = self._staged(stage, last=0).values[stage] if stage else self.V
        return float(values[self.space.states.locate(state, "state")])

    def q_value(self, state: Label, action: Label) -> float:
        """Return the value of playing `action` in `state`."""
        position = self.space.states.locate(state, "state")
        return float(self.pair_values[self.space.locate_pair(position, action)])

    def action(self, state: Label, stage: int = 0) -> Label:
        """Return the action to play in `state`, or None if it is terminal."""
        chosen = self._staged(stage, last=-1).chosen[stage] if stage else self.chosen
        states = self.space.states
        if states.may_be_unmet(state) and states.match(state) is None:
            return self.space.actions[0]
        pair = chosen[states.locate(state, "state")]
        return None if pair < 0 else self.space.actions[int(self.space.pair_action[pair])]

    def probabilities(self, state: Label, stage: int = 0) -> dict[Label, float]:
        """Return the chance of each action that the policy can play in `state`."""
        if not self.is_random:
            action = self.action(state, stage)
            return {} if action is None else {action: 1.0}
        pairs = self.space.pairs_of(self.space.states.locate(state, "state"))
        actions = self.space.actions.at(self.space.pair_action[pairs.start : pairs.stop])
        weights = self.weights_at(stage)[pairs.start : pairs.stop]
        chances = zip(actions, weights.tolist(), strict=True)
        return {action: chance for action, chance in chances if chance}

    @property
    def is_random(self) -> bool:
        """Whether the policy plays at random anywhere."""
        return self.weights is not None or bool(self.stages and self.stages.mixes)

    def weights_at(self, stage: int = 0) -> Floats:
        """Return the probability of each pair, after `stage` decisions."""
        if self.weights is not None:
            return self.weights
        return self._first_weights if stage == 0 else self._stage_weights(stage)

    @cached_property
    def _first_weights(self) -> Floats:
        return frozen(self._stage_weights(0))

    def _stage_weights(self, stage: int) -> Floats:
        chosen = self._staged(stage, last=-1).chosen[stage] if stage else self.chosen
        return weights_at(
            stage, chosen, self.stages.mixes if self.stages else None, self.space.n_pairs
        )

    def _staged(self, stage: int, last: int) -> Stages:
        if self.stages is None:
            raise BellmapError("only a solution with a horizon has stages")
        require_count("stage", stage, 0, len(self.stages.chosen) + last)
        return self.stages

    def _repr_html_(self) -> Any:
        return in_notebook(self)

    def best_actions(self, state: Label) -> list[Label]:
        """Return every action that ties for best in `state`."""
        pairs = self.space.pairs_of(self.space.states.locate(state, "state"))
        span = slice(pairs.start, pairs.stop)
        return self.space.actions.at(self.space.pair_action[span][self.is_best[span]])


@dataclass(frozen=True)
class Scope:
    """What a table is about, when there is no model."""

    space: Space
    objective: Objective
    start: Floats
    name: str

    @property
    def states(self) -> Labels:
        """Every state, in the order of all arrays."""
        return self.space.states

    @property
    def actions(self) -> Labels:
        """Every action that some state has."""
        return self.space.actions

    @property
    def n_states(self) -> int:
        """The number of states."""
        return len(self.space.states)

    @property
    def n_actions(self) -> int:
        """The number of distinct actions."""
        return len(self.space.actions)

    @property
    def layout(self) -> Layout | None:
        """The map of the states, if they have one."""
        return self.space.layout


# What a table can be over.
Domain = MDP | Scope


@runtime_checkable
class Agent(Protocol):
    """Anything that can export what it has learned, over the states of `world` if given."""

    def to_table(self, world: MDP | None = None) -> ValueTable:
        """Return the Q-values and their greedy policy."""
