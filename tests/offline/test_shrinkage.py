"""The noise in rare states does not shrink away an advantage that is plain elsewhere."""

import bellmap as bm


def queue(length, action):
    cost = length**2 + 5 * (action == "dear")
    return [
        (0.3, min(length + 1, 30), cost),
        (0.25, max(length - 1, 0), cost),
        (0.45, length, cost),
    ]


def test_the_noise_of_rare_states_does_not_hide_a_plain_saving():
    model = bm.from_function(0, ["cheap", "dear"], queue, gamma=0.8, minimize=True)
    today = bm.evaluate(model, "uniform").start_value
    for seed in range(10):
        log = bm.simulate(model, "uniform", episodes=20, episode_limit=40, seed=seed).to_frame()
        advice = bm.improve(log, gamma=0.8)
        # Always playing "cheap" saves 2.5 / (1 - 0.8).
        assert today - bm.evaluate(model, advice).start_value > 12.5 / 2
