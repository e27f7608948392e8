"""The meanings of the terms that a page uses, for a reader who has no manual."""

import math
import re

import numpy as np

from bellmap.model.objective import Objective, format_gamma
from bellmap.views.presenters.parts import StatesView
from bellmap.views.presenters.wording import counted, state_names

# Each of these is explained only on a page whose text has it.
_MEANINGS = {
    "policy": "A choice of action for each state, which is a situation that you can be in.",
    "greedy policy": "The policy that always takes the action that the learner rates best.",
    "episode": "One pass from the start until the end, such as one game or one customer's stay.",
    "return": "All the rewards of one episode, counted as the top line of the page says.",
    "proved to within": (
        "The arithmetic is checked, taking the model's chances and amounts as right. "
        "1e-9 is 0.000000001."
    ),
    "95% interval": (
        "A range for the true figure, which allows for luck in the data. It is made to hold that "
        "figure 19 times in 20. Single outcomes can lie far outside it."
    ),
    "loss each time": "What it loses to take that action once, and to act in the best way after.",
    "part of the loss": "How much of the whole loss comes from all the visits to that state.",
    "times tried": "How often the log has the suggested action in that state.",
    "sweep": (
        "One round of the solver's arithmetic, in which it updates every state. "
        "It is not a step of the problem."
    ),
    "exploration": "Trying actions that look worse in order to learn, which lowers the earnings.",
    "seed": "The number that fixes a run's luck. Another seed can give another result.",
    "error of its Q-values": (
        "How far the learner's estimates are from the optimal Q-values. "
        "It can rank the actions rightly even so."
    ),
}


def glossary(text: str, objective: Objective, view: StatesView | None) -> dict[str, str]:
    """Return the meaning of each term that a page uses.

    Args:
        text: The page's sentences, titles and headers.
        objective: The objective of its result.
        view: The states that it shows, if any.
    """
    terms = {}
    if objective.kind == "discounted" and 0 < objective.gamma < 1:
        terms[f"gamma {format_gamma(objective.gamma)}"] = _gamma_meaning(objective)
    if view is not None:
        terms |= _state_terms(view)
    for term, meaning in _MEANINGS.items():
        if re.search(rf"\b{re.escape(term)}s?\b", text, re.IGNORECASE):
            terms[term] = meaning
    return terms


def _gamma_meaning(objective: Objective) -> str:
    """Say what the discount does, with the time n at which gamma^n is about a half."""
    gamma = format_gamma(objective.gamma)
    meaning = f"The discount. An amount counts {gamma} times as much for each {objective.period} "
    meaning += "that it lies ahead"
    half_life = round(math.log(0.5) / math.log(objective.gamma))
    if half_life < 2:
        return f"{meaning}."
    wait = f"{half_life:,} units of time" if objective.timed else counted(half_life, "step")
    return f"{meaning}, so it counts about half after {wait}."


def _state_terms(view: StatesView) -> dict[str, str]:
    """Explain the start, the figures that each state has, and the marks on a map."""
    table = view.table
    objective = table.objective
    terms = {}
    # A slice, or a later stage, need not have the model's start.
    is_partial = view.is_slice or bool(view.when)
    starts = np.array([], np.int64) if is_partial else np.flatnonzero(table.start)
    if len(starts) == 1:
        (name,) = state_names(table, starts)
        terms["the start"] = f"State {name}."
    elif len(starts) > 1:
        terms["the start"] = (
            f"One of {len(starts):,} states. Its figure is a mean, by their chances."
        )
    if not objective.average:
        terms[f"a state's {objective.value_noun}"] = (
            f"The total {objective.noun} to expect from there on, counted as the top line says."
        )
        terms["Q-value"] = "The same total, if you take a certain action first."
    if view.optimal is None and not view.is_estimate and table.weights is None:
        terms["as good"] = "Any other actions that tie with the chosen one. Blank means none."
    layout = table.space.layout
    if layout is not None and any(direction is not None for direction in layout.directions):
        terms["the map"] = (
            "S is the start, G a goal and H a hole. An arrow is the move that is tried, and the "
            "pink line is the likeliest path. Where moves can slip, the two may differ."
        )
    return terms
