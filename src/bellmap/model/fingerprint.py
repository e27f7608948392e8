"""The digest by which a saved result recognises its model.

Saved files hold it, so every byte that is hashed here is part of the file format.
"""

import hashlib

import numpy as np

from bellmap._util.spelling import label_text
from bellmap.model.dynamics import Dynamics
from bellmap.model.space import Space
from bellmap.model.staging import Staging
from bellmap.model.timing import Timing


def compute_fingerprint(
    space: Space, dynamics: Dynamics, staging: Staging | None = None, timing: Timing | None = None
) -> str:
    """Return the SHA-256 digest of a model's labels and outcomes, in hexadecimal."""
    digest = hashlib.sha256()

    def add_array(array: object, dtype: str) -> None:
        digest.update(np.ascontiguousarray(array, dtype).data)

    for labels in (space.states, space.actions):
        digest.update("\0".join(map(label_text, labels)).encode(errors="surrogatepass"))
        digest.update(b"\1")
    digest.update(f"{dynamics.largest_reward:.9e}".encode())

    add_array(space.pair_offsets, "<i4")
    add_array(space.pair_action, "<i4")
    add_array(dynamics.offsets, "<i4")
    add_array(dynamics.next_state, "<i4")
    add_array(dynamics.terminated, "?")

    # Floats are hashed in single precision, so that last-bit differences between machines do not
    # count. Rewards are scaled to fit its range, and adding 0.0 turns -0.0 into 0.0.
    add_array(dynamics.probability, "<f4")
    reward_scale = dynamics.largest_reward if dynamics.largest_reward != 0 else 1.0
    add_array(dynamics.reward / reward_scale + 0.0, "<f4")

    if staging is not None:
        add_array(staging.row_offsets, "<i4")
        add_array(staging.row_pair, "<i4")
    if timing is not None:
        longest_duration = timing.duration.max()
        digest.update(f"{longest_duration:.9e} {timing.is_exponential}".encode())
        add_array(timing.duration / longest_duration, "<f4")
    return digest.hexdigest()
