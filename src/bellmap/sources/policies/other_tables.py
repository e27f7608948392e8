"""Playing the policy of a value table on a model that the table may not have been made for.

The table may come from a changed model, from a model that was fitted to a log, or from live
learning, which knows only the states that it visited.
"""

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap._util.spelling import label_text
from bellmap.model.labels import Label
from bellmap.model.mdp import MDP
from bellmap.model.observed import ObservedLabels
from bellmap.model.space import Space
from bellmap.results.stages import Stages
from bellmap.results.value_table import ValueTable
from bellmap.sources.policies.choices import Choice, Chooser
from bellmap.sources.policies.observed import observation_of
from bellmap.sources.policies.positions import is_by_position


def have_same_pairs(model_space: Space, table_space: Space) -> bool:
    """Whether a table's arrays hold for a model as they stand.

    Labels are compared as they are printed, since a table from a file may have "3" for 3.
    """
    if model_space is table_space:
        return True
    if isinstance(table_space.states, ObservedLabels):
        return False
    return (
        np.array_equal(model_space.pair_offsets, table_space.pair_offsets)
        and np.array_equal(model_space.pair_action, table_space.pair_action)
        and list(map(label_text, model_space.states)) == list(map(label_text, table_space.states))
        and list(map(label_text, model_space.actions)) == list(map(label_text, table_space.actions))
    )


def stages_to_play(mdp: MDP, table: ValueTable) -> Stages | None:
    """Return a table's stages, or None if one policy is to be played throughout.

    A plan for another horizon is refused, unless it plays the same actions at every stage.
    """
    stages = table.stages
    if stages is None or table.weights is not None:
        return None
    if len(stages.chosen) == mdp.horizon:
        return stages
    is_stationary = not stages.mixes and (stages.chosen == stages.chosen[0]).all()
    if is_stationary:
        return None
    raise BellmapError(
        f"the plan changes over {len(stages.chosen):,} stages, so it needs that horizon; "
        "to play its first stage throughout, pass its .policy"
    )


def table_choices(mdp: MDP, table: ValueTable, stage: int) -> Chooser:
    """Return a function that looks up, by label, what a table plays in each of a model's states."""
    table_states = table.space.states
    has_only_visited_states = isinstance(table_states, ObservedLabels)
    is_from_model_environment = is_by_position(table)
    # A model that was fitted through a state function already holds that function's values.
    is_function_applied = isinstance(mdp.states, ObservedLabels) and bool(mdp.states.function)

    def choose(state: Label) -> Choice:
        """Return the table's probabilities, or a default where the table has no decision."""
        table_state = observation_of(mdp, state)
        if not is_function_applied:
            table_state = table_states.state_of(table_state)

        if has_only_visited_states and table_state not in table_states:
            return mdp.actions_in(state)[0]
        if is_from_model_environment:
            was_visited = table.visited[table_states.index(table_state)]
            if not was_visited and table.action(table_state) not in mdp.actions_in(state):
                # This is what `to_gymnasium` plays for an action that the state lacks.
                return mdp.actions_in(state)[0]

        if _is_absent(table, table_state, stage):
            return None
        probabilities = table.probabilities(table_state, stage)
        if probabilities:
            return probabilities
        if table.objective.fitted:
            # A fitted model has no decision in a state where its log never acted.
            actions = mdp.actions_in(state)
            return dict.fromkeys(actions, 1 / len(actions))
        return None

    return choose


def _is_absent(table: ValueTable, state: Label, stage: int) -> bool:
    """Whether a table is of a model that varies by stage, and lacks a state at this one."""
    position = table.space.states.match(state)
    if table.stages is None or position is None:
        return False
    return bool(np.isnan(table.stages.values[stage, position]))


def lacks_decisions(table: ValueTable) -> bool:
    """Whether some state has actions at some of a table's stages, but not at all of them."""
    if table.stages is None:
        return False
    return bool((table.stages.chosen[:, ~table.space.terminal] < 0).any())
