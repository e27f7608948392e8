"""One episode as an animated GIF."""

import contextlib
import importlib.util
import itertools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bellmap._util.errors import BellmapError, require_count, require_seed
from bellmap._util.files import PathLike, replacing
from bellmap.analysis.simulate import simulate
from bellmap.model.labels import Label
from bellmap.model.mdp import MDP
from bellmap.results.result import Result
from bellmap.sources.policies.policy import PolicyLike, policy_of
from bellmap.views.presenters.wording import number, shortened

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env

_MOST_STEPS, _SECONDS, _CAPTION, _NARROWEST = 500, 20, 34, 440


class _Frame(NamedTuple):
    picture: Any
    action: str = ""
    reward: float = 0.0
    ends: bool = False


def animate(
    source: "MDP | Env", policy: PolicyLike, path: PathLike, *, seed: int = 0, steps: int = 200
) -> None:
    """Play one episode of up to `steps`, and write it to a .gif file.

    An environment draws itself, and must have been made with render_mode="rgb_array". So does the
    model of a Gymnasium id, if pygame is installed. Any other model is drawn on its map.

    Args:
        policy: For a model, any that `evaluate` takes. For an environment, a result or a function.
    """
    steps, seed = require_count("steps", steps, 1, _MOST_STEPS), require_seed(seed)
    if not isinstance(source, MDP):
        _write(_of_environment(source, _acting(policy), seed), path, steps, "reward")
    elif source.environment and not source.horizon and _starts_as_usual(source):
        with contextlib.closing(source.environment(render_mode="rgb_array")) as env:
            _write(
                _of_environment(env, _drawing(source, policy, seed), seed), path, steps, "reward"
            )
    else:
        played = simulate(
            source, policy, 1, seed=seed, episode_limit=min(steps, source.step_limit or steps)
        )
        save_episode(played.trajectories[0], path)


def save_episode(moves: Any, path: PathLike) -> None:
    """Write a simulation's episode, on its model's map."""
    from bellmap.sources.gym.rendering import as_picture

    if not hasattr(moves, "mdp") or not moves:
        raise BellmapError(
            "there is no episode to play; a saved simulation does not hold its model"
        )
    mdp, shown = moves.mdp, moves[:_MOST_STEPS]
    moments = [_Frame(as_picture(mdp, mdp.states.index(shown[0].state)))]
    for _, action, reward, state, ends in shown:
        name = mdp.space.action_name(mdp.actions.index(action))
        moments.append(_Frame(as_picture(mdp, mdp.states.index(state)), name, reward, ends))
    _write(moments, path, _MOST_STEPS, mdp.objective.noun)


def _starts_as_usual(mdp: MDP) -> bool:
    """Whether Gymnasium can draw the model: it needs pygame, and makes its own start."""
    from bellmap.sources.gym.reader import exact_model

    if not (mdp.environment and importlib.util.find_spec("pygame")):
        return False
    return np.array_equal(exact_model(mdp.environment()).start, mdp.start)


def _acting(policy: PolicyLike) -> Callable[[Any], Label]:
    if isinstance(policy, Result):
        return lambda observation: policy.action(policy.states.state_of(observation))
    if not callable(policy):
        raise BellmapError("in an environment, the policy must be a result or a function")
    return policy  # type: ignore[no-any-return]


def _drawing(mdp: MDP, policy: PolicyLike, seed: int) -> Callable[[Any], Label]:
    weights, random = policy_of(mdp, policy).weights, np.random.default_rng([seed, 1])

    def act(observation: Any) -> Label:
        pairs = mdp.space.pairs_of(mdp.states.index(observation))
        pair = random.choice(pairs, p=weights[pairs.start : pairs.stop])
        return mdp.actions[int(mdp.space.pair_action[pair])]

    return act


def _of_environment(env: "Env", act: Callable[[Any], Label], seed: int) -> Iterator[_Frame]:
    from gymnasium.error import DependencyNotInstalled

    from bellmap.learning.envs.observations import as_sent
    from bellmap.sources.gym.environment import action_names, checked_reward

    if getattr(env, "render_mode", None) != "rgb_array":
        raise BellmapError('to be drawn, an environment must be made with render_mode="rgb_array"')
    names, (observation, _), over = action_names(env), env.reset(seed=seed), False
    try:
        yield _Frame(env.render())
    except DependencyNotInstalled as error:
        raise BellmapError(f"Gymnasium cannot draw it: {error}") from None
    while not over:
        action = act(observation)
        observation, reward, terminated, truncated, _ = env.step(as_sent(env.action_space, action))
        name, over = names[action] if names else str(action), terminated or truncated
        yield _Frame(env.render(), name, checked_reward(reward), bool(terminated))


def _write(moments: Iterable[_Frame], path: PathLike, steps: int, noun: str) -> None:
    if Path(path).suffix.lower() != ".gif":
        raise BellmapError(f"cannot write an episode to {path}: end the name in .gif")
    frames, total, font = [], 0.0, ImageFont.load_default(16)
    for step, (picture, action, reward, ends) in enumerate(itertools.islice(moments, steps + 1)):
        scene, total = Image.fromarray(np.asarray(picture)), total + reward
        frame = Image.new("RGB", (max(scene.width, _NARROWEST), scene.height + _CAPTION), "white")
        frame.paste(scene, ((frame.width - scene.width) // 2, _CAPTION))
        text = f"step {step}: {shortened(action, 20)}; total {noun} {number(total)}"
        text = text + "; the end" * ends if step else "start"
        ImageDraw.Draw(frame).text((8, _CAPTION / 2), text, "#1B1F27", font, "lm")
        frames.append(frame)
    each = min(max(1000 * _SECONDS // len(frames), 40), 400)
    durations = [800, *[each] * (len(frames) - 2), 2000][: len(frames)]
    with replacing(path) as scratch:
        frames[0].save(
            scratch, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0
        )
