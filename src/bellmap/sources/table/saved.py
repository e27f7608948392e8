"""Applying the settings of a model that `save` wrote as a table.

Every table passes through these functions. One that has no settings is left as it is.
"""

import dataclasses
import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import ModelError
from bellmap.model.builder import END_ACTION
from bellmap.model.direction import COST, DIRECTION_HINT, GAIN, direction_of
from bellmap.model.labels import Labels
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.model.outcomes import Transitions
from bellmap.parsing.settings import LABEL_KINDS
from bellmap.sources.table.column_options import ColumnOptions

Settings = Mapping[str, Any]

# `format_weights` writes a space after each operator, and before each but a first minus.
_SPACED_OPERATOR = re.compile(r"(?:^| )[-+*] ")


def is_written_by_save(settings: Settings) -> bool:
    """Whether the table came from a model, so that the meaning of its amounts was settled then."""
    return {"minimize", "states", "actions"} <= settings.keys()


def amount_names(settings: Settings) -> list[str]:
    """Return the named rewards of a table that came from a model, among their weights."""
    if not is_written_by_save(settings):
        return []
    return [*_SPACED_OPERATOR.split(str(settings.get("reward", ""))), *settings.get("totals", ())]


def objective_options(
    settings: Settings, options: ObjectiveOptions, has_stages: bool
) -> ObjectiveOptions:
    """Return the saved gamma, horizon or average as `options` change it, and their `minimize`.

    A table that `has_stages` needs none of them, since it brings its own horizon.
    """
    saved = {name: settings[name] for name in ("gamma", "horizon", "average") if name in settings}
    if saved:
        saved_objective = Objective.of(**saved)
        objective = saved_objective.changed(options)
    else:
        objective = Objective.of(1.0 if has_stages else None, **options)
    return {
        "gamma": objective.gamma if objective.gamma_is_stated else None,
        "horizon": objective.horizon,
        "average": objective.average,
        "minimize": options.get("minimize"),
    }


def minimize_setting(
    settings: Settings, names: Collection[str], options: ColumnOptions
) -> bool | None:
    """Return whether the settings say to minimise, or None if they are silent.

    A saved table is refused if its one heading of amounts was changed, but not its setting.
    """
    minimize: bool | None = settings.get("minimize")
    if minimize is None or not is_written_by_save(settings) or "reward" in settings:
        return minimize
    saved_direction = COST if minimize else GAIN
    for name in names:
        if not options.mentions(name) and direction_of(name) != saved_direction:
            verb = "minimise" if minimize else "maximise"
            raise ModelError(
                f"its settings say to {verb}, but its amounts are headed {name!r}; delete the "
                f"setting minimize, or {DIRECTION_HINT}"
            )
    return minimize


def with_saved_labels(transitions: Transitions, settings: Settings) -> Transitions:
    """Give the labels the types that they were saved with, and the actions their saved order."""
    if not settings:
        return transitions
    saved_order = settings.get("action_order", ())
    first_actions = [action for action in saved_order if action in transitions.actions]
    actions = Labels(dict.fromkeys([*first_actions, *transitions.actions]))
    new_position = np.array([actions.index(action) for action in transitions.actions], np.int32)
    return dataclasses.replace(
        transitions,
        states=_labels_of_kind(transitions.states, settings.get("states", "text")),
        actions=_labels_of_kind(actions, settings.get("actions", "text")),
        action=new_position[transitions.action],
    )


def _labels_of_kind(texts: Labels, kind: str) -> Labels:
    """Convert the labels' texts to one of `LABEL_KINDS`, refusing any other kind."""
    if kind not in LABEL_KINDS:
        raise ModelError(f"labels are {' or '.join(LABEL_KINDS)}, not {kind!r}")
    convert = LABEL_KINDS[kind]
    labels = []
    for text in texts:
        # A state in several columns is a tuple, whose parts have their types already.
        if text is END_ACTION or not isinstance(text, str):
            labels.append(text)
        else:
            # An apostrophe protects text that would be taken for a formula or a comment.
            labels.append(convert(text.removeprefix("'")))
    return Labels(labels)


def with_other_settings(mdp: MDP, settings: Settings, final_values: Floats | None) -> MDP:
    """Return the model with its variables' names, final values, marks of fitting and step limit."""
    if "variables" in settings:
        mdp = mdp.displayed(known_variable_names=tuple(map(str, settings["variables"])))
    # Final values go with the saved horizon, and are dropped if the user has taken that away.
    is_horizon_removed = "horizon" in settings and not mdp.horizon
    if final_values is not None and not is_horizon_removed:
        mdp = mdp.replace(final_values=final_values)
    if settings.get("on_grid"):
        mdp = dataclasses.replace(mdp, objective=dataclasses.replace(mdp.objective, on_grid=True))
    if settings.get("fitted"):
        mdp = mdp.as_fitted(in_part=bool(settings.get("fitted_in_part")))
    return mdp.replace(step_limit=settings.get("step_limit"))
