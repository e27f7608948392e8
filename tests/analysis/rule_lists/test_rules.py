"""Rules are read back from their text, and that policy is audited."""

import itertools
import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bellmap as bm
from bellmap.analysis.rule_lists import exact
from tests.support.by_hand import as_mapping, exam, with_stage_in_state
from tests.support.models import plan
from tests.support.timed import RandomTimes, every_policy


class Shop(NamedTuple):
    stock: int


class Point(NamedTuple):
    x: int
    y: int
    kind: str


def shop(fixed_cost=20, **objective):
    def outcomes(state, action):
        held = state.stock + (order := int(action.split()[1]))
        paid = 2 * order + fixed_cost * (order > 0) + 0.1 * held
        return [(1 / 8, Shop(max(held - sold, 0)), 5 * min(sold, held) - paid) for sold in range(8)]

    def actions(state):
        return [f"order {amount}" for amount in range(41 - state.stock)]

    return bm.from_function(Shop(0), actions, outcomes, **objective)


def holds(condition, known):
    name, test, value = re.fullmatch(
        r"(.+?) (<=|>=|=|is not|(?=-?\d+(?:-| to )-?\d+$)) ?(.+)", condition
    ).groups()
    actual = eval(name, known)
    if test in ("=", "is not"):
        return (str(actual) in value.split(" or ")) == (test == "=")
    low, high = {"<=": (-np.inf, value), ">=": (value, np.inf)}.get(test) or re.fullmatch(
        r"(-?\d+)(?:-| to )(-?\d+)", value
    ).groups()
    return float(low) <= actual <= float(high)


def as_read(mdp, rules, state, stage=0):
    """Follow the printed rules as a person would."""
    known, offered = state._asdict() | {"stage": stage}, mdp.actions_in(state, stage)
    for line in str(rules).splitlines():
        conditions, action = line.split(": ")
        if conditions in ("always", "otherwise") or all(
            holds(each, known) for each in conditions.split(" and ")
        ):
            if formula := re.search(
                r"\((.+)\)|(?:play|order) (?:all of )?(?!up|all)([a-z].*)", action
            ):
                amount = eval(formula[1] or formula[2], known)
                return min(offered, key=lambda each: abs(int(str(each).split()[-1]) - amount))
            if named := [each for each in offered if str(each) == action.removeprefix("play ")]:
                return named[0]
    return offered[0]


def scattered(seed, actions=("a", "b", "c"), **objective):
    draw = np.random.default_rng(seed)
    states = [Point(*each) for each in itertools.product(range(5), range(4), "pqr")]

    def outcomes(state, action):
        lean = (state.x - state.y if action == actions[0] else 0) * (seed % 2)
        reward = float(min(draw.integers(-3, 0) + lean, 0))
        return [(0.45, states[at], reward) for at in draw.choice(60, 2, replace=False)] + [
            (0.1, state, 0, True)
        ]

    def offered(state):
        return [each for each in actions if draw.random() < 0.8] or actions[:1]

    return bm.from_function(states[0], offered, outcomes, **objective)


@settings(max_examples=25)
@given(
    st.integers(0, 10**6),
    st.sampled_from([{"gamma": 0.9}, {"gamma": 1}, {"horizon": 3}]),
    st.sampled_from([("a", "b", "c"), (0, 1, 2, 3)]),
    st.sampled_from([None, 1, 4]),
)
def test_the_text_is_the_policy_and_the_loss_is_exact(seed, objective, actions, limit):
    mdp = scattered(seed, actions, **objective)
    with pytest.MonkeyPatch.context() as patch:
        # With little effort, the rest is covered by range rules.
        patch.setattr(exact, "_WORK_BUDGET", 3_000_000 if seed % 3 else 20_000_000)
        rules = bm.rules(mdp, max_rules=limit)
    for state, stage in itertools.product(mdp.states, range(mdp.horizon or 1)):
        assert as_read(mdp, rules, state, stage) == rules.action(state, stage), (state, str(rules))
    assert rules.loss == bm.audit(mdp, rules).loss
    assert len(rules) <= limit if limit else rules.loss == 0
    assert sum(rule.share for rule in rules) <= 1 + 1e-9


def test_an_order_up_to_policy():
    best, rules = bm.solve(mdp := shop(gamma=0.97)), bm.rules(mdp)
    low = max(state.stock for state in mdp.states if best.action(state) != "order 0")
    level = int(best.action(Shop(0)).split()[1])
    assert (
        str(rules) == f"stock <= {low}: order up to {level} ({level} - stock)\notherwise: order 0"
    )


def test_under_a_horizon_rules_name_the_stage():
    rules = bm.rules(mdp := shop(horizon=10))
    assert (rules.loss, bm.audit(mdp, rules).loss) == (0, 0)
    assert "stage" in str(rules)
    assert len(rules) <= 9
    assert bm.rules(mdp, max_rules=6).loss == 0


def test_named_states_with_one_action_each_get_their_rule():
    assert {rule.action for rule in bm.rules(plan())} == set(bm.solve(plan()).policy.values()) - {
        None
    }


def test_blackjack_loses_less_with_each_rule():
    game = bm.load("Blackjack-v1", gamma=1)
    losses = [bm.rules(game, max_rules=count).loss for count in (1, 2, 3, 5, 8)]
    assert losses == sorted(losses, reverse=True)
    assert losses[2] < 0.005
    assert losses[-1] == 0


def test_ties_shorten_the_list_but_do_not_make_it_circle():
    field = bm.gridworld(["S....", *["....."] * 3, "....G"], gamma=0.9).replace(start=None)
    assert len(bm.rules(field)) == 2
    for name in "FrozenLake-v1", "FrozenLake8x8-v1":
        lake = bm.load(name, gamma=1)
        assert bm.audit(lake, bm.rules(lake)).loss == 0
    assert bm.rules(lake, max_rules=5).loss < 0.1


def test_a_given_policy_is_described_as_it_is(folder):
    mdp = shop(gamma=0.9)
    rules = bm.rules(mdp, lambda state: f"order {(12 - state.stock) * (state.stock < 6)}")
    assert str(rules).startswith("stock <= 5: order up to 12")
    bm.save(rules, "rules.csv")
    assert 0 < rules.loss == bm.audit(mdp, policy=folder / "rules.csv").loss
    with pytest.raises(bm.BellmapError, match="at random"):
        bm.rules(mdp, "uniform")
    with pytest.raises(bm.BellmapError, match="max_rules"):
        bm.rules(mdp, max_rules=0)


def machine(**objective):
    def outcomes(grade, work):
        if work == "run":
            return [(0.5, grade, 30 * grade**2), (0.5, min(grade + 1, 9), 30 * grade**2)]
        return [(1, 0, 900)] if work == "replace" else [(1, max(grade - 1, 0), 50 + 40 * grade**2)]

    return bm.from_function(0, ["run", "service", "replace"], outcomes, minimize=True, **objective)


def sparse(seed, **objective):
    """Many states are off the optimal path, and many actions tie, some by circling for free."""
    draw = np.random.default_rng(seed)
    states = [Point(*each) for each in itertools.product(range(4), range(3), "pq")]

    def outcomes(state, action):
        if draw.random() < 0.15:
            return [(1, state, float(draw.integers(0, 3)), True)]
        return [(1, states[draw.integers(len(states))], -float(draw.random() < 0.3))]

    return bm.from_function(states[0], ["a", "b", "c"], outcomes, **objective)


OBJECTIVES = [{"gamma": 0.9}, {"gamma": 1}, {"horizon": 3}, {"average": True}]


@pytest.mark.parametrize("objective", OBJECTIVES, ids=str)
@pytest.mark.parametrize("seed", range(6))
def test_without_a_limit_rules_are_optimal_in_every_state_and_stage(seed, objective):
    mdp = sparse(seed, **objective)
    best, rules = bm.solve(mdp), bm.rules(mdp)
    assert bm.evaluate(mdp, rules).worth == pytest.approx(best.worth, abs=1e-5)
    assert rules.poor_unreached == 0
    for state, stage in itertools.product(mdp.states, range(mdp.horizon or 1)):
        assert as_read(mdp, rules, state, stage) == rules.action(state, stage)
        if stage:
            assert rules.value(state, stage) == pytest.approx(best.value(state, stage))
        assert rules.action(state) in best.best_actions(state)


@pytest.mark.parametrize("objective", OBJECTIVES, ids=str)
def test_a_given_policy_is_kept_in_every_state(objective):
    mdp, draw = sparse(1, **objective), np.random.default_rng(0)
    policy = {state: "abc"[draw.integers(3)] for state in mdp.states}
    rules = bm.rules(mdp, policy)
    assert {state: as_read(mdp, rules, state) for state in mdp.states} == policy
    assert "differ from the given policy" in " ".join(bm.rules(mdp, policy, max_rules=1).remarks)


def test_a_short_list_owns_up_to_states_that_it_never_reaches():
    mdp = machine(gamma=0.95)
    best, whole, short = bm.solve(mdp), bm.rules(mdp), bm.rules(mdp, max_rules=2)
    assert whole.policy == best.policy
    assert "never" not in bm.verdict(whole)
    poor = [state for state in mdp.states if short.action(state) != best.action(state)]
    assert (short.loss, short.poor_unreached) == (0, len(poor))
    assert 9 in poor
    for result in short, bm.explain(mdp, rules=short):
        assert f"not optimal in {len(poor)} states" in bm.verdict(result)


def test_only_optimal_actions_are_exported_as_best(folder):
    mdp = machine(gamma=0.95)
    best, short = bm.solve(mdp), bm.rules(mdp, max_rules=1)
    assert short.best_actions(9) == ["replace"] != [short.action(9)]
    bm.save(short, "rules.csv")
    for table in short.to_frame(), pd.read_csv("rules.csv"):
        assert table["best_actions"].tolist() == list(best.policy.values())
    bm.save(bm.explain(mdp, short), "story.csv")
    assert "best_actions" not in pd.read_csv("story.csv")


def test_what_rules_play_at_later_stages_is_not_exported_as_best():
    frame = bm.rules(machine(horizon=3), max_rules=1).to_frame()
    assert frame["best_actions"].isna().tolist() == (frame["stage"] > 0).tolist()


def test_a_saved_list_keeps_what_qualifies_it(folder):
    short = bm.rules(machine(gamma=0.95), max_rules=2)
    bm.save(short, "rules.npz")
    saved = bm.open_result("rules.npz")
    assert (saved.best_actions(9), bm.verdict(saved)) == (["replace"], bm.verdict(short))


def test_rules_of_another_objective_are_not_shown_as_this_one_s():
    rules = bm.rules(machine(gamma=0.5))
    assert bm.explain(machine(gamma=0.5), rules=rules).rules is rules
    with pytest.raises(bm.BellmapError, match="another model"):
        bm.explain(machine(gamma=0.95), rules=rules)


def seasonal_shop():
    """Return a shop whose demand rises, and which cannot order much at odd stages."""

    def actions(state, stage):
        most = min(6 - state.stock, 2 if stage % 2 else 6)
        return [f"order {amount}" for amount in range(most + 1)]

    def outcomes(state, action, stage):
        order = int(action.split()[1])
        held = state.stock + order
        paid = 2 * order + 0.3 * held
        demands = (stage, stage + 1, stage + 2)
        return [(1 / 3, Shop(max(held - sold, 0)), 5 * min(sold, held) - paid) for sold in demands]

    return bm.from_function(Shop(0), actions, outcomes, by_stage=True, horizon=4)


@pytest.mark.parametrize("limit", [None, 1, 2])
def test_the_text_is_the_policy_at_every_stage_of_a_model_that_varies(limit):
    mdp = seasonal_shop()
    rules = bm.rules(mdp, max_rules=limit)
    played = bm.evaluate(mdp, lambda state, stage: as_read(mdp, rules, state, stage))
    assert np.array_equal(played.table.stages.chosen, rules.table.stages.chosen)
    assert rules.loss == pytest.approx(bm.solve(mdp).start_value - played.start_value)
    assert len(rules) <= limit if limit else rules.loss == 0
    assert sum(rule.share for rule in rules) == pytest.approx(1)


def test_rules_know_the_best_actions_of_the_states_that_each_stage_has():
    mdp = exam()
    by_hand = with_stage_in_state(mdp)
    best = bm.solve(by_hand)
    rules = bm.rules(mdp)
    for place in set(by_hand.states) - {"over"}:
        assert rules.action(*place) in best.best_actions(place)
        assert set(rules.best_actions(*place)) == set(best.best_actions(place))


@pytest.mark.parametrize("in_continuous_time", [False, True])
@pytest.mark.parametrize("gamma", [0.9, None])
def test_rules_are_graded_per_unit_of_time(in_continuous_time, gamma):
    times = RandomTimes(2, in_continuous_time=in_continuous_time)
    mdp = times.model(gamma=gamma, average=gamma is None)

    def worth(policy):
        return times.gain(policy) if gamma is None else times.values(policy, gamma)[0]

    optimum = max(map(worth, every_policy()))
    assert bm.rules(mdp).start_value == pytest.approx(optimum)
    rules = bm.rules(mdp, max_rules=1)
    played = np.eye(2)[[rules.action(state) for state in range(4)]]
    assert rules.objective.timed
    assert rules.loss == pytest.approx(optimum - worth(played))


def test_a_rules_share_is_of_the_time_and_not_of_the_steps():
    times = RandomTimes(2)
    policy = np.eye(2)[[0, 0, 1, 1]]
    rules = bm.rules(times.model(average=True), policy=as_mapping(policy))
    time_by_action = (times.step_shares(policy) * times.duration).sum(axis=0)
    expected = time_by_action / time_by_action.sum()
    assert sorted(rule.share for rule in rules) == pytest.approx(sorted(expected))
