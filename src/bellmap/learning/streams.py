"""The independent streams of random numbers that one seed gives."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    """What a stream is for. Seeding two parts alike would make them draw the same numbers."""

    ENVIRONMENT, LEARNER, GREEDY_PLAY, GIVEN_POLICY, OWN_DRAWS = range(5)

    def sequence(self, seed: int) -> np.random.SeedSequence:
        """Return what seeds this stream."""
        return np.random.SeedSequence(seed, spawn_key=(self.value,))

    def generator(self, seed: int) -> np.random.Generator:
        """Return this stream's generator."""
        return np.random.default_rng(self.sequence(seed))

    def seeds(self, seed: int, count: int = 1) -> list[int]:
        """Return plain ints, as an environment's `reset` takes them."""
        return list(self.sequence(seed).generate_state(count).tolist())
