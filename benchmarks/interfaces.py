"""Every public function and every command, on a small and a large model that were not tuned on."""

import argparse
import contextlib
import io
import tempfile
from pathlib import Path

import numpy as np
from measuring import best_time, milliseconds, print_row, print_setting, process_cost

import bellmap as bm

SIZES = {"small": (10, 5, 4), "large": (200, 20, 24)}
COMMANDS = [
    "solve model.csv",
    "solve model.csv -o a.xlsx",
    "solve model.csv -o a.png",
    "solve model.csv -o a.html",
    "solve model.csv --json -o best.npz",
    "solve model.csv --at-most wear=20",
    "show best.npz",
    "explain model.csv --max-rules 5",
    "simulate model.csv --episode-limit 200",
    "audit model.csv --policy uniform",
    "learn model.csv --steps 1000000",
    "compare model.csv --seeds 10 --steps 1000000",
    "improve log.csv --gamma 0.97",
]


def battery(charges, prices, hours):
    """Buy power, hold it or sell it, as its price wanders through the day."""

    def step(state, flow, shock):
        drift = np.rint(np.sin(2 * np.pi * state.hour / hours)).astype(int)
        price = np.clip(state.price + drift + shock, 0, prices - 1)
        charge = np.clip(state.charge + flow, 0, charges - 1)
        bought = charge - state.charge
        paid = {"sales": -bought * (5.0 + state.price), "wear": 0.3 * abs(bought)}
        return (charge, price, (state.hour + 1) % hours), paid

    variables = {"charge": range(charges), "price": range(prices), "hour": range(hours)}
    shocks = {-1: 0.25, 0: 0.5, 1: 0.25}
    return bm.from_variables(
        variables, range(-2, 3), shocks, step, reward="sales - wear", start=(0, 0, 0), gamma=0.97
    )


def log_of(mdp):
    return bm.simulate(mdp, "uniform", mdp.n_states // 20, episode_limit=100).to_frame()


def functions(size, folder):
    """Return each call by its name."""
    mdp = battery(*size)
    best, run, log = bm.solve(mdp), bm.learn(mdp, steps=1_000_000), log_of(mdp)
    bm.save(mdp, folder / "model.csv")
    bm.save(best, folder / "best.csv")
    bm.save(best, folder / "best.npz")
    policy = dict(best.policy)
    return {
        "`solve`": lambda: bm.solve(mdp),
        "`solve`, within a budget": lambda: bm.solve(mdp, at_most={"wear": 5}),
        "`from_variables`": lambda: battery(*size),
        "`save` a model as CSV": lambda: bm.save(mdp, folder / "model.csv"),
        "`load` that": lambda: bm.load(folder / "model.csv"),
        "`evaluate` a dictionary": lambda: bm.evaluate(mdp, policy),
        "`audit` a run": lambda: bm.audit(mdp, run),
        "`explain`": lambda: bm.explain(mdp),
        "`rules`, 5 at most": lambda: bm.rules(mdp, max_rules=5),
        "`sensitivity` to gamma": lambda: bm.sensitivity(mdp, gamma=(0.9, 0.99)),
        "`compare_methods`": lambda: bm.compare_methods(mdp),
        "`simulate`, 200,000 steps": lambda: bm.simulate(mdp, best, episode_limit=200),
        "`learn`, a million steps": lambda: bm.learn(mdp, steps=1_000_000),
        "`estimate`, a million steps": lambda: bm.estimate(mdp, best, steps=1_000_000),
        "`compare`, 10 such runs": lambda: bm.compare(mdp, seeds=10, steps=1_000_000),
        "`from_log`, 5 rows a state": lambda: bm.from_log(log, gamma=0.97),
        "`improve`, the same": lambda: bm.improve(log, gamma=0.97),
        "`to_gymnasium`": lambda: bm.to_gymnasium(mdp).reset(seed=0),
        "`show`": lambda: bm.show(best),
        "`plot` as PNG": lambda: bm.plot(best, path=folder / "a.png"),
        "`report` of a solution": lambda: bm.report(best, path=folder / "a.html"),
        "`report` of a run": lambda: bm.report(run, path=folder / "a.html"),
        "`animate`, 50 steps": lambda: bm.animate(mdp, best, folder / "a.gif", steps=50),
        "`to_frame`": best.to_frame,
        "`save` as CSV": lambda: bm.save(best, folder / "best.csv"),
        "`save` as xlsx": lambda: bm.save(best, folder / "best.xlsx"),
        "`save` as npz": lambda: bm.save(best, folder / "best.npz"),
        "`open_result`": lambda: bm.open_result(folder / "best.npz"),
        "`read_policy`": lambda: bm.read_policy(mdp, folder / "best.csv"),
        "`read_q`": lambda: bm.read_q(mdp, folder / "best.csv"),
    }


def time_functions(folder):
    print_row("Function", "Small, ms", "Large, ms", "Large, in solves", header=True)
    calls, solving = [], None
    for name, size in SIZES.items():
        (folder / name).mkdir()
        calls.append(functions(size, folder / name))
    for title in calls[0]:
        with contextlib.redirect_stdout(io.StringIO()):
            times = [best_time(each[title], repeats=3, budget=1)[0] for each in calls]
        solving = solving or times[1]
        print_row(title, *map(milliseconds, times), f"{times[1] / solving:,.1f}")


def time_commands(folder):
    print_row("Command", "Small, s", "Large, s", "Large, MB", header=True)
    for name, size in SIZES.items():
        (folder / name).mkdir()
        bm.save(mdp := battery(*size), folder / name / "model.csv")
        log_of(mdp).to_csv(folder / name / "log.csv", index=False)
    for line in COMMANDS:
        words = ["-m", "bellmap", *line.split()]
        small, large = (process_cost(words, folder / name, 2) for name in SIZES)
        print_row(f"`{line}`", f"{small[0]:.1f}", f"{large[0]:.1f}", f"{large[1]:.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["functions", "commands"])
    part = {"functions": time_functions, "commands": time_commands}[parser.parse_args().part]
    print_setting("numba")
    with tempfile.TemporaryDirectory() as scratch:
        part(Path(scratch))
