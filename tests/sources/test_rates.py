"""Models in continuous time give published answers and the closed forms of queues."""

import itertools
import math

import numpy as np
import pytest

import bellmap as bm


@pytest.mark.parametrize(("n_jobs", "n_machines", "makespan"), [(5, 2, 1.6), (10, 3, 2.4562007597)])
def test_the_published_makespans_of_scheduling(n_jobs, n_machines, makespan):
    def actions(left):
        return itertools.combinations(left, min(n_machines, len(left)))

    def events(left, running):
        for job in running:
            yield 1 + job % 3, tuple(other for other in left if other != job)

    jobs = bm.from_rates(
        tuple(range(1, n_jobs + 1)),
        actions,
        events,
        reward_rate=lambda left, running: 1,
        terminal=[()],
        gamma=1,
        minimize=True,
    )
    best = bm.solve(jobs)
    assert best.start_value == pytest.approx(makespan, abs=1e-6)
    assert best.occupancy.duration == pytest.approx(makespan, abs=1e-6)


def queue(arrivals, service, capacity=30, **options):
    def events(length, action):
        if action == "admit":
            yield arrivals, length + 1, {"fee": 20}
        if length > 0:
            yield service, length - 1

    return bm.from_rates(
        0,
        lambda length: ["admit", "refuse"] if length < capacity else ["refuse"],
        events,
        reward_rate=lambda length, action: {"waiting": 3 * length},
        **{"reward": "fee - waiting", "minimize": False, **options},
    )


def test_admission_to_a_queue_has_naors_best_threshold():
    def gain(threshold):
        chances = 0.8 ** np.arange(threshold + 1)
        chances /= chances.sum()
        return 4 * 20 * (1 - chances[-1]) - 3 * chances @ np.arange(threshold + 1)

    threshold = max(range(31), key=gain)
    best = bm.solve(queue(4, 5, average=True))
    assert best.start_value == pytest.approx(gain(threshold), abs=1e-6)
    assert [best.action(threshold - 1), best.action(threshold)] == ["admit", "refuse"]
    assert best.totals["fee"] - best.totals["waiting"] == pytest.approx(gain(threshold))


def test_other_weights_apply_to_the_reward_rates_too():
    mdp = queue(4, 5, average=True).replace(reward="fee - 2 * waiting", minimize=False)
    assert mdp.timing.reward_rate.amounts.min() == -2 * 3 * 30


@pytest.mark.parametrize("ratio", [1e6, 1e9])
def test_rates_of_very_different_sizes(ratio):
    # A part flickers quickly, while the machine fails and is mended slowly.
    def events(state, action):
        is_up, flicker = state
        yield ratio, (is_up, 1 - flicker)
        yield (0.25 if is_up else 1), (1 - is_up, flicker)

    def model(**objective):
        return bm.from_rates((1, 0), ["run"], events, reward_rate=lambda s, a: s[0], **objective)

    by_gain = bm.solve(model(average=True))
    assert by_gain.start_value == pytest.approx(0.8, abs=1e-6)
    assert by_gain.occupancy.by_state(by_gain.table.space).tolist() == pytest.approx(
        [0.1, 0.1, 0.4, 0.4]
    )
    discounted = bm.solve(model(gamma=math.exp(-0.1)))
    assert discounted.start_value == pytest.approx(1.1 / (0.1 * 1.35), abs=1e-5)
    assert by_gain.converged
    assert discounted.converged


@pytest.mark.parametrize("no_events", [None, [], [(0, "other", 7)]])
def test_a_state_without_events_earns_its_reward_rate_for_ever(no_events):
    def events(state, action):
        return [(2, "old", 1)] if state == "new" else no_events

    mdp = bm.from_rates("new", ["wait"], events, reward_rate=lambda s, a: 3, gamma=math.exp(-1))
    assert bm.solve(mdp).V.tolist() == pytest.approx([3 + 2 / 3, 3])


@pytest.mark.parametrize(
    ("events", "message"),
    [
        (lambda s, a: [(5 - s, s + 1), (-1, 0)], "state 0 action go has the negative rate -1"),
        (lambda s, a: [(math.inf, 0)], "must be finite"),
        (lambda s, a: [(math.nan, 0)], "must be finite"),
        (lambda s, a: [(1, 0, 0, True)], "an event is"),
        (lambda s, a: [("fast", 0)], "an event is"),
        (lambda s, a: (1, 0), "an event is"),
    ],
)
def test_refusals(events, message):
    with pytest.raises(bm.BellmapError, match=message):
        bm.from_rates(0, ["go"], events, average=True)


def test_a_reward_rate_that_is_no_function_is_refused():
    with pytest.raises(bm.BellmapError, match=r"reward_rate must be a function .* not 3"):
        bm.from_rates(0, ["go"], lambda state, action: [(1, 0)], reward_rate=3, average=True)
