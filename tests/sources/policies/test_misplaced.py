"""Tables that are numbered in another way than the model are refused, and sound ones are not."""

import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bellmap as bm
from bellmap.sources.policies.files import q_table_of
from tests.support.models import LAKE, LARGE_LAKE

GAME = bm.load("Blackjack-v1", gamma=1)
TAXI = bm.load("Taxi-v4", gamma=0.9)
MAZE = bm.gridworld("S.#.H\n..#..\n.H...\n#...G", slip=0.1, step_reward=-0.1, gamma=0.9)

HANDS = {
    state: row for state, row in zip(GAME.states, bm.solve(GAME).Q, strict=True) if len(state) == 3
}
CUBE = np.zeros((32, 11, 2, 2))
CUBE[tuple(np.array(list(HANDS)).T)] = list(HANDS.values())


def by_cell(mdp):
    table = np.zeros((*mdp.layout.shape, 4))
    table[tuple(mdp.layout.cell_of.T)] = bm.solve(mdp).Q
    return table


def taxi_table():
    table = bm.solve(TAXI).Q.reshape(5, 5, 5, 4, 6).copy()
    table[:, :, range(4), range(4)] = 0
    return table


def array_forms(table):
    np.save("q.npy", table)
    np.savetxt("q.csv", table, delimiter=",")
    pd.DataFrame(table).to_csv("indexed.csv")
    Path("q.json").write_text(json.dumps(table.tolist()))
    return [table, table.tolist(), pd.DataFrame(table), "q.npy", "q.csv", "indexed.csv", "q.json"]


def keyed_forms(table, actions):
    rows = {str(key): list(row) for key, row in table.items()}
    Path("q.json").write_text(json.dumps(rows))
    frame = pd.DataFrame.from_dict(rows, "index", columns=actions)
    frame.to_csv("q.csv")
    frame.rename_axis(index="state", columns="action").stack().rename("q").to_csv("long.csv")
    pairs = {
        (key, action): value
        for key, row in table.items()
        for action, value in zip(actions, row, strict=True)
    }
    return [table, pairs, frame, "q.json", "q.csv", "long.csv"]


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        (lambda total, card, ace: (total, ace, card), r"\(total, usable ace, dealer\)"),
        (lambda total, card, ace: (ace, total, card), r"\(usable ace, total, dealer\)"),
        (lambda total, card, ace: (card, total, ace), r"\(dealer, total, usable ace\)"),
        (lambda total, card, ace: (total, card - 1, ace), "cards from 0"),
        (lambda total, card, ace: (total, 11 if card == 1 else card, ace), "ace as 11"),
        (lambda total, card, ace: (total - 4, card - 1, ace), "total of 4 as 0"),
        (lambda total, card, ace: (total + 40, card, ace), "no states"),
        (lambda total, card, ace: f"{total} against {card}{'!' * ace}", "no state|not a state"),
    ],
)
def test_hands_that_are_written_in_another_way(folder, key, cause):
    table = {key(*hand): row for hand, row in HANDS.items()}
    for q in keyed_forms(table, ["stick", "hit"]):
        with pytest.raises(bm.BellmapError, match=cause):
            bm.audit(GAME, q=q)
    with pytest.raises(bm.BellmapError, match=r"no states|no action"):
        bm.evaluate(GAME, {hand: int(row.argmax()) for hand, row in table.items()})


@pytest.mark.parametrize("order", list(itertools.permutations(range(3)))[1:], ids=str)
def test_blackjack_flattened_in_another_order(folder, order):
    flat = CUBE.transpose(*order, 3).reshape(704, 2)
    axes = ", ".join(np.array(["total", "dealer", "usable ace"])[list(order)])
    for q in array_forms(flat):
        with pytest.raises(bm.BellmapError, match=rf"indexed by \({axes}\)"):
            bm.audit(GAME, q=q)
    actions = flat.argmax(axis=1)
    np.savetxt("policy.csv", actions)
    for policy in (actions, actions.tolist(), np.eye(2)[actions], folder / "policy.csv"):
        with pytest.raises(bm.BellmapError, match="indexed by"):
            bm.audit(GAME, policy=policy)


@pytest.mark.parametrize("rules", [{}, {"sab": False}])
def test_blackjack_in_its_own_order(folder, rules):
    game = bm.load("Blackjack-v1", gamma=1, **rules)
    with_busts = HANDS | {(total, 5, 0): np.array([-1.0, 0]) for total in range(22, 27)}
    for q in [CUBE, *array_forms(CUBE.reshape(704, 2))]:
        assert bm.audit(game, q=q).loss == 0
    for q in keyed_forms(with_busts, ["stick", "hit"]):
        assert bm.audit(game, q=q).loss == 0
    assert bm.audit(game, policy=CUBE.argmax(axis=3).ravel()).loss == 0


def test_shuffled_rows():
    shuffled = np.random.default_rng(0).permutation(CUBE.reshape(704, 2))
    with pytest.raises(bm.BellmapError, match="another order, or for another model"):
        bm.audit(GAME, q=shuffled)


def test_taxi_encoded_in_another_order():
    table = taxi_table()
    assert bm.audit(TAXI, q=table.reshape(500, 6)).loss == 0
    for order in (3, 2, 1, 0), (0, 1, 3, 2), (2, 3, 0, 1):
        flat = table.transpose(*order, 4).reshape(500, 6)
        for given in {"q": flat}, {"q": dict(enumerate(flat))}, {"policy": flat.argmax(axis=1)}:
            with pytest.raises(bm.BellmapError, match="indexed by"):
                bm.audit(TAXI, **given)


@pytest.mark.parametrize("mdp", [LAKE, LARGE_LAKE, MAZE], ids=["lake", "large lake", "maze"])
@pytest.mark.parametrize(
    ("rearranged", "cause"),
    [
        (lambda table: table.swapaxes(0, 1), r"indexed by \(col, row\)"),
        (lambda table: table[::-1], "from the bottom"),
        (lambda table: np.moveaxis(table, 2, 0), "transposed"),
    ],
)
def test_maps_in_another_order(folder, mdp, rearranged, cause):
    table = by_cell(mdp)
    for q in array_forms(table.reshape(-1, 4)):
        assert bm.audit(mdp, q=q).loss == 0
    wrong = rearranged(table)
    for q in [wrong.reshape(table.shape), *array_forms(wrong.reshape(-1, 4))]:
        with pytest.raises(bm.BellmapError, match=cause):
            q_table_of(mdp, q, negated=False)
        if cause == "from the bottom":
            with pytest.raises(bm.BellmapError, match=cause):
                bm.audit(mdp, q=q)
        else:
            grade = bm.audit(mdp, q=q)
            assert (grade.cause, grade.loss > 0) == ("rows-for-columns", True)
            assert "its policy loses nothing" in grade.diagnosis


def test_a_transposed_policy():
    actions = by_cell(LARGE_LAKE).argmax(axis=2)
    assert bm.audit(LARGE_LAKE, policy=actions).loss == 0
    with pytest.raises(bm.BellmapError, match=r"indexed by \(col, row\)"):
        bm.evaluate(LARGE_LAKE, actions.T)


def test_keys_for_walls(folder):
    table = by_cell(MAZE)
    cells = {cell: table[cell] for cell in np.ndindex(4, 5)}
    for q in keyed_forms(cells, list(MAZE.actions)):
        assert bm.audit(MAZE, q=q).loss == 0
    with pytest.raises(bm.BellmapError, match="values for walls"):
        bm.audit(MAZE, q={(0, 0): [0, 1, 0, 0], (0, 1): [0, 2, 0, 0], (0, 2): [1, 0, 0, 0]})
    Path("q.json").write_text(json.dumps(dict(enumerate(bm.solve(MAZE).Q.tolist()))))
    with pytest.raises(bm.BellmapError, match="skip the walls"):
        bm.read_q(MAZE, "q.json")


def test_a_square_table_that_is_transposed():
    room = bm.gridworld("S.\n.G", step_reward=-1, gamma=0.9)
    rows = [(s, a, a, 1, 1 + s - a / 2) for s in range(4) for a in range(s + 1)]
    savings = bm.from_table(rows, gamma=0.9)
    for mdp in (room, savings):
        table = bm.solve(mdp).Q
        assert bm.audit(mdp, q=table).loss == 0
        with pytest.raises(bm.BellmapError, match="transposed"):
            q_table_of(mdp, table.T, negated=False)
        assert bm.audit(mdp, q=table.T).cause == "rows-for-columns"


def test_values_only_where_nothing_is_played():
    table = np.zeros((16, 4))
    table[[5, 7]] = 0, 1, 0, 0
    with pytest.raises(bm.BellmapError, match="2 of its 2 filled rows"):
        bm.audit(LAKE, q=table)


@pytest.mark.parametrize("name", ["game", "taxi", "lake", "maze"])
def test_sound_tables_are_read_as_they_stand(folder, name):
    mdp = {"game": GAME, "taxi": TAXI, "lake": LAKE, "maze": MAZE}[name]
    exact = {"game": lambda: CUBE, "taxi": taxi_table}.get(name, lambda: by_cell(mdp))()
    exact = exact.reshape(-1, mdp.n_actions)
    first_row = {"game": np.ravel_multi_index((4, 1, 0), (32, 11, 2)), "taxi": 1}.get(name, 0)
    first_state = mdp.states.index((4, 1, 0)) if name == "game" else first_row
    random = np.random.default_rng(0)
    guesses = 0, 1, 100, random.normal(size=exact.shape), np.arange(mdp.n_actions)
    for guess, share in itertools.product(guesses, (0, 0.05, 0.3, 0.8, 1)):
        is_learned = exact.any(axis=1) & (random.random(len(exact)) < share)
        table = np.where(is_learned[:, None], exact, guess)
        np.save("q.npy", table)
        assert bm.read_q(mdp, "q.npy")[first_state].tolist() == table[first_row].tolist()


@pytest.mark.parametrize("totals", [slice(12), slice(17), slice(17, None), slice(4, 22)], ids=str)
def test_a_rule_may_fill_impossible_hands(totals):
    table = np.zeros((32, 11, 2, 2))
    table[totals, :, :, 1] = 1
    rule = bm.evaluate(GAME, lambda hand: int(hand[0] in range(32)[totals]))
    for given in {"q": table}, {"policy": table.argmax(axis=3)}:
        assert bm.audit(GAME, **given).policy_value == pytest.approx(rule.start_value)
