"""Decides whether an environment really behaves as its `P` says.

Nothing makes `step` follow `P`, so there are two checks. The first looks for wrappers and replaced
methods that could change the behaviour. The second plays a copy of the environment at random, and
compares what happens with the model. Gymnasium's own toy games need only the first.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from gymnasium import wrappers
from gymnasium.envs import toy_text

from bellmap._util.arrays import Flags
from bellmap._util.errors import NoModelError
from bellmap.model.labels import Label
from bellmap.model.mdp import MDP, Outcome
from bellmap.sources.gym.environment import Env, env_name, wrappers_of
from bellmap.sources.gym.masks import ActionMaskReader
from bellmap.sources.gym.snapshot import Snapshot

# These wrappers leave the outcomes of every action as they are.
_HARMLESS_WRAPPERS = (
    wrappers.TimeLimit,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
    wrappers.HumanRendering,
)
_TRUSTED_CLASSES = (
    toy_text.FrozenLakeEnv,
    toy_text.CliffWalkingEnv,
    toy_text.TaxiEnv,
    toy_text.BlackjackEnv,
)

# These are round figures. Longer trials catch smaller errors, but delay every load.
_TRIAL_STEPS = 20_000
_TRIAL_RESETS = 1000
# Play starts afresh this often, so that it cannot spend the whole trial in one corner.
_STEPS_BETWEEN_RESETS = 200
# This forgives a reward that the environment rounds to float32, which has about 7 digits.
_REWARD_RTOL = 1e-6
# This is t in Hoeffding's inequality; see `_contradicts`.
_HOEFFDING_MARGIN = 4


class _PlayedStep(NamedTuple):
    """One step of random play."""

    state: Label
    action: Label
    next_state: Label
    reward: float
    terminated: bool


def refusal(env: Env, reason: str) -> NoModelError:
    """Return the error that says why `env` can only be learned live."""
    return NoModelError(f"{env_name(env)} has no exact model: {reason}")


def check_wrappers_and_class(env: Env) -> None:
    """Refuse an environment that something other than its `P` can steer."""
    for wrapper in wrappers_of(env):
        if type(wrapper) not in _HARMLESS_WRAPPERS:
            name = type(wrapper).__name__
            raise refusal(
                env, f"the {name} wrapper can change what it does, and P does not show it"
            )
    base = env.unwrapped
    if getattr(base, "fickle_passenger", False):
        raise refusal(env, "fickle_passenger acts in step(), and P does not show it")
    for trusted_class in _TRUSTED_CLASSES:
        if not isinstance(base, trusted_class):
            continue
        for method in ("step", "reset"):
            # This sees both a subclass's method and a function that was set on the object.
            function_in_use = getattr(getattr(base, method), "__func__", None)
            if function_in_use is not getattr(trusted_class, method):
                raise refusal(env, f"it replaces {method}(), and P does not show what that does")


def observed_start(env: Env) -> Label:
    """Return the state that every reset gives, for an environment that declares no start."""
    start_counts = _count_starts(env)
    if len(start_counts) > 1:
        raise refusal(env, "it starts at random and has no initial_state_distrib; pass start=")
    (start,) = start_counts
    return start


def check_by_play(env: Env, mdp: MDP, check_start: bool) -> None:
    """Refuse a user's own environment if random play contradicts the model read from it.

    `check_start` says whether the model's start came from the environment too.
    """
    if isinstance(env.unwrapped, _TRUSTED_CLASSES):
        return
    if check_start and hasattr(env.unwrapped, "initial_state_distrib"):
        _check_start_distribution(env, mdp)
    _check_outcomes(env, mdp)


def _check_start_distribution(env: Env, mdp: MDP) -> None:
    """Refuse an environment that starts in a state much more or less often than it declares."""
    for state, count in _count_starts(env).items():
        position = mdp.states.find(state)
        probability = 0 if position is None else mdp.start[position]
        if _contradicts(count, _TRIAL_RESETS, probability):
            raise refusal(
                env,
                f"it started in {state} {count} of {_TRIAL_RESETS} times, but "
                f"initial_state_distrib gives that probability {probability:.3g}; pass start=",
            )


def _check_outcomes(env: Env, mdp: MDP) -> None:
    """Refuse an environment that gives an outcome much more or less often than its `P` says."""
    counts_by_pair: dict[tuple[Label, Label], dict[_PlayedStep, int]] = {}
    for step, count in Counter(_play_at_random(_trial_copy(env), mdp)).items():
        step_counts = counts_by_pair.setdefault((step.state, step.action), {})
        step_counts[step] = count

    for (state, action), step_counts in counts_by_pair.items():
        listed_outcomes = mdp.outcomes(state, action)
        n_tries = sum(step_counts.values())
        for step, count in step_counts.items():
            probability = _listed_probability(step, listed_outcomes)
            if _contradicts(count, n_tries, probability):
                raise refusal(
                    env,
                    f"in state {state}, action {action} led to {step.next_state} with reward "
                    f"{step.reward:g} {count} of {n_tries} times, but P gives that probability "
                    f"{probability:.3g}",
                )


def _listed_probability(step: _PlayedStep, listed_outcomes: Sequence[Outcome]) -> float:
    """Return the total probability of the outcomes of a pair that agree with a step from it."""
    agreeing = []
    for outcome in listed_outcomes:
        ends_alike = (outcome.next_state, outcome.terminated) == (step.next_state, step.terminated)
        if ends_alike and math.isclose(outcome.reward, step.reward, rel_tol=_REWARD_RTOL):
            agreeing.append(outcome.probability)
    return sum(agreeing)


def _contradicts(count: int, n_tries: int, probability: float) -> bool:
    """Whether something that happened `count` times in `n_tries` cannot have this probability.

    By Hoeffding's inequality, P(|count - n p| > t sqrt(n)) <= 2 exp(-2 t^2). With t = 4, a true
    probability fails this test less than once in 1e13 times.
    """
    if probability == 0:
        return True
    return abs(count - probability * n_tries) > _HOEFFDING_MARGIN * math.sqrt(n_tries)


def _trial_copy(env: Env) -> Env:
    """Copy the bare environment, so that trials leave the user's own untouched."""
    try:
        trial = Snapshot(env.unwrapped).copy()
    except Exception as error:  # Anything may go wrong in copying a user's object.
        raise refusal(env, f"it cannot be copied to check its P against play ({error})") from error
    trial.render_mode = None
    return trial


def _count_starts(env: Env) -> Counter[Label]:
    """Reset a copy of the environment with many seeds, and count the states that it starts in."""
    trial = _trial_copy(env)
    return Counter(trial.reset(seed=seed)[0] for seed in range(_TRIAL_RESETS))


def _play_at_random(env: Env, mdp: MDP) -> Iterator[_PlayedStep]:
    """Yield the steps of play that chooses uniformly among the actions that the model lists."""
    random = np.random.default_rng(1)
    masks = ActionMaskReader(env)
    state, info = env.reset(seed=0)
    for step_number in range(1, _TRIAL_STEPS):
        if state not in mdp.states:
            raise refusal(env, f"it gave the observation {state!r}, which P lacks")
        actions = mdp.actions_in(state)
        if actions:
            mask = masks.allowed_actions(state, info)
            if mask is not None:
                _check_mask(env, state, actions, mask)
            action = actions[int(random.random() * len(actions))]
            next_state, reward, terminated, truncated, info = env.step(action)
            yield _PlayedStep(state, action, next_state, float(reward), bool(terminated))
            state = next_state
            is_over = terminated or truncated
        else:
            is_over = True
        if is_over or step_number % _STEPS_BETWEEN_RESETS == 0:
            state, info = env.reset()


def _check_mask(env: Env, state: Label, listed_actions: Sequence[Label], mask: Flags) -> None:
    """Refuse an environment whose action mask forbids an action that its `P` lists."""
    first_action = getattr(env.action_space, "start", 0)
    for action in listed_actions:
        if not mask[action - first_action]:
            raise refusal(env, f"its action mask forbids {action} in state {state}, but P lists it")
