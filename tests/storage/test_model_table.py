"""A model that is saved as a table loads again as the same model."""

import itertools

import numpy as np
import openpyxl
import pytest

import bellmap as bm
from tests.support.stages import RandomStages
from tests.support.tables import fast_or_slow
from tests.support.timed import RandomTimes, maintenance

ODD = [
    "=1+1",
    "# note",
    " lead",
    "-x",
    "'quoted",
    "Worn",
    "worn",
    "007",
    "7",
    "",
    "a,b",
    "end",
    "<r>é</r>",
]


def odd_labels():
    rows = [
        (s, a, t, 1, n) for n, (s, t) in enumerate(itertools.pairwise(ODD)) for a in ("b", "@a")
    ]
    P = np.eye(len(ODD))[[ODD.index(row[2]) for row in rows]]
    states, actions = [ODD.index(row[0]) for row in rows], [row[1] for row in rows]
    return bm.from_pairs(
        P, [row[4] / 3 for row in rows], states, actions, labels=ODD, terminal=[ODD[-1]], gamma=1
    )


def named():
    def step(state, order, demand):
        paid = {"revenue": np.minimum(demand, state.stock), "cost": order / 7, "done orders": order}
        return (np.clip(state.stock + order - demand, -1, 1), state.mood), paid

    variables = {"stock": range(-1, 2), "mood": ["good", "bad"]}
    return bm.from_variables(
        variables, [1, 0], {0: 1 / 3, 1: 2 / 3}, step, reward="revenue - 0.3 * cost", average=True
    )


MODELS = {
    "map": lambda: bm.load("russell-norvig"),
    "lake": lambda: bm.load("FrozenLake-v1"),
    "blackjack": lambda: bm.load("Blackjack-v1", gamma=1),
    "final values": lambda: bm.load("inventory", minimize=True).replace(
        final_values=[0, 1, 2, 3.5]
    ),
    "odd labels": odd_labels,
    "named": named,
    "late action": lambda: bm.from_table(
        [("a", "y", "b", 1, 1), ("b", "x", "a", 1, 2), ("a", "z", "a", 1, 0)], gamma=0.5
    ),
}


@pytest.mark.parametrize("suffix", [".xlsx", ".csv", ".tsv"])
@pytest.mark.parametrize("kind", MODELS)
def test_a_saved_model_loads_as_the_same(folder, kind, suffix):
    mdp = MODELS[kind]()
    bm.save(mdp, "model" + suffix)
    again = bm.load("model" + suffix)
    assert (again.states, again.actions, again.fingerprint) == (
        mdp.states,
        mdp.actions,
        mdp.fingerprint,
    )
    assert (again.objective, again.step_limit, again.rewards) == (
        mdp.objective,
        mdp.step_limit,
        mdp.rewards,
    )
    assert again.start == pytest.approx(mdp.start)
    ours, theirs = bm.solve(again), bm.solve(mdp)
    assert (ours.V, ours.totals) == (pytest.approx(theirs.V), pytest.approx(theirs.totals))


def test_it_serves_as_a_template_and_options_win(folder):
    bm.save(bm.load("forest"), "model.xlsx")
    book = openpyxl.load_workbook("model.xlsx")
    book["model"].append([2, "sell", 3, 1, 1000, True])
    book.save("model.xlsx")
    best = bm.solve(bm.load("model.xlsx", gamma=0.5))
    assert (best.objective.gamma, best.action(2), best.value(2)) == (
        0.5,
        "sell",
        pytest.approx(1000),
    )


def ageing():
    """Each state exists at one stage only, and the last is reached as the horizon runs out."""

    def actions(age, stage):
        return ["keep", "sell"] if age == stage else []

    def outcomes(age, action, stage):
        return [(1, age + 1, 1)] if action == "keep" else [(1, "sold", 5 - age)]

    return bm.from_function(0, actions, outcomes, by_stage=True, horizon=3, terminal=["sold"])


def with_rates(names, **options):
    def events(state, action):
        paid = {name: 0.1 * state + at for at, name in enumerate(names)}
        return [(0.3, 1 - state, paid if names else 2), (1e4 / 7, state, 0)]

    def reward_rate(state, action):
        return dict.fromkeys(names, state + 0.7) if names else state + 0.7

    return bm.from_rates(0, ["go"], events, reward_rate=reward_rate, **options)


def with_named_duration():
    table = fast_or_slow(profit=[9, 29], duration=[2, 8])
    return bm.from_table(table, totals="duration", gamma=0.9)


MODELS_IN_TIME = {
    "stages": lambda: RandomStages(1).model(),
    "shortened": lambda: RandomStages(2).model().replace(horizon=3),
    "ageing": ageing,
    "final values": lambda: ageing().replace(final_values={3: 20}),
    "durations": lambda: maintenance(average=True),
    "named duration": with_named_duration,
    "rates": lambda: RandomTimes(3, in_continuous_time=True, spread=1e6).model(gamma=0.9),
    "bare costs": lambda: with_rates([], average=True, minimize=True),
    "odd names": lambda: with_rates(
        ["cost", "cost_rate", "fee per day", "duration"], gamma=1, reward="cost", terminal=[1]
    ),
}


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("make", MODELS_IN_TIME.values(), ids=MODELS_IN_TIME)
def test_a_model_with_stages_or_time_loads_again_as_the_same(folder, make, suffix):
    model = make()
    bm.save(model, f"m.{suffix}")
    loaded = bm.load(f"m.{suffix}")
    assert loaded.fingerprint == model.fingerprint
    assert (loaded.objective, loaded.rewards) == (model.objective, model.rewards)
    assert loaded.start == pytest.approx(model.start)
    best = bm.solve(model)
    np.testing.assert_allclose(bm.solve(loaded).V, best.V, rtol=1e-9)
    assert bm.solve(loaded).totals == pytest.approx(best.totals)
    if model.timing is not None and model.timing.reward_rate is not None:
        assert loaded.timing.reward_rate.amounts == pytest.approx(model.timing.reward_rate.amounts)


def test_a_saved_reward_called_duration_stays_a_reward(folder):
    table = fast_or_slow(duration=[2, 8], cost=[3, 1])
    bm.save(bm.from_table(table, reward="duration", minimize=True, gamma=0.5), "m.csv")
    assert bm.solve(bm.load("m.csv", reward="cost")).start_value == pytest.approx(2)
