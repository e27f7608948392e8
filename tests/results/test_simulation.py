"""A simulation gives the spread of its returns, and its steps as a log."""

import numpy as np
import pandas as pd
import pytest

import bellmap as bm
from tests.support.stages import RandomStages
from tests.support.timed import RandomTimes


def test_the_spread_of_a_simulation():
    coin = bm.from_table([(0, "toss", 1, 0.2, 10, True), (0, "toss", 1, 0.8, 0, True)], gamma=1)
    played = bm.simulate(coin, "uniform", 4000)
    assert (played.quantile(0.75), played.quantiles[0.95]) == (0, 10)
    counts, edges = played.histogram(2)
    assert (edges.tolist(), counts[1] / 4000) == ([0, 5, 10], pytest.approx(0.2, abs=0.02))


def test_a_simulations_table_is_its_log():
    played = bm.simulate(bm.load("russell-norvig"), "uniform", 30, seed=3)
    log = played.to_frame()
    assert log.groupby("episode").reward.sum().to_numpy() == pytest.approx(played.totals)
    assert np.array_equal(log.groupby("episode").size(), played.lengths)
    assert isinstance(log, pd.DataFrame)
    assert log.terminated.sum() == 30


def test_named_totals_are_discounted_as_a_solutions_are():
    paid = {"revenue": 3, "cost": 1}
    mdp = bm.from_function(0, ["go"], lambda s, a: [(1, 0, paid)], reward="revenue", gamma=0.5)
    played = bm.simulate(mdp, "uniform", 3)
    assert played.named_totals == pytest.approx({"revenue": 6, "cost": 2})
    assert played.totals == pytest.approx(3 * played.lengths)
    assert played.episode_columns()["total cost"] == pytest.approx([2, 2, 2])


@pytest.mark.parametrize(
    ("mdp", "column"),
    [
        (RandomStages(0).model(), "stage"),
        (RandomTimes(0, in_continuous_time=True).model(gamma=0.5), "duration"),
    ],
)
def test_stages_and_time_are_saved_and_exported_and_never_dropped(folder, mdp, column):
    played = bm.simulate(mdp, "uniform", 20)
    bm.save(played, "played.npz")
    opened = bm.open_result("played.npz")
    assert opened.columns() == played.columns()
    assert opened.episode_columns() == played.episode_columns()
    assert opened.total_intervals == played.total_intervals
    moves = opened.trajectories[0]
    assert [getattr(move, column) for move in moves] == played.columns()[column][: len(moves)]
    bm.save(played, "played.xlsx")
    episodes = pd.read_excel("played.xlsx", "episodes")
    assert episodes["total cost"].mean() == pytest.approx(played.named_totals["cost"])
    with pytest.raises(bm.BellmapError, match=f"--ignore {column}"):
        bm.from_log(played.to_frame(), gamma=0.9)
