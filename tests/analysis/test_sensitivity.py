"""The breakpoints of a parameter, against published figures and closed forms."""

import numpy as np
import pytest

import bellmap as bm
from bellmap.analysis import parameter_scan
from tests.support.by_hand import as_mapping, exam, uniformised, with_stage_in_state
from tests.support.guesses import optimal_values, policy_values, tangle
from tests.support.stages import RandomStages
from tests.support.timed import RandomTimes, every_policy

WORLD = bm.load("russell-norvig")


def patience(prize=4.0, **objective):
    """Taking 1 now is as good as `prize` in two steps if gamma^2 x prize = 1."""
    rows = [("start", "now", "end", 1, 1), ("start", "later", "a", 1, 0)]
    rows += [("a", "wait", "b", 1, 0), ("b", "wait", "end", 1, prize)]
    return bm.from_table(rows, start="start", terminal=["end"], **objective or {"gamma": 0.8})


def test_russell_and_norvigs_world():
    found = bm.sensitivity(WORLD, step_reward=(-2, 0))
    published = [-1.6497, -1.5643, -0.7311, -0.4526, -0.0850, -0.0448, -0.0274, -0.0221]
    assert found.breakpoints == pytest.approx(published, abs=1e-4)
    assert found.changes[-1].switches[0][:3] == ((2, 3), "left", "down")
    assert found.holds == pytest.approx((-0.0850, -0.0274), abs=1e-4)
    assert (found.kept_values <= found.optimal_values + 1e-9).all()
    assert found.kept_values[found.points == -0.04] == pytest.approx(0.705308, abs=1e-6)


@pytest.mark.parametrize("ends", [(0, 1), (0.1, 0.97)], ids=["on a point", "between points"])
def test_gamma(ends):
    found = bm.sensitivity(patience(), gamma=ends)
    assert found.breakpoints == pytest.approx([0.5], abs=1e-6)
    assert found.optimal_values == pytest.approx(np.maximum(1, 4 * found.points**2))
    assert found.kept_values == pytest.approx(4 * found.points**2)
    assert found.resolution == pytest.approx((ends[1] - ends[0]) / 64)
    assert found.to_frame().iloc[0, 3:].tolist() == ["start", "now", "later"]


def test_a_functions_parameter():
    for found in bm.sensitivity(patience, between=(1, 60)), bm.sensitivity(patience, prize=(1, 60)):
        assert (found.parameter, found.today) == ("prize", 4)
        assert found.breakpoints == pytest.approx([1 / 0.64], abs=1e-5)
    whole = bm.sensitivity(lambda n: patience(len(range(n))), between=range(1, 9))
    assert (whole.changes[0][:2], whole.resolution, whole.holds) == ((1, 2), 0, (1, 1))


def test_a_given_policy_and_a_horizon():
    found = bm.sensitivity(
        patience(), gamma=(0, 1), policy={"start": "now", "a": "wait", "b": "wait"}
    )
    assert found.holds == pytest.approx((0, 0.5))
    staged = bm.sensitivity(patience(horizon=4), gamma=(0.1, 1))
    assert staged.breakpoints == pytest.approx([0.5], abs=1e-6)
    assert {each.stage for each in staged.changes[0].switches} == {0, 1}


def test_a_change_that_is_undone_is_missed_only_if_it_is_narrower_than_stated():
    def bump(x):
        return patience(1 / 0.64 + 0.004 - abs(x - 0.51))

    assert bm.sensitivity(bump, between=(0, 1), points=3).resolution > 0.008
    assert bm.sensitivity(bump, between=(0, 1), points=200).breakpoints == pytest.approx(
        [0.506, 0.514], abs=1e-5
    )


def test_each_breakpoint_of_a_larger_model_is_one():
    lake = bm.load("FrozenLake8x8-v1")
    for change in bm.sensitivity(lake, gamma=(0.9, 0.99)).changes:
        state, before, after, *_ = change.switches[0]
        early, late = (
            bm.solve(lake.replace(gamma=change.at + by), tol=1e-12) for by in (-1e-5, 1e-5)
        )
        assert before in set(early.best_actions(state)) - set(late.best_actions(state))
        assert after in late.best_actions(state)


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (WORLD, {"gamma": (0.9, 0.9)}, "is empty"),
        (WORLD, {"gamma": (0.5, 2)}, "outside"),
        (WORLD, {"gamma": 0.9}, "two ends"),
        (WORLD, {}, "give one range"),
        (WORLD, {"between": (0, 1)}, "is for a function"),
        (WORLD, {"slipp": (0, 1)}, "did you mean slip"),
        (WORLD, {"step_reward": (-1, 1)}, r"at step_reward 0.03125: unbounded"),
        (
            lambda n: bm.lineworld(int(n), gamma=0.9),
            {"between": (3, 9)},
            r"other states \(4 against 3",
        ),
        (lambda n: patience(len(range(n))), {"between": (1, 9)}, "between=range"),
        (lambda n: n, {"between": (1, 9)}, "must return a model"),
    ],
)
def test_bad_input(source, options, cause):
    with pytest.raises(bm.BellmapError, match=cause):
        bm.sensitivity(source, **options)


def either(first, second):
    return bm.from_table([("s", "a", "s", 1, first), ("s", "b", "s", 1, second)], gamma=0)


def test_a_whole_number_with_a_default_and_a_keyword_only_parameter():
    def batches(*, size=3):
        return either(sum(range(size)), 5)

    assert bm.sensitivity(batches, between=range(1, 9)).holds == (1, 3)
    with pytest.raises(bm.BellmapError, match="also needs cost"):
        bm.sensitivity(lambda price, cost: either(price, cost), price=(1, 5))


def test_of_policies_that_tie_today_the_lasting_one_is_kept():
    assert bm.sensitivity(lambda bonus=0.0: either(1, 1 + bonus), between=(0, 5)).holds == (0, 5)


def test_the_worst_loss_is_sought_between_close_breakpoints():
    found = bm.sensitivity(lambda x: either(1, max(0, 100 - abs(x - 50.8) * 120)), between=(0, 100))
    assert (found.optimal_values - found.kept_values).max() == pytest.approx(99, abs=0.01)


def test_the_curves_of_a_large_model():
    mdp, moves, rewards = tangle(gamma=0.9)
    result = bm.sensitivity(mdp, gamma=(0.89, 0.91), points=5)
    todays_actions = (rewards + 0.9 * moves @ optimal_values(moves, rewards, 0.9)).argmax(axis=1)
    for point, gamma in enumerate(result.points):
        best = mdp.start @ optimal_values(moves, rewards, gamma)
        kept = mdp.start @ policy_values(moves, rewards, gamma, todays_actions)
        assert result.optimal_values[point] == pytest.approx(best, abs=1e-8)
        assert result.kept_values[point] == pytest.approx(kept, abs=1e-6)


@pytest.mark.parametrize("moved", ["start", "outcome"])
def test_a_state_counts_only_where_it_can_be_reached(moved):
    def detour(x):
        first = "far" if x > 0.5 else "end"
        rows = [("s", "a", first if moved == "outcome" else "end", 1, 0)]
        rows += [("far", "a", "end", 1, 0), ("far", "b", "end", 1, (x - 0.3) * (x - 0.7))]
        start = "far" if moved == "start" and x > 0.5 else "s"
        # This row only fixes the order of the states.
        rows.insert(0, ("far", "c", "end", 1, -9))
        return bm.from_table(rows, start=start, terminal=["end"], gamma=0.9)

    assert bm.sensitivity(detour, between=(0, 1)).breakpoints == pytest.approx([0.7], abs=1e-6)


def test_a_rewards_breakpoints_are_predicted_and_not_found_by_halving(monkeypatch):
    # Action k earns 2k - w k^2, so the best changes from k + 1 to k at w = 2 / (2k + 1).
    def outcomes(state, k):
        yield 1, state, {"sales": 2 * k, "cost": k * k}

    mdp = bm.from_function(0, range(5), outcomes, reward="sales - cost", gamma=0.9)
    solved = []
    solve = parameter_scan.solve_warm_started

    def recorded(model, *arguments):
        solved.append(model)
        return solve(model, *arguments)

    monkeypatch.setattr(parameter_scan, "solve_warm_started", recorded)
    result = bm.sensitivity(mdp, cost=(0.1, 3))
    for change, exact in zip(result.changes, [2 / 7, 2 / 5, 2 / 3, 2], strict=True):
        assert change.low <= exact <= change.high <= change.low + 2.9e-7
    # Halving alone takes 18 solves for each.
    assert len(solved) <= 67 + 5 * len(result.changes)


def test_the_stages_of_a_function_change_as_with_the_stage_in_the_state():
    result = bm.sensitivity(exam, fee=(0, 3), points=9)
    by_hand = bm.sensitivity(lambda fee=1.0: with_stage_in_state(exam(fee)), fee=(0, 3), points=9)
    assert len(result.changes) >= 2
    assert result.breakpoints == pytest.approx(by_hand.breakpoints, abs=1e-6)
    assert result.holds == pytest.approx(by_hand.holds, abs=1e-6)
    for change, expected in zip(result.changes, by_hand.changes, strict=True):
        places = {(switch.state, switch.stage) for switch in change.switches}
        assert places == {switch.state for switch in expected.switches}
    assert result.kept_values[[0, -1]] == pytest.approx(by_hand.kept_values[[0, -1]])


def test_a_weight_varies_in_a_model_with_stages():
    stages = RandomStages(3)
    mdp = stages.model().replace(final_values=None)
    result = bm.sensitivity(mdp, cost=(0, 6), points=7)
    for weight, optimum in zip(result.points, result.optimal_values, strict=True):
        if weight != 1:
            best, _ = stages.truth(weights={"revenue": 1, "cost": -weight})
            assert optimum == pytest.approx(best("a", 0))
    assert result.changes
    for change in result.changes:
        _, q = stages.truth(weights={"revenue": 1, "cost": -change.at})
        state, before, after, stage, _ = change.switches[0]
        assert q(state, before, stage) == pytest.approx(q(state, after, stage), abs=1e-5)


def test_models_whose_stages_have_other_actions_are_refused():
    def model(opens):
        return bm.from_function(
            0,
            lambda state, stage: ["wait", "go"] if stage >= opens else ["wait"],
            lambda state, action, stage: [(1, 0, 1)],
            by_stage=True,
            horizon=4,
        )

    with pytest.raises(bm.BellmapError, match="other states or actions at some stage"):
        bm.sensitivity(model, between=range(3))


def test_gamma_is_varied_per_unit_of_time():
    # 1 every day is as good as 3 every two days, paid after the first, if 1 + gamma = 3 gamma.
    def outcomes(state, action):
        if state == "ripe":
            return [(1, "bare", 3)]
        return [(1, "bare", 1)] if action == "pick" else [(1, "ripe", 0)]

    mdp = bm.from_function(
        "bare",
        lambda state: ["pick", "wait"] if state == "bare" else ["pick"],
        outcomes,
        duration=lambda state, action: 2,
        gamma=0.9,
    )
    # Here each of those days lasts two units of time.
    assert bm.sensitivity(mdp, gamma=(0.3, 0.95)).breakpoints == pytest.approx([0.5**0.5])


@pytest.mark.parametrize("gamma", [0.8, None])
def test_a_weight_varies_as_in_the_uniformised_model(gamma):
    times = RandomTimes(4, in_continuous_time=True)
    mdp = times.model(gamma=gamma, average=gamma is None)
    mixed = np.array([[0.3, 0.7], [1, 0], [0.5, 0.5], [0, 1]])
    result = bm.sensitivity(mdp, cost=(0, 20), policy=as_mapping(mixed), points=5)
    by_hand = bm.sensitivity(lambda cost: uniformised(times, gamma, cost), cost=(0, 20), points=5)
    assert result.changes
    assert result.breakpoints == pytest.approx(by_hand.breakpoints, abs=1e-5)
    assert result.objective.timed
    for weight, kept in zip(result.points, result.kept_values, strict=True):
        if gamma is None:
            assert kept == pytest.approx(times.gain(mixed, cost=-weight), abs=1e-5)
        else:
            assert kept == pytest.approx(times.values(mixed, gamma, cost=-weight)[0], abs=1e-5)


def test_todays_policy_is_kept_as_gamma_varies_in_time():
    times = RandomTimes(5)
    today = max(every_policy(), key=lambda policy: times.values(policy, 0.9).sum())
    result = bm.sensitivity(times.model(gamma=0.9), gamma=(0.1, 0.99), points=5)
    values = zip(result.points, result.optimal_values, result.kept_values, strict=True)
    for gamma, optimum, kept in values:
        assert optimum == pytest.approx(
            max(times.values(each, gamma)[0] for each in every_policy())
        )
        assert kept == pytest.approx(times.values(today, gamma)[0], abs=1e-5)
