"""Deciding whether an environment really behaves as its `P` says."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import wrappers
from gymnasium.envs import toy_text

from bellmap._util.errors import NoModelError
from bellmap.model.labels import Label
from bellmap.model.mdp import MDP
from bellmap.sources.gym.environment import Env, env_name, wrappers_of
from bellmap.sources.gym.masks import Masks
from bellmap.sources.gym.snapshot import Snapshot

_HARMLESS = (
    wrappers.TimeLimit,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
    wrappers.HumanRendering,
)
_STOCK = toy_text.FrozenLakeEnv, toy_text.CliffWalkingEnv, toy_text.TaxiEnv, toy_text.BlackjackEnv
_TRIAL_STEPS, _TRIAL_RESETS = 20_000, 1000
_TRIAL_EPISODE = 200


def refusal(env: Env, reason: str) -> NoModelError:
    """Return the error that says why `env` can only be learned live."""
    return NoModelError(f"{env_name(env)} has no exact model: {reason}")


def check_wrappers_and_class(env: Env) -> None:
    """Refuse an environment that something other than its `P` can steer."""
    for wrapper in wrappers_of(env):
        if type(wrapper) not in _HARMLESS:
            name = type(wrapper).__name__
            raise refusal(
                env, f"the {name} wrapper can change what it does, and P does not show it"
            )
    base = env.unwrapped
    if getattr(base, "fickle_passenger", False):
        raise refusal(env, "fickle_passenger acts in step(), and P does not show it")
    for stock in _STOCK:
        for method in ("step", "reset"):
            if isinstance(base, stock) and (
                getattr(getattr(base, method), "__func__", None) is not getattr(stock, method)
            ):
                raise refusal(env, f"it replaces {method}(), and P does not show what that does")


def observed_start(env: Env) -> Label:
    """Return the state that every reset gives, for an environment that declares no start."""
    trial = _trial_copy(env)
    seen = {trial.reset(seed=seed)[0] for seed in range(_TRIAL_RESETS)}
    if len(seen) > 1:
        raise refusal(env, "it starts at random and has no initial_state_distrib; pass start=")
    return seen.pop()


def check_by_play(env: Env, mdp: MDP, own_start: bool) -> None:
    """Refuse a user's own environment if random play contradicts the model read from it."""
    if isinstance(env.unwrapped, _STOCK):
        return
    if hasattr(env.unwrapped, "initial_state_distrib") and own_start:
        trial = _trial_copy(env)
        starts = Counter(trial.reset(seed=seed)[0] for seed in range(_TRIAL_RESETS))
        for state, count in starts.items():
            chance = mdp.start[at] if (at := mdp.states.find(state)) is not None else 0
            if _contradicts(count, starts.total(), chance):
                raise refusal(
                    env,
                    f"it started in {state} {count} of {starts.total()} times, but "
                    f"initial_state_distrib gives that probability {chance:.3g}; pass start=",
                )
    tallies: dict[tuple[Label, Label], Counter[tuple[Label, float, bool]]] = {}
    for state, action, outcome in _random_play(_trial_copy(env), mdp):
        tallies.setdefault((state, action), Counter())[outcome] += 1
    for (state, action), tally in tallies.items():
        listed = mdp.outcomes(state, action)
        for (next_state, reward, terminated), count in tally.items():
            chance = sum(
                each.probability
                for each in listed
                if (each.next_state, each.terminated) == (next_state, terminated)
                and math.isclose(each.reward, reward, rel_tol=1e-6)
            )
            if _contradicts(count, tally.total(), chance):
                raise refusal(
                    env,
                    f"in state {state}, action {action} led to {next_state} with reward {reward:g} "
                    f"{count} of {tally.total()} times, but P gives that probability {chance:.3g}",
                )


def _contradicts(count: int, total: int, chance: float) -> bool:
    """By Hoeffding's inequality, an honest probability fails this once in 1e13 tries."""
    return chance == 0 or abs(count - chance * total) > 4 * math.sqrt(total)


def _trial_copy(env: Env) -> Env:
    """Copy the bare environment, so that trials leave the user's own untouched."""
    try:
        trial = Snapshot(env.unwrapped).copy()
    except Exception as error:  # Anything may go wrong in copying a user's object.
        raise refusal(env, f"it cannot be copied to check its P against play ({error})") from error
    trial.render_mode = None
    return trial


def _random_play(env: Env, mdp: MDP) -> Iterator[tuple[Label, Label, tuple[Any, float, bool]]]:
    random = np.random.default_rng(1)
    masks, (state, info) = Masks(env), env.reset(seed=0)
    for step in range(1, _TRIAL_STEPS):
        over = True
        if state not in mdp.states:
            raise refusal(env, f"it gave the observation {state!r}, which P lacks")
        if actions := mdp.actions_in(state):
            mask, first = masks.now(state, info), getattr(env.action_space, "start", 0)
            for each in (each for each in actions if mask is not None and not mask[each - first]):
                raise refusal(
                    env, f"its action mask forbids {each} in state {state}, but P lists it"
                )
            action = actions[int(random.random() * len(actions))]
            next_state, reward, terminated, truncated, info = env.step(action)
            yield state, action, (next_state, float(reward), bool(terminated))
            state, over = next_state, terminated or truncated
        if over or step % _TRIAL_EPISODE == 0:
            state, info = env.reset()
