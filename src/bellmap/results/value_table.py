"""Values and a policy over some states: what every result holds and every view draws."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, freeze, group_argmax, group_first, group_max
from bellmap._util.errors import BellmapError, require_count
from bellmap._util.notebook import in_notebook
from bellmap._util.spelling import in_prose
from bellmap.model.factored import UnlistedSpace, needs_every_outcome
from bellmap.model.labels import Label
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective
from bellmap.model.plain import model_of_steps
from bellmap.model.points import Corners, corners_around
from bellmap.model.space import Space
from bellmap.model.weights import format_weights
from bellmap.results.between_points import deciding_states
from bellmap.results.policy_dict import PolicyDict
from bellmap.results.scope import Scope
from bellmap.results.stages import Stages, weights_at
from bellmap.results.unlisted_q import UnlistedQ

# Q-values of a later stage that are worked out again are tied if only rounding sets them apart.
TIE_RTOL = 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class ValueTable:
    """The state values V, the action values Q and a policy, in the model's own labels and signs.

    A solution, a run and an explanation each hold one, as `table`. A *pair* is a state together
    with one of its actions. Pairs are numbered state by state, and terminal states have none.

    Where a variable is on a `Grid`, a lookup takes any point in its range. Values are interpolated,
    and the decision is that of the nearest point whose actions the other neighbours allow too.

    Attributes:
        space: The states, the actions and the pairs.
        objective: What the values measure, and whether more or less is better.
        start: The probability of starting in each state.
        V: Each state's value. Under average reward it is the bias.
        pair_values: Q, with one entry for each pair.
        chosen: For each state, the pair that the policy plays, or -1 in a terminal state.
        is_best: For each pair, whether it is the chosen one or is tied with it.
        visited: For each state, False if a learner never acted there, so that its value is only
            the initial guess.
        name: The model's name.
        model: The model behind the values, if it is at hand. Saved files do not hold it.
        known_route: The `route` of a table that has no model.
        known_fingerprint: The `fingerprint` of a table that has no model.
        gain: Under average reward, each state's long-run reward per step, or per unit of time.
        stages: Under a horizon, the values and the policy at every stage. The other fields then
            describe the first stage.
        weights: For a policy that plays at random, each pair's probability. `chosen` is then the
            likeliest pair.
        reward: If the model has named rewards, the sum of them that the values measure, as text.
        known_shaped_from: The `shaped_from` of a table that has no model.
        has_only_played_pairs: Whether the model is too large to list, so that `space` has only the
            pairs that the policy plays, and Q-values are not stored but asked of the model.
        tie_margin: For the optimum of such a model, how far apart equal Q-values may come out.
        known_allowed_bits: The `allowed_bits` of a table that has no model.

    Example:
        >>> import bellmap as bm
        >>> table = bm.solve(bm.lineworld(3, gamma=0.9)).table
        >>> table.V.round(2).tolist()
        [0.9, 1.0, 0.0]
        >>> table.policy
        {0: 1, 1: 1, 2: None}
    """

    space: Space
    objective: Objective
    start: Floats
    V: Floats
    pair_values: Floats
    chosen: Ints
    is_best: Flags
    visited: Flags
    name: str = "model"
    model: MDP | None = None
    known_route: Ints | None = None
    known_fingerprint: str | None = None
    gain: Floats | None = None
    stages: Stages | None = None
    weights: Floats | None = None
    reward: str | None = None
    known_shaped_from: str | None = None
    has_only_played_pairs: bool = False
    tie_margin: float | None = None
    known_allowed_bits: Any = None

    @classmethod
    def greedy(
        cls, over: "MDP | Scope", pair_values: Floats, visited: Flags | None = None
    ) -> "ValueTable":
        """Make the table that plays the first best action of some Q-values in each state.

        V(s) is the maximum over a of Q(s, a), or the minimum if the values are costs.

        Args:
            over: The model, or a `Scope` if there is none.
            pair_values: Q, with one entry for each pair. The array is made read-only.
            visited: For each state, whether a learner acted there. By default all are True.

        Returns:
            The table.

        Example:
            >>> import bellmap as bm
            >>> import numpy as np
            >>> line = bm.lineworld(3, gamma=0.9)
            >>> bm.ValueTable.greedy(line, np.array([5.0, 2.0, 3.0, 4.0])).policy
            {0: -1, 1: 1, 2: None}
        """
        space = over.space
        sign = over.objective.sign
        # Adding 0.0 turns the -0.0 that a negative sign leaves into 0.0.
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
        """Make a table from its arrays, which are not checked, and are made read-only.

        Args:
            over: The model or `Scope` whose space, objective, start and name the table takes.
            values: Each state's value.
            pair_values: Q, with one entry for each pair.
            chosen: For each state, the pair to play, or -1 in a terminal state.
            is_best: For each pair, whether it is the chosen one or is tied with it.
            visited: For each state, whether a learner acted there. By default all are True.

        Returns:
            The table.

        Example:
            >>> import bellmap as bm
            >>> import numpy as np
            >>> line = bm.lineworld(2, gamma=0.9)
            >>> V, Q, chosen = np.array([1.0, 0.0]), np.array([0.9, 1.0]), np.array([1, -1])
            >>> bm.ValueTable.over(line, V, Q, chosen, Q == 1).policy
            {0: 1, 1: None}
        """
        if visited is None:
            visited = np.ones(len(values), bool)
        model = over if isinstance(over, MDP) else None
        reward = None
        if model is not None and model.rewards:
            reward = format_weights(model.rewards)
        return cls(
            space=over.space,
            objective=over.objective,
            start=over.start,
            V=freeze(values),
            pair_values=freeze(pair_values),
            chosen=freeze(chosen),
            is_best=freeze(is_best),
            visited=freeze(visited),
            name=over.name,
            model=model,
            reward=reward,
        )

    def preferring(self, rank: Floats | Flags) -> "ValueTable":
        """Make a table with the same Q-values, whose policy follows a ranking of the pairs.

        Args:
            rank: A number or a flag for each pair. Each state plays its first pair of the highest
                rank.

        Returns:
            A table in which V(s) is the Q-value of the pair that s plays.

        Example:
            >>> import bellmap as bm
            >>> table = bm.solve(bm.lineworld(3, gamma=0.9)).table
            >>> table.preferring(-table.pair_values).policy
            {0: -1, 1: -1, 2: None}
        """
        if self.has_only_played_pairs:
            raise needs_every_outcome("preferring")
        chosen = group_argmax(np.asarray(rank, np.float64), self.space.pair_offsets)
        # The pair -1 of a terminal state reads the 0 that is appended.
        values = np.append(self.pair_values, 0)[chosen]
        is_best = self.pair_values == values[self.space.pair_state]
        return dataclasses.replace(
            self, V=freeze(values), chosen=freeze(chosen), is_best=freeze(is_best)
        )

    @cached_property
    def Q(self) -> Floats:
        """The action values, as an array of states x actions.

        An action that a state lacks is infinitely bad, and the rows of terminal states are 0.
        """
        if self.has_only_played_pairs:
            return freeze(self._unlisted_q().dense())
        worst = -self.objective.sign * np.inf
        dense = self.space.spread(self.pair_values, worst)
        dense[self.space.terminal] = 0
        return freeze(dense)

    def _unlisted_q(self) -> UnlistedQ:
        """Return what works out the Q-values of a model that is too large to list."""
        return UnlistedQ.of(self.model, self.V, self.gain, self.stages)

    @cached_property
    def allowed_bits(self) -> Any:
        """For such a model on a grid, stages x states x bits: the actions, unless it has all."""
        model = self.model
        if model is None or model.unlisted is None or not isinstance(model.space, UnlistedSpace):
            return self.known_allowed_bits
        if not self.objective.on_grid or not model.unlisted.restricts_actions:
            return None
        return model.unlisted.allowed_bits(model.space, self.objective.horizon or 1)

    @cached_property
    def chosen_action(self) -> Ints:
        """For each state, the position of its action among the actions, or -1 if it is terminal."""
        return freeze(np.append(self.space.pair_action, -1)[self.chosen])

    @property
    def shown(self) -> Flags:
        """For each pair, whether a figure draws it: it is best, or a random policy can play it."""
        if self.weights is None:
            return self.is_best
        return self.weights > 0

    @property
    def usual(self) -> Ints:
        """For each state, the pair that is played more often than not, or -1 if there is none."""
        if self.weights is None:
            return self.chosen
        return np.where(self.weights[self.chosen] > 0.5, self.chosen, -1)

    @cached_property
    def route(self) -> Ints:
        """The positions of the states on the policy's likeliest path from the start, if any."""
        if self.model is None:
            if self.known_route is None:
                return np.zeros(0, np.int64)
            return self.known_route
        if self.model.staging is not None or self.has_only_played_pairs:
            return np.zeros(0, np.int64)
        # Only views ask for a route, so a script that just solves need not load its solver.
        from bellmap.model.route import likeliest_route, route_by_stage

        horizon = self.objective.horizon
        if horizon is None:
            return likeliest_route(model_of_steps(self.model), self.usual)
        if self.stages is None or self.weights is not None:
            same_at_every_stage = np.broadcast_to(self.usual, (horizon, len(self.V)))
            return route_by_stage(self.model, same_at_every_stage)
        return route_by_stage(self.model, self.stages.chosen)

    @property
    def fingerprint(self) -> str | None:
        """The digest of the model behind the values, if there was one."""
        return self.model.fingerprint if self.model else self.known_fingerprint

    @property
    def shaped_from(self) -> str | None:
        """If the model's rewards came from a function, the digest of the original model."""
        return self.model.shaped_from if self.model else self.known_shaped_from

    def is_from_shaping_of(self, original: "MDP | ValueTable") -> bool:
        """Tell whether the values measure rewards that a function made from another model's.

        Args:
            original: That model, or a table of it.

        Returns:
            True if this table's model is `original.replace(reward=function)`, with other rewards.

        Example:
            >>> import bellmap as bm
            >>> line = bm.lineworld(3)
            >>> shaped = line.replace(reward=lambda state, action, next_state, reward: reward - 1)
            >>> bm.solve(shaped).table.is_from_shaping_of(line)
            True
        """
        if self.shaped_from is None or self.shaped_from == self.fingerprint:
            return False
        return self.shaped_from == original.fingerprint

    @property
    def path(self) -> Path | None:
        """The file that the model was read from, while the model is at hand."""
        return self.model.path if self.model else None

    @property
    def side_paths(self) -> tuple[Path, ...]:
        """Any other files that the model was read from, such as a table of rewards."""
        return self.model.side_paths if self.model else ()

    @property
    def start_value(self) -> float:
        """The mean of V, or under average reward of the gain, over the start distribution."""
        values = self.V if self.gain is None else self.gain
        # Other states are left out since their values may be infinite, and 0 x infinity is NaN.
        is_start = self.start > 0
        return float(self.start[is_start] @ values[is_start])

    @property
    def policy(self) -> dict[Label, Label]:
        """A dictionary from each state to its action, with None for terminal states."""
        labels = [*self.space.actions, None]
        actions = (labels[position] for position in self.chosen_action.tolist())
        return PolicyDict(zip(self.space.states, actions, strict=True))

    @property
    def is_random(self) -> bool:
        """Whether the policy plays at random in any state, at any stage."""
        if self.weights is not None:
            return True
        return self.stages is not None and self.stages.mixes is not None

    def value(self, state: Label, stage: int = 0) -> float:
        """Look up the value of a state.

        Args:
            state: The state's label.
            stage: Under a horizon, the number of decisions made so far, up to the horizon.

        Returns:
            V(state) at that stage.

        Raises:
            BellmapError: If there is no such state or stage.

        Example:
            >>> import bellmap as bm
            >>> round(bm.solve(bm.lineworld(3, gamma=0.9)).table.value(0), 2)
            0.9
        """
        values = self._values_at(stage)
        corners = self._corners_between(state)
        if corners is not None:
            return float(corners.weight @ values[corners.state])
        return float(values[self._locate(state, stage)])

    def q_value(self, state: Label, action: Label, stage: int = 0) -> float:
        """Look up the value of playing an action in a state.

        Args:
            state: The state's label.
            action: The action's label.
            stage: Under a horizon, the number of decisions made so far.

        Returns:
            Q(state, action).

        Raises:
            BellmapError: If there is no such state or stage, or the state lacks the action.

        Example:
            >>> import bellmap as bm
            >>> round(bm.solve(bm.lineworld(3, gamma=0.9)).table.q_value(0, -1), 2)
            0.81
        """
        self._check_stage(stage)
        corners = self._corners_between(state)
        if corners is not None:
            return self._interpolated_q(corners, action, stage)
        position = self._locate(state, stage)
        if self.has_only_played_pairs:
            return self._unlisted_q().of_pair(position, action, int(stage))
        pair = self.space.locate_pair(position, action)
        if self.stages is None:
            return float(self.pair_values[pair])
        pairs = self.space.pairs_of(position)
        q = float(self._q_in_stage(pairs, stage)[pair - pairs.start])
        if np.isinf(q):
            raise BellmapError(
                f"state {in_prose(state)} has no action {in_prose(action)} at stage {stage}"
            )
        return q

    def action(self, state: Label, stage: int = 0) -> Label:
        """Look up the action that the policy plays in a state.

        Args:
            state: The state's label.
            stage: Under a horizon, the number of decisions made so far.

        Returns:
            The action, or the likeliest one if the policy is random, or None in a terminal state.
            Where states were collected during live learning, one that the learner never saw gets
            the first action.

        Raises:
            BellmapError: If there is no such state or stage.

        Example:
            >>> import bellmap as bm
            >>> bm.solve(bm.load("forest")).table.action(0)
            'wait'
        """
        chosen = self._chosen_at(stage)
        states = self.space.states
        if states.may_be_unvisited(state) and states.match(state) is None:
            return self.space.actions[0]
        pair = chosen[self._locate(state, stage)]
        if pair < 0:
            return None
        return self.space.actions[int(self.space.pair_action[pair])]

    def probabilities(self, state: Label, stage: int = 0) -> dict[Label, float]:
        """Look up the probability of each action that the policy can play in a state.

        Args:
            state: The state's label.
            stage: Under a horizon, the number of decisions made so far.

        Returns:
            A dictionary from actions to probabilities above 0. It is empty in a terminal state.

        Raises:
            BellmapError: If there is no such state or stage.

        Example:
            >>> import bellmap as bm
            >>> bm.evaluate(bm.load("forest"), "uniform").table.probabilities(0)
            {'wait': 0.5, 'cut': 0.5}
        """
        if not self.is_random:
            action = self.action(state, stage)
            return {} if action is None else {action: 1.0}
        pairs = self._pairs_of(state, stage)
        actions = self.space.actions.at(self.space.pair_action[pairs])
        weights = self.weights_at(stage)[pairs].tolist()
        return {action: weight for action, weight in zip(actions, weights, strict=True) if weight}

    def best_actions(self, state: Label, stage: int = 0) -> list[Label]:
        """List the actions that tie for best in a state.

        Args:
            state: The state's label.
            stage: Under a horizon, the number of decisions made so far.

        Returns:
            The actions that `is_best` marks, in the model's order. A terminal state has none.

        Raises:
            BellmapError: If there is no such state or stage.

        Example:
            >>> import bellmap as bm
            >>> bm.solve(bm.lineworld(3, gamma=0.9)).table.best_actions(0)
            [1]
        """
        chosen = self._chosen_at(stage)
        pairs = self._pairs_of(state, stage)
        actions = self.space.pair_action[pairs]
        if self.has_only_played_pairs and len(actions) > 0:
            position = self._locate(state, stage)
            played = int(self.space.pair_action[chosen[position]])
            tied = self._unlisted_q().tied_with(position, played, int(stage), self.tie_margin or 0)
            if self.tie_margin is None:
                # As in any evaluation, only actions that are played count.
                tied = np.intersect1d(tied, actions[self.weights_at(stage)[pairs] > 0])
            return self.space.actions.at(tied)
        if self.stages is None or stage == 0 or len(actions) == 0:
            is_best = self.is_best[pairs]
        elif self.stages.is_best is not None:
            is_best = self.stages.is_best[stage, pairs]
        else:
            q = self._q_in_stage(range(pairs.start, pairs.stop), stage)
            chosen_q = q[chosen[self.space.pair_state[pairs.start]] - pairs.start]
            is_best = np.isclose(q, chosen_q, rtol=TIE_RTOL, atol=0)
        return self.space.actions.at(actions[is_best])

    def weights_at(self, stage: int = 0) -> Floats:
        """Give the whole policy as one array of probabilities.

        Args:
            stage: Under a horizon, the number of decisions made so far.

        Returns:
            For each pair (s, a), the probability pi(a | s).

        Raises:
            BellmapError: If there is no such stage. A table with `weights` ignores the stage.

        Example:
            >>> import bellmap as bm
            >>> bm.solve(bm.lineworld(3, gamma=0.9)).table.weights_at().tolist()
            [0.0, 1.0, 0.0, 1.0]
        """
        if self.weights is not None:
            return self.weights
        if stage == 0:
            return self._first_stage_weights
        return self._compute_weights(stage)

    @cached_property
    def _first_stage_weights(self) -> Floats:
        return freeze(self._compute_weights(0))

    def _compute_weights(self, stage: int) -> Floats:
        mixes = self.stages.mixes if self.stages else None
        return weights_at(stage, self._chosen_at(stage), mixes, self.space.n_pairs)

    def _values_at(self, stage: int) -> Floats:
        """Return each state's value at a stage, which may be the one after the last decision."""
        if not stage:
            return self.V
        stages = self._require_stages()
        stage = require_count("stage", stage, 0, len(stages.chosen))
        return np.asarray(stages.values[stage])

    def _chosen_at(self, stage: int) -> Ints:
        """Return each state's chosen pair at a stage."""
        if not stage:
            return self.chosen
        return np.asarray(self._require_stages().chosen[self._check_stage(stage)])

    def _check_stage(self, stage: int) -> int:
        """Return the number of a stage at which there is a decision, or refuse it."""
        if not stage:
            return 0
        return require_count("stage", stage, 0, len(self._require_stages().chosen) - 1)

    def _require_stages(self) -> Stages:
        if self.stages is None:
            raise BellmapError("only a result with a horizon has stages")
        return self.stages

    def _corners_between(self, state: Label) -> Corners | None:
        """Return the states around a point of a grid's range that is no state itself, or None."""
        if not self.objective.on_grid or state in self.space.states:
            return None
        return corners_around(self.space.states, state)

    def _interpolated_q(self, corners: Corners, action: Label, stage: int) -> float:
        """Return the mean of Q over some corners, which must be terminal or have the action."""
        is_counted = ~self.space.terminal[corners.state]
        if not is_counted.any():
            # A terminal state has no action, so the lookup below refuses it.
            is_counted[0] = True
        states = self.space.states.at(corners.state[is_counted])
        q = [self.q_value(state, action, stage) for state in states]
        return float(corners.weight[is_counted] @ q)

    def _locate(self, state: Label, stage: int) -> int:
        """Return the position of a state, refusing one that a valid `stage` lacks.

        For a point between those of a grid, that is the state whose decision it copies.
        """
        corners = self._corners_between(state)
        if corners is not None:
            one_point = Corners(corners.state[np.newaxis], corners.weight[np.newaxis])
            return int(deciding_states(self, one_point, int(stage))[0])
        position = self.space.states.locate(state, "state")
        if self.stages is not None and np.isnan(self.stages.values[int(stage), position]):
            raise BellmapError(
                f"the model has no state {in_prose(state)} at stage {stage}, "
                "since nothing leads to it then"
            )
        return position

    def _pairs_of(self, state: Label, stage: int) -> slice:
        """Return the part of any per-pair array that belongs to a state."""
        self._check_stage(stage)
        pairs = self.space.pairs_of(self._locate(state, stage))
        return slice(pairs.start, pairs.stop)

    def _q_in_stage(self, pairs: range, stage: int) -> Floats:
        """Return Q for some pairs at a valid stage. If it is not stored, the model gives it."""
        stages = self._require_stages()
        some_pairs = slice(pairs.start, pairs.stop)
        if stage == 0:
            return self.pair_values[some_pairs]
        if stages.pair_values is not None:
            return np.asarray(stages.pair_values[int(stage), some_pairs])
        if self.model is None:
            raise BellmapError(
                "this saved result has Q-values only for stage 0; for the rest, solve again"
            )
        dynamics = self.model.dynamics.cut(some_pairs)
        next_values = stages.values[int(stage) + 1, dynamics.next_state]
        mean_next_value = dynamics.per_pair(dynamics.continuing * next_values)
        return dynamics.expected_reward + self.objective.gamma * mean_next_value

    def _repr_html_(self) -> Any:
        return in_notebook(self)


@runtime_checkable
class Agent(Protocol):
    """Anything that can export what it has learned as a value table."""

    def to_table(self, world: MDP | None = None) -> ValueTable:
        """Return the Q-values and their greedy policy, over the states of `world` if given."""
