"""Makes a model from a table `P[state][action]` of outcomes, as Gymnasium's toy games have."""

import dataclasses
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium.envs.toy_text import BlackjackEnv

from bellmap._util.arrays import Flags, owners
from bellmap._util.errors import BellmapError, ModelError
from bellmap._util.spelling import in_prose
from bellmap.model.builder import build
from bellmap.model.labels import Label
from bellmap.model.mdp import MDP
from bellmap.model.objective import DEFAULT_GAMMA, Objective, ObjectiveOptions
from bellmap.model.outcomes import Pairs
from bellmap.model.start import Start
from bellmap.sources.collector import Collector
from bellmap.sources.gym import trust
from bellmap.sources.gym.adapter import ModelEnv
from bellmap.sources.gym.blackjack import NATURAL, blackjack
from bellmap.sources.gym.environment import (
    Env,
    appearance_of,
    env_name,
    layout_of,
    step_limit_of,
)


def exact_model(
    env: Env | Mapping[Any, Any],
    *,
    start: Start = None,
    **objective: Unpack[ObjectiveOptions],
) -> MDP:
    """Make a model from an environment's `P`, or from such a dictionary by itself.

    `start` replaces the environment's own start, if it is given.

    Raises:
        NoModelError: If the environment has no `P`, or may not behave as its `P` says.
    """
    if isinstance(env, Mapping):
        pairs = _read_table(env)
        settled_objective = Objective.of(**objective)
        terminal = _absorbing_states(pairs)
        return build(pairs, settled_objective, start=start, terminal=terminal, name="P table")
    if not isinstance(env, gymnasium.Env):
        raise BellmapError(f"expected one Gymnasium environment, not a {type(env).__name__}")

    settled_objective = Objective.of(DEFAULT_GAMMA, **objective)
    trust.check_wrappers_and_class(env)
    mdp = _read_environment(env, start, settled_objective)
    trust.check_by_play(env, mdp, check_start=start is None)

    base = env.unwrapped
    if base.spec and type(base).__module__.startswith("gymnasium."):
        # One of Gymnasium's own environments can be made again from its spec.
        mdp = dataclasses.replace(mdp, environment=partial(gymnasium.make, base.spec))
    return mdp.replace(step_limit=step_limit_of(env))


def _read_environment(env: Env, start: Start, objective: Objective) -> MDP:
    """Make the model that an environment declares, without checking it against play."""
    base = env.unwrapped
    if isinstance(base, ModelEnv):
        raise trust.refusal(env, "it was made from a model; use that model, which is its `mdp`")

    # This holds the observation of each state whose label differs from it.
    observed_as = {}
    if isinstance(base, BlackjackEnv):
        pairs, deals = blackjack(sab=base.sab, natural=base.natural)
        observed_as = {state: state[:-1] for state in pairs.states if NATURAL in state}
        if start is None:
            start = deals
    else:
        table = getattr(base, "P", None)
        if not isinstance(table, Mapping | Sequence):
            raise trust.refusal(env, "it has no transition table P, but --explore STEPS fits one")
        pairs = _read_table(table)
        if start is None:
            start = _start_of(env)

    mdp = build(
        pairs,
        objective,
        start=start,
        terminal=_absorbing_states(pairs),
        layout=layout_of(env),
        name=env_name(env),
    )
    return mdp.displayed(**appearance_of(env, mdp.states), observed_as=observed_as)


def _read_table(table: Any) -> Pairs:
    """Collect the outcomes in `table[state][action]`. Each level is a dictionary or a list."""
    outcome_lists = {}
    for state, row in _labelled_items(table, "P"):
        outcome_lists[state] = dict(_labelled_items(row, f"P[{in_prose(state)}]"))

    def outcomes(state: Label, action: Label) -> Any:
        return outcome_lists[state][action]

    collector = Collector(states=outcome_lists)
    for state, outcomes_by_action in outcome_lists.items():
        collector.add(state, outcomes_by_action.keys(), outcomes)
    return collector.pairs()


def _labelled_items(container: Any, name: str) -> list[tuple[Label, Any]]:
    """Return a dictionary's items, or a list's with their positions. Messages call it `name`."""
    if isinstance(container, Mapping):
        return list(container.items())
    if isinstance(container, Sequence):
        return list(enumerate(container))
    raise ModelError(f"{name} must be a dictionary or a list, not {container!r}")


def _absorbing_states(pairs: Pairs) -> Flags:
    """Flag the states whose outcomes all stay, pay nothing and end the episode, as a hole's do."""
    state = pairs.state[owners(pairs.offsets)]
    is_idle = (pairs.next_state == state) & pairs.terminated & (pairs.reward == 0)
    is_absorbing = np.zeros(len(pairs.states), bool)
    is_absorbing[state] = True
    is_absorbing[state[~is_idle]] = False
    return is_absorbing


def _start_of(env: Env) -> Start:
    """Return the start distribution that an environment declares, or else the start it shows."""
    declared = getattr(env.unwrapped, "initial_state_distrib", None)
    if declared is None:
        return trust.observed_start(env)
    probabilities = np.asarray(declared, np.float64)
    # FrozenLake divides by the number of its start cells, even if that is 0.
    if np.isnan(probabilities).any():
        raise ModelError(f"{env_name(env)} has no start state: its map needs an S")
    return probabilities
