import io

import numpy as np
import pytest

import bellmap as bm
from bellmap.catalog.examples import EXAMPLES
from bellmap.views.presenters.wording import aligned_numbers, percent
from tests.support.models import random_map, room


def shown(*results, **options):
    file = io.StringIO()
    bm.show(*results, file=file, **options)
    return file.getvalue()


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


def test_the_verdict_leads_with_the_value():
    grade = bm.audit(room(), policy="RLD/RRD/RRG")
    assert bm.verdict(grade) == (
        "worth -10 from the start; the optimum is 4.58, so it loses 14.6 (318%); "
        "1 state chooses a worse action; it never finishes from 2 states; succeeds 0% of the time"
    )


def test_a_run_that_falls_short_gets_advice():
    lake = bm.load("FrozenLake8x8-v1")
    run = bm.learn(lake, bm.QLearning(alpha=0.9), steps=300)
    assert "leave out alpha" in shown(run, bm.audit(lake, run))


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


def test_rounding_does_not_mislead():
    assert [percent(share) for share in (0, 0.0004, 0.863, 0.9996, 1)] == [
        "0%",
        "0.04%",
        "86%",
        "99.96%",
        "100%",
    ]
    assert aligned_numbers(np.array([1e-12, 2e-12])) == ["1e-12", "2e-12"]
    assert aligned_numbers(np.array([1000.1, 1000.2, -np.inf])) == ["1,000.1", "1,000.2", "-inf"]
