"""Derive independent streams of random numbers from a run's one seed."""

from enum import IntEnum

import numpy as np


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

    def seeds(self, seed: int, count: int = 1) -> list[int]:
        """Return `count` seeds as plain ints, which is how an environment's `reset` takes them."""
        return list(self.sequence(seed).generate_state(count).tolist())
