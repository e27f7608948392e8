"""Turning a choice in each state into the probability of each pair, or refusing it.

A *choice* is an action, a mapping from actions to probabilities, or None where nothing is listed.
"""

from collections.abc import Callable, Mapping

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import BellmapError, list_problems, require_probability
from bellmap._util.spelling import in_prose
from bellmap.model.labels import Label
from bellmap.model.mdp import MDP
from bellmap.model.start import SUM_TOLERANCE
from bellmap.results.stages import weights_at
from bellmap.sources.policies.in_bulk import pairs_of_plain_choices
from bellmap.sources.policies.misplaced import refuse_stray_keys
from bellmap.sources.policies.observed import find_state, observation_of

Choice = Label | Mapping[Label, float] | None
# A function from a state to the choice there.
Chooser = Callable[[Label], Choice]

# In a model that has this action, a policy plays it wherever it lists none.
UNLISTED = "(as today)"


def weights_of_mapping(mdp: MDP, mapping: Mapping[Label, Choice]) -> Floats:
    """Return each pair's probability, given choices whose keys are states as people type them."""
    # Keys that are exactly the states with actions, in order, need not be looked up.
    if list(mapping) == mdp.states.at(np.flatnonzero(~mdp.space.terminal)):
        return weights_of_choices(mdp, mapping.__getitem__)

    choices: dict[Label, Choice] = {}
    stray_keys = []
    for key, choice in mapping.items():
        position = find_state(mdp, key)
        if position is None:
            stray_keys.append(key)
            continue
        state = mdp.states[position]
        if state in choices:
            raise BellmapError(f"the policy lists state {in_prose(state)} twice")
        choices[state] = choice
    refuse_stray_keys(mdp, stray_keys, len(choices))

    def choose(state: Label) -> Choice:
        if state in choices:
            return choices[state]
        return choices.get(observation_of(mdp, state))

    return weights_of_choices(mdp, choose)


def weights_of_choices(mdp: MDP, choose: Chooser) -> Floats:
    """Return each pair's probability, asking `choose` once for each state that is not terminal.

    The faulty choices of all the states are refused together.
    """
    space = mdp.space
    acting_states = np.flatnonzero(~space.terminal)
    choices = list(map(choose, mdp.states.at(acting_states)))
    pairs = pairs_of_plain_choices(space, acting_states, choices)
    weights = weights_at(0, pairs, None, space.n_pairs)

    # The choices that could not be read in bulk are random, unusual or faulty.
    problems = []
    for index in np.flatnonzero(pairs < 0).tolist():
        position = int(acting_states[index])
        try:
            _add_choice(mdp, weights, position, choices[index])
        except BellmapError as problem:
            problems.append(str(problem))
    if problems:
        raise BellmapError(list_problems(problems))
    return weights


def _add_choice(mdp: MDP, weights: Floats, position: int, choice: Choice) -> None:
    """Check the choice of the state at `position`, and add its probabilities to `weights`."""
    state_name = in_prose(mdp.states[position])
    if choice is None:
        if UNLISTED in mdp.actions:
            choice = UNLISTED
        elif None not in mdp.actions:
            if mdp.staging is not None:
                # Whether the state needs an action depends on the stage, so that is checked later.
                return
            raise BellmapError(f"the policy has no action for state {state_name}")
    if not isinstance(choice, Mapping):
        choice = {_as_label(choice): 1}

    subject = f"a probability in state {state_name}"
    probabilities = {
        action: require_probability(subject, number) for action, number in choice.items()
    }
    total = sum(probabilities.values())
    if abs(total - 1) > SUM_TOLERANCE:
        raise BellmapError(f"the policy's probabilities in state {state_name} sum to {total:.8g}")
    for action, probability in probabilities.items():
        # An action that the state lacks may be listed, so long as it is never played.
        if probability:
            weights[mdp.space.locate_pair(position, action)] += probability / total


def _as_label(action: Label) -> Label:
    """Turn a NumPy number into a Python one, and an array or a list into a tuple."""
    if hasattr(action, "tolist"):
        action = action.tolist()
    return tuple(action) if isinstance(action, list) else action
