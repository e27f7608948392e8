"""A policy and its values under a finite horizon, where both depend on the stage."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints


@dataclass(frozen=True, eq=False, repr=False)
class Mixes:
    """The decisions that a finite-horizon policy makes at random.

    Such decisions are few, so only they are stored. The three arrays have one entry for each stage
    and pair whose probability is neither 0 nor 1, sorted by stage.

    Attributes:
        stage: The entry's stage.
        pair: The entry's pair.
        weight: The probability of playing that pair at that stage.
    """

    stage: Ints
    pair: Ints
    weight: Floats

    @classmethod
    def of(cls, weights_by_stage: Iterable[Floats]) -> "Mixes | None":
        """Collect the probabilities strictly between 0 and 1. Return None if there are none."""
        stages = []
        pairs = []
        weights = []
        for stage, stage_weights in enumerate(weights_by_stage):
            mixed_pairs = np.flatnonzero((stage_weights > 0) & (stage_weights < 1))
            stages.append(np.full(len(mixed_pairs), stage))
            pairs.append(mixed_pairs)
            weights.append(stage_weights[mixed_pairs])
        mixes = cls(
            stage=np.concatenate(stages),
            pair=np.concatenate(pairs),
            weight=np.concatenate(weights),
        )
        return mixes if len(mixes.pair) else None


@dataclass(frozen=True, eq=False, repr=False)
class Stages:
    """The values and the policy at every stage of a finite horizon. Stage 0 is the first decision.

    Attributes:
        values: An array of (horizon + 1) x states. The last row holds the final values. In a
            model that varies by stage, a state has the value NaN at a stage that lacks it.
        chosen: An array of horizon x states, with the pair to play, or the likeliest pair if the
            decision is random. It is -1 in a state that has no actions then.
        mixes: The decisions that are made at random, if there are any.
        pair_values: For a run, or a model that varies by stage, Q as an array of horizon x pairs.
            A pair is infinitely bad at a stage that lacks it.
        visited: For a run, an array of horizon x states. It is False where the learner never acted,
            so that the value is only a first guess.
        visits: For a run, how often each pair was tried, as an array of horizon x pairs.
        is_best: For a model that varies by stage, an array of horizon x pairs that flags the chosen
            pairs and those that are tied with them.
    """

    values: Floats
    chosen: Ints
    mixes: Mixes | None = None
    pair_values: Floats | None = None
    visited: Flags | None = None
    visits: Ints | None = None
    is_best: Flags | None = None


def weights_at(stage: int, chosen: Ints, mixes: Mixes | None, n_pairs: int) -> Floats:
    """Return the probability of playing each pair at one stage.

    Args:
        stage: The number of decisions made so far.
        chosen: For each state, the pair that is played at this stage, or -1.
        mixes: The random decisions of all stages. Those of this stage override `chosen`.
        n_pairs: The number of pairs.
    """
    weights = np.zeros(n_pairs)
    weights[chosen[chosen >= 0]] = 1
    if mixes is not None:
        first, stop = np.searchsorted(mixes.stage, [stage, stage + 1])
        weights[mixes.pair[first:stop]] = mixes.weight[first:stop]
    return weights
