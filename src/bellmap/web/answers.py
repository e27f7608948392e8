"""Answering the page: build the model, do what it asks, and say how to do the same oneself."""

import contextlib
import shlex
from collections.abc import Mapping
from typing import Any

from bellmap._util.errors import BellmapError, require_count, require_number
from bellmap.analysis.audit import audit
from bellmap.catalog.learners import learner_named
from bellmap.learning.learn import learn
from bellmap.learning.learners import TABULAR_LEARNERS
from bellmap.model.mdp import MDP
from bellmap.planning.solve import solve
from bellmap.sources.maps.grid import gridworld
from bellmap.views.html.scene import Scene, scene_of
from bellmap.views.presenters.base import present
from bellmap.web.drawing import map_text

MAX_STEPS = 5_000_000
WORLD = "gamma", "slip", "step_reward", "goal_reward", "hole_reward"
# The settings that the page offers, with the most that it allows.
SETTINGS = {"alpha": 1, "epsilon": 1, "n": 20, "lam": 1, "planning_steps": 20}
_METHODS = "value-iteration", "policy-iteration"
_MAP_FILE = "map.txt"
_SCRIPT = '''import bellmap as bm

MAP = """
{text}"""
world = bm.gridworld(MAP, {arguments})
{code}
'''


def answer(request: Any) -> Scene:
    """Solve or learn the world that the page describes, and return the scene to draw."""
    if not isinstance(request, dict):
        raise BellmapError("a request must be an object")
    text = map_text(request.get("drawing"))
    world = {name: require_number(name, request.get(name)) for name in WORLD}
    mdp = gridworld(text, legend=None, **world).replace(name="Playground")  # type: ignore[arg-type]
    mode = request.get("mode")
    result, words, code = (_learned if mode == "learn" else _solved)(mdp, request)
    options = (word for name, value in world.items() for word in (_option(name), repr(value)))
    arguments = ", ".join(f"{name}={value!r}" for name, value in world.items())
    return scene_of(present(result), animated=mode != "optimal") | {
        "map": text,
        "command": shlex.join(["bellmap", words[0], _MAP_FILE, *options, *words[1:]]),
        "python": _SCRIPT.format(text=text, arguments=arguments, code=code),
    }


def map_if_valid(request: Any) -> str | None:
    """Return the map of a request that has no answer, so that it can still be downloaded."""
    with contextlib.suppress(BellmapError):
        return map_text(request.get("drawing")) if isinstance(request, dict) else None
    return None


def _solved(mdp: MDP, request: Mapping[str, Any]) -> tuple[object, list[str], str]:
    method = request.get("mode")
    if method == "optimal":
        return solve(mdp), ["solve"], "bm.show(bm.solve(world))"
    if method not in _METHODS:
        raise BellmapError(f"the mode must be optimal, learn, {' or '.join(_METHODS)}")
    code = f'bm.show(bm.solve(world, method="{method}"))'
    return solve(mdp, str(method)), ["solve", "--method", str(method)], code


def _learned(mdp: MDP, request: Mapping[str, Any]) -> tuple[object, list[str], str]:
    learner = learner_named(str(request.get("learner")), among=TABULAR_LEARNERS)
    name = learner.name
    steps = require_count("steps", request.get("steps"), 1, MAX_STEPS)
    seed = require_count("seed", request.get("seed"), 0)
    given = {
        setting: require_number(setting, request[setting], 0, most)
        for setting, most in SETTINGS.items()
        if setting in learner.settings and request.get(setting) is not None
    }
    learner = learner.replace(**given)
    settings = {setting: learner.settings[setting] for setting in given}
    run = learn(mdp, learner, steps=steps, seed=seed)
    words = ["learn", "--learner", name, "--steps", str(steps), "--seed", str(seed)]
    words += (
        word for setting, value in settings.items() for word in ("--set", f"{setting}={value}")
    )
    arguments = ", ".join(f"{setting}={value}" for setting, value in settings.items())
    code = (
        f"learner = bm.{type(learner).__name__}({arguments})\n"
        f"run = bm.learn(world, learner, steps={steps}, seed={seed})\n"
        "bm.show(run, bm.audit(world, run))"
    )
    return audit(mdp, run), words, code


def _option(name: str) -> str:
    return "--" + name.replace("_", "-")
