"""Answering the page: build the model of its map, and solve it or learn it."""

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
from bellmap.web.maps import advice_on, drawing_of

MAX_STEPS = 5_000_000
# The settings that the page offers, with the most that it allows.
SETTINGS = {"alpha": 1, "epsilon": 1, "n": 20, "lam": 1, "planning_steps": 20}
_METHODS = "value-iteration", "policy-iteration"
# The library's refusals advise options that the page lacks.
_IN_OWN_WORDS = {
    "unbounded value": "Walking in a loop would earn reward for ever. Lower Gamma below 1, or make "
    "the rewards of free cells 0 or less",
    "undefined": "The rewards of a loop add up to no limit. Lower Gamma below 1",
    "too long for floating point": "Episodes are too long to work out. Lower Gamma below 1",
    "ever ends": "No episode ever ends, so there is no total to learn. Give the start a way to a "
    "goal, or lower Gamma below 1",
    "no free cell": "There is no free cell to move from. Choose Erase and clear one",
}


def answer(request: Any) -> Scene:
    """Solve or learn the map that the page sends, and return the scene to draw."""
    if not isinstance(request, dict) or not isinstance(text := request.get("map"), str):
        raise BellmapError("a request must be an object with a map's text")
    drawing, mode = drawing_of(text), request.get("mode")
    if mode not in ("optimal", "learn", *_METHODS):
        raise BellmapError(f"the mode must be optimal, learn, {' or '.join(_METHODS)}")
    try:
        # A map that is being drawn may lack a goal for a while, and the advice says so.
        mdp = gridworld(text, require_reward=False).replace(name="Playground")
        method = "auto" if mode == "optimal" else str(mode)
        result = _learned(mdp, request) if mode == "learn" else solve(mdp, method)
    except BellmapError as error:
        own = (words for sign, words in _IN_OWN_WORDS.items() if sign in str(error))
        raise BellmapError(next(own, str(error))) from None
    scene = scene_of(present(result), animated=mode != "optimal")
    return scene | {"advice": advice_on(drawing, mdp)}


def _learned(mdp: MDP, request: Mapping[str, Any]) -> object:
    learner = learner_named(str(request.get("learner")), among=TABULAR_LEARNERS)
    steps = require_count("steps", request.get("steps"), 1, MAX_STEPS)
    seed = require_count("seed", request.get("seed"), 0)
    given = {
        setting: require_number(setting, request[setting], 0, most)
        for setting, most in SETTINGS.items()
        if setting in learner.settings and request.get(setting) is not None
    }
    return audit(mdp, learn(mdp, learner.replace(**given), steps=steps, seed=seed))
