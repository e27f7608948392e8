"""The immutable sparse Markov decision process."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import ModelError, require_count
from bellmap._util.notebook import in_notebook
from bellmap.model.aim import NegativeCosts, settle_direction_for_new_weights
from bellmap.model.dynamics import Dynamics
from bellmap.model.factored import UnlistedDynamics, needs_every_outcome
from bellmap.model.final_values import FinalValues, read_final_values
from bellmap.model.fingerprint import compute_fingerprint
from bellmap.model.labels import Label, Labels
from bellmap.model.layout import Layout
from bellmap.model.limits import MAX_REWARD
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.model.payments import Payments
from bellmap.model.shaping import RewardFunction, check_can_be_shaped, shaped_payments
from bellmap.model.space import Space
from bellmap.model.staging import Staging, check_stages_cover
from bellmap.model.start import Start, start_distribution
from bellmap.model.timing import Timing
from bellmap.model.weights import Reward, weights_of

# The default of an argument that is to stay as it is. None cannot serve, since it has a meaning.
_KEEP: Any = object()


class Outcome(NamedTuple):
    """One thing that can follow an action. The fields are in the order of Gymnasium's `P`."""

    probability: float
    next_state: Label
    reward: float
    terminated: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class MDP:
    """States, their actions, each action's outcomes, a start distribution and an objective.

    Make one with `load`, `gridworld` or a `from_*` function. It cannot be changed, but `replace`
    makes another that shares its arrays. Methods take and return labels, and arrays are in the
    order of `states`.

    Attributes:
        space: The states, the actions, and which actions each state has.
        stored_dynamics: The outcomes of each (state, action) pair, as arrays. If the model varies
            by stage, they have a row for each stage and pair.
        start: For each state, the probability that an episode starts there.
        objective: What is to be optimised.
        step_limit: The number of steps after which an episode is cut short, or None. It does not
            change the values.
        name: What results and messages call the model.
        final_values: What each state is worth when the horizon runs out. None stands for zeros.
        path: The file that the model was read from, which no output may replace.
        side_paths: Any other files that it was read from, such as a table of rewards.
        remake: For a map, a function that makes it again, with its options as keywords.
        environment: For a Gymnasium id, a function that makes the environment, given a
            `render_mode`.
        unshaped: If a function replaced the rewards, the dynamics with the original ones.
        noise: For a bandit, the standard deviation of each pair's reward, whose mean `dynamics`
            holds. Only learners and simulations see it.
        staging: If the model varies by stage, the stage and the pair of each row.
        timing: If the model has durations or rates, how long each outcome takes.

    Example:
        >>> import bellmap as bm
        >>> rows = [("new", "use", "worn", 1, 5), ("worn", "repair", "new", 1, -2)]
        >>> mdp = bm.from_table(rows, gamma=0.9)
        >>> mdp.states, mdp.actions, mdp.gamma
        (['new', 'worn'], ['use', 'repair'], 0.9)
    """

    space: Space
    stored_dynamics: Dynamics
    start: Floats
    objective: Objective
    step_limit: int | None = None
    name: str = "model"
    final_values: Floats | None = None
    path: Path | None = None
    side_paths: tuple[Path, ...] = ()
    remake: "partial[MDP] | None" = None
    environment: Callable[..., Any] | None = None
    unshaped: Dynamics | None = None
    noise: Floats | None = None
    staging: Staging | None = None
    timing: Timing | None = None

    @property
    def dynamics(self) -> Dynamics:
        """The outcomes of each pair. A model with stages or durations refuses to give them.

        Code that took such a model for an ordinary one would give a wrong answer.
        """
        if self.staging is not None:
            raise ModelError("this needs a model that is the same at every stage")
        if self.timing is not None:
            raise ModelError("this needs a model without durations or rates")
        return self.stored_dynamics

    @property
    def unlisted(self) -> UnlistedDynamics | None:
        """If the model is too large to list, the dynamics that work out its outcomes."""
        dynamics = self.stored_dynamics
        return dynamics if isinstance(dynamics, UnlistedDynamics) else None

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
        """The number of states, terminal ones included."""
        return len(self.space.states)

    @property
    def n_actions(self) -> int:
        """The number of distinct actions."""
        return len(self.space.actions)

    @property
    def layout(self) -> Layout | None:
        """The map of the states, if they have one."""
        return self.space.layout

    @property
    def gamma(self) -> float:
        """The discount factor."""
        return self.objective.gamma

    @property
    def horizon(self) -> int | None:
        """The number of decisions, if that is limited."""
        return self.objective.horizon

    @property
    def fitted(self) -> bool:
        """Whether the model was fitted to data, so that its numbers are estimates."""
        return self.objective.fitted

    @property
    def rewards(self) -> dict[str, float]:
        """The weight of each named reward in what is optimised. It is empty if none has a name."""
        return dict(self.stored_dynamics.weights)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the labels and outcomes, by which a saved result recognises its model."""
        if self.unlisted is not None:
            return self.unlisted.fingerprint
        return compute_fingerprint(self.space, self.stored_dynamics, self.staging, self.timing)

    @cached_property
    def shaped_from(self) -> str | None:
        """If a function replaced the rewards, the `fingerprint` of the original model."""
        if self.unshaped is None:
            return None
        return compute_fingerprint(self.space, self.unshaped)

    def actions_in(self, state: Label, stage: int | None = None) -> list[Label]:
        """Return the actions that a state has.

        Args:
            state: The state's label.
            stage: In a model that varies by stage, the number of decisions made so far. Without
                it, the actions are those that the state has at any stage.

        Returns:
            The actions' labels, in the order of `actions`. A terminal state has none.

        Raises:
            BellmapError: If there is no such state.

        Example:
            >>> import bellmap as bm
            >>> corridor = bm.gridworld("S.G")
            >>> corridor.actions_in((0, 0))
            ['up', 'down', 'left', 'right']
            >>> corridor.actions_in((0, 2))
            []
        """
        position = self.states.locate(state, "state")
        if self.unlisted is not None:
            return self.actions.at(self.unlisted.actions_of(position, stage))
        pairs = self.space.pairs_of(position)
        if self.staging is None or stage is None:
            return self.actions.at(self.space.pair_action[pairs.start : pairs.stop])
        rows = self.staging.rows_of(pairs, stage)
        return self.actions.at(self.space.pair_action[self.staging.row_pair[rows]])

    def outcomes(self, state: Label, action: Label, stage: int | None = None) -> list[Outcome]:
        """Return what can follow an action in a state.

        Args:
            state: The state's label.
            action: The action's label, or the name under which it is displayed.
            stage: The number of decisions made so far, which a model that varies by stage needs.

        Returns:
            A named tuple `(probability, next_state, reward, terminated)` for each outcome. If the
            model minimises, `reward` is the cost. In continuous time, it includes what the reward
            rate is expected to pay until the event.

        Raises:
            BellmapError: If there is no such state, or the state lacks the action.

        Example:
            >>> import bellmap as bm
            >>> rows = [("new", "use", "worn", 1, 5), ("worn", "repair", "new", 1, -2)]
            >>> bm.from_table(rows, gamma=0.9).outcomes("new", "use")
            [Outcome(probability=1.0, next_state='worn', reward=5.0, terminated=False)]
        """
        if self.unlisted is not None:
            return self._unlisted_outcomes(self.states.locate(state, "state"), action, stage)
        row = self.space.locate_pair(self.states.locate(state, "state"), action)
        if self.staging is not None:
            row = self.staging.locate_row(self.space, row, stage)
        dynamics = self.stored_dynamics
        outcomes = []
        for position in range(dynamics.offsets[row], dynamics.offsets[row + 1]):
            outcome = Outcome(
                probability=float(dynamics.probability[position]),
                next_state=self.states[dynamics.next_state[position]],
                reward=float(dynamics.reward[position]),
                terminated=bool(dynamics.terminated[position]),
            )
            outcomes.append(outcome)
        return outcomes

    def _unlisted_outcomes(self, state: int, action: Label, stage: int | None) -> list[Outcome]:
        assert self.unlisted is not None
        listed = self.unlisted.possible_outcomes(self.space, state, action, stage)
        probability, next_state, reward, terminated = listed
        labels = self.states.at(next_state)
        return list(
            map(Outcome, probability.tolist(), labels, reward.tolist(), terminated.tolist())
        )

    def replace(
        self,
        *,
        start: Start = _KEEP,
        step_limit: int | None = _KEEP,
        name: str = _KEEP,
        final_values: FinalValues = _KEEP,
        reward: Reward | RewardFunction = _KEEP,
        negative_costs: NegativeCosts = None,
        **objective: Unpack[ObjectiveOptions],
    ) -> "MDP":
        """Return a model with another objective, reward, start, step limit or name.

        Whatever is not given stays as it is, unless the new objective contradicts it.

        Args:
            start: A state, a list of equally likely states, a mapping from states to
                probabilities, or an array of probabilities. None stands for any state that is not
                terminal.
            step_limit: The number of steps after which an episode is cut short, or None for no
                limit.
            name: What to call the model.
            final_values: What each state is worth when the horizon runs out: a mapping in which
                missing states are worth 0, a function of the state, or an array. None drops them.
            reward: Another weighted sum of the named rewards, as text such as "revenue - 2 * cost"
                or as a mapping from names to weights. Its direction follows from its names and
                from the sum that it replaces, or else `minimize` must give it. Or a function
                `(state, action, next_state, reward)` that returns each outcome's new reward, as
                for shaping. It also gets `terminated` if it has a parameter of that name. If the
                model minimises, it gets a cost and returns one.
            negative_costs: Whether a negative cost is money "spent" or "earned", as for
                `from_table`.
            **objective: Any of `gamma` (from 0 to 1), `horizon` (a number of decisions, or None to
                remove it), `average` and `minimize`. A new horizon keeps a gamma that was stated,
                but not the default of 0.99.

        Returns:
            The new model. It shares this one's arrays of transitions, so nothing is rebuilt.

        Raises:
            BellmapError: If an argument is not valid, the options contradict each other, final
                values come without a horizon, or the direction of a new reward is left open.

        Example:
            >>> import bellmap as bm
            >>> mdp = bm.from_table([("s", "stay", "s", 1, 1)], gamma=0.9)
            >>> round(bm.solve(mdp.replace(gamma=0.5)).value("s"), 3)
            2.0
            >>> plan = bm.solve(mdp.replace(gamma=1, horizon=3, final_values={"s": 10}))
            >>> round(plan.value("s"), 3)
            13.0
            >>> doubled = mdp.replace(reward=lambda state, action, next_state, reward: 2 * reward)
            >>> round(bm.solve(doubled).value("s"), 3)
            20.0
        """
        changes: dict[str, Any] = {}
        if callable(reward):
            if negative_costs is not None:
                raise ModelError("leave out negative_costs, since the function sets each sign")
            changes = self._changes_for_shaping(reward)
        elif reward is not _KEEP or negative_costs is not None:
            payments, objective = self._new_payments(reward, negative_costs, objective)
            changes = self._changes_for_payments(payments)
        new_objective = self.objective.changed(objective)
        changes["objective"] = new_objective
        self._check_stages_cover(new_objective)
        read_start = start_distribution
        terminal = self.space.terminal
        if self.staging is not None:
            read_start = self.staging.start_distribution
            terminal = self.staging.terminal

        if start is not _KEEP:
            changes["start"] = read_start(self.space, start)
        if step_limit is not _KEEP:
            changes["step_limit"] = _checked_step_limit(step_limit)
        if name is not _KEEP:
            changes["name"] = name

        if new_objective.horizon is None:
            if final_values is not _KEEP and final_values is not None:
                raise ModelError("final values are paid when a horizon runs out: give a horizon")
            changes["final_values"] = None
        elif final_values is not _KEEP:
            changes["final_values"] = read_final_values(self.space, final_values, terminal)
        elif reward is not _KEEP and self.final_values is not None:
            check_final_values_direction(self.objective.minimize, new_objective.minimize)
        return dataclasses.replace(self, **changes)

    def _check_stages_cover(self, objective: Objective) -> None:
        if self.staging is not None:
            check_stages_cover(self.staging.n_stages, objective)
        elif self.unlisted is not None and self.unlisted.n_stages is not None:
            check_stages_cover(self.unlisted.n_stages, objective)

    def _changes_for_payments(self, payments: Payments) -> dict[str, Any]:
        """Return the fields that change when the named rewards get other weights or signs."""
        changes: dict[str, Any] = {"stored_dynamics": self.stored_dynamics.with_payments(payments)}
        if self.timing is not None:
            changes["timing"] = self.timing.following(self.stored_dynamics.payments, payments)
        return changes

    def _changes_for_shaping(self, function: RewardFunction) -> dict[str, Any]:
        """Return the fields that change when a function gives the rewards."""
        refuse_unlisted(self, "a reward function")
        check_can_be_shaped(self.staging, self.timing)
        payments = shaped_payments(self.space, self.dynamics, function)
        changes: dict[str, Any] = {
            "stored_dynamics": self.dynamics.with_payments(payments),
            "unshaped": self.dynamics if self.unshaped is None else self.unshaped,
            # A map that is made again, or an environment, would pay the old rewards.
            "remake": None,
            "environment": None,
        }
        if self.layout is not None and self.layout.own_rewards is not None:
            layout = dataclasses.replace(self.layout, own_rewards=None)
            changes["space"] = dataclasses.replace(self.space, layout=layout)
        return changes

    def _new_payments(
        self, reward: Reward, negative_costs: NegativeCosts, options: ObjectiveOptions
    ) -> tuple[Payments, ObjectiveOptions]:
        """Return the payments that `replace` is asked for, and its options with `minimize` set."""
        old_payments = self.stored_dynamics.typical_payments
        if reward is _KEEP:
            payments = old_payments
            # The sum is the same, so its direction is not worked out from its names again.
            options = options.copy()
            options["minimize"] = self.objective.changed(options).minimize
        else:
            weights = weights_of(reward, old_payments.parts)
            payments = Payments.of(old_payments.parts, weights, old_payments.per)

        payments, options = settle_direction_for_new_weights(
            old_payments, self.objective.minimize, payments, options, negative_costs
        )
        if not np.abs(payments.amounts).max() <= MAX_REWARD:
            raise ModelError(f"with those weights, a reward passes the limit of {MAX_REWARD:g}")
        return payments, options

    def as_fitted(self, in_part: bool = False) -> "MDP":
        """Mark the model as fitted to data, which every verdict on it then says.

        Args:
            in_part: Whether the model goes on where its data stop, so that a part of it is a guess.

        Returns:
            A model that has the mark, and is otherwise the same.

        Example:
            >>> import bellmap as bm
            >>> mdp = bm.gridworld("S.G", gamma=0.9)
            >>> print(mdp.as_fitted().objective)
            maximise discounted reward, gamma 0.9, in a fitted model
        """
        objective = dataclasses.replace(self.objective, fitted=True, fitted_in_part=in_part)
        return dataclasses.replace(self, objective=objective)

    def displayed(self, **appearance: Any) -> "MDP":
        """Change how the states and actions are named and drawn.

        Args:
            **appearance: New values for fields of `space`, which are not checked. They are
                `action_names` (a text for each action), `known_variable_names` (a name for each
                part of a state), `layout` (a map), `chart` (panels of states), `decoded` (a tuple
                for each numbered state), `observed_as` (the observation of a state that an
                environment does not tell from another), and the labels `states` and `actions`.

        Returns:
            A model with the same outcomes and objective.

        Raises:
            TypeError: If a keyword is not a field of `space`.

        Example:
            >>> import bellmap as bm
            >>> mdp = bm.from_arrays([[[1.0]]], [[5.0]], layout="SAS", gamma=0.9)
            >>> mdp.displayed(action_names=("wait",)).outcomes(0, "wait")[0].reward
            5.0
        """
        space = dataclasses.replace(self.space, **appearance)
        return dataclasses.replace(self, space=space)

    def _repr_html_(self) -> Any:
        return in_notebook(self)

    def __repr__(self) -> str:
        return (
            f"<MDP {self.name}: {self.n_states:,} states, {self.n_actions:,} actions; "
            f"{self.objective}>"
        )


def _checked_step_limit(step_limit: int | None) -> int | None:
    return None if step_limit is None else require_count("step_limit", step_limit)


def check_final_values_direction(was_minimized: bool, is_minimized: bool) -> None:
    """Refuse to let final values that were gains count as costs, or the other way round."""
    if was_minimized != is_minimized:
        raise ModelError(
            "the new reward runs the other way, so the final values would change their meaning; "
            "give them again, or drop them with final_values=None (for a table, with "
            "--ignore final_value)"
        )


def require_model(candidate: object, job: str, may_be_unlisted: bool = False) -> None:
    """Refuse anything but a model, saying how to get one. `job` names what needs it."""
    if isinstance(candidate, MDP):
        if not may_be_unlisted:
            refuse_unlisted(candidate, job)
        return
    maker = "load" if isinstance(candidate, str) else "from_gymnasium"
    raise ModelError(
        f"{job} needs a model, not a {type(candidate).__name__}; make one with, say, {maker}()"
    )


def refuse_unlisted(candidate: object, job: str) -> None:
    """Refuse a model that is too large to list. Anything else passes."""
    if isinstance(candidate, MDP) and candidate.unlisted is not None:
        raise needs_every_outcome(job)
