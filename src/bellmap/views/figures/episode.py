"""One episode as an animated GIF: the public function `animate`.

A Gymnasium environment is stepped and draws itself. A model is simulated, and bellmap draws each
state. Either way the episode becomes a series of pictures, each of which gets a caption.
"""

import contextlib
import importlib.util
import itertools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bellmap._util.errors import BellmapError, require_count, require_seed
from bellmap._util.files import PathLike
from bellmap.analysis.simulate import simulate
from bellmap.model.labels import Label
from bellmap.model.mdp import MDP
from bellmap.results.result import Result
from bellmap.results.steps import StagedMove, TimedMove
from bellmap.sources.policies.policy import PolicyLike, policy_of
from bellmap.views.figures.gif import write_gif
from bellmap.views.presenters.wording import number, shortened

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env

# A function from an observation to the action to play.
ChooseAction = Callable[[Any], Label]

# Every picture is held in memory until the file is written, which limits the length of an episode.
_MOST_STEPS = 500

# An animation aims at this length, as far as a step is neither a flicker nor a wait.
_TARGET_MS = 20_000
_SHORTEST_STEP_MS = 40
_LONGEST_STEP_MS = 400
# The start and the end stay longer, so that it is clear where the animation repeats.
_FIRST_STEP_MS = 800
_LAST_STEP_MS = 2000

# These are in pixels. A picture is widened if its caption would not fit otherwise.
_CAPTION_HEIGHT = 34
_CAPTION_MARGIN = 8
_CAPTION_FONT_SIZE = 16
_LEAST_WIDTH = 440
# This is `style.INK`. Importing it would load matplotlib, which an episode does not need.
_INK = "#1B1F27"


class _PicturedStep(NamedTuple):
    """The picture after one step, and what happened in it. The start has only a picture."""

    picture: Any
    """An array of rows x columns x red, green and blue."""
    action_name: str = ""
    reward: float = 0.0
    terminated: bool = False
    moment: str = ""
    """When it happened, if the number of the step does not say."""


def animate(
    source: "MDP | Env", policy: PolicyLike, path: PathLike, *, seed: int = 0, steps: int = 200
) -> None:
    """Play one episode, and write it to a .gif file.

    An environment draws itself. So does the model of a Gymnasium id, if pygame is installed and
    the model has its usual start and no horizon. Any other model is drawn on its map, or else by
    the state's name.

    Args:
        source: A model, or a Gymnasium environment made with `render_mode="rgb_array"`.
        policy: For a model, any policy that `evaluate` takes. For an environment, a result or a
            function from an observation to an action.
        path: The .gif file to write.
        seed: The seed of the episode's random draws.
        steps: The most steps to play, from 1 to 500.

    Raises:
        BellmapError: If `steps` or `seed` is out of range, if the policy does not suit the source,
            if the environment cannot draw itself, or if the file is not a .gif or cannot be
            written.

    Example:
        >>> import pathlib, tempfile
        >>> import bellmap as bm
        >>> corridor = bm.gridworld("S.G", gamma=0.9)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "episode.gif")
        ...     bm.animate(corridor, bm.solve(corridor), path)
        ...     path.read_bytes()[:3]
        b'GIF'
    """
    steps = require_count("steps", steps, 1, _MOST_STEPS)
    seed = require_seed(seed)
    if not isinstance(source, MDP):
        episode = _play_environment(source, _environment_policy(policy), seed)
        if isinstance(policy, Result) and policy.objective.horizon is not None:
            steps = min(steps, policy.objective.horizon)
        _write_episode(episode, path, steps, "reward")
    elif _gymnasium_can_draw(source):
        assert source.environment is not None
        with contextlib.closing(source.environment(render_mode="rgb_array")) as env:
            episode = _play_environment(env, _model_policy(source, policy, seed), seed)
            _write_episode(episode, path, steps, "reward")
    else:
        if source.step_limit:
            steps = min(steps, source.step_limit)
        simulation = simulate(source, policy, 1, seed=seed, episode_limit=steps)
        save_episode(simulation.trajectories[0], path)


def save_episode(moves: Any, path: PathLike) -> None:
    """Write a GIF of a simulation's `Trajectory`, which holds its moves and their model."""
    from bellmap.sources.gym.rendering import as_picture

    if not hasattr(moves, "mdp") or not moves:
        raise BellmapError(
            "there is no episode to play; a saved simulation does not hold its model"
        )
    mdp = moves.mdp
    shown_moves = moves[:_MOST_STEPS]
    first_state = mdp.states.index(shown_moves[0].state)
    episode = [_PicturedStep(as_picture(mdp, first_state))]
    for move in shown_moves:
        picture = as_picture(mdp, mdp.states.index(move.next_state))
        action_name = mdp.space.action_name(mdp.actions.index(move.action))
        moment = _moment_of(move)
        episode.append(_PicturedStep(picture, action_name, move.reward, move.terminated, moment))
    _write_episode(episode, path, _MOST_STEPS, mdp.objective.noun)


def _moment_of(move: Any) -> str:
    """Name the stage of a move, or the time at which it is over, if it has either."""
    if isinstance(move, TimedMove):
        return f"time {number(move.time + move.duration)}"
    if isinstance(move, StagedMove):
        return f"stage {move.stage}"
    return ""


def _gymnasium_can_draw(mdp: MDP) -> bool:
    """Return whether a model came from an environment that can play and draw its episodes.

    An environment needs pygame to draw. It knows no horizon, and it chooses its own start.
    """
    if not mdp.environment or mdp.horizon:
        return False
    if importlib.util.find_spec("pygame") is None:
        return False

    from bellmap.sources.gym.reader import exact_model

    return np.array_equal(exact_model(mdp.environment()).start, mdp.start)


def _environment_policy(policy: PolicyLike) -> ChooseAction:
    """Return the function that plays a result, or a user's function, where there is no model."""
    if isinstance(policy, Result) and policy.table.stages is not None:
        stages = itertools.count()
        return lambda observation: policy.action(policy.states.state_of(observation), next(stages))
    if isinstance(policy, Result):
        return lambda observation: policy.action(policy.states.state_of(observation))
    if not callable(policy):
        raise BellmapError("in an environment, the policy must be a result or a function")
    return policy  # type: ignore[no-any-return]


def _model_policy(mdp: MDP, policy: PolicyLike, seed: int) -> ChooseAction:
    """Return a function that draws each action with the probability that the policy gives it."""
    probabilities = policy_of(mdp, policy).weights
    # The 1 keeps these draws apart from those of the environment, which gets the same seed.
    rng = np.random.default_rng([seed, 1])

    def choose_action(observation: Any) -> Label:
        pairs = mdp.space.pairs_of(mdp.states.index(observation))
        pair = rng.choice(pairs, p=probabilities[pairs.start : pairs.stop])
        return mdp.actions[int(mdp.space.pair_action[pair])]

    return choose_action


def _play_environment(
    env: "Env", choose_action: ChooseAction, seed: int
) -> Iterator[_PicturedStep]:
    """Yield the start and then each step, until the episode terminates or is truncated."""
    from gymnasium.error import DependencyNotInstalled

    from bellmap.learning.envs.observations import to_env_action
    from bellmap.sources.gym.environment import action_names, checked_reward

    if getattr(env, "render_mode", None) != "rgb_array":
        raise BellmapError('to be drawn, an environment must be made with render_mode="rgb_array"')
    names = action_names(env)
    observation, _ = env.reset(seed=seed)
    try:
        first_picture = env.render()
    except DependencyNotInstalled as error:
        raise BellmapError(f"Gymnasium cannot draw it: {error}") from None
    yield _PicturedStep(first_picture)

    while True:
        action = choose_action(observation)
        observation, reward, terminated, truncated, _ = env.step(
            to_env_action(env.action_space, action)
        )
        action_name = names[action] if names else str(action)
        yield _PicturedStep(env.render(), action_name, checked_reward(reward), terminated)
        if terminated or truncated:
            return


def _write_episode(
    episode: Iterable[_PicturedStep], path: PathLike, most_steps: int, reward_noun: str
) -> None:
    """Write the start and up to `most_steps` steps. `reward_noun` is "reward" or "cost"."""
    if Path(path).suffix.lower() != ".gif":
        raise BellmapError(f"cannot write an episode to {path}: end the name in .gif")
    font = ImageFont.load_default(_CAPTION_FONT_SIZE)
    images = []
    total = 0.0
    for step_number, step in enumerate(itertools.islice(episode, most_steps + 1)):
        total += step.reward
        if step_number == 0:
            caption = "start"
        else:
            action_name = shortened(step.action_name, 20)
            moment = step.moment or f"step {step_number}"
            caption = f"{moment}: {action_name}; total {reward_noun} {number(total)}"
        if step.terminated:
            caption += "; the end"
        images.append(_add_caption(step.picture, caption, font))
    write_gif(images, _durations_ms(len(images)), path)


def _add_caption(picture: Any, caption: str, font: Any) -> Image.Image:
    """Return an image of the picture, centred below a line of text."""
    drawing = Image.fromarray(np.asarray(picture))
    width = max(drawing.width, _LEAST_WIDTH)
    image = Image.new("RGB", (width, drawing.height + _CAPTION_HEIGHT), "white")
    image.paste(drawing, ((width - drawing.width) // 2, _CAPTION_HEIGHT))
    left_middle = (_CAPTION_MARGIN, _CAPTION_HEIGHT / 2)
    ImageDraw.Draw(image).text(left_middle, caption, fill=_INK, font=font, anchor="lm")
    return image


def _durations_ms(n_images: int) -> list[int]:
    """Return how long to show each image."""
    step_ms = min(max(_TARGET_MS // n_images, _SHORTEST_STEP_MS), _LONGEST_STEP_MS)
    durations = [step_ms] * n_images
    durations[-1] = _LAST_STEP_MS
    durations[0] = _FIRST_STEP_MS
    return durations
