"""The factored dynamics that a model from `from_variables` holds."""

import dataclasses
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import ModelError
from bellmap.model.aim import NegativeCosts
from bellmap.model.dynamics import Dynamics
from bellmap.model.factored import FactoredDynamics, PairOutcomes, UnlistedDynamics
from bellmap.model.limits import MAX_OUTCOMES_PER_STATE
from bellmap.model.objective import Objective
from bellmap.model.payments import Payments
from bellmap.model.weights import Weights
from bellmap.sources.factored.block import BlockFacts, Coefficients
from bellmap.sources.factored.calls import probe_structure
from bellmap.sources.factored.drawing import EventSampler, draw_columns, takes_an_event_per_pair
from bellmap.sources.factored.factoring import Factoring
from bellmap.sources.factored.sample import OutcomeSample, digest_of
from bellmap.sources.factored.structure import Structure, StructureError
from bellmap.sources.factored.validation import RewardLimits
from bellmap.sources.named_rewards import RewardName
from bellmap.sources.variable_step import StepOutcomes, VectorisedStep, broadcast_result

ResultT = TypeVar("ResultT")

# Outcomes are drawn from lists of up to this many, whose arrays take 8 MB each.
_OUTCOMES_PER_DRAW = 1_000_000


class FactoredSource:
    """A model's functions and their blocks, which models with other weights or objectives share.

    Args:
        step: The functions.
        samples: A sample of outcomes for each stage, or just one if the model does not vary.
        by_stage: Whether the model varies by stage. Its blocks are then never kept.
        max_bytes: The most memory for the blocks that are kept.
    """

    def __init__(
        self, step: VectorisedStep, samples: list[OutcomeSample], by_stage: bool, max_bytes: float
    ) -> None:
        self.step = step
        self.samples = samples
        self.by_stage = by_stage
        self.max_bytes = 0 if by_stage else max_bytes
        self._factorings: dict[int, Factoring] = {}

    def step_at(self, stage: int) -> VectorisedStep:
        """Return the functions of one stage."""
        return dataclasses.replace(self.step, stage=stage) if self.by_stage else self.step

    def check_unchanged(self, stage: int) -> None:
        """Refuse functions that no longer give what they gave when the model was made."""
        self.samples[stage if self.by_stage else 0].check_unchanged(self.step_at(stage))

    def factoring(self, stage: int = 0) -> Factoring:
        """Return the blocks of one stage, under the structure that is known so far."""
        key = stage if self.by_stage else 0
        if key not in self._factorings:
            self._adopt(stage, probe_structure(self.step_at(stage)))
        return self._factorings[key]

    def run(self, job: Callable[[Factoring], ResultT], stage: int = 0) -> ResultT:
        """Do a job with one stage's blocks, and begin again whenever they show a new structure."""
        while True:
            try:
                return job(self.factoring(stage))
            except StructureError as error:
                self._adopt(stage, error.structure)

    def _adopt(self, stage: int, structure: Structure) -> None:
        factoring = Factoring(self.step_at(stage), structure, self.max_bytes)
        # Only the latest stage is remembered, since each has a long list of boxes.
        self._factorings = {stage if self.by_stage else 0: factoring}


class StepDynamics(FactoredDynamics):
    """What both kinds of factored dynamics have.

    Attributes:
        source: The functions and their blocks.
        sample: The rewards of some outcomes, with the model's names, signs and weights.
        signs: For each reward that `step` gives, -1 if the model negates it, and otherwise 1.
    """

    def __init__(
        self, source: FactoredSource, sample: Payments, signs: dict[RewardName, float]
    ) -> None:
        self.source = source
        self.sample = sample
        self.signs = signs

    @property
    def weights(self) -> Weights:
        return self.sample.weights

    def coefficients(self, weights: Weights | None = None) -> Coefficients:
        """Return the factor of each reward that `step` gives in the model's sum, or in another."""
        if not self.sample.parts:
            return self.signs
        if weights is None:
            weights = self.weights
        return {name: sign * weights.get(part_name(name), 0) for name, sign in self.signs.items()}

    def check_rewards(self, facts: BlockFacts, objective: Objective) -> None:
        """Refuse rewards of the blocks whose meaning the sample was too small to show."""


def part_name(name: RewardName) -> str:
    """Return what a reward that `step` gives is called in a model that has named rewards."""
    return "reward" if name is None else str(name)


class ListableDynamics(StepDynamics):
    """The dynamics of a model that fits in memory, which `list_outcomes` lists when needed.

    Attributes:
        can_rebuild: Tells whether the user's functions still give all that they first gave.
    """

    def __init__(
        self,
        source: FactoredSource,
        sample: Payments,
        list_outcomes: Callable[[], Dynamics],
        can_rebuild: Callable[[], bool],
    ) -> None:
        super().__init__(source, sample, dict.fromkeys(source.samples[0].results.rewards, 1.0))
        self._list_outcomes = list_outcomes
        self.can_rebuild = can_rebuild

    @cached_property
    def listed(self) -> Dynamics:
        return self._list_outcomes()

    def with_payments(self, payments: Payments) -> Dynamics:
        return self.listed.with_payments(payments)

    def __reduce__(self) -> tuple[Any, ...]:
        # The source holds the user's functions, which plain pickle may be unable to send.
        arrays = [getattr(self.listed, each.name) for each in dataclasses.fields(Dynamics)]
        return Dynamics, tuple(arrays)


class UnlistedStepDynamics(StepDynamics, UnlistedDynamics):
    """The dynamics of a model that is too large to list, which call the user's functions."""

    def __init__(
        self,
        source: FactoredSource,
        sample: Payments,
        signs: dict[RewardName, float],
        negative_costs: NegativeCosts,
    ) -> None:
        super().__init__(source, sample, signs)
        self._negative_costs = negative_costs
        step = source.step
        self.n_stages = len(source.samples) if source.by_stage else None
        self.restricts_actions = step.allowed is not None
        self._samplers: dict[int, EventSampler | None] = {}
        n_pairs = np.count_nonzero(~step.terminal).item() * len(step.actions.labels)
        self.n_outcomes = len(source.samples) * n_pairs * step.n_columns

    @cached_property
    def fingerprint(self) -> str:
        return digest_of(self.source.step, self.source.samples, self.coefficients())

    @property
    def typical_payments(self) -> Payments:
        return self.sample

    def with_payments(self, payments: Payments) -> Dynamics:
        """Take the weights and the signs of `payments`, which are made from `typical_payments`."""
        signs = signs_after(self.signs, self.sample, payments)
        return UnlistedStepDynamics(self.source, payments, signs, self._negative_costs)

    def check_rewards(self, facts: BlockFacts, objective: Objective) -> None:
        for name, limits in facts.reward_ranges.items():
            if name not in self.signs and limits != RewardLimits():
                raise ModelError(
                    f"step gives the reward {part_name(name)!r} for only a few states; give every "
                    "reward in every call, with 0 where nothing is paid"
                )
            is_rare_cost = objective.sign * self.coefficients().get(name, 0) < 0
            is_rare_cost &= not self.sample.parts.get(part_name(name), np.ones(1)).any()
            is_never_positive = limits.lowest < 0 and limits.highest == 0
            if is_rare_cost and is_never_positive and self._negative_costs != "earned":
                raise ModelError(
                    f"{part_name(name)!r} counts as a cost, but is negative where it is not 0. "
                    'Make it positive if it is money spent, or give negative_costs="earned"'
                )

    def allowed(self, states: Ints, stage: int = 0) -> Flags:
        step = self.source.step_at(stage)
        is_acting = ~step.terminal[states]
        is_allowed = np.zeros((len(states), len(step.actions.labels)), bool)
        if is_acting.any():
            is_allowed[is_acting] = step.allowed_flags(states[is_acting])
        return is_allowed

    def outcomes(self, state: Ints, action: Ints, stage: int = 0) -> PairOutcomes:
        step = self.source.step_at(stage)
        if step.n_columns > MAX_OUTCOMES_PER_STATE:
            raise ModelError(
                f"an action has {step.n_columns:,} outcomes, and at most "
                f"{MAX_OUTCOMES_PER_STATE:,} can be listed"
            )
        self.source.check_unchanged(stage)
        return self._with_model_rewards(step.outcomes(state, action))

    def _with_model_rewards(self, outcomes: StepOutcomes) -> PairOutcomes:
        step = self.source.step
        shape = outcomes.probability.shape
        next_state = broadcast_result("step", outcomes.next_state, shape)
        terminated = step.terminal[next_state]
        if outcomes.terminated is not None:
            terminated |= outcomes.terminated

        reward = np.zeros(shape)
        parts = {name: np.zeros(shape) for name in self.sample.parts}
        coefficients = self.coefficients()
        for name, amounts in outcomes.rewards.items():
            reward += coefficients.get(name, 0) * amounts
            if part_name(name) in parts:
                parts[part_name(name)] += self.signs[name] * amounts
        probability = outcomes.probability / outcomes.probability.sum(axis=1, keepdims=True)
        return PairOutcomes(probability, next_state, terminated, reward, parts)

    def q_values(self, state: int, next_values: Floats, gamma: float, stage: int = 0) -> Floats:
        if self.source.step.terminal[state]:
            return np.full(len(self.source.step.actions.labels), np.nan)
        self.source.check_unchanged(stage)

        def compute(factoring: Factoring) -> Floats:
            block = factoring.block_of_one_state(state)
            return block.q_values(factoring.arrange(next_values, gamma), self.coefficients())

        q = self.source.run(compute, stage)[0]
        return np.where(np.isinf(q), np.nan, q)

    def q_table(self, next_values: Floats, gamma: float) -> Floats:
        self.source.check_unchanged(0)

        def compute(factoring: Factoring) -> Floats:
            q = np.full((len(next_values), len(factoring.step.actions.labels)), np.nan)
            arranged = factoring.arrange(next_values, gamma)
            for index in range(len(factoring.boxes)):
                part = factoring.block(index).q_values(arranged, self.coefficients())
                factoring.place(index, np.where(np.isinf(part), np.nan, part), q)
            return q

        return self.source.run(compute)

    def draw(
        self, state: Ints, action: Ints, rng: np.random.Generator, stage: int = 0
    ) -> tuple[Ints, Floats, Flags]:
        step = self.source.step_at(stage)
        key = stage if self.source.by_stage else 0
        if stage == key:
            self.source.check_unchanged(stage)
        if key not in self._samplers:
            takes_events = takes_an_event_per_pair(step, self.source.samples[key])
            self._samplers = {key: EventSampler(step) if takes_events else None}
        sampler = self._samplers[key]
        n_columns = step.n_columns
        if sampler is not None and step.probability is None:
            n_columns = 2**step.variables.n_grids
        size = max(1, _OUTCOMES_PER_DRAW // n_columns)

        parts = []
        for first in range(0, len(state), size):
            pairs = (state[first : first + size], action[first : first + size])
            events = None if sampler is None else sampler.draw(*pairs, rng)
            outcomes = self._with_model_rewards(step.outcomes(*pairs, events))
            drawn = (np.arange(len(pairs[0])), draw_columns(outcomes.probability, rng))
            fields = (outcomes.next_state, outcomes.reward, outcomes.terminated)
            parts.append([field[drawn] for field in fields])
            self._check_drawn(pairs[0], outcomes.probability, outcomes.reward[drawn], stage)
        next_state, reward, terminated = map(np.concatenate, zip(*parts, strict=True))
        return next_state, reward, terminated

    def _check_drawn(self, state: Ints, probability: Floats, reward: Floats, stage: int) -> None:
        """Have a state's block name any fault, since a very large model is not yet validated."""
        is_sound = np.isfinite(reward) & (probability >= 0).all(axis=1)
        if not is_sound.all():
            faulty_state = int(state[is_sound.argmin()])
            self.source.run(lambda factoring: factoring.block_of_one_state(faulty_state), stage)

    def with_step(self, step: VectorisedStep) -> "UnlistedStepDynamics":
        """Return the dynamics of the same functions and rewards, over other states."""
        old = self.source
        source = FactoredSource(step, [], old.by_stage, old.max_bytes)
        for stage, sample in enumerate(old.samples):
            n_outcomes = sample.results.next_values[0].size
            source.samples.append(OutcomeSample.of(source.step_at(stage), n_outcomes))
        return UnlistedStepDynamics(source, self.sample, self.signs, self._negative_costs)


def signs_after(
    signs: dict[RewardName, float], before: Payments, after: Payments
) -> dict[RewardName, float]:
    """Turn the sign of each reward that was negated between two samples of the same outcomes."""
    new_signs = {}
    for name, sign in signs.items():
        if before.parts:
            part = part_name(name)
            is_same = np.array_equal(before.parts.get(part, 0), after.parts.get(part, 0))
        else:
            is_same = np.array_equal(before.amounts, after.amounts)
        new_signs[name] = sign if is_same else -sign
    return new_signs
