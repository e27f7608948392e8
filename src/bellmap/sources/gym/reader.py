"""Reading a Gymnasium-style `P[state][action]` list of outcomes."""

import dataclasses
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium.envs.toy_text import BlackjackEnv

from bellmap._util.errors import BellmapError, ModelError
from bellmap._util.spelling import in_prose
from bellmap.model.builder import build
from bellmap.model.labels import Label
from bellmap.model.mdp import MDP
from bellmap.model.objective import DEFAULT_GAMMA, Objective, ObjectiveOptions
from bellmap.model.outcomes import Pairs
from bellmap.model.start import Start
from bellmap.sources.collector import Collector, absorbing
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
    """Read an environment's `P`, if it can be trusted, or a bare dictionary."""
    if isinstance(env, Mapping):
        rows = _read(env)
        goal = Objective.of(**objective)
        return build(rows, goal, start=start, terminal=absorbing(rows), name="P table")
    if not isinstance(env, gymnasium.Env):
        raise BellmapError(f"expected one Gymnasium environment, not a {type(env).__name__}")

    goal = Objective.of(DEFAULT_GAMMA, **objective)
    trust.check_wrappers_and_class(env)
    base = env.unwrapped
    if isinstance(base, ModelEnv):
        raise trust.refusal(env, "it was made from a model; use that model, which is its `mdp`")
    if isinstance(base, BlackjackEnv):
        rows, dealt = blackjack(sab=base.sab, natural=base.natural)
        own_start: Start = dealt
        aliases = {state: state[:-1] for state in rows.states if NATURAL in state}
    elif isinstance(table := getattr(base, "P", None), Mapping | Sequence):
        rows, own_start, aliases = _read(table), _start_of(env) if start is None else None, {}
    else:
        raise trust.refusal(env, "it has no transition table P, but --explore STEPS fits one")
    mdp = build(
        rows,
        goal,
        start=own_start if start is None else start,
        terminal=absorbing(rows),
        layout=layout_of(env),
        name=env_name(env),
    )
    mdp = mdp.displayed(**appearance_of(env, mdp.states), observed_as=aliases)
    trust.check_by_play(env, mdp, own_start=start is None)
    if (spec := base.spec) and type(base).__module__.startswith("gymnasium."):
        mdp = dataclasses.replace(mdp, environment=partial(gymnasium.make, spec))
    return mdp.replace(step_limit=step_limit_of(env))


def _items(table: Any, place: str) -> list[tuple[Label, Any]]:
    if not isinstance(table, Mapping | Sequence):
        raise ModelError(f"{place} must be a dictionary or a list, not {table!r}")
    return list(table.items() if isinstance(table, Mapping) else enumerate(table))


def _read(table: Any) -> Pairs:
    by_state = {
        state: dict(_items(row, f"P[{in_prose(state)}]")) for state, row in _items(table, "P")
    }
    collector = Collector(by_state)
    for state, row in by_state.items():
        collector.add(state, row, lambda state, action: by_state[state][action])
    return collector.pairs()


def _start_of(env: Env) -> Start:
    declared = getattr(env.unwrapped, "initial_state_distrib", None)
    if declared is None:
        return trust.observed_start(env)
    weights = np.asarray(declared, np.float64)
    if np.isnan(weights).any():
        raise ModelError(f"{env_name(env)} has no start state: its map needs an S")
    return weights
