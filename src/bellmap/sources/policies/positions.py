"""Runs on `to_gymnasium(mdp)`, whose states and actions are positions in `mdp`, and not labels.

To play such a run on a model, `numbered_as_table` gives the model those numbers as its labels. To
show the run's values beside the model's, `with_model_labels` goes the other way.
"""

import dataclasses
from collections.abc import Callable

from bellmap._util.errors import BellmapError
from bellmap._util.spelling import in_prose
from bellmap.model.labels import Label, Labels
from bellmap.model.mdp import MDP
from bellmap.model.observed import ObservedLabels
from bellmap.model.space import Space
from bellmap.results.value_table import ValueTable
from bellmap.sources.policies.negated import negated_table

# This is the id of every such environment, and so the name of every run on one.
MODEL_ENV_ID = "bellmap/Model-v0"


class ActionPositions(Labels):
    """The actions 0, 1, 2 ... of a model's environment, which remember that model's space."""

    def __init__(self, source: Space) -> None:
        super().__init__(range(len(source.actions)))
        self.source = source


class _PositionLabels(Labels):
    """Labels that have been replaced by their positions in an environment's model."""


def is_by_position(table: ValueTable) -> bool:
    """Whether a table was learned on a model's environment, and kept its numbers."""
    space = table.space
    if isinstance(space.actions, ActionPositions):
        return True
    # A saved run keeps only the environment's name.
    has_numbered_states = space.states.span is not None or isinstance(space.states, ObservedLabels)
    has_numbered_actions = space.actions.span is not None
    return table.name == MODEL_ENV_ID and has_numbered_states and has_numbered_actions


def numbered_as_table(mdp: MDP, table: ValueTable) -> MDP:
    """Label a model with the numbers that a table uses, given that the table `is_by_position`."""
    if isinstance(mdp.states, _PositionLabels):
        return mdp
    space = table.space
    if isinstance(space.actions, ActionPositions):
        return numbered_as(space.actions.source, mdp)

    # A saved run does not know its environment's model. That is taken to be `mdp` if the sizes fit.
    has_only_visited_states = isinstance(space.states, ObservedLabels)
    states_fit = has_only_visited_states or len(space.states) == mdp.n_states
    if not states_fit or len(space.actions) != mdp.n_actions:
        raise BellmapError(
            f"the run was learned on the environment of a model with {len(space.states):,} states "
            f"and {len(space.actions):,} actions, but {mdp.name} has {mdp.n_states:,} and "
            f"{mdp.n_actions:,}; give the model that the environment was made from"
        )
    return numbered_as(mdp.space, mdp)


def numbered_as(source: Space, model: MDP) -> MDP:
    """Label the model as the environment of `source` does: by the positions in `source`."""
    states = _position_labels(model.states, source.states, source.states.match)
    actions = _position_labels(model.actions, source.actions, source.find_action)
    for state, number, is_terminal in zip(model.states, states, model.space.terminal, strict=True):
        if number < 0 and not is_terminal:
            raise BellmapError(
                f"the run was learned on the environment of a model that lacks state "
                f"{in_prose(state)} of {model.name}; give their states the same labels"
            )
    return model.displayed(states=states, actions=actions, action_names=None, observed_as={})


def _position_labels(
    labels: Labels, source: Labels, find_in_source: Callable[[Label], int | None]
) -> Labels:
    """Return the position in `source` of each of `labels`.

    One that `source` lacks gets a negative number of its own, which the environment never shows.
    """
    if labels is source:
        return _PositionLabels(range(len(labels)))
    numbers = []
    for index, label in enumerate(labels):
        position = find_in_source(label)
        numbers.append(-1 - index if position is None else position)
    return _PositionLabels(numbers)


def with_model_labels(mdp: MDP, table: ValueTable) -> ValueTable:
    """Give labels to a table that `is_by_position`, and that has the states of `mdp` in order.

    The environment gave costs as negative rewards, so they become costs again.
    """
    source = mdp.space
    if isinstance(table.space.actions, ActionPositions):
        source = table.space.actions.source
    space = dataclasses.replace(table.space, states=mdp.states, actions=source.actions)
    table = dataclasses.replace(table, space=space, name=mdp.name)
    if mdp.objective.minimize and not table.objective.minimize:
        objective = dataclasses.replace(table.objective, minimize=True)
        return dataclasses.replace(negated_table(table), objective=objective)
    return table
