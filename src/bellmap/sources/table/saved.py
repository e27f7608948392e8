"""Giving a model that `save` wrote as a table what its settings and extra columns hold."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from bellmap._util.errors import ModelError
from bellmap.model.builder import END_ACTION
from bellmap.model.direction import COST, GAIN, HOW_TO_SAY, direction_of
from bellmap.model.labels import Label, Labels
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.model.outcomes import Transitions
from bellmap.model.weights import Reward
from bellmap.parsing.settings import LABEL_KINDS
from bellmap.sources.table.header import ColumnOptions

Settings = Mapping[str, Any]


def is_written_by_save(settings: Settings) -> bool:
    """Whether the table came from a model, so that the meaning of its amounts was settled then."""
    return {"minimize", "states", "actions"} <= settings.keys()


def direction(
    settings: Settings, new_reward: Reward | None, headings: Collection[str], naming: ColumnOptions
) -> bool | None:
    """Return whether the settings say to minimise, or None if they are silent or do not apply.

    A saved table is refused if its one heading of amounts was changed, but not its setting.
    """
    minimize: bool | None = settings.get("minimize") if new_reward is None else None
    if minimize is None or not is_written_by_save(settings) or "reward" in settings:
        return minimize
    for heading in headings:
        if not naming.mentions(heading) and direction_of(heading) != (COST if minimize else GAIN):
            verb = "minimise" if minimize else "maximise"
            raise ModelError(
                f"its settings say to {verb}, but its amounts are headed {heading!r}; delete the "
                f"setting minimize, or {HOW_TO_SAY}"
            )
    return minimize


def objective_options(settings: Settings, options: ObjectiveOptions) -> ObjectiveOptions:
    """Return the saved gamma, horizon or average as `options` change it, and their `minimize`."""
    saved = {name: settings[name] for name in ("gamma", "horizon", "average") if name in settings}
    objective = Objective.of(**saved).changed(options) if saved else Objective.of(**options)
    return {
        "gamma": objective.gamma if objective.gamma_is_stated else None,
        "horizon": objective.horizon,
        "average": objective.average,
        "minimize": options.get("minimize"),
    }


def restored(rows: Transitions, settings: Settings) -> Transitions:
    """Give the labels their types, and the actions their order."""
    if not settings:
        return rows
    order = Labels(settings.get("action_order", ()))
    actions = Labels(dict.fromkeys([*filter(rows.actions.__contains__, order), *rows.actions]))
    position = np.array([actions.index(each) for each in rows.actions], np.int32)
    return dataclasses.replace(
        rows,
        states=_typed(rows.states, settings.get("states", "text")),
        actions=_typed(actions, settings.get("actions", "text")),
        action=position[rows.action],
    )


def _typed(labels: Labels, kind: str) -> Labels:
    if kind not in LABEL_KINDS:
        raise ModelError(f"labels are {' or '.join(LABEL_KINDS)}, not {kind!r}")
    # An apostrophe protects text that a spreadsheet would run, or that would look like a comment.
    read = LABEL_KINDS[kind]
    return Labels(each if each is END_ACTION else read(each.removeprefix("'")) for each in labels)


def by_position(states: Labels, values: Mapping[Label, float]) -> Any:
    """Return a column of start probabilities or final values as an array."""
    found = np.zeros(len(states))
    found[[states.index(state) for state in values]] = list(values.values())
    return found


def completed(mdp: MDP, settings: Settings, final_values: Any) -> MDP:
    """Return the model with its step limit, the names of its variables and its final values."""
    if "variables" in settings:
        mdp = mdp.displayed(known_variable_names=tuple(map(str, settings["variables"])))
    if final_values is not None and (mdp.horizon or "horizon" not in settings):
        mdp = mdp.replace(final_values=final_values)
    if settings.get("fitted"):
        mdp = mdp.as_fitted(in_part=bool(settings.get("fitted_in_part")))
    return mdp.replace(step_limit=settings.get("step_limit"))
