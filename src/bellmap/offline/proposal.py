"""A policy that the user proposes, as far as a log covers it."""

import functools
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags
from bellmap._util.errors import BellmapError, listing, suggestion
from bellmap._util.spelling import in_prose, printed
from bellmap.model.builder import build
from bellmap.model.labels import Label, Labels
from bellmap.model.limits import check_size
from bellmap.model.mdp import MDP
from bellmap.model.outcomes import Payments, Transitions
from bellmap.offline.estimates import EmpiricalModel
from bellmap.offline.safe_policy import CandidatePolicy
from bellmap.results.improvement import Improvement
from bellmap.results.result import Result
from bellmap.sources.policies.files import read_policy
from bellmap.sources.policies.policy import UNLISTED, PolicyLike, policy_of


def proposal(
    model: EmpiricalModel, given: PolicyLike, encoding: str | None
) -> tuple[CandidatePolicy, list[str]]:
    """Return the policy over the fitted model, and remarks on it."""
    space, is_known = model.counts.space, model.counts.is_known
    deciding = model.counts.per_state(is_known.astype(np.float64)) > 0
    given, notes = _by_state(given, space.states, deciding)
    logged = space.actions.at(np.unique(space.pair_action[is_known]))
    is_file = isinstance(given, os.PathLike) or (isinstance(given, str) and "." in given)
    read: Any = functools.partial(read_policy, encoding=encoding) if is_file else policy_of
    try:
        anything = _any_action(model.counts.fit.mdp, deciding, logged, given)
        asked = read(anything, given).weights
    except BellmapError:
        # It may list only some states. Arrays could not be read with this extra action.
        anything = _any_action(model.counts.fit.mdp, deciding, [*logged, UNLISTED], given)
        asked = read(anything, given).weights
    theirs, own = anything.space, anything.space.pairs_in(space)
    weights = np.zeros(space.n_pairs)
    weights[own[own >= 0]] = asked[own >= 0]
    is_today = np.array([each == UNLISTED for each in theirs.actions])[theirs.pair_action]
    untried = (own < 0) & (asked > 0) & ~is_today
    # A state that the policy never comes to keeps today's practice, whatever it lists.
    kept = np.bincount(theirs.pair_state, asked * (untried | is_today), len(deciding)) > 0
    kept = (kept | ~deciding)[space.pair_state]
    reached = model.reachable(np.where(kept, model.behaviour, weights))
    if len(pairs := np.flatnonzero(untried & reached[theirs.pair_state])):
        states = space.state_names(theirs.pair_state[pairs[:10]])
        actions = map(theirs.action_name, theirs.pair_action[pairs].tolist())
        gaps = listing(
            map("the log never tried {1} in state {0}".format, states, actions), len(pairs)
        )
        raise BellmapError(
            f"the log does not cover the policy, so it cannot tell its value: {gaps}"
        )
    weights = np.where(kept, model.behaviour, weights)
    is_changed = model.counts.per_state(np.abs(weights - model.behaviour)) > 1e-9
    changed = np.where(is_changed, model.counts.best_pairs(weights), -1)
    return CandidatePolicy(changed, weights, weights), notes


def _by_state(given: PolicyLike, states: Labels, deciding: Flags) -> tuple[PolicyLike, list[str]]:
    """List a result's or a function's choices, and let a mapping leave states as they are today."""
    acting = states.at(np.flatnonzero(deciding))
    if isinstance(given, Result | Improvement):
        given = {
            each: given.probabilities(each)
            for each in acting
            if given.states.match(each) is not None
        }
    elif callable(given):
        given = {each: given(each) for each in acting}
    if not isinstance(given, Mapping):
        return given, []
    unmet = [each for each in given if states.match(each) is None]
    for label in (
        each for each in unmet if isinstance(each, str) and not any(map(str.isdigit, each))
    ):
        if hint := suggestion(label, map(printed, states)):
            raise BellmapError(f"the log has no state {label!r}{hint}")
    found = {
        states.match(each): choice for each, choice in given.items() if choice not in (None, {})
    }
    choices = {states[at]: found.get(at, UNLISTED) for at in np.flatnonzero(deciding).tolist()}
    example = in_prose(unmet[0]) if unmet else ""
    note = f"the log lacks {len(unmet):,} of the policy's states, such as {example}"
    return choices, [note] * bool(unmet)


def _any_action(mdp: MDP, deciding: Flags, actions: list[Label], given: PolicyLike) -> MDP:
    """Return a model with the same states, each of which has every action, to read a policy by."""
    choices = given.values() if isinstance(given, Mapping) else ()
    named = (
        action for each in choices for action in (each if isinstance(each, Mapping) else [each])
    )
    known = Labels(actions)
    labels = Labels(
        dict.fromkeys([*actions, *(each for each in named if known.match(each) is None)])
    )
    check_size(outcomes=int(deciding.sum()) * len(labels))
    state, action = np.nonzero(np.broadcast_to(deciding[:, None], (len(deciding), len(labels))))
    ones = np.ones(len(state))
    rows = Transitions(mdp.states, labels, state, action, state, ones, Payments(0 * ones), ones > 0)
    anything = build(rows, mdp.objective, terminal=~deciding, name="the log")
    return anything.displayed(known_variable_names=mdp.space.variable_names)
