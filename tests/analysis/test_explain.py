"""Shares, endings and the parts of a loss, against closed forms and dense linear algebra."""

import json
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import bellmap as bm
from tests.support.models import plan, room


def random_model(seed, **objective):
    """Sparse enough to have cycles, several closed classes and endings."""
    draw = np.random.default_rng(seed)
    n, rows = int(draw.integers(2, 9)), []
    for state in range(n):
        for action in range(draw.integers(1, 4)):
            targets = draw.choice(n + 1, draw.integers(1, 3), replace=False).tolist()
            chances = draw.dirichlet([3] * len(targets))
            rows += [
                (state, action, *each, -float(draw.integers(3)))
                for each in zip(targets, chances, strict=True)
            ]
    rows.append((0, 3, n, 1, -9))
    mdp = bm.from_table(rows, start={0: 0.75, 1: 0.25}, terminal=[n], **objective)
    mixes = {
        s: draw.permutation(mdp.actions_in(s))[: draw.integers(1, 3)].tolist() for s in range(n)
    }
    return mdp, {state: dict.fromkeys(mix, 1 / len(mix)) for state, mix in mixes.items()}


def dense(mdp, policy):
    P = np.diag(mdp.space.terminal.astype(float))
    for state, mix in policy.items():
        for action, share in mix.items():
            for each in mdp.outcomes(state, action):
                P[mdp.states.index(state), mdp.states.index(each.next_state)] += (
                    share * each.probability
                )
    return P


@given(st.integers(0, 10**6))
def test_shares_endings_and_steps(seed):
    mdp, policy = random_model(seed, gamma=0.9)
    story, P, acting = bm.explain(mdp, policy), dense(mdp, policy), ~mdp.space.terminal
    assert story.transition_matrix().toarray() == pytest.approx(P)
    # Staying put half the time changes no limit, and makes a periodic chain converge.
    limit = (P + np.eye(len(P))) / 2
    for _ in range(40):
        limit = limit @ limit
        limit /= limit.sum(axis=1, keepdims=True)
    limit = mdp.start @ limit
    assert sum(story.endings.values()) == pytest.approx(limit[~acting].sum(), abs=1e-9)
    assert story.unfinished == pytest.approx(limit[acting].sum(), abs=1e-9)
    if story.unfinished:
        assert story.steps == np.inf
        assert story.shares == pytest.approx(limit * acting / limit[acting].sum(), abs=1e-9)
    else:
        counts = np.linalg.solve(np.eye(len(P)) - (1 - 1e-13) * P.T, mdp.start) * acting
        assert story.steps * story.shares == pytest.approx(counts, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize(
    "objective",
    [{"gamma": 0.9}, {"gamma": 1}, {"horizon": 5, "gamma": 0.8}, {"average": True}],
    ids=str,
)
@given(st.integers(0, 10**6), st.booleans())
def test_the_parts_of_a_loss_add_up(objective, seed, is_shifted):
    mdp, policy = random_model(seed, **objective)
    if is_shifted and "average" in objective:
        mdp = mdp.replace(minimize=True)
    grade = bm.audit(mdp, policy=policy)
    assert grade.loss_by_state.sum() == pytest.approx(grade.loss, abs=1e-8)
    assert grade.to_frame()["loss"].sum() == pytest.approx(grade.loss, abs=1e-8)
    assert (grade.loss_by_state >= -1e-12).all()


def test_circling_among_ties_is_a_part_of_the_loss():
    grade = bm.audit(bm.load("FrozenLake-v1", gamma=1), policy=lambda state: 3)
    assert grade.loss_by_state[:4].sum() == pytest.approx(grade.loss) == pytest.approx(14 / 17)


def test_states_that_never_occur_do_not_lead_the_changes(capsys):
    rows = [("home", "fair", "home", 1, 1), ("home", "good", "home", 1, 2)]
    rows += [("home", "leave", far, 0.05, -1e6) for far in range(20)]
    rows += [
        (far, action, "home", 1, pay)
        for far in range(20)
        for action, pay in (("fair", 0), ("good", 99))
    ]
    bm.show(bm.audit(bm.from_table(rows, start="home", gamma=0.9), policy=lambda state: "fair"))
    assert capsys.readouterr().out.split("part of the loss")[1].split()[:5] == [
        "home",
        "fair",
        "good",
        "1",
        "10",
    ]


def test_gamblers_ruin():
    rows = [(s, "bet", s + step, 0.5, 0) for s in range(1, 100) for step in (-1, 1)]
    story = bm.explain(bm.from_table(rows, start=30, terminal=[0, 100], gamma=0.5))
    assert story.steps == pytest.approx(30 * 70)
    assert story.endings == pytest.approx({0: 0.7, 100: 0.3})
    assert story.share(30) == pytest.approx(2 * 30 * 70 / 100 / 2100)
    assert story.share(lambda state: state != 30) == pytest.approx(1 - story.share(30))


def test_two_wells_between_which_the_chain_crosses_once_in_1e30_steps():
    up = [Fraction(1, 10) if s < 35 else Fraction(9, 10) for s in range(69)]
    rows = [(s, 0, min(s + 1, 68), float(p), 0) for s, p in enumerate(up)]
    rows += [(s, 0, max(s - 1, 0), float(1 - p), 0) for s, p in enumerate(up)]
    weights = np.cumprod([1, *(up[s] / (1 - up[s + 1]) for s in range(68))])
    shares = bm.explain(bm.from_table(rows, start=0, gamma=0.9)).shares
    assert shares == pytest.approx((weights / weights.sum()).astype(float), rel=1e-9, abs=0)


@pytest.mark.parametrize(("height", "width"), [(75, 75), (8, 3000)], ids=["BiCGSTAB", "LU"])
@pytest.mark.parametrize("goal", ["G", "."])
def test_the_shares_of_a_field_too_large_for_elimination(height, width, goal):
    """A walk spreads over a square in few enough steps for BiCGSTAB, but not along a strip."""
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import spsolve

    rows = ["S" + "." * (width - 1), *["." * width] * (height - 2), "." * (width - 1) + goal]
    field = bm.gridworld(rows, slip=0.3, step_reward=-1)
    story = bm.explain(field, "uniform")
    # Without a goal the moves are symmetric, so that every cell has the same share.
    visits = np.ones(field.n_states)
    if goal == "G":
        moves = story.transition_matrix()[:-1, :-1]
        visits[:-1] = spsolve((eye_array(field.n_states - 1) - moves.T).tocsc(), field.start[:-1])
        visits[-1] = 0
    assert story.shares == pytest.approx(visits / visits.sum(), abs=1e-9)


def test_a_large_chain_that_mixes_fast():
    from scipy import sparse

    n, draw = 6000, np.random.default_rng(0)
    P = sparse.csr_array(
        (np.full(5 * n, 0.2), draw.integers(n, size=5 * n), np.arange(0, 5 * n + 1, 5))
    )
    shares = bm.explain(bm.from_pairs(P, np.zeros(n), np.arange(n), start=0, gamma=0.9)).shares
    assert shares.sum() == pytest.approx(1)
    assert np.abs(shares @ P - shares).sum() < 1e-10


def test_stage_by_stage():
    story = bm.explain(bm.load("inventory"))
    assert story.stage_shares.tolist() == [
        [1, 0, 0, 0],
        [0, 0.25, 0.5, 0.25],
        [5 / 16, 6 / 16, 4 / 16, 1 / 16],
    ]
    assert (story.steps, story.unfinished, story.share(2, stage=1)) == (3, 1, 0.5)
    assert story.action_shares == pytest.approx({0: 2 / 3, 1: 0, 2: 0, 3: 1 / 3})
    # With no stock, it orders 2 at the second stage, and nothing at the last.
    assert [story.transition_matrix(stage)[0, 0] for stage in (1, 2)] == [0.25, 1]


def test_taxi_as_gymnasium_plays_it():
    story = bm.explain(taxi := bm.load("Taxi-v4", gamma=1))
    # Every step pays -1, but the last, which pays 20.
    assert story.steps == pytest.approx(21 - 7.93)
    assert story.action_shares[4] == pytest.approx(1 / story.steps)
    P, rewards = story.transition_matrix(), taxi.dynamics.expected_reward[story.table.chosen]
    assert rewards + P @ story.V == pytest.approx(story.V)
    assert story.to_frame().loc[328, ["[row]", "[col]", "[passenger]"]].tolist() == [3, 1, "yellow"]


def test_actions_played_most_counts_plays(capsys):
    rows = [(s, "use", max(s - 1, 0), 1, 1) for s in range(1, 500)] + [(0, "order", 4, 1, 0)]
    bm.show(best := bm.solve(bm.from_table(rows, gamma=0.9)))
    assert "actions played most: use 80%, order 20%" in capsys.readouterr().out
    assert best.to_frame().time_share[:6].tolist() == pytest.approx([0.2] * 5 + [0])


class Patient(NamedTuple):
    age: int
    health: str
    dose: int


def clinic():
    def outcomes(state, dose):
        older = state._replace(age=(state.age + 1) % 15, dose=dose)
        pay = (state.health == "ill") * min(dose, state.age / 3) - 0.4 * dose
        return [(0.5, older._replace(health=health), pay) for health in ("ill", "well")]

    return bm.from_function(Patient(0, "well", 0), range(6), outcomes, gamma=0.9)


def test_variables_keep_their_names_and_any_slice_can_be_drawn(folder):
    best = bm.solve(mdp := clinic())
    assert bm.explain(mdp).share(lambda state: state.health == "ill") == pytest.approx(0.5)
    bm.save(best, "best.npz")
    for each in best, bm.open_result("best.npz"):
        ax = bm.plot(each, dims=("age", "health"), at={"dose": 3}, path="slice.png").axes[0]
        assert (ax.get_ylabel(), ax.get_xlabel()) == ("age", "health")
        assert "dose = 3" in ax.get_title()
        assert [label.get_text() for label in ax.get_xticklabels()] == ["ill", "well"]
        assert len(ax.figure.legends[0].get_texts()) == 6
    with pytest.raises(bm.BellmapError, match="dose is never 9"):
        bm.plot(best, at={"dose": 9})
    bm.save(best, "best.csv")
    assert (
        bm.audit(mdp, policy=folder / "best.csv").loss
        == bm.audit(mdp, q=folder / "best.csv").loss
        == 0
    )


def test_a_plans_switches_are_listed(capsys):
    bm.show(bm.solve(bm.load("inventory", horizon=40)))
    assert "0-37: 3; 38: 2; 39: 0" in capsys.readouterr().out


def test_the_spread_of_a_simulation():
    coin = bm.from_table([(0, "toss", 1, 0.2, 10, True), (0, "toss", 1, 0.8, 0, True)], gamma=1)
    played = bm.simulate(coin, "uniform", 4000)
    assert (played.quantile(0.75), played.quantiles[0.95]) == (0, 10)
    counts, edges = played.histogram(2)
    assert (edges.tolist(), counts[1] / 4000) == ([0, 5, 10], pytest.approx(0.2, abs=0.02))


def test_an_episode_is_played_on_its_map(folder):
    bm.report(bm.simulate(room(), bm.solve(room()), 1), path="walk.gif")
    bm.animate(room(), bm.solve(room()), "again.gif")
    for name in "walk.gif", "again.gif":
        with Image.open(name) as gif:
            assert gif.n_frames == 5
    env = bm.to_gymnasium(room(), render_mode="ansi")
    env.reset(seed=0)
    env.step(room().actions.index("down"))
    assert env.render() == "...\n@..\n..G\n"


def test_an_environment_may_end_its_episode_with_a_numpy_boolean(folder):
    import gymnasium as gym

    class NumpyFlags(gym.Wrapper):
        def step(self, action):
            observation, reward, terminated, truncated, info = self.env.step(action)
            return observation, reward, np.bool_(terminated), np.bool_(truncated), info

    corridor = bm.gridworld("S.G", gamma=0.9)
    right = corridor.actions.index("right")
    env = bm.to_gymnasium(corridor, render_mode="rgb_array")
    bm.animate(env, lambda observation: right, "plain.gif")
    bm.animate(NumpyFlags(env), lambda observation: right, "numpy.gif")
    assert (folder / "numpy.gif").read_bytes() == (folder / "plain.gif").read_bytes()


def test_an_episode_is_played_by_gymnasiums_own_renderer(run_cli, needs):
    import importlib.util

    needs(importlib.util.find_spec("pygame"), "pygame")
    assert run_cli("simulate CliffWalking-v1 -o episode.gif")[0] == 0
    with Image.open("episode.gif") as gif:
        assert (gif.n_frames, gif.width) == (14, 12 * 64)
    assert run_cli("learn CartPole-v1 --steps 200 --plot episode -o pole.gif")[0] == 0


def test_the_command(run_cli):
    status, out, _ = run_cli("explain russell-norvig --vary step-reward=-0.06:-0.03 --json")
    found = json.loads(out)
    assert (status, found["breakpoints"]) == (0, [pytest.approx(-0.0448, abs=1e-4)])
    assert found["endings"]["0,3"] + found["endings"]["1,3"] == pytest.approx(
        sum(found["shares"].values())
    )
    assert (
        pytest.approx(2 * found["endings"]["0,3"] - 1 - 0.04 * found["steps"], abs=1e-4) == 0.7053
    )
    assert len(found["rules"]) == 3
    assert "What to do" not in run_cli("explain forest --policy uniform")[1]
    assert "is empty" in run_cli("explain forest --vary gamma=0.9:0.5")[2]


@pytest.mark.parametrize(
    "mdp", [room(), plan(), bm.load("gambler")], ids=["map", "graph", "pattern"]
)
def test_a_model_is_shown_before_it_is_solved(mdp, folder, capsys):
    bm.show(mdp)
    assert f"not solved yet: {mdp.n_states} states" in capsys.readouterr().out
    assert bm.plot(mdp, path="model.png").axes
    assert 'alt="Not solved yet' in mdp._repr_html_()
