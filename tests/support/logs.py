import pandas as pd

import bellmap as bm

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
