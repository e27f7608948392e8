"""A model that varies by stage has the values of plain backward induction."""

import numpy as np
import pytest

import bellmap as bm
from bellmap.planning import by_stage
from tests.support.stages import STATES, RandomStages
from tests.support.ways import as_plain_python, on_arrays


def defined(mdp, horizon):
    return [
        (state, stage)
        for stage in range(horizon)
        for state in mdp.states
        if mdp.actions_in(state, stage)
    ]


@pytest.mark.parametrize("seed", range(20))
def test_values_q_values_and_actions_at_every_stage(seed):
    world = RandomStages(seed)
    mdp = world.model()
    best = bm.solve(mdp)
    value, q = world.truth()
    assert best.converged
    assert best.start_value == pytest.approx(value("a", 0), abs=best.error_bound + 1e-13)
    for state, stage in defined(mdp, world.horizon):
        true_q = {action: q(state, action, stage) for action in world.actions(state, stage)}
        assert best.value(state, stage) == pytest.approx(value(state, stage))
        assert best.best_actions(state, stage) == [max(true_q, key=true_q.get)]
        assert best.action(state, stage) == max(true_q, key=true_q.get)
        assert {each: best.q_value(state, each, stage) for each in true_q} == pytest.approx(true_q)


@pytest.mark.parametrize("way", [on_arrays, as_plain_python])
def test_the_other_ways_of_running_agree(way):
    world = RandomStages(0)
    with way():
        assert bm.solve(world.model()).start_value == pytest.approx(world.truth()[0]("a", 0))


@pytest.mark.parametrize("seed", range(10))
def test_one_pass_agrees_with_taking_each_stage_alone(seed, monkeypatch):
    mdp = RandomStages(seed).model()
    mdp = mdp.replace(horizon=max(1, mdp.horizon - seed % 2))
    at_once = bm.solve(mdp)
    monkeypatch.setattr(by_stage, "_MOST_ENTRIES_PER_SMALL_STAGE", 0)
    alone = bm.solve(mdp)
    for name in ("values", "chosen", "pair_values", "is_best"):
        expected = getattr(alone.table.stages, name)
        np.testing.assert_allclose(getattr(at_once.table.stages, name), expected)
    np.testing.assert_allclose(at_once.residuals, alone.residuals)
    assert alone.error_bound * 0.999 <= at_once.error_bound <= 2 * alone.error_bound


@pytest.mark.parametrize("seed", range(10))
def test_a_policy_that_takes_the_stage_with_its_totals_and_endings(seed):
    world = RandomStages(seed)
    mdp = world.model(start=STATES)
    value, _ = world.truth(world.uniform)
    cost, _ = world.truth(world.uniform, {"cost": 1})
    for policy in (world.uniform, "uniform"):
        played = bm.evaluate(mdp, policy)
        assert [played.value(state, 2) for state in STATES] == pytest.approx(
            [value(state, 2) for state in STATES]
        )
        assert played.probabilities("b", 3) == pytest.approx(world.uniform("b", 3))
        assert played.totals["cost"] == pytest.approx(np.mean([cost(each, 0) for each in STATES]))
        assert played.occupancy.endings.sum() + played.occupancy.unfinished == pytest.approx(1)


def test_a_solution_is_a_policy_with_its_own_values():
    mdp = RandomStages(3).model()
    best = bm.solve(mdp)
    assert bm.evaluate(mdp, best).start_value == pytest.approx(best.start_value)


def window(**options):
    """Selling pays more later, but is not allowed at the last stage."""
    return bm.from_function(
        "hold",
        lambda state, stage: ["wait", "sell"] if stage < 3 else ["wait"],
        lambda state, action, stage: [(1, "sold", stage) if action == "sell" else (1, "hold", 0)],
        by_stage=True,
        terminal=["sold"],
        horizon=4,
        **options,
    )


def test_an_action_that_a_stage_forbids_is_refused_there():
    best = bm.solve(window())
    assert [best.action("hold", stage) for stage in range(4)] == ["wait", "wait", "sell", "wait"]
    with pytest.raises(bm.BellmapError, match="no action sell at stage 3"):
        best.q_value("hold", "sell", stage=3)
    with pytest.raises(
        bm.BellmapError, match="sell in state hold, which is not allowed at stage 3"
    ):
        bm.evaluate(window(), {"hold": "sell"})


def test_costs_are_minimised():
    assert bm.solve(window(minimize=True)).best_actions("hold") == ["wait", "sell"]


def test_a_shorter_horizon_is_covered_and_a_longer_one_is_not():
    assert bm.solve(window().replace(horizon=2)).start_value == 1
    with pytest.raises(bm.BellmapError, match="do not cover a horizon of 5"):
        window().replace(horizon=5)
    with pytest.raises(bm.BellmapError, match="needs a horizon"):
        window().replace(horizon=None, gamma=0.9)


def test_stages_after_every_episode_has_ended():
    mdp = bm.from_function(
        0,
        ["go"],
        lambda state, action, stage: [(1, state + 1, 1 / (2 - stage))],
        by_stage=True,
        terminal=[2],
        horizon=3,
    )
    assert bm.solve(mdp).start_value == 1.5
    assert bm.evaluate(mdp, "uniform").occupancy.steps == 2


def test_a_model_that_does_not_vary_gives_q_values_by_stage_too():
    line = bm.lineworld(4, gamma=0.5, horizon=3)
    best = bm.solve(line)
    assert [best.q_value(1, 1, stage) for stage in range(3)] == [0.5, 0.5, 0]
    assert [best.best_actions(1, stage) for stage in range(3)] == [[1], [1], [-1, 1]]
    turning = bm.evaluate(line, lambda state, stage: -1 if stage == 0 else 1)
    assert turning.value(2) == 0.25
