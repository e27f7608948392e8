from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bellmap as bm
from tests.support import exact
from tests.support.models import plan, room


@given(rows=exact.models(), data=st.data())
def test_the_loss_and_the_wrong_states_are_exact(rows, data):
    policy, gamma = data.draw(st.sampled_from(list(exact.policies(rows)))), Fraction(9, 10)
    grade = bm.audit(exact.as_model(rows, gamma=0.9), policy=dict(enumerate(policy)))
    best = exact.best(lambda each: exact.discounted(rows, each, gamma), rows)
    lost = sum(best) - sum(exact.discounted(rows, policy, gamma))
    assert grade.loss == pytest.approx(float(lost) / len(best), abs=1e-9)
    moves, reward = exact.chain(rows, policy)
    q = [paid + gamma * np.dot(row, best) for row, paid in zip(moves, reward, strict=True)]
    assert grade.wrong_states == [state for state in range(len(best)) if q[state] < best[state]]


def test_a_q_table_is_graded_by_its_first_argmax():
    grade = bm.audit(room(), q=np.zeros((9, 4)))
    assert grade.policy_value == pytest.approx(-10)
    assert len(grade.never_ends) == 8


def test_at_gamma_one_the_argmax_of_the_optimal_q_can_circle_for_ever():
    lake = bm.load("FrozenLake-v1", is_slippery=False, gamma=1)
    best = bm.solve(lake)
    assert bm.audit(lake, best).loss == 0
    assert bm.audit(lake, q=best.Q).loss == 1


@pytest.mark.parametrize(
    ("rows", "gamma"),
    [
        ([(0, "a", 0, 1, 1000), (0, "b", 0, 1, 1000.01)], 0.999999),
        ([(0, "a", 1, 1, 0), (1, "a", 0, 1, 0), (0, "b", 0, 1, 5, True)], 1),
    ],
)
def test_a_loss_always_has_a_state_to_blame(rows, gamma):
    grade = bm.audit(bm.from_table(rows, gamma=gamma), policy=lambda state: "a")
    assert (grade.loss > 0, grade.wrong_states) == (True, [0])


def test_ties_are_not_mistakes():
    for drawn in ("RRD/RRD/RRG", "DDD/DDD/RRG"):
        grade = bm.audit(room(), policy=drawn)
        assert (grade.loss, grade.wrong_states, grade.never_ends) == (0, [], [])


def test_every_form_of_a_policy_gives_one_grade():
    mdp = room()
    forms = [
        lambda state: "right",
        dict.fromkeys(mdp.states, "right"),
        {state: {"right": 1.0, "up": 0} for state in mdp.states},
        ["right"] * 9,
        np.full((3, 3), 3),
        np.tile([0, 0, 0, 1.0], (9, 1)),
    ]
    assert [bm.audit(mdp, policy=form).policy_value for form in forms] == pytest.approx([-10] * 6)


def test_costs_are_lost_upwards():
    mdp = bm.from_table([(0, "dear", 0, 1, 5), (0, "cheap", 0, 1, 1)], gamma=0.5, minimize=True)
    assert bm.audit(mdp, policy={0: "dear"}).loss == pytest.approx(8)
    assert bm.audit(mdp, q=[[2, 1]]).loss == 0


def test_endless_loss_at_gamma_one():
    grade = bm.audit(room().replace(gamma=1), policy=lambda state: "up")
    assert (grade.policy_value, grade.loss) == (-np.inf, np.inf)


def test_average_reward_is_graded_by_gain():
    grade = bm.audit(bm.load("forest", average=True), policy=["wait", "cut", "cut"])
    assert (grade.optimal_value, grade.policy_value) == pytest.approx((3.24, 0.9 / 1.9))


def test_a_mistake_at_a_later_stage_counts():
    mdp = bm.load("inventory")
    grade = bm.audit(mdp, policy=bm.solve(mdp).policy)
    assert grade.loss > 0
    assert grade.wrong_states == [0]


def test_blackjack_takes_policies_and_tables_over_observations():
    mdp = bm.load("Blackjack-v1", gamma=1)

    def cautious(observation):
        total, _dealer, _ace = observation
        return int(total < 20)

    q = np.zeros((32, 11, 2, 2))
    q[:20, :, :, 1] = 1
    table = {state: q[state] for state in np.ndindex(32, 11, 2)}
    values = [
        bm.audit(mdp, **given).policy_value
        for given in ({"policy": cautious}, {"q": q}, {"q": table})
    ]
    assert values == pytest.approx([-0.35] * 3, abs=0.01)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "exactly one"),
        ({"q": np.zeros((4, 9))}, r"must be \(9, 4\); is it transposed"),
        ({"q": np.full((9, 4), np.nan)}, "NaN or nothing for state"),
        ({"policy": {(0, 0): "up"}}, r"no action for state \(0,1\)"),
        ({"policy": lambda state: "fly"}, "has no action 'fly'"),
        ({"policy": np.full((9, 4), 0.2)}, "sum to 0.8"),
        ({"run": bm.solve(plan())}, "another model"),
        ({"run": bm.solve(room(slip=0.1))}, "another model"),
        ({"run": bm.solve(room().replace(gamma=0.5))}, "gamma 0.5"),
    ],
)
def test_bad_input_is_refused(given, cause):
    with pytest.raises(bm.BellmapError, match=cause):
        bm.audit(room(), **given)


@pytest.mark.parametrize("order", [None, ["right", "up", "left", "down"]])
def test_arrays_read_in_bulk_agree_with_lists(order):
    mdp, random = bm.gridworld("S.#.\n..H.\n...G", slip=0.2, gamma=0.9), np.random.default_rng(0)
    names = order or list(mdp.actions)
    for array in (random.integers(4, size=mdp.n_states), random.dirichlet([1] * 4, mdp.n_states)):
        by_name = {
            state: names[entry] if array.ndim == 1 else dict(zip(names, entry, strict=True))
            for state, entry in zip(mdp.states, array.tolist(), strict=True)
            if mdp.actions_in(state)
        }
        found = bm.audit(mdp, policy=array, actions=order or names)
        assert found.policy_value == pytest.approx(bm.evaluate(mdp, by_name).start_value)
