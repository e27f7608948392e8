"""Logs that several tests use, and the models that made them."""

import pandas as pd

import bellmap as bm
from tests.support.files import written

TODAY = {
    "good": {"run": 0.9, "service": 0.1},
    "worn": {"run": 0.7, "service": 0.3},
    "poor": {"run": 0.5, "service": 0.3, "replace": 0.2},
    "failed": {"replace": 1},
}


def machine():
    rows = [
        *[("good", "run", "good", 0.8, 10), ("good", "run", "worn", 0.2, 10)],
        *[("worn", "run", "worn", 0.6, 30), ("worn", "run", "poor", 0.4, 30)],
        *[("poor", "run", "poor", 0.5, 90), ("poor", "run", "failed", 0.5, 500)],
        *[("good", "service", "good", 1, 80), ("worn", "service", "good", 0.9, 100)],
        *[("worn", "service", "worn", 0.1, 100), ("poor", "service", "worn", 0.7, 200)],
        *[("poor", "service", "poor", 0.3, 200), ("poor", "replace", "good", 1, 700)],
        ("failed", "replace", "good", 1, 900),
    ]
    return bm.from_table(rows, start="good", gamma=0.95, minimize=True)


def steps(machines=40, months=30, seed=0):
    return bm.simulate(machine(), TODAY, machines, episode_limit=months, seed=seed).to_frame()


def as_kept(log):
    """A row for each machine and month, without next states or endings."""
    dates = pd.date_range("2021-01-13", periods=log.step.max() + 1, freq="30D")
    kept = {
        "Machine": "M-" + log.episode.astype(str),
        "Date": dates[log.step],
        "Condition": log.state,
    }
    return pd.DataFrame(kept | {"What was done": log.action, "What it cost": log.cost})


HABIT = {"run": 0.8, "repair": 0.15, "replace": 0.05}


def plant(worn_out_cost=600):
    """A machine that wears through ten grades."""

    def outcomes(grade, work):
        cost = 25 * grade
        if work == "replace":
            return [(1, 0, 900)]
        if work == "repair":
            return [(0.6, max(grade - 2, 0), cost + 150), (0.4, grade, cost + 150)]
        if grade == 9:
            return [(1, 9, worn_out_cost)]
        return [(0.5, grade, cost), (0.5, grade + 1, cost)]

    return bm.from_function(0, list(HABIT), outcomes, gamma=0.95, minimize=True)


def plant_log(mdp, machines, months, seed=0):
    return bm.simulate(
        mdp, lambda grade: HABIT, machines, episode_limit=months, seed=seed
    ).to_frame()


def holds(interval, truth):
    return interval.low <= truth <= interval.high


VISITS = """patient,day,state,action,reward
1,1,ill,wait,-1
1,2,ill,treat,-3
1,3,well,wait,2
1,4,ill,wait,-1
2,1,ill,wait,-1
2,2,well,wait,4
2,3,well,wait,0
"""


def fitted(text, **options):
    return bm.from_log(written("log.csv", text), **{"gamma": 0.9} | options)
