"""From a graded table to a `Finding`: what is wrong with it, and what would help."""

import dataclasses
import math
import typing
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.threads import using_threads
from bellmap.analysis.diagnosis import sentences
from bellmap.analysis.diagnosis.advice import ON_POLICY_LEARNERS, learns_its_exploring, remedy_for
from bellmap.analysis.diagnosis.estimates import (
    Estimates,
    Truth,
    first_values,
    is_usable,
    root_mean_square,
)
from bellmap.analysis.diagnosis.evidence import likeliest_suspect
from bellmap.analysis.diagnosis.readings import (
    Reading,
    reordered,
    reordered_readings,
    swapped_readings,
)
from bellmap.analysis.diagnosis.suspects import Suspect, fit_suspects
from bellmap.analysis.diagnosis.training import Signs
from bellmap.analysis.q_signs import has_opposite_signs
from bellmap.learning.learners import TABULAR_LEARNERS, DifferentialQ
from bellmap.model.mdp import MDP
from bellmap.results.audit import Audit, Cause, Finding
from bellmap.results.run import Run
from bellmap.results.value_table import ValueTable
from bellmap.sources.policies.order import Order

_ANY_CAUSE: tuple[Cause | None, ...] = (None, *typing.get_args(Cause))
# A learner is given states and actions one at a time, so it cannot lay out its table wrongly.
_RULE_CAUSES = [cause for cause in _ANY_CAUSE if cause not in ("rows-for-columns", "action-order")]
_BUILT_IN_LEARNERS = (
    *(kind.name for kind in TABULAR_LEARNERS),
    DifferentialQ.name,
    "ucb",
    "gradient-bandit",
    "dqn",
)

# Values are called wrong if those of the greedy actions are typically off by this share.
_WRONG_VALUES = 0.25
# A table without a mistake is given a cause if its values are wrong, or it loses this share.
_POOR_LOSS = 0.05
# Values that are within this share of their spread from a line or a target are exactly on it.
_EXACT = 1e-4
# It takes this many different true values to show that a table is a rescaling of them.
_FEWEST_DISTINCT_VALUES = 3
# An entry that is within this share of a random reward's mean has been updated several times.
_AT_REWARD = 0.01
# A table within this share of the true values is not called a rescaling of them.
_NEARLY_TRUE = 0.01
# A learned entry that lands where no episode acts counts as this much log-likelihood lost.
_DROPPED_ENTRY_COST = 2


@dataclass(frozen=True, eq=False)
class GradedValues:
    """The values that were graded, and all that is known of where they came from.

    Nothing is worked out until it is asked for, since most audits ask only for the loss.
    """

    truth: Truth
    table: ValueTable | None
    """The values, unless they cannot be matched with the model's states."""
    run: Run | None = None
    stored: Floats | None = None
    """For a Q-table, its rows by state or by cell, with a column for each action in order."""
    columns: Order | None = None
    """For a Q-table whose columns have no names, the action that each was taken for."""
    seems_swapped: bool = False
    """Whether a Q-table has values where no episode acts, and would have none if swapped."""
    likelier_order: Callable[[], Order | None] | None = None
    """It finds an order of the columns in which the policy is far better, whatever the values."""
    offers_options: bool = True
    """Whether the reader can audit again with other options, as a student who is graded cannot."""
    threads: int | None = None

    @cached_property
    def rows(self) -> Floats:
        """States x actions: the values as rewards to maximise, with NaN where there is none."""
        mdp = self.truth.mdp
        if self.stored is None:
            return mdp.space.spread(self.estimates.q, np.nan)
        return mdp.objective.sign * self.stored[self.truth.stored_rows(len(self.stored))]

    @cached_property
    def estimates(self) -> Estimates:
        """The table as it was given."""
        if self.stored is not None:
            return Estimates.of_rows(self.truth, self.rows, first_values(self.truth, self.rows))
        assert self.table is not None
        return Estimates.of_table(self.truth, self.table, self.run)

    def value_error(self) -> float | None:
        """Return the root mean square of Q - Q* over the learned entries, if there are any."""
        if self.table is None:
            return None
        if self._has_diverged:
            return math.inf
        return self.estimates.value_error

    @cached_property
    def _has_diverged(self) -> bool:
        """Whether an action seems infinitely good. One that seems infinitely bad is only masked."""
        assert self.table is not None
        values = self.table.objective.sign * self.table.pair_values
        return not self.seems_swapped and bool(((values > 0) & ~is_usable(values)).any())

    def finding(self, audit: Audit) -> Finding:
        """Diagnose the values, and for a run that fell short, say what would help."""
        with using_threads(self.threads, self.truth.mdp.space.n_pairs):
            if self.table is None:
                return self._with_remedy(Finding(), audit, None)
            suspects = self.suspects(self._possible_causes())
            sound = suspects[0] if suspects else None
            signs = Signs.of(self.estimates, sound)
            mistake = self.mistake(suspects, self._possible_causes())
            if mistake is not None and mistake.cause != "on-policy":
                return mistake
            finding = mistake or self._training_finding(audit, signs)
            return self._with_remedy(finding, audit, signs)

    @property
    def _is_built_in(self) -> bool:
        if self.run is None:
            return False
        return self.run.learner in _BUILT_IN_LEARNERS or bool(self.run.settings.get("features"))

    def _possible_causes(self) -> Collection[Cause | None]:
        """Return the causes that the source of the values leaves open."""
        if self.run is None:
            return _ANY_CAUSE
        if not self._is_built_in:
            return _RULE_CAUSES
        if self.run.learner in ON_POLICY_LEARNERS and not self.run.settings.get("features"):
            return ["on-policy"]
        return []

    def suspects(self, causes: Collection[Cause | None]) -> list[Suspect]:
        """Fit Q-learning, and then each mistake that has one of `causes`."""
        given = self.estimates
        span = given.span
        suspects = fit_suspects(given, Reading("as given", given.q), causes, span)
        if not suspects:
            return []
        for reading in self._other_readings(causes):
            suspects += fit_suspects(self._read(reading), reading, causes, span)
        return suspects

    def _other_readings(self, causes: Collection[Cause | None]) -> Iterator[Reading]:
        if "negated" in causes:
            yield Reading("negated", -self.rows)
        if "rows-for-columns" in causes:
            yield from self._swapped_readings()
        if "action-order" in causes:
            yield from reordered_readings(self.estimates, self.rows)

    def _swapped_readings(self) -> list[Reading]:
        stored = self.rows
        if self.stored is not None:
            stored = self.truth.mdp.objective.sign * self.stored
        return list(swapped_readings(self.truth, stored, self.columns))

    def _read(self, reading: Reading) -> Estimates:
        first = self.estimates.first
        if reading.kind == "negated":
            first = first._replace(value=-first.value)
        return Estimates.of_rows(self.truth, reading.rows, first)

    def mistake(self, suspects: list[Suspect], causes: Collection[Cause | None]) -> Finding | None:
        """Return the mistake that the evidence singles out, if there is one."""
        if self.seems_swapped:
            return self._misreading(max(self._swapped_readings(), key=self._fit_of))
        if not suspects or not causes:
            return None
        if self.stored is not None and _marks_one_action(self.estimates):
            return Finding(text=sentences.POLICY_AS_VALUES, has_wrong_values=True)
        sound, *others = suspects
        suspect = likeliest_suspect(sound, others)

        if None in causes and not _is_exact(suspect):
            rescaling = self._rescaling()
            if rescaling is not None:
                return Finding(text=rescaling, has_wrong_values=True)
        is_negated = suspect is not None and suspect.cause == "negated"
        if "gamma" in causes and not is_negated and _holds_only_rewards(sound):
            return Finding("gamma", sentences.ONLY_REWARDS, has_wrong_values=True)
        if suspect is None:
            return self._misreading_by_policy()
        if suspect.reading.cause is not None and suspect.update.reward_scale > 0:
            return self._misreading(suspect.reading)
        text = sentences.describe_suspect(sound, suspect)
        return Finding(suspect.cause, text, has_wrong_values=suspect.cause != "on-policy")

    def _fit_of(self, reading: Reading) -> float:
        """Return how well a reading fits, where each learned entry that it drops counts against."""
        estimates = self._read(reading)
        suspects = fit_suspects(estimates, reading, _ANY_CAUSE, estimates.span)
        if not suspects:
            return -np.inf
        return float(
            (suspects[0].scores.mean() + _DROPPED_ENTRY_COST) * np.count_nonzero(estimates.compared)
        )

    def _misreading(self, reading: Reading) -> Finding:
        """Describe another reading, with any order given for the columns as the user keeps them."""
        if reading.order is not None and self.columns is not None:
            order = tuple(reading.order[action] for action in self.columns)
            reading = dataclasses.replace(reading, order=order)
        takes_options = self.stored is not None
        if reading.kind == "reordered":
            takes_options = self.columns is not None
        text = sentences.describe_reading(
            self.truth, reading, takes_options and self.offers_options
        )
        return Finding(reading.cause, text, has_wrong_values=True)

    def _misreading_by_policy(self) -> Finding | None:
        """Look at a Q-table's signs and choices alone, in case its values fit no equation."""
        if self.stored is None:
            return None
        assert self.table is not None
        estimates = self.estimates
        # An optimistic start has the opposite sign too, but is small beside the true costs.
        has_grown = root_mean_square(estimates.q) > _WRONG_VALUES * estimates.true_size
        if has_grown and has_opposite_signs(self.table, self.truth.optimal):
            return self._misreading(Reading("negated", -self.rows))
        order = self.likelier_order() if self.likelier_order else None
        if order is None:
            return None
        return self._misreading(reordered(self.rows, order))

    def _rescaling(self) -> str | None:
        """Describe values that are exactly a x Q* + b for some a > 0, unless they are Q*."""
        estimates = self.estimates
        objective = self.truth.mdp.objective
        q = estimates.q[estimates.compared]
        true_q = estimates.true_q[estimates.compared]
        if len(np.unique(true_q.astype(np.float32))) < _FEWEST_DISTINCT_VALUES:
            return None
        true_offsets = true_q - true_q.mean()
        scale = float(true_offsets @ (q - q.mean()) / (true_offsets @ true_offsets))
        shift = float(q.mean() - scale * true_q.mean())
        tolerance = _EXACT * float(np.ptp(q))
        if scale <= 0 or root_mean_square(q - scale * true_q - shift) > tolerance:
            return None
        if root_mean_square(q - true_q) < _NEARLY_TRUE * estimates.true_size:
            return None
        if abs(shift) < tolerance or objective.average:
            shift = 0.0
        return sentences.describe_rescaling(scale, objective.sign * shift, objective.noun)

    def _training_finding(self, audit: Audit, signs: Signs) -> Finding:
        """Name too few steps or noise, if the table is poor."""
        if self._has_diverged:
            return Finding(text=sentences.DIVERGED, has_wrong_values=True)
        has_wrong_values = abs(signs.bias) > _WRONG_VALUES
        is_poor = min(audit.relative_loss, audit.normalized_loss or np.inf) > _POOR_LOSS
        if not (has_wrong_values or is_poor):
            return Finding()
        assert self.table is not None
        if self.truth.mdp.horizon is not None and self.table.stages is None:
            return Finding(text=sentences.ONE_STAGE, has_wrong_values=has_wrong_values)
        if self.truth.mdp.horizon is not None and self.run and learns_its_exploring(self.run):
            # The first stage is compared with the true second one, so exploring looks like a lag.
            return Finding("on-policy", sentences.EXPLORING_LEARNER)
        if signs.cause is None or (self.run is not None and self.run.settings.get("features")):
            text = sentences.UNEXPLAINED if has_wrong_values and self.run is None else None
            return Finding(text=text, has_wrong_values=has_wrong_values)
        return Finding(signs.cause, sentences.describe_training(signs), has_wrong_values)

    def _with_remedy(self, finding: Finding, audit: Audit, signs: Signs | None) -> Finding:
        """For a run that fell short, let its history decide what is wrong and what would help."""
        if self.run is None or audit.is_near:
            return finding
        estimates = None if self.table is None else self.estimates
        remedy = remedy_for(self.run, estimates, signs, is_own=not self._is_built_in)
        text = (
            f"{remedy.evidence[0].upper()}{remedy.evidence[1:]}. To close the gap, {remedy.action}."
        )
        return Finding(remedy.cause, text, finding.has_wrong_values)


def mistake_in(mdp: MDP, grade: Audit, run: Run) -> Finding | None:
    """Return the mistake in the update rule of a run's learner, even of a built-in one."""
    values = GradedValues(Truth(mdp, grade.optimal, grade.reachable), run.table, run)
    return values.mistake(values.suspects(_RULE_CAUSES), _RULE_CAUSES)


def _marks_one_action(estimates: Estimates) -> bool:
    """Whether each state has a 1 for one action and 0 for the others, unlike the true values."""
    truth = estimates.truth
    space = truth.mdp.space
    values = truth.mdp.objective.sign * estimates.q
    sums = np.bincount(space.pair_state, values, len(space.states))
    is_one_hot = np.isin(values, (0, 1)).all() and (sums[truth.reachable] == 1).all()
    return bool(is_one_hot) and not np.isin(truth.optimal.pair_values.round(6), (0, 1)).all()


def _is_exact(suspect: Suspect | None) -> bool:
    """Whether a named mistake accounts for every entry."""
    if suspect is None or suspect.cause is None:
        return False
    return bool(np.abs(suspect.residuals).max() <= _EXACT * np.abs(suspect.backups.q).max())


def _holds_only_rewards(sound: Suspect) -> bool:
    """Whether the pairs that pay were learned, and passed nothing on to the pairs before them.

    That is gamma 0 in a world with few rewards, where the learned entries fit any gamma. A single
    success would leave the same, so some state must show that it was rewarded more than once.
    """
    estimates = sound.backups.estimates
    mdp = estimates.truth.mdp
    space = mdp.space
    dynamics = mdp.dynamics
    pays = dynamics.reward_size > 0
    is_learned = estimates.compared
    if mdp.gamma == 0 or mdp.horizon is not None or (is_learned & ~pays).any():
        return False
    reward = mdp.objective.sign * dynamics.expected_reward
    is_gain = is_learned & (estimates.q > 0) & (reward > 0)
    is_at_reward = is_gain & (np.abs(estimates.q - reward) < _AT_REWARD * reward)
    n_gains = np.bincount(space.pair_state, is_gain, mdp.n_states)
    is_repeated = n_gains > 1
    is_repeated[space.pair_state[is_at_reward]] = True
    # An episode that starts in such a state need not have come through any pair.
    is_repeated &= mdp.start < 1 / 2
    entering = dynamics.per_pair(dynamics.continuing * is_repeated[dynamics.next_state]) > 0
    return bool((entering & ~pays).any())
