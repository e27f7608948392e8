"""Each path of the engine, against exact fractions or a closed form."""

import os
import signal
import threading
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bellmap as bm
from bellmap._util import lazy_jit
from bellmap.planning.kernels.chain import allocate_chain, load_policy
from bellmap.planning.kernels.evaluation import EvaluationGoal, EvaluationState
from bellmap.planning.kernels.iteration import (
    EngineSettings,
    IterationState,
    NextStep,
    decide_next_step,
    start_block,
)
from bellmap.planning.kernels.krylov import allocate_work_vectors, bicgstab
from bellmap.planning.methods.engine import Engine
from bellmap.planning.methods.two_level import TwoLevelSolver
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker
from benchmarks import families
from tests.support import exact, paths

OBJECTIVES = {"discounted": {"gamma": 0.9}, "patient": {"gamma": 0.999}, "total": {"gamma": 1}}
OBJECTIVES["average"] = {"average": True}


def worth(name, rows, policy):
    if name in ("total", "average"):
        return (exact.total if name == "total" else exact.gain)(rows, policy)
    return exact.discounted(rows, policy, Fraction(str(OBJECTIVES[name]["gamma"])))


def check(name, rows, mdp=None):
    """The bound holds for the returned policy's exact values, and no action improves on those.

    `mdp` is an enlarged model of the rows, if that is to be solved in their place.
    """
    best = bm.solve(exact.as_model(rows, **OBJECTIVES[name]) if mdp is None else mdp)
    assert best.converged
    for policy in paths.policies_played(best, n=1 + max(state for state, *_ in rows)):
        earned = worth(name, rows, policy)
        assert paths.largest_gap(best, earned) <= best.error_bound
        if name != "average":
            gamma = Fraction(str(OBJECTIVES[name]["gamma"]))
            assert largest_advantage(rows, gamma, earned) <= 2 * best.error_bound
    return best


def largest_advantage(rows, gamma, values):
    q = {}
    for state, action, next_state, chance, reward, ended in rows:
        onward = 0 if ended else gamma * values[next_state]
        q[state, action] = q.get((state, action), 0) + chance * (reward + onward)
    return max(value - values[state] for (state, _), value in q.items())


def chain_of(problem, chosen):
    """Return the equations of a policy, with values of 0."""
    n = problem.n_states
    chain = allocate_chain(problem.rows, problem.acting_states, np.full(n, -1, np.int32))
    load_policy(0, n, problem.rows, chain, np.array(chosen, np.int32), np.zeros(n))
    return chain


@st.composite
def layered(draw):
    """Groups of states, numbered at random, that lead only within themselves or to earlier ones."""
    sizes = draw(st.lists(st.integers(1, 3), min_size=2, max_size=8))
    names, rows, stop = draw(st.permutations(range(sum(sizes)))), [], 0
    for size in sizes:
        stop += size
        for state in range(stop - size, stop):
            for action in range(draw(st.integers(1, 3))):
                inside, any_before = st.integers(stop - size, stop - 1), st.integers(0, stop - 1)
                paid, ends = -Fraction(draw(st.integers(1, 5))), action == 0 and stop == size
                rows.append(
                    (names[state], action, names[draw(inside)], Fraction(2, 3), paid, False)
                )
                onward = 0 if action == 0 else draw(any_before)
                rows.append((names[state], action, names[onward], Fraction(1, 3), paid, ends))
    return sorted(rows)


@st.composite
def post_decision(draw):
    """Each action picks one of three rows."""
    n = draw(st.integers(2, 4))
    shared = [
        draw(st.lists(st.tuples(st.integers(0, n - 1), st.integers(1, 9)), min_size=2, max_size=4))
        for _ in range(3)
    ]
    return [
        (state, action, next_state, Fraction(weight, sum(w for _, w in row)), Fraction(paid), False)
        for state in range(n)
        for action, (row, paid) in enumerate(
            (draw(st.sampled_from(shared)), draw(st.integers(-4, 4))) for _ in range(3)
        )
        for next_state, weight in row
    ]


@pytest.mark.parametrize("name", ["discounted", "patient", "total"])
@given(rows=layered(), size=paths.sizes)
def test_many_components(name, rows, size):
    check(name, rows)
    check(name, rows, paths.enlarged(rows, size, **OBJECTIVES[name]))


@pytest.mark.parametrize("name", ["discounted", "patient", "total"])
@given(rows=layered(), max_small_entries=st.sampled_from([1, 8, 1000]))
def test_the_engine_alone_solves_components_in_either_loop(name, rows, max_small_entries):
    """No proof refines these values, and no component is small enough for elimination alone."""
    problem = Problem.of(exact.as_model(rows, **OBJECTIVES[name]))
    engine = Engine(
        problem, 1e-10, Tracker(), max_direct_states=0, max_small_entries=max_small_entries
    )
    engine.solve_in_order(*problem.components)
    earned = worth(name, rows, greedy_policy(problem, engine.values))
    assert exact.largest_gap(engine.values, earned) <= 1e-6
    assert largest_advantage(rows, Fraction(str(problem.gamma)), earned) <= 1e-6


def greedy_policy(problem, values):
    return (problem.greedy(problem.bellman_q(values)) - problem.pair_offsets[:-1]).tolist()


def test_the_decisions_of_each_round():
    rows = [(0, 0, 0, 0.5, 1, False), (0, 0, 0, 0.5, 1, True)]
    problem = Problem.of(exact.as_model(rows, gamma=0.9))
    state = IterationState.zeros()
    settings = EngineSettings(threshold=1e-6, max_direct_states=0, max_small_entries=0)
    row_of = np.full(1, -1, np.int32)
    start_block(state, problem.rows, problem.acting_states, row_of, settings, False)

    def decide(change, n_changed):
        return decide_next_step(state, 1000, 0.0, change, n_changed)

    # A block with a way out is swept for as long as the change falls fast.
    assert [decide(change, 500) for change in (1.0, 0.5, 0.25)] == [NextStep.SWEEP_AGAIN] * 3
    tolerances = []
    for n_changed in (500, 5, 0):
        assert decide(0.24, n_changed) == NextStep.EVALUATE
        tolerances.append(state.evaluation_rtol)
    assert tolerances[0] > tolerances[1] > tolerances[2] == 0
    # A jump in the change calls for a closer evaluation, though many choices changed.
    assert decide(10.0, 500) == NextStep.EVALUATE
    assert state.evaluation_rtol < tolerances[1]
    assert decide(1e-7, 0) == NextStep.STOP


@pytest.mark.parametrize("name", ["discounted", "patient", "average"])
@given(rows=post_decision(), size=paths.sizes)
def test_shared_rows(name, rows, size):
    mdp = paths.enlarged(rows, size, spread=8, **OBJECTIVES[name])
    best = check(name, rows, mdp)
    true = exact.best(lambda policy: worth(name, rows, policy), rows)
    assert paths.largest_gap(best, true) <= best.error_bound
    # Eight copies share each of the three rows, though a few collide in the hash and go unshared.
    n_copies = mdp.n_states // len(true)
    assert 0 < len(Problem.of(mdp).sharing.expected_values) <= 2 * (3 * n_copies / 8)
    uniform = bm.evaluate(mdp, "uniform")
    mixed = [dict.fromkeys(range(3), Fraction(1, 3))] * len(true)
    assert paths.largest_gap(uniform, worth(name, rows, mixed)) <= uniform.error_bound <= 1e-6


@given(
    rows=post_decision() | exact.models(),
    horizon=st.integers(1, 40),
    size=paths.sizes,
    spread=st.sampled_from([1, 4]),
)
def test_a_horizon_that_skips_settled_states(rows, horizon, size, spread):
    """A sweep reads only the pairs that are played, so it takes a larger model to use threads."""
    small = exact.as_model(rows, horizon=horizon)
    stages = exact.over_horizon(rows, horizon, 1, [0] * small.n_states)
    for mdp in (small, paths.enlarged(rows, 3 * size, spread, horizon=horizon)):
        best = bm.solve(mdp)
        assert paths.largest_gap(best, stages[0]) <= best.error_bound


@pytest.mark.parametrize("name", OBJECTIVES)
@given(
    rows=exact.models(st.sampled_from([0, 0, -1, -1, -3, 2]), most_states=5)
    | exact.models(ending_odds=0),
    size=paths.sizes,
)
def test_any_model_on_the_paths_of_large_ones(name, rows, size):
    try:
        true = exact.best(lambda policy: worth(name, rows, policy), rows)
    except exact.NoAnswerError:
        return
    best = bm.solve(paths.enlarged(rows, size, **OBJECTIVES[name]))
    assert paths.largest_gap(best, true) <= best.error_bound


def test_a_krylov_breakdown_is_survived():
    """Undamped, a cycle's equations are singular, and BiCGSTAB divides by 0 for some rewards."""
    lazy_jit.compile_from_now()
    breakdowns = 0
    for rewards in np.ndindex(5, 5, 5):
        rows = [
            (state, 0, (state + 1) % 3, Fraction(1), Fraction(reward - 2), False)
            for state, reward in enumerate(rewards)
        ]
        problem = Problem.of(exact.as_model(rows, average=True))
        chain = chain_of(problem, range(3))
        work = allocate_work_vectors(3)
        work.step[:] = chain.reward
        steps, ratio, _ = bicgstab(chain, work, 0.0, False, 1e-9, 10)
        if any(chain.reward) and steps < 10 and not ratio <= 1e-9:
            breakdowns += 1
            gain = sum(rewards) / 3 - 2
            assert check("average", rows).start_value == pytest.approx(gain)
            check("patient", rows)
            # So few states would go straight to elimination, unless the engine is told otherwise.
            engine = Engine(problem, 0.0, Tracker(), max_direct_states=0)
            assert engine.solve_as_one_block() == pytest.approx(gain)
            engine = Engine(problem.with_gamma(0.999), 0.0, Tracker(), max_direct_states=0)
            engine.solve_as_one_block()
            assert exact.largest_gap(engine.values, worth("patient", rows, [0] * 3)) <= 1e-8
    assert breakdowns


@pytest.mark.parametrize("name", ["patient", "average"])
def test_two_levels(name):
    n = 24
    chances = [[Fraction(1, 2)] * 2, [Fraction(2, 5), Fraction(3, 5)]]
    rows = [
        (s, a, min(max(s + step, 0), n - 1), chance, Fraction(s % 7 - a, 10), False)
        for s in range(n)
        for a in (0, 1)
        for step, chance in zip((-1, 1), chances[a], strict=True)
    ]
    problem = Problem.of(exact.as_model(rows, **OBJECTIVES[name]))
    solver = TwoLevelSolver(group_size=4, tracker=Tracker())
    goal = EvaluationGoal(problem.gamma, is_closed=True, damping=0.0, rtol=0.0, atol=1e-12)
    for policy in ([0] * n, [0, 1] * (n // 2)):
        chain = chain_of(problem, problem.pair_offsets[:-1] + policy)
        state = EvaluationState.zeros()
        assert solver.evaluate(chain, state, goal) <= 2e-12
        values = [state.gain] * n if name == "average" else chain.x
        assert exact.largest_gap(values, worth(name, rows, policy)) <= 1e-8


def test_two_levels_give_up_on_singular_equations():
    """A cycle that earns for ever has no total reward, and so no size of group helps."""
    rows = [(state, 0, (state + 1) % 12, 1, 1, False) for state in range(12)]
    chain = chain_of(Problem.of(exact.as_model(rows, average=True)), range(12))
    goal = EvaluationGoal(1.0, is_closed=False, damping=0.0, rtol=0.0, atol=1e-12)
    assert TwoLevelSolver(4, Tracker()).evaluate(chain, EvaluationState.zeros(), goal) is None


def test_groups_with_too_many_neighbours_are_made_larger():
    n = 5000
    random = np.random.default_rng(0)
    successors = random.integers(0, n, (n, 16))
    reward = random.random(n)
    chain = chain_of(Problem.of(families.model_of(n, successors, 1 / 16, reward, 0.99)), range(n))
    goal = EvaluationGoal(0.99, is_closed=True, damping=0.0, rtol=0.0, atol=1e-10)
    assert TwoLevelSolver(3, Tracker()).evaluate(chain, EvaluationState.zeros(), goal) <= 2e-10
    assert reward + 0.99 * chain.x[successors].mean(axis=1) == pytest.approx(chain.x, abs=1e-9)


@pytest.mark.parametrize("objective", [{"gamma": 0.99999}, {"average": True}], ids=str)
def test_diffusion_on_a_grid_takes_two_levels(objective, monkeypatch):
    """Rewards depend on the row alone, so the grid has the values of a walk on a line."""
    residuals = []
    evaluate = TwoLevelSolver.evaluate

    def watched_evaluate(*arguments):
        residuals.append(evaluate(*arguments))
        return residuals[-1]

    monkeypatch.setattr(TwoLevelSolver, "evaluate", watched_evaluate)
    side = 150
    row, column, action = families.grid_of(side, side, 2)
    next_row = np.clip(row[:, None] + [-1, 1, 0, 0], 0, side - 1)
    next_column = np.clip(column[:, None] + [0, 0, -1, 1], 0, side - 1)
    chances = np.array([[0.25, 0.25, 0.25, 0.25], [0.24, 0.26, 0.25, 0.25]])[action]
    reward = np.sin(row / 9) - 0.1 * action
    grid = families.model_of(side**2, next_row * side + next_column, chances, reward, 0.5)
    best = bm.solve(grid.replace(**objective))
    assert best.converged
    assert residuals
    assert None not in residuals

    edge = column == 0
    line = families.model_of(side, next_row[edge], chances[edge], reward[edge], 0.5)
    truth = bm.solve(line.replace(**objective), "policy-iteration")
    gap = np.abs(best.worth - np.repeat(truth.worth, side)).max()
    assert gap <= best.error_bound + truth.error_bound


@pytest.mark.parametrize("n", [8000, 80_000])
@pytest.mark.parametrize("stay", [0, 1])
def test_a_fair_gamblers_ruin_with_a_free_stay(n, stay):
    fortune, action = families.grid_of(n + 1, 2)
    reached = np.clip(fortune[:, None] + np.outer(action != stay, [-1, 1]), 0, n)
    P = families.as_pairs(families.model_of(n + 1, reached, 0.5, 0.0 * fortune, 0.5))[0]
    options = {"terminal": [0, n], "terminal_rewards": "drop", "gamma": 1}
    best = bm.solve(bm.from_pairs(P, P[:, [n]].toarray().ravel(), fortune, **options))
    assert best.converged
    assert np.abs(best.V - np.arange(n + 1) / n)[:n].max() <= best.error_bound + 1e-15
    assert best.iterations < 100


@pytest.mark.parametrize(("seed", "gain"), [(1, -0.108977), (2, -0.108044)])
def test_average_reward_among_many_wells(seed, gain):
    n, (state, action) = 4200, families.grid_of(4200, 3)
    reached = np.clip(np.column_stack([state - 1, state + 1, state + action - 1]), 0, n - 1)
    reward = -np.random.default_rng(seed).random(3 * n)
    mdp = families.model_of(n, reached, 1 / 3, reward, 0.5).replace(average=True)
    best = bm.solve(mdp)
    advantages = (reward + best.bias[reached].mean(axis=1)).reshape(n, 3).max(axis=1) - best.bias
    assert advantages == pytest.approx(gain, abs=1e-6)
    assert best.gain == pytest.approx(gain, abs=1e-6)


@pytest.mark.skipif(os.name == "nt", reason="sends a signal")
def test_a_long_solve_stops_on_ctrl_c():
    endless = families.tandem(0.25).replace(gamma=1 - 1e-9)
    bm.solve(endless, sweeps=1)
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        bm.solve(endless, "value-iteration")
