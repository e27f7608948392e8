"""The immutable sparse Markov decision process."""

import dataclasses
import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np

from bellmap._util.arrays import Floats, as_floats, frozen
from bellmap._util.errors import ModelError, require_count, require_number
from bellmap._util.notebook import in_notebook
from bellmap._util.spelling import printed
from bellmap.model.aim import NegativeCosts, reaimed
from bellmap.model.alignment import aligned
from bellmap.model.dynamics import Dynamics
from bellmap.model.labels import Label, Labels, is_labelled
from bellmap.model.layout import Layout
from bellmap.model.limits import MAX_REWARD
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.model.outcomes import Payments
from bellmap.model.space import Space
from bellmap.model.start import Start, start_distribution
from bellmap.model.weights import Reward, weights_of

_KEEP: Any = object()

FinalValues = Mapping[Any, float] | Callable[[Label], float] | Sequence[float] | Floats | None


class Outcome(NamedTuple):
    """One thing that can follow an action, in the order of Gymnasium's `P`."""

    probability: float
    next_state: Label
    reward: float
    terminated: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class MDP:
    """States, their actions, each action's outcomes, a start distribution and an objective.

    Make one with `load`, `gridworld` or a `from_*` function. Methods take and return labels;
    arrays are in the order of `states`.
    """

    space: Space
    dynamics: Dynamics
    start: Floats
    objective: Objective
    step_limit: int | None = None
    """The steps after which an episode is cut short. It does not change the values."""
    name: str = "model"
    final_values: Floats | None = None
    """What each state is worth when the horizon runs out; 0 unless given."""
    path: Path | None = None
    """The file that the model was read from, which no output may replace."""
    side_paths: tuple[Path, ...] = ()
    """Any others that it was read from, such as a table of rewards."""
    remake: "partial[MDP] | None" = None
    """For a map: makes it again, with its options as keywords."""
    environment: Callable[..., Any] | None = None
    """For a Gymnasium id: makes the environment, given a `render_mode`."""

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
        """The discount."""
        return self.objective.gamma

    @property
    def horizon(self) -> int | None:
        """The number of decisions, if that is limited."""
        return self.objective.horizon

    @property
    def fitted(self) -> bool:
        """Whether the model was fitted to data, so that its numbers are estimates."""
        return self.objective.fitted

    def as_fitted(self, in_part: bool = False) -> "MDP":
        """Return the model marked as fitted to data, which every verdict on it then says."""
        objective = dataclasses.replace(self.objective, fitted=True, fitted_in_part=in_part)
        return dataclasses.replace(self, objective=objective)

    @property
    def rewards(self) -> dict[str, float]:
        """Each named reward's weight in what is optimised; nothing if there is just one reward."""
        return dict(self.dynamics.payments.weights)

    def actions_in(self, state: Label) -> list[Label]:
        """Return the actions open in `state`: none if it is terminal."""
        pairs = self.space.pairs_of(self.states.locate(state, "state"))
        return self.actions.at(self.space.pair_action[pairs.start : pairs.stop])

    def outcomes(self, state: Label, action: Label) -> list[Outcome]:
        """Return what can follow `action` in `state`."""
        pair = self.space.locate_pair(self.states.locate(state, "state"), action)
        dynamics = self.dynamics
        return [
            Outcome(
                float(dynamics.probability[outcome]),
                self.states[dynamics.next_state[outcome]],
                float(dynamics.reward[outcome]),
                bool(dynamics.terminated[outcome]),
            )
            for outcome in range(dynamics.offsets[pair], dynamics.offsets[pair + 1])
        ]

    def replace(
        self,
        *,
        start: Start = _KEEP,
        step_limit: int | None = _KEEP,
        name: str = _KEEP,
        final_values: FinalValues = _KEEP,
        reward: Reward = _KEEP,
        negative_costs: NegativeCosts = None,
        **objective: Unpack[ObjectiveOptions],
    ) -> "MDP":
        """Return a model with another objective, start, step limit or name, sharing the arrays.

        `final_values` goes with a horizon: a mapping, a function of the state, or an array.
        `reward` is another sum of the named rewards, such as "revenue - 2 * cost". Its direction
        follows from its names and from the sum that it replaces, or else `minimize` must give it.
        `negative_costs` is as for `from_table`.
        """
        changes: dict[str, Any] = {}
        if reward is not _KEEP or negative_costs is not None:
            before = self.dynamics.payments
            after = before
            if reward is _KEEP:
                objective["minimize"] = self.objective.changed(objective).minimize
            else:
                after = Payments.of(before.parts, weights_of(reward, before.parts), before.per)
            after, objective = reaimed(
                before, self.objective.minimize, after, objective, negative_costs
            )
            if not np.abs(after.amounts).max() <= MAX_REWARD:
                raise ModelError(f"with those weights, a reward passes the limit of {MAX_REWARD:g}")
            changes["dynamics"] = self.dynamics.with_payments(after)
        changes["objective"] = self.objective.changed(objective)
        if start is not _KEEP:
            changes["start"] = start_distribution(self.space, start)
        if step_limit is not _KEEP:
            unlimited = step_limit is None
            changes["step_limit"] = None if unlimited else require_count("step_limit", step_limit)
        if name is not _KEEP:
            changes["name"] = name
        if changes["objective"].horizon is None:
            if final_values is not _KEEP and final_values is not None:
                raise ModelError("final values are paid when a horizon runs out: give a horizon")
            changes["final_values"] = None
        elif final_values is not _KEEP:
            changes["final_values"] = _per_state(self.space, final_values)
        elif reward is not _KEEP and self.final_values is not None:
            check_final_values_hold(self.objective.minimize, changes["objective"].minimize)
        return dataclasses.replace(self, **changes)

    def displayed(self, **appearance: Any) -> "MDP":
        """Return the model with other fields of its space, such as `layout` or `action_names`."""
        return dataclasses.replace(self, space=dataclasses.replace(self.space, **appearance))

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the labels and outcomes, by which a saved result recognises its model.

        Saved files hold it, so its recipe is part of the file format.
        """
        digest = hashlib.sha256()
        for labels in (self.states, self.actions):
            digest.update("\0".join(map(printed, labels)).encode(errors="surrogatepass") + b"\1")
        dynamics = self.dynamics
        digest.update(f"{dynamics.largest_reward:.9e}".encode())
        for array, dtype in (
            (self.space.pair_offsets, "<i4"),
            (self.space.pair_action, "<i4"),
            (dynamics.offsets, "<i4"),
            (dynamics.next_state, "<i4"),
            (dynamics.terminated, "?"),
            # Single precision, so that last-bit differences between machines do not count.
            (dynamics.probability, "<f4"),
            (dynamics.reward / (dynamics.largest_reward or 1.0) + 0.0, "<f4"),
        ):
            digest.update(np.ascontiguousarray(array, dtype).data)
        return digest.hexdigest()

    def _repr_html_(self) -> Any:
        return in_notebook(self)

    def __repr__(self) -> str:
        return (
            f"<MDP {self.name}: {self.n_states:,} states, {self.n_actions:,} actions; "
            f"{self.objective}>"
        )


def check_final_values_hold(was_minimized: bool, is_minimized: bool) -> None:
    """Refuse to let final values that were gains count as costs, or the other way round."""
    if was_minimized != is_minimized:
        raise ModelError(
            "the new reward runs the other way, so the final values would change their meaning; "
            "give them again, or drop them with final_values=None (for a table, with "
            "--ignore final_value)"
        )


def _per_state(space: Space, given: FinalValues) -> Floats | None:
    if given is None:
        return None
    if is_labelled(given):
        (given,), _ = aligned([given], ["state"], {"state": space.states})
    if callable(given):
        given = {state: given(state) for state in space.states.at(np.flatnonzero(~space.terminal))}
    values = np.zeros(len(space.states))
    if isinstance(given, Mapping):
        for state, value in given.items():
            values[space.states.locate(state, "state")] = require_number("a final value", value)
    elif (listed := as_floats("final_values", given)).shape == values.shape:
        values[:] = listed
    else:
        raise ModelError(f"final_values has shape {listed.shape}; it must be {values.shape}")
    if not np.isfinite(values).all():
        raise ModelError("final values must be finite")
    if len(paid := np.flatnonzero(space.terminal & (values != 0))):
        state = printed(space.states[int(paid[0])])
        raise ModelError(f"state {state} is terminal, so it is worth 0 and takes no final value")
    return frozen(values)


def require_model(given: object, job: str) -> None:
    """Refuse anything but a model, saying how to get one."""
    if not isinstance(given, MDP):
        maker = "load" if isinstance(given, str) else "from_gymnasium"
        raise ModelError(
            f"{job} needs a model, not a {type(given).__name__}; make one with, say, {maker}()"
        )
