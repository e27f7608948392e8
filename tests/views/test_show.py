"""The terminal shows each result briefly, and its maps line up."""

import io

import pytest

import bellmap as bm
from bellmap.catalog.examples import EXAMPLES
from tests.support.models import random_map, room
from tests.support.results import shown


def rows_under(title, text, count):
    lines = text.splitlines()
    return [line.split()[1:] for line in lines[lines.index(title) + 2 :][:count]]


def test_arrows_show_ties_and_marks():
    text = shown(bm.solve(bm.gridworld("S.#\n..H\n#.G", gamma=0.9)))
    assert rows_under("Policy", text, 3) == [["S↓→", "↓", "#"], ["→", "↓", "H"], ["#", "→", "G"]]
    assert "gamma 0.9" in text


def test_values_line_up():
    assert rows_under("Optimal values", shown(bm.solve(room())), 1) == [["4.58", "6.20", "8.00"]]


def test_arrows_follow_each_environments_action_order():
    cliff = rows_under("Policy", shown(bm.solve(bm.load("CliffWalking-v1"))), 4)
    assert (cliff[3][0], cliff[2]) == ("S↑", ["→"] * 11 + ["↓"])
    lake = rows_under("Policy", shown(bm.solve(bm.load("FrozenLake-v1", is_slippery=False))), 4)
    assert lake[3] == ["H", "→", "→", "G"]


def test_unvisited_is_not_zero():
    agent = bm.QLearningAgent([-1, 1])
    agent.Q[0] = [0, 0]
    assert "value 0 ? 0" in " ".join(shown(agent, bm.lineworld(3)).split())


def test_the_q_table():
    assert "(0,0) down 4.58 3.12 4.58 3.12 4.58" in " ".join(
        shown(bm.solve(room()), q=True).split()
    )


@pytest.mark.parametrize("name", [*EXAMPLES, "Taxi-v4", "Blackjack-v1"])
def test_every_model_gets_a_short_view(name):
    mdp = bm.load(name)
    for result in (bm.solve(mdp), bm.audit(mdp, policy="uniform")):
        lines = shown(result).splitlines()
        assert len(lines) < 130
        assert any(line.startswith("Verdict") for line in lines)


def test_a_big_map_is_summed_up():
    assert "4,900 states" in shown(bm.solve(bm.gridworld(random_map(70, 0))))


def test_labels_cannot_style_or_steer_the_terminal():
    label = "[red]x[/red]\x1b[2J:smile:"
    text = shown(bm.solve(bm.from_table([(label, "a\nb", label, 1, 1)], gamma=0.5)))
    assert r"[red]x[/red]\x1b[2J:smile:  a\nb" in text


def test_a_stream_without_arrows_gets_ascii():
    file = io.TextIOWrapper(io.BytesIO(), "ascii")
    bm.show(bm.solve(room()), file=file)
    file.seek(0)
    assert "Sv>" in file.read()


def test_actions_played_most_counts_plays(capsys):
    rows = [(s, "use", max(s - 1, 0), 1, 1) for s in range(1, 500)] + [(0, "order", 4, 1, 0)]
    bm.show(best := bm.solve(bm.from_table(rows, gamma=0.9)))
    assert "actions played most: use 80%, order 20%" in capsys.readouterr().out
    assert best.to_frame().time_share[:6].tolist() == pytest.approx([0.2] * 5 + [0])


def test_a_plans_switches_are_listed(capsys):
    bm.show(bm.solve(bm.load("inventory", horizon=40)))
    assert "0-37: order 3; 38: order 2; 39: order 0" in capsys.readouterr().out
