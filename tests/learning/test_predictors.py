"""The ways to estimate a policy's values reproduce the textbook's findings."""

import numpy as np
import pytest

import bellmap as bm


def test_on_the_random_walk_a_middling_n_is_best():
    """Figure 7.2: 19 states and 10 episodes, each n at its best step size."""
    ends = {0: -1, 20: 1}
    rows = [(s, 0, t, 0.5, ends.get(t, 0), t in ends) for s in range(1, 20) for t in (s - 1, s + 1)]
    walk = bm.from_table(rows, start=10, gamma=1)
    truth = bm.evaluate(walk, "uniform").V

    def error(n, alpha):
        found = (
            bm.estimate(walk, "uniform", "n-step", n=n, alpha=alpha, episodes=10, seed=seed)
            for seed in range(30)
        )
        return np.mean([np.sqrt(np.mean((run.V - truth) ** 2)) for run in found])

    assert error(4, 0.3) < min(error(1, 0.8), error(256, 0.05))


def test_importance_sampling_on_the_loop_of_example_5_5():
    rows = [
        (0, "left", 0, 0.9, 0, False),
        (0, "left", 1, 0.1, 1, True),
        (0, "right", 1, 1, 0, True),
    ]
    loop = bm.from_table(rows, start=0, gamma=1)

    def estimates(kind, source=loop, policy=lambda state: "left", **options):
        method = f"{kind}-importance-sampling"
        return [
            bm.estimate(source, policy, method, episodes=1000, seed=seed, **options).value(0)
            for seed in range(8)
        ]

    # One useful episode makes the weighted estimate exact. The other's variance is infinite.
    assert estimates("weighted") == pytest.approx([1] * 8)
    assert estimates("weighted", bm.to_gymnasium(loop), lambda _: 0, gamma=1) == pytest.approx(
        [1] * 8
    )
    assert np.ptp(estimates("ordinary")) > 0.2


@pytest.mark.parametrize("kind", ["ordinary", "weighted"])
def test_importance_sampling_values_blackjack_from_random_play(kind):
    game = bm.load("Blackjack-v1", gamma=1)

    def policy(hand):
        return int(hand[0] < 20)

    run = bm.estimate(game, policy, f"{kind}-importance-sampling", episodes=2_000_000)
    assert run.start_value == pytest.approx(bm.evaluate(game, policy).start_value, abs=0.01)
    with pytest.raises(bm.BellmapError, match="never plays"):
        bm.estimate(game, policy, f"{kind}-importance-sampling", behavior=lambda hand: 0)
