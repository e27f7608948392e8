"""The n-step returns of the replay buffer, against numbers worked by hand."""

import numpy as np

from bellmap.deep.replay_buffer import ReplayBuffer


def test_n_step_stretches_stop_at_episode_ends_and_at_the_newest_step():
    buffer = ReplayBuffer(capacity=6, point_size=1, n_actions=1)
    # Steps 0 and 1 are overwritten. Step 3 terminates, and step 5 is cut short.
    for step in range(8):
        buffer.add([step], 0, 10.0**step, [step + 0.5], True, step == 3, step in (3, 5))
    batch = buffer.sample(200, 2, 0.5, np.random.default_rng(0))
    found = zip(
        batch.point[:, 0], batch.reward, batch.discount, batch.next_point[:, 0], strict=True
    )
    assert set(found) == {
        (2, 100 + 500, 0, 3.5),
        (3, 1000, 0, 3.5),
        (4, 10_000 + 50_000, 0.25, 5.5),
        (5, 100_000, 0.5, 5.5),
        (6, 1e6 + 5e6, 0.25, 7.5),
        (7, 1e7, 0.5, 7.5),
    }
