"""Runs on `to_gymnasium(mdp)`, whose states and actions are positions in `mdp`, and not labels."""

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

# The id of every such environment, and so the name of every run on one.
MODEL_ENV_ID = "bellmap/Model-v0"


class ActionPositions(Labels):
    """The actions 0, 1, 2 ... of a model's environment, with the space that they index."""

    def __init__(self, source: Space) -> None:
        super().__init__(range(len(source.actions)))
        self.source = source


class _Numbers(Labels):
    """Labels that have been replaced by their positions in an environment's model."""


def is_by_position(table: ValueTable) -> bool:
    """Whether a table was learned on a model's environment, and kept its numbers."""
    space = table.space
    if isinstance(space.actions, ActionPositions):
        return True
    # A saved run keeps only the environment's name.
    has_numbered_states = space.states.span is not None or isinstance(space.states, ObservedLabels)
    return table.name == MODEL_ENV_ID and has_numbered_states and space.actions.span is not None


def as_observed(mdp: MDP, table: ValueTable) -> MDP:
    """Label a model as the environment did on which a table `is_by_position`."""
    if isinstance(mdp.states, _Numbers):
        return mdp
    space = table.space
    if isinstance(space.actions, ActionPositions):
        return numbered_as(space.actions.source, mdp)
    has_all_states = isinstance(space.states, ObservedLabels) or len(space.states) == mdp.n_states
    if not has_all_states or len(space.actions) != mdp.n_actions:
        raise BellmapError(
            f"the run was learned on the environment of a model with {len(space.states):,} states "
            f"and {len(space.actions):,} actions, but {mdp.name} has {mdp.n_states:,} and "
            f"{mdp.n_actions:,}; give the model that the environment was made from"
        )
    return numbered_as(mdp.space, mdp)


def numbered_as(source: Space, model: MDP) -> MDP:
    """Label the model as the environment of `source` does: by the positions in `source`."""
    states = _numbers(model.states, source.states, source.states.match)
    actions = _numbers(model.actions, source.actions, source.find_action)
    for state, number, is_terminal in zip(model.states, states, model.space.terminal, strict=True):
        if number < 0 and not is_terminal:
            raise BellmapError(
                f"the run was learned on the environment of a model that lacks state "
                f"{in_prose(state)} of {model.name}; give their states the same labels"
            )
    return model.displayed(states=states, actions=actions, action_names=None, observed_as={})


def _numbers(labels: Labels, source: Labels, position_of: Callable[[Label], int | None]) -> Labels:
    """What the source lacks gets a negative number, which its environment never shows."""
    if labels is source:
        return _Numbers(range(len(labels)))
    positions = map(position_of, labels)
    return _Numbers([-1 - at if place is None else place for at, place in enumerate(positions)])


def with_model_labels(mdp: MDP, table: ValueTable) -> ValueTable:
    """Give a table that `is_by_position`, with the states of `mdp` in order, their labels.

    The environment paid costs as negative rewards, so they become costs again.
    """
    actions = table.space.actions
    source = actions.source if isinstance(actions, ActionPositions) else mdp.space
    space = dataclasses.replace(table.space, states=mdp.states, actions=source.actions)
    table = dataclasses.replace(table, space=space, name=mdp.name)
    if mdp.objective.minimize and not table.objective.minimize:
        objective = dataclasses.replace(table.objective, minimize=True)
        return dataclasses.replace(negated_table(table), objective=objective)
    return table
