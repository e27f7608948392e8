"""A model that is saved as a table loads again as the same model."""

import itertools

import numpy as np
import openpyxl
import pytest

import bellmap as bm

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
