"""Derive independent streams of random numbers from a run's one seed."""

from enum import IntEnum
from functools import lru_cache

import numpy as np

from bellmap._util.arrays import Ints


class Stream(IntEnum):
    """What a stream is for. Seeding two parts alike would make them draw the same numbers.

    The values go into the seeds, so changing one changes every seeded result.
    """

    ENVIRONMENT = 0
    """The starts and the outcomes of the model or the environment that is trained on."""
    LEARNER = 1
    """The learner's exploration and its breaking of ties, and DQN's weights and samples."""
    GREEDY_PLAY = 2
    """The episodes in which a learned policy is tried out."""
    GIVEN_POLICY = 3
    """The actions of a fixed policy whose value is being estimated live."""
    OWN_DRAWS = 4
    """Draws from other generators than the loop's: PSRL's models, and those in users' code."""
    RANDOM_PLAY = 5
    """The random play that shows the ranges of continuous observations."""

    def sequence(self, seed: int) -> np.random.SeedSequence:
        """Return the seed sequence of this stream."""
        return np.random.SeedSequence(seed, spawn_key=(self.value,))

    def generator(self, seed: int) -> np.random.Generator:
        """Return a new generator at the start of this stream."""
        return np.random.default_rng(self.sequence(seed))

    def compiled(self, seed: int) -> Ints:
        """Return a new stream for the draws of `_util/sampling.py`, at the start of this one."""
        return _first_state(self, seed).copy()

    def seeds(self, seed: int, count: int = 1) -> list[int]:
        """Return `count` seeds as plain ints, which is how an environment's `reset` takes them."""
        return list(self.sequence(seed).generate_state(count).tolist())


# The entries of a comparison share their seeds, and hashing one takes as long as 1,000 steps.
@lru_cache(maxsize=4096)
def _first_state(stream: Stream, seed: int) -> Ints:
    from bellmap._util.sampling import new_stream  # This loads Numba.

    return new_stream(stream.sequence(seed))
