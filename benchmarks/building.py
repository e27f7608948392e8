"""How long models take to build, read and export, against the least that the job needs."""

import resource
import subprocess
import sys
import tempfile
import time
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import best_time, print_row, print_setting

import bellmap as bm


def best_of(work, repeats=3):
    return best_time(work, repeats)[0]


def warehouse(side, reward="sales - cost"):
    """Two stocks, ten orders and ten demands, so a side of 1,000 gives 100 million outcomes."""

    def step(state, order, demand):
        sold = np.minimum(state.shelf, 3 * demand)
        moved = np.minimum(state.store, np.minimum(20, side - 1 - state.shelf + sold))
        after = state.shelf - sold + moved, np.minimum(state.store - moved + 4 * order, side - 1)
        cost = 8 * order + 0.05 * (state.shelf + state.store)
        return after, {"sales": 5 * sold, "cost": cost} if reward else 5 * sold - cost

    variables = {"shelf": range(side), "store": range(side)}
    demand = dict.fromkeys(range(10), 0.1)
    return bm.from_variables(variables, range(10), demand, step, reward=reward, gamma=0.95)


def from_variables():
    began = time.perf_counter()
    mdp = warehouse(1000, reward=None)
    seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{len(mdp.dynamics.next_state):,} outcomes: {seconds:.1f} s, {peak / 1000:,.0f} MB")


def stock(state, order):
    held = min(state[0] + state[1], 149)
    for demand, chance in enumerate([0.1, 0.2, 0.3, 0.2, 0.1, 0.1]):
        sold = min(held, 7 * demand)
        yield chance, (held - sold, order), 4 * sold - 0.1 * held - order


def walk(cell, move):
    def moved(down, right):
        return min(max(cell[0] + down, 0), 199), min(max(cell[1] + right, 0), 199)

    down, right = move
    return [(0.8, moved(down, right), -1), (0.1, moved(right, down), -1), (0.1, cell, -1)]


def queue(length, serve):
    return [(0.3, min(length + 1, 99_999), -length), (0.7, max(length - serve, 0), -length - serve)]


def from_function():
    moves = [(0, 1), (1, 0), (0, -1), (-1, 0)]
    models = {
        "stock": ((0, 0), range(30), stock),
        "grid": ((0, 0), moves, walk),
        "queue": (0, range(2), queue),
    }
    for name, (start, actions, outcomes) in models.items():
        states = list(bm.from_function(start, actions, outcomes, gamma=0.9).states)

        def call(states=states, actions=actions, outcomes=outcomes):
            for state in states:
                for action in actions:
                    for _ in outcomes(state, action):
                        pass

        ours = best_of(lambda: bm.from_function(start, actions, outcomes, gamma=0.9))  # noqa: B023
        yield f"`from_function`, {name}", "The function alone", ours, best_of(call)


def tables(folder):
    random, n = np.random.default_rng(0), 1_000_000
    row, chances = np.arange(n), random.dirichlet(np.ones(5), n // 5).ravel()
    columns = {
        "state": row // 20,
        "action": row // 5 % 4,
        "next_state": random.integers(n // 20, size=n),
    }
    short = pd.DataFrame(columns | {"probability": 0.2, "reward": random.integers(100, size=n)})
    named = {name: "unit " + short[name].astype(str) for name in ("state", "next_state")}
    long = short.assign(**named, probability=chances, reward=random.normal(size=n))
    kinds = {
        "short numbers": (short, False),
        "words, 17 digits, an index": (long.sample(frac=1, random_state=0), True),
    }
    for name, (frame, index) in kinds.items():
        frame.to_csv(path := folder / "table.csv", index=index)
        peer = best_of(lambda path=path: pd.read_csv(path))
        ours = best_of(lambda path=path: bm.load(path, gamma=0.9))
        yield f"A million-row CSV, {name}", "`pandas.read_csv`", ours, peer
        ours = best_of(lambda frame=frame: bm.from_table(frame, gamma=0.9))
        yield "The same as a DataFrame", "`pandas.read_csv`", ours, peer


def budgets():
    for name, mdp in {
        "warehouse": warehouse(317),
        "warehouse, 30 stages": warehouse(317).replace(horizon=30),
    }.items():
        limit = {"cost": 0.97 * bm.solve(mdp).totals["cost"]}
        ours = best_of(lambda mdp=mdp, limit=limit: bm.solve(mdp, at_most=limit), 1)
        yield (
            f"One budget on 100,000 states, {name}",
            "`solve`",
            ours,
            best_of(lambda mdp=mdp: bm.solve(mdp)),
        )


def main():
    print_setting("numba", "pandas", "rustpy-xlsxwriter")
    subprocess.run([sys.executable, __file__, "from_variables"], check=True)
    print_row("Work", "Seconds", "Peer", "Times the peer's", header=True)
    with tempfile.TemporaryDirectory() as name:
        for work, peer, ours, theirs in chain(from_function(), tables(Path(name)), budgets()):
            print_row(work, f"{ours:.2f}", peer, f"{ours / theirs:.1f}x")
        maze = bm.solve(bm.gridworld(["." * 316] * 315 + ["." * 315 + "G"], slip=0.2))
        seconds = best_of(lambda: bm.save(maze, Path(name) / "maze.xlsx"), 1)
    print(f"\n100,000 states to xlsx: {seconds:.1f} s")


if __name__ == "__main__":
    from_variables() if sys.argv[1:] else main()
