"""`apply` on a million rows, beside what pandas takes to read and to write them."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from building import warehouse
from measuring import best_time, print_row, print_setting, process_cost

import bellmap as bm

N_ROWS = 1_000_000
SIDE = 100
PANDAS_COPY = "import pandas; pandas.read_csv('units.csv').to_csv('copy.csv', index=False)"


def random_units():
    generator = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "shop": [f"shop {row}" for row in range(N_ROWS)],
            "region": generator.choice(["North", "South", "East", "West"], N_ROWS),
            "shelf": generator.integers(SIDE, size=N_ROWS),
            "store": generator.integers(SIDE, size=N_ROWS),
        }
    )


def print_comparison(work, seconds, peer, peer_seconds):
    print_row(work, f"{seconds:.2f}", peer, f"{peer_seconds:.2f}", f"{seconds / peer_seconds:.1f}x")


def measure(folder):
    best = bm.solve(warehouse(SIDE))
    bm.save(best, folder / "plan.npz")
    units = random_units()
    path = folder / "units.csv"
    units.to_csv(path, index=False)

    print_row("A million rows", "Seconds", "Peer", "Its seconds", "Times as long", header=True)
    reading, _ = best_time(lambda: pd.read_csv(path))
    for work, source in {"`apply` to a DataFrame": units, "`apply` to a CSV file": path}.items():
        seconds, decisions = best_time(lambda source=source: bm.apply(best, source))
        last_state = tuple(units[["shelf", "store"]].iloc[-1])
        assert decisions["action"].iloc[-1] == best.action(last_state)
        print_comparison(work, seconds, "`pandas.read_csv`", reading)

    command = ["-m", "bellmap", "apply", "plan.npz", "units.csv", "-o", "decisions.csv"]
    seconds, _ = process_cost(command, folder)
    copying, _ = process_cost(["-c", PANDAS_COPY], folder)
    print_comparison("`bellmap apply`, CSV to CSV", seconds, "A pandas script that copies", copying)


if __name__ == "__main__":
    print_setting("pandas")
    with tempfile.TemporaryDirectory() as name:
        measure(Path(name))
