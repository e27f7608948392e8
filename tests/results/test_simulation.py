"""A simulation gives the spread of its returns, and its steps as a log."""

import numpy as np
import pandas as pd
import pytest

import bellmap as bm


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
