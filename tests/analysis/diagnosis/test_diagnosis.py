"""An audit names the mistake in a table, from plain value iteration or a plain learning loop."""

import json

import numpy as np
import pytest

import bellmap as bm
from bellmap.analysis.diagnosis import fixed_points
from tests.support.models import LAKE
from tests.support.results import shown

MAP = "S..#.\n.H...\n...HG"
ROOM = bm.gridworld(MAP, gamma=0.95, slip=0.2, step_reward=-0.04, hole_reward=-1)
FIRM_ROOM = bm.gridworld(MAP, gamma=0.95, step_reward=-0.04, hole_reward=-1)
FIRM_LAKE = bm.load("FrozenLake-v1", is_slippery=False)


def iterated(mdp, gamma=None, backup=np.max, sign=1, after_end=lambda Q, state: 0, first=0.0):
    """Return the table at which an update settles, by sweeps that use nothing of the solver."""
    gamma = mdp.gamma if gamma is None else gamma
    outcomes = [
        (mdp.states.index(state), column, chance, mdp.states.index(reached), reward, done)
        for state in mdp.states
        for column, action in enumerate(mdp.actions_in(state))
        for chance, reached, reward, done in mdp.outcomes(state, action)
    ]
    rows, columns, chances, reached, rewards, done = map(np.array, zip(*outcomes, strict=True))
    Q = np.full((mdp.n_states, mdp.n_actions), first)
    for _ in range(1500):
        future = np.where(done, after_end(Q, reached), backup(Q, axis=1)[reached])
        Q[rows, columns] = 0
        np.add.at(Q, (rows, columns), chances * (sign * rewards + gamma * future))
    return Q


def learned(mdp, steps=40_000, alpha=0.1, gamma=None, backup=np.max):
    env = bm.to_gymnasium(mdp)
    random = np.random.default_rng(0)
    gamma = mdp.gamma if gamma is None else gamma
    Q = np.zeros((mdp.n_states, mdp.n_actions))
    state, _ = env.reset(seed=0)
    for _ in range(steps):
        action = random.integers(4) if random.random() < 0.3 else Q[state].argmax()
        reached, reward, terminated, truncated, _ = env.step(action)
        target = reward + (0 if terminated else gamma * backup(Q[reached]))
        Q[state, action] += alpha * (target - Q[state, action])
        state = env.reset()[0] if terminated or truncated else reached
    return Q


def exploring(Q, axis):
    return 0.85 * Q.max(axis) + 0.15 * Q.mean(axis)


@pytest.mark.parametrize("mdp", [ROOM, LAKE], ids=["room", "lake"])
@pytest.mark.parametrize(
    ("mistake", "cause", "words"),
    [
        ({"gamma": 0.8}, "gamma", "gamma 0.8, not"),
        ({"gamma": 0.87}, "gamma", "gamma 0.87, not"),
        ({"gamma": 1}, "gamma", "gamma 1, not"),
        ({"gamma": 0}, "gamma", "gamma 0"),
        ({"backup": np.mean}, "mean-for-max", "not their mean"),
        ({"backup": exploring}, "on-policy", "epsilon of about 0.15"),
        ({"sign": -1}, "negated", "opposite sign"),
        ({"after_end": lambda Q, state: Q[0].max()}, "past-the-end", "first state"),
        ({"after_end": lambda Q, state: Q[state].max(1), "first": 2.0}, "past-the-end", "ended"),
    ],
)
def test_the_fixed_point_of_each_mistake(mdp, mistake, cause, words):
    grade = bm.audit(mdp, q=iterated(mdp, **mistake))
    assert grade.cause == cause
    assert words in grade.diagnosis


@pytest.mark.parametrize(("mdp", "firm"), [(ROOM, FIRM_ROOM), (LAKE, FIRM_LAKE)])
def test_a_world_without_slip(mdp, firm):
    assert bm.audit(mdp, q=iterated(firm)).cause == "no-slip"
    assert bm.audit(mdp, q=iterated(mdp)).diagnosis is None


def test_without_a_map_the_likeliest_outcome_is_the_intended_one():
    rainy = bm.load("Taxi-v4", is_rainy=True, gamma=0.9)
    assert bm.audit(rainy, q=bm.solve(bm.load("Taxi-v4", gamma=0.9)).Q).cause == "no-slip"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"alpha": 0.05}, None),
        ({"gamma": 0.7}, "gamma"),
        ({"backup": np.mean}, "mean-for-max"),
        ({"steps": 200}, "too-few-steps"),
        ({"alpha": 0.9}, "noisy"),
    ],
)
def test_tables_from_a_tutorials_loop(settings, cause):
    assert bm.audit(ROOM, q=learned(ROOM, **settings)).cause == cause


def test_sarsa_is_told_from_a_large_step_size():
    """Both leave the values below the true ones. Noise may hide SARSA, but must not mimic it."""

    def causes(learner):
        runs = [bm.learn(ROOM, learner, steps=100_000, seed=seed) for seed in range(4)]
        return [bm.audit(ROOM, q=run.Q).cause for run in runs]

    assert causes(bm.Sarsa(alpha=0.1, epsilon=0.2)).count("on-policy") >= 3
    assert set(causes(bm.QLearning(alpha=0.8, epsilon=0.2))) <= {"noisy", None}


def test_values_that_fade_from_an_optimistic_start_have_reached_a_target_of_0():
    rewards = iterated(FIRM_LAKE, gamma=0, first=2.0)
    assert bm.audit(FIRM_LAKE, q=rewards + 1e-9 * (2 - rewards)).cause == "gamma"


def test_a_round_value_that_was_learned_is_not_taken_for_an_optimistic_start():
    """With turned signs, a learner stays at the wall where each step pays 1, and tries no other."""
    corridor = bm.gridworld("S........G", gamma=0.95, step_reward=-1)
    Q = np.zeros((corridor.n_states, corridor.n_actions))
    Q[:3] = 20
    grade = bm.audit(corridor, q=Q)
    assert grade.cause == "negated"
    assert grade.value_error == pytest.approx(np.sqrt(np.mean((Q - iterated(corridor))[:3] ** 2)))


def test_a_table_that_is_laid_out_wrongly_is_graded_as_given():
    Q = iterated(ROOM)
    by_column = Q[np.lexsort(ROOM.layout.cell_of.T)]
    for table, cause in [
        (-Q, "negated"),
        (by_column, "rows-for-columns"),
        (Q.T.reshape(Q.shape), "rows-for-columns"),
        (Q[:, [1, 2, 3, 0]], "action-order"),
    ]:
        grade = bm.audit(ROOM, q=table)
        as_given = bm.evaluate(
            ROOM, dict(zip(ROOM.states, ROOM.actions.at(table.argmax(1)), strict=True))
        )
        assert grade.cause == cause
        assert grade.policy_value == pytest.approx(as_given.start_value)
        assert "its policy loses nothing" in grade.diagnosis
        assert "For the table as given" in bm.verdict(grade)


def test_the_advised_order_mends_a_table_that_was_given_a_wrong_one():
    table = iterated(ROOM)[:, [1, 2, 3, 0]]
    grade = bm.audit(ROOM, q=table, actions="right,left,down,up")
    assert "--actions down,left,right,up " in grade.diagnosis
    assert bm.audit(ROOM, q=table, actions="down,left,right,up").loss == 0


def test_a_good_policy_from_wrong_values_is_not_simply_the_optimum():
    Q = iterated(ROOM)
    grade = bm.audit(ROOM, q=100 * Q + 7)
    errors = (99 * Q + 7)[~ROOM.space.terminal]
    assert (grade.loss, grade.cause) == (0, None)
    assert grade.value_error == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert "100 x the true ones + 7" in grade.diagnosis
    assert "wrong values" in bm.verdict(grade)
    assert "which is the optimum" in bm.verdict(bm.audit(ROOM, q=Q))


@pytest.mark.parametrize("first", [0.0, 5.0])
def test_the_error_leaves_out_what_was_not_learned(first):
    true_q = iterated(ROOM)
    Q = np.full_like(true_q, first)
    assert bm.audit(ROOM, q=Q).value_error is None
    Q[0, :2] = true_q[0, :2] + [0.3, -0.4]
    assert bm.audit(ROOM, q=Q).value_error == pytest.approx(0.5 / np.sqrt(2))
    assert bm.audit(ROOM, policy="uniform").value_error is None


@pytest.mark.parametrize(
    "mdp",
    [
        bm.load("gambler"),
        bm.load("forest").replace(average=True),
        bm.load("forest").replace(minimize=True),
        bm.load("russell-norvig"),
        bm.load("Blackjack-v1", gamma=1),
        bm.load("forest").replace(gamma=0),
    ],
    ids=repr,
)
def test_the_true_table_has_no_error_under_any_objective(mdp):
    shift = 3 if mdp.objective.average else 0
    grade = bm.audit(mdp, q=bm.solve(mdp).Q + shift)
    assert grade.value_error < 1e-5
    assert (grade.cause, grade.diagnosis) == (None, None)


def test_under_a_horizon_a_table_is_compared_with_the_first_stage():
    shop = bm.load("inventory")
    grade = bm.audit(shop, q=bm.solve(shop).Q)
    assert (grade.value_error < 1e-9, grade.cause, grade.loss > 0) == (True, None, True)
    assert "played at every stage" in grade.diagnosis


def test_tables_that_hold_no_values_are_given_no_cause():
    Q = iterated(LAKE)
    for table, words in [(np.eye(4)[Q.argmax(1)], "a policy"), (Q * 1e300, "without limit")]:
        grade = bm.audit(LAKE, q=table)
        assert (grade.cause, words in grade.diagnosis) == (None, True)


def test_discounted_values_are_told_from_average_reward():
    forest = bm.load("forest")
    assert "gamma 0.9" in bm.audit(forest.replace(average=True), q=iterated(forest)).diagnosis


def test_the_maximum_of_costs():
    mdp = ROOM.replace(minimize=True)
    assert "Take the minimum" in bm.audit(mdp, q=iterated(ROOM)).diagnosis


def test_an_agent_is_diagnosed_as_its_table_is():
    agent = bm.QLearningAgent(ROOM.actions)
    agent.Q.update(zip(ROOM.states, iterated(ROOM, gamma=0.5), strict=True))
    grade = bm.audit(ROOM, agent)
    assert grade.cause == "gamma"
    assert grade.value_error == pytest.approx(bm.audit(ROOM, q=agent.Q).value_error)


def test_the_diagnosis_is_lazy_and_audits_share_their_solves(monkeypatch):
    solves = []
    solve = fixed_points._solve
    monkeypatch.setattr(fixed_points, "_solve", lambda *args: solves.append(args) or solve(*args))
    mdp = ROOM.replace(name="another")
    Q = iterated(mdp, gamma=0.8)
    grade = bm.audit(mdp, q=Q)
    assert bm.audit(mdp, q=iterated(mdp)).cause is None
    assert solves == []

    given = Q.copy()
    Q[:] = 0
    assert grade.cause == "gamma"
    n_solves = len(solves)
    assert bm.audit(mdp, q=given).cause == "gamma"
    assert len(solves) == n_solves > 0


def test_the_diagnosis_goes_wherever_the_audit_does(run_cli, folder):
    Q = iterated(LAKE, gamma=0.8)
    grade = bm.audit(LAKE, q=Q)
    bm.save(grade, "grade.npz")
    opened = bm.open_result("grade.npz")
    facts = grade.value_error, "gamma", grade.diagnosis
    assert (opened.value_error, opened.cause, opened.diagnosis) == facts
    assert "gamma 0.8, not 0.99" in " ".join(shown(opened).split())

    np.save("q.npy", Q)
    document = json.loads(run_cli("audit FrozenLake-v1 --q q.npy --json -o grade.html")[1])
    assert (document["cause"], document["diagnosis"]) == facts[1:]
    assert "gamma 0.8, not 0.99" in (folder / "grade.html").read_text("utf-8")


def test_an_estimate_is_refused_for_what_it_is():
    estimate = bm.estimate(ROOM, "uniform", steps=1000)
    for given in ({"run": estimate}, {"policy": estimate}):
        with pytest.raises(bm.BellmapError, match=r"values of a given policy.*evaluate"):
            bm.audit(ROOM, **given)
