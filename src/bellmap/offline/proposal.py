"""Reading a policy that the user proposes, and checking that the log covers it.

The fitted model has only the pairs that the log tried, but a policy may name others. That does no
harm in a state that the policy never comes to. So the policy is first read against a *permissive*
model, in which every state has every action, and is then carried over to the fitted one. The extra
action `UNLISTED` stands for keeping the behaviour in a state.
"""

import functools
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import PROBLEMS_LISTED, BellmapError, list_problems, suggestion
from bellmap._util.spelling import in_prose, label_text
from bellmap.model.builder import build
from bellmap.model.labels import Label, Labels
from bellmap.model.limits import check_size
from bellmap.model.mdp import MDP
from bellmap.model.outcomes import Transitions
from bellmap.model.payments import Payments
from bellmap.model.space import Space
from bellmap.offline.estimates import NO_PAIR, EmpiricalModel
from bellmap.offline.safe_policy import CandidatePolicy
from bellmap.results.improvement import Improvement
from bellmap.results.result import Result
from bellmap.sources.policies.files import read_policy
from bellmap.sources.policies.policy import UNLISTED, PolicyLike, policy_of

# Probabilities that differ from the behaviour's by less than this in all differ only in rounding.
_SAME_WEIGHTS_ATOL = 1e-9


def read_proposal(
    model: EmpiricalModel, policy: PolicyLike, encoding: str | None
) -> tuple[CandidatePolicy, list[str]]:
    """Return a user's policy over the fitted model, and remarks on it.

    Raises:
        BellmapError: If it cannot be read, or can come to play a pair that the log never tried.
    """
    outcomes = model.outcomes
    space = outcomes.space
    has_decision = outcomes.count_by_state(outcomes.is_tried) > 0
    policy = _tabulate(policy, space.states, has_decision)
    remarks: list[str] = []
    if isinstance(policy, Mapping):
        remarks = _check_state_labels(policy, space.states)
        policy = _complete_mapping(policy, space.states, has_decision)
    permissive, proposed = _read_permissively(model, has_decision, policy, encoding)

    fitted_pair = permissive.pairs_in(space)
    is_fitted = fitted_pair != NO_PAIR
    weights = np.zeros(space.n_pairs)
    weights[fitted_pair[is_fitted]] = proposed[is_fitted]

    is_unlisted_action = np.array([action == UNLISTED for action in permissive.actions])
    is_unlisted = is_unlisted_action[permissive.pair_action]
    plays_unlisted = (proposed > 0) & is_unlisted
    plays_untried = (proposed > 0) & ~is_unlisted & ~is_fitted

    # A state with an untried action keeps the behaviour too, which is right if it is never reached.
    keeps_behaviour = ~has_decision
    keeps_behaviour[permissive.pair_state[plays_unlisted | plays_untried]] = True
    weights = np.where(keeps_behaviour[space.pair_state], model.behaviour, weights)

    is_reached = model.reachable_states(weights)
    uncovered_pairs = np.flatnonzero(plays_untried & is_reached[permissive.pair_state])
    if len(uncovered_pairs) > 0:
        raise _not_covered(space, permissive, uncovered_pairs)

    is_changed = outcomes.sum_by_state(np.abs(weights - model.behaviour)) > _SAME_WEIGHTS_ATOL
    new_pair = np.where(is_changed, outcomes.best_pairs(weights), NO_PAIR)
    return CandidatePolicy(new_pair=new_pair, weights=weights, shrunk_weights=weights), remarks


def _tabulate(policy: PolicyLike, states: Labels, has_decision: Flags) -> PolicyLike:
    """Turn a result or a function into a mapping from states. Return any other policy as it is."""
    deciding_states = states.at(np.flatnonzero(has_decision))
    if isinstance(policy, Result | Improvement):
        shared = [state for state in deciding_states if policy.states.match(state) is not None]
        return {state: policy.probabilities(state) for state in shared}
    if callable(policy):
        return {state: policy(state) for state in deciding_states}
    return policy


def _check_state_labels(policy: Mapping[Any, Any], states: Labels) -> list[str]:
    """Refuse a state that looks misspelt, and return a remark on any others that the log lacks."""
    missing = [label for label in policy if states.match(label) is None]
    if not missing:
        return []
    for label in missing:
        # A label with a digit, such as "age 12", is near "age 11" without being a slip.
        if isinstance(label, str) and not any(map(str.isdigit, label)):
            hint = suggestion(label, map(label_text, states))
            if hint:
                raise BellmapError(f"the log has no state {label!r}{hint}")
    example = in_prose(missing[0])
    return [f"the log lacks {len(missing):,} of the policy's states, such as {example}"]


def _complete_mapping(
    policy: Mapping[Any, Any], states: Labels, has_decision: Flags
) -> dict[Label, Any]:
    """Map every state that has a decision to its choice, which is `UNLISTED` if there is none."""
    choice_by_position = {}
    for label, choice in policy.items():
        if choice not in (None, {}):
            choice_by_position[states.match(label)] = choice
    positions = np.flatnonzero(has_decision).tolist()
    return {states[position]: choice_by_position.get(position, UNLISTED) for position in positions}


def _read_permissively(
    model: EmpiricalModel, has_decision: Flags, policy: PolicyLike, encoding: str | None
) -> tuple[Space, Floats]:
    """Return the pairs of a permissive model, and the policy's probability of each."""
    outcomes = model.outcomes
    space = outcomes.space
    logged_actions = space.actions.at(np.unique(space.pair_action[outcomes.is_tried]))
    read: Callable[..., Any] = policy_of
    if isinstance(policy, os.PathLike) or (isinstance(policy, str) and "." in policy):
        read = functools.partial(read_policy, encoding=encoding)

    def read_with(actions: list[Label]) -> tuple[Space, Floats]:
        all_actions = _with_named_actions(actions, policy)
        permissive = _permissive_model(outcomes.fit.mdp, has_decision, all_actions)
        return permissive.space, read(permissive, policy).weights

    try:
        return read_with(logged_actions)
    except BellmapError:
        # It may list only some states. This comes second, since an array has no extra column.
        return read_with([*logged_actions, UNLISTED])


def _with_named_actions(actions: list[Label], policy: PolicyLike) -> Labels:
    """Return `actions`, followed by any others that the policy names if it is a mapping."""
    named_actions: list[Label] = []
    if isinstance(policy, Mapping):
        for choice in policy.values():
            if isinstance(choice, Mapping):
                named_actions.extend(choice)
            else:
                named_actions.append(choice)
    known = Labels(actions)
    new_actions = [action for action in named_actions if known.match(action) is None]
    return Labels(dict.fromkeys([*actions, *new_actions]))


def _permissive_model(mdp: MDP, has_decision: Flags, actions: Labels) -> MDP:
    """Return a model with the same states, in which each that has a decision has every action.

    It serves only to read a policy by, so every action just ends the episode and pays nothing.
    """
    check_size(outcomes=int(has_decision.sum()) * len(actions))
    is_pair = np.broadcast_to(has_decision[:, None], (len(has_decision), len(actions)))
    state, action = np.nonzero(is_pair)
    n_pairs = len(state)
    rows = Transitions(
        states=mdp.states,
        actions=actions,
        state=state,
        action=action,
        next_state=state,
        probability=np.ones(n_pairs),
        payments=Payments(np.zeros(n_pairs)),
        terminated=np.ones(n_pairs, bool),
    )
    permissive = build(rows, mdp.objective, terminal=~has_decision, name="the log")
    return permissive.displayed(known_variable_names=mdp.space.variable_names)


def _not_covered(space: Space, permissive: Space, pairs: Ints) -> BellmapError:
    """Return the refusal of a policy that can play these untried `pairs` of a permissive model."""
    quoted_pairs = pairs[:PROBLEMS_LISTED]
    states = space.state_names(permissive.pair_state[quoted_pairs])
    actions = map(permissive.action_name, permissive.pair_action[quoted_pairs].tolist())
    problems = [
        f"the log never tried {action} in state {state}"
        for state, action in zip(states, actions, strict=True)
    ]
    gaps = list_problems(problems, len(pairs))
    return BellmapError(f"the log does not cover the policy, so it cannot tell its value: {gaps}")
