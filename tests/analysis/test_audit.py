"""An audit finds a policy's exact loss, and the states that are to blame for it."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bellmap as bm
from tests.support import exact
from tests.support.by_hand import as_mapping, exam, with_stage_in_state
from tests.support.guesses import optimal_values, tangle
from tests.support.models import plan, room, with_rescaled_rewards
from tests.support.stages import RandomStages
from tests.support.timed import RandomTimes, every_policy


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


DOOMED = bm.gridworld("...G\n####\n.###", step_reward=-1, goal_reward=-1, gamma=1)


def test_a_doomed_start_hides_no_loss():
    assert bm.audit(DOOMED, policy=lambda state: "left").loss == np.inf
    grade = bm.audit(DOOMED, policy=lambda state: {"right": 0.5, "up": 0.5})
    # Three of four starts are 1, 2 and 3 moves away, and each move now takes two steps.
    assert (grade.loss, grade.relative_loss) == pytest.approx((6 / 4, 1))
    for each in (grade, bm.audit(DOOMED, bm.solve(DOOMED))):
        assert "which is the optimum" not in bm.verdict(each)
    compared = bm.compare(DOOMED, bm.QLearning(), seeds=3, steps=1, journal=False)
    assert all(min(run.curve) > 0 for run in compared.runs)


def test_a_slip_elsewhere_hides_no_circle():
    rows = [("a", "go", "b", 1, 0, 0), ("b", "back", "a", 1, 0, 0), ("b", "exit", "b", 1, 100, 1)]
    rows += [("c", "oops", "c", 1, 0, 1), ("c", "fine", "c", 1, 0.001, 1)]
    mdp = bm.from_table(rows, start="a", gamma=1)
    grade = bm.audit(mdp, policy={"a": "go", "b": "back", "c": "oops"})
    assert (grade.wrong_states, grade.regret) == (["b", "c"], pytest.approx([0, 100, 0.001]))


def test_a_constant_in_every_reward_does_not_make_a_bad_policy_near():
    river, lazy = bm.load("river-swim"), lambda state: "left"
    plain, shifted = (
        bm.audit(mdp, policy=lazy) for mdp in (river, with_rescaled_rewards(river, shift=1000))
    )
    assert shifted.relative_loss < 0.001
    assert shifted.normalized_loss == pytest.approx(plain.normalized_loss, rel=1e-4)
    assert not shifted.is_near
    assert "choosing at random" in bm.verdict(shifted)
    stuck = bm.QLearning(alpha=0.1, epsilon=0)
    assert (
        bm.compare(with_rescaled_rewards(river, shift=1000), stuck, seeds=5, steps=100)
        .summary[0]
        .share_near
        == 0
    )


@pytest.mark.parametrize("gamma", [0.95, 1])
def test_the_optimal_policy_is_not_solved_for_twice(gamma):
    mdp, moves, rewards = tangle(gamma=gamma)
    grade = bm.audit(mdp, bm.solve(mdp))
    assert grade.loss == 0
    assert pytest.approx(optimal_values(moves, rewards, gamma), abs=1e-9) == grade.played.V
    assert grade.played.iterations == 1


def first_action(stages):
    return lambda state, stage: {stages.actions(state, stage)[0]: 1}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("is_random", [False, True])
def test_a_model_that_varies_by_stage_is_audited_at_each_stage(seed, is_random):
    stages = RandomStages(seed)
    mdp = stages.model()
    policy = stages.uniform if is_random else first_action(stages)
    best, best_q = stages.truth()
    value, _ = stages.truth(policy)
    grade = bm.audit(mdp, policy=policy)
    assert grade.loss == pytest.approx(best("a", 0) - value("a", 0))
    assert grade.parts.sum() == pytest.approx(grade.loss)
    for state, stage in stages.table:
        chances = policy(state, stage)
        q = sum(chance * best_q(state, action, stage) for action, chance in chances.items())
        regret = grade.stage_regret[stage, mdp.states.index(state)]
        assert regret == pytest.approx(best(state, stage) - q, abs=1e-12)
    assert bm.audit(mdp, bm.solve(mdp)).wrong_states == []


def test_absent_states_are_audited_as_with_the_stage_in_the_state():
    mdp = exam(gamma=0.9)
    by_hand = with_stage_in_state(mdp)
    grade = bm.audit(mdp, policy="uniform")
    expected = bm.audit(by_hand, policy="uniform")
    assert grade.loss == pytest.approx(expected.loss)
    assert grade.normalized_loss == pytest.approx(1)
    regret = np.zeros((mdp.horizon, mdp.n_states))
    parts = np.zeros_like(regret)
    for position in np.flatnonzero(expected.reachable):
        state, stage = by_hand.states[position]
        regret[stage, mdp.states.index(state)] = expected.regret[position]
        parts[stage, mdp.states.index(state)] = expected.loss_by_state[position]
    assert grade.stage_regret == pytest.approx(regret)
    assert grade.parts == pytest.approx(parts)
    resting = bm.audit(mdp, policy=lambda passed: "rest")
    assert resting.success.probability == pytest.approx(1 - 0.9**4)


def test_a_q_table_plays_the_best_action_that_each_stage_allows():
    mdp = exam()
    costs = {"tutor": 1, "sit": 2, "rest": 3}
    grade = bm.audit(mdp, q=dict.fromkeys(range(4), costs))
    played = bm.evaluate(mdp, lambda passed, stage: "tutor" if stage % 2 else "sit")
    assert grade.policy_value == pytest.approx(played.start_value)
    assert grade.cause is None


def test_a_plan_is_read_from_a_table_without_the_states_that_a_stage_lacks(tmp_path):
    mdp = exam()
    best = bm.solve(mdp)
    lines = [
        f"{stage},{passed},{best.action(passed, stage)}"
        for stage in range(mdp.horizon)
        for passed in range(stage + 1)
    ]
    path = tmp_path / "plan.csv"
    path.write_text("\n".join(["stage,state,action", *lines]))
    assert bm.audit(mdp, policy=path).loss == 0


@pytest.mark.parametrize("in_continuous_time", [False, True])
@pytest.mark.parametrize("gamma", [0.9, 1 - 1e-6, None])
def test_a_model_with_time_is_audited_per_unit_of_time(in_continuous_time, gamma):
    times = RandomTimes(2, in_continuous_time=in_continuous_time)
    mdp = times.model(gamma=gamma, average=gamma is None)
    mixed = np.array([[0.3, 0.7], [1, 0], [0.5, 0.5], [0, 1]])

    def worth(policy):
        return times.gain(policy) if gamma is None else times.values(policy, gamma)[0]

    best = max(every_policy(), key=worth)
    grade = bm.audit(mdp, policy=as_mapping(mixed))
    assert grade.loss == pytest.approx(worth(best) - worth(mixed))
    assert grade.parts.sum() == pytest.approx(grade.loss, rel=1e-5)
    assert grade.uniform_value == pytest.approx(worth(np.full((4, 2), 0.5)), rel=1e-4)
    assert sorted(grade.wrong_states) == np.flatnonzero((mixed != best).any(axis=1)).tolist()
    assert grade.never_ends == []
    assert grade.success is None
    if gamma is None:
        # A state's part is its regret, times the steps that it takes in a unit of time.
        shares = times.step_shares(mixed)
        steps_per_time = shares.sum(axis=1) / (shares * times.duration).sum()
        assert grade.loss_by_state == pytest.approx(steps_per_time[list(mdp.states)] * grade.regret)


def test_an_action_that_lowers_the_gain_per_unit_of_time_takes_the_blame():
    def outcomes(state, action):
        if state == "fork":
            return [(1, action, 100 * (action == "slow"))]
        return [(1, state, 6)]

    mdp = bm.from_function(
        "fork",
        lambda state: ["fast", "slow"] if state == "fork" else ["stay"],
        outcomes,
        duration=lambda state, action: {"fork": 5, "fast": 2, "slow": 3}[state],
        average=True,
    )
    grade = bm.audit(mdp, policy={"fork": "slow", "fast": "stay", "slow": "stay"})
    assert grade.loss == pytest.approx(6 / 2 - 6 / 3)
    assert grade.wrong_states == ["fork"]
    assert grade.loss_by_state == pytest.approx([1, 0, 0])


def test_a_result_for_other_durations_is_refused():
    def model(days):
        return bm.from_function(
            0, ["go"], lambda state, action: [(1, 0, 1)], duration=lambda *_: days, gamma=0.9
        )

    with pytest.raises(bm.BellmapError, match="another model"):
        bm.audit(model(1), bm.solve(model(2)))
