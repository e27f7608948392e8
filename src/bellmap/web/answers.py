"""Answering the playground's page: build the model of its map, and solve it or learn it."""

from collections.abc import Mapping
from typing import Any

from bellmap._util.errors import BellmapError, require_count, require_number
from bellmap.analysis.audit import audit
from bellmap.catalog.learners import learner_named
from bellmap.learning.learn import learn
from bellmap.learning.learners import TABULAR_LEARNERS
from bellmap.model.mdp import MDP
from bellmap.planning.solve import solve
from bellmap.results.audit import Audit
from bellmap.sources.maps.grid import gridworld
from bellmap.views.html.scene import Scene, scene_of
from bellmap.views.presenters.base import present
from bellmap.web.maps import advice_on, read_drawing

# The page runs again after each change, so this limits how long it can be kept waiting.
MAX_STEPS = 5_000_000
# The learners' settings that the page offers, each with the largest value that it allows.
SETTING_LIMITS = {"alpha": 1, "epsilon": 1, "n": 20, "lam": 1, "planning_steps": 20}

_REPLAYED_METHODS = ("value-iteration", "policy-iteration")
# The library's refusals advise options that the page lacks. A refusal that contains one of these
# phrases is therefore replaced by advice about the page's controls.
_PAGE_MESSAGES = {
    "unbounded value": "Walking in a loop would earn reward for ever. Lower Gamma below 1, or make "
    "the rewards of free cells 0 or less",
    "undefined": "The rewards of a loop add up to no limit. Lower Gamma below 1",
    "too long for floating point": "Episodes are too long to work out. Lower Gamma below 1",
    "ever ends": "No episode ever ends, so there is no total to learn. Give the start a way to a "
    "goal, or lower Gamma below 1",
    "no free cell": "There is no free cell to move from. Choose Erase and clear one",
}


def answer(request: Any) -> Scene:
    """Solve or learn the map that the page sends, and return the scene to draw.

    Args:
        request: The page's JSON, not yet checked. "map" is a map's text with its settings. "mode"
            is "optimal", "learn", or a method to replay. To learn, it also gives "learner",
            "steps", "seed" and any of `SETTING_LIMITS`.

    Raises:
        BellmapError: If the request is malformed, or its map cannot be solved or learned.
    """
    if not isinstance(request, dict) or not isinstance(request.get("map"), str):
        raise BellmapError("a request must be an object with a map's text")
    map_text = request["map"]
    drawing = read_drawing(map_text)
    mode = request.get("mode")
    if mode not in ("optimal", "learn", *_REPLAYED_METHODS):
        raise BellmapError(f"the mode must be optimal, learn, {' or '.join(_REPLAYED_METHODS)}")

    result: object
    try:
        # A map that is being drawn may lack a goal for a while, and the advice says so.
        mdp = gridworld(map_text, require_reward=False).replace(name="Playground")
        if mode == "learn":
            result = _learn_and_audit(mdp, request)
        elif mode == "optimal":
            result = solve(mdp, "auto")
        else:
            result = solve(mdp, str(mode))
    except BellmapError as error:
        raise BellmapError(_reword_for_page(str(error))) from None

    scene = scene_of(present(result), animated=mode != "optimal")
    scene["advice"] = advice_on(drawing, mdp)
    return scene


def _learn_and_audit(mdp: MDP, request: Mapping[str, Any]) -> Audit:
    """Run the learner that the request names, with those of its settings that the learner has."""
    learner = learner_named(str(request.get("learner")), among=TABULAR_LEARNERS)
    steps = require_count("steps", request.get("steps"), 1, MAX_STEPS)
    seed = require_count("seed", request.get("seed"), 0)
    settings = {}
    for name, limit in SETTING_LIMITS.items():
        if name in learner.settings and request.get(name) is not None:
            settings[name] = require_number(name, request[name], 0, limit)
    run = learn(mdp, learner.replace(**settings), steps=steps, seed=seed)
    return audit(mdp, run)


def _reword_for_page(message: str) -> str:
    for phrase, page_message in _PAGE_MESSAGES.items():
        if phrase in message:
            return page_message
    return message
