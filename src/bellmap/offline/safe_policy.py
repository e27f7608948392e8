"""Choosing a policy that leaves the logged behaviour only where the evidence supports it.

This is policy iteration in which each state either keeps the behaviour b, as the baseline of SPIBB
does (Laroche, Trichelair and Tachet des Combes 2019), or changes to one action. Keeping b scores 0,
and an action scores a lower bound on its advantage A over b:

    score(s, a) = k(s, a) A(s, a) - margin x standard error(s, a)

`shrinkage.py` gives the believed share k and the standard error. The evaluation step is just as
cautious. It counts an action a as the mixture k a + (1 - k) b, whose advantage is k A, and takes
margin x standard error off the reward.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.offline.estimates import NO_PAIR, EmpiricalModel, are_tied
from bellmap.offline.shrinkage import Shrinkage

# By how many standard errors a change must be ahead, the most cautious first. A narrow margin finds
# more of the gain and makes more mistakes, so `cross_fitting` lets held-out steps pick one.
MARGINS = (1.0, 0.6, 0.3)
# Policy iteration usually stops within a few rounds, but with rough evaluations it need not stop.
_MAX_ROUNDS = 30
# An evaluation only has to guide the next improvement, so it may leave this share of its residual.
_EVALUATION_RTOL = 0.02
# A score must be ahead by this share of the largest value, so that rounding never makes a change.
_SCORE_RTOL = 1e-6
# Among more states than this, a few always still change, and each round is costly.
_MANY_STATES = 200
# Such a search stops once a round adds less than this share of the sum of the scores.
_SETTLED_SHARE = 0.03


class CandidatePolicy(NamedTuple):
    """A policy that keeps to the behaviour, except in some states."""

    new_pair: Ints
    """Per state: the pair to play instead, or the likeliest of several, or else `NO_PAIR`."""
    weights: Floats
    """Per pair: the probability that the policy plays it."""
    shrunk_weights: Floats
    """Per pair: its probability in k policy + (1 - k) behaviour. That mixture's fitted value is
    what the policy is believed to be worth. A policy that the user proposes is not shrunk."""

    @classmethod
    def unchanged(cls, model: EmpiricalModel) -> "CandidatePolicy":
        """Return the behaviour itself."""
        new_pair = np.full(len(model.start), NO_PAIR)
        return cls(new_pair=new_pair, weights=model.behaviour, shrunk_weights=model.behaviour)

    @property
    def is_changed(self) -> Flags:
        """Per state: whether the policy leaves the behaviour there."""
        return np.asarray(self.new_pair != NO_PAIR)


def safe_policies(model: EmpiricalModel, behaviour_values: Floats) -> Iterator[CandidatePolicy]:
    """Improve on the behaviour, and yield a policy for each of the `MARGINS` in turn.

    The search with each margin goes on from the policy and the values of the one before.
    """
    shrinkage = Shrinkage.of(model, behaviour_values)
    largest_value = np.abs(behaviour_values).max()
    tolerance = _SCORE_RTOL * (largest_value if largest_value > 0 else 1.0)

    policy = CandidatePolicy.unchanged(model)
    values = behaviour_values
    for margin in MARGINS:
        penalties = margin * shrinkage.standard_error
        for _ in range(_MAX_ROUNDS):
            scores = shrinkage.factor * model.advantages(values) - penalties
            improved = _improve_policy(model, policy, scores, shrinkage, tolerance)
            if np.array_equal(improved.weights, policy.weights):
                break
            old_scores = _of_new_pairs(scores, policy.new_pair)
            new_scores = _of_new_pairs(scores, improved.new_pair)

            policy = improved
            penalty = _of_new_pairs(penalties, policy.new_pair)
            values = model.values(policy.shrunk_weights, values, penalty, _EVALUATION_RTOL)

            has_settled = (new_scores - old_scores).sum() < _SETTLED_SHARE * new_scores.sum()
            if len(values) > _MANY_STATES and has_settled:
                break
        yield _undo_endless_changes(model, policy, shrinkage)


def _improve_policy(
    model: EmpiricalModel,
    policy: CandidatePolicy,
    scores: Floats,
    shrinkage: Shrinkage,
    tolerance: float,
) -> CandidatePolicy:
    """Switch each state to its best option, if that beats its present one by the `tolerance`."""
    outcomes = model.outcomes
    best_pair = outcomes.best_pairs(scores)
    best_pair[_of_new_pairs(scores, best_pair) <= tolerance] = NO_PAIR

    best_scores = _of_new_pairs(scores, best_pair)
    present_scores = _of_new_pairs(scores, policy.new_pair)
    new_pair = np.where(best_scores > present_scores + tolerance, best_pair, policy.new_pair)

    # Actions with the same evidence share the advice, since only their labels differ.
    new_scores = _of_new_pairs(scores, new_pair)
    is_advised = are_tied(scores, new_scores[outcomes.space.pair_state])
    return _policy_with_changes(model, new_pair, is_advised, shrinkage)


def _policy_with_changes(
    model: EmpiricalModel, new_pair: Ints, is_advised: Flags, shrinkage: Shrinkage
) -> CandidatePolicy:
    """Return the behaviour, except that a state with a new pair plays its advised pairs evenly."""
    pair_state = model.outcomes.space.pair_state
    even_share = 1 / np.maximum(model.outcomes.count_by_state(is_advised), 1)
    advised_weights = np.where(is_advised, even_share[pair_state], 0.0)
    weights = np.where(new_pair[pair_state] == NO_PAIR, model.behaviour, advised_weights)

    factor = _of_new_pairs(shrinkage.factor, new_pair)[pair_state]
    shrunk_weights = factor * weights + (1 - factor) * model.behaviour
    return CandidatePolicy(new_pair=new_pair, weights=weights, shrunk_weights=shrunk_weights)


def _of_new_pairs(per_pair: Floats, new_pair: Ints) -> Floats:
    """Return for each state the number of its new pair, or 0 if it keeps the behaviour."""
    return np.where(new_pair == NO_PAIR, 0.0, per_pair[new_pair])


def _undo_endless_changes(
    model: EmpiricalModel, policy: CandidatePolicy, shrinkage: Shrinkage
) -> CandidatePolicy:
    """At gamma 1, take back any change that leads into a loop which the log never left."""
    while True:
        must_undo = model.endless_states(policy.weights) & policy.is_changed
        if not must_undo.any():
            return policy
        new_pair = np.where(must_undo, NO_PAIR, policy.new_pair)
        policy = _policy_with_changes(model, new_pair, policy.weights > 0, shrinkage)
