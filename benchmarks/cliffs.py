"""Work that could take many times as long as its like, each against that like.

The tables are:

- rings: gamma 1 and average reward, against the same model at gamma 0.999.
- busy: a solve while every core is busy, against the same with one BLAS thread.
- analyses: `compare` and `sensitivity` on a large model, against one solve.
"""

import argparse
import contextlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from families import as_pairs, rings
from loky import cpu_count
from measuring import best_time, milliseconds, print_row, print_setting
from suites import MODELS

import bellmap as bm

TABLES = ["rings", "busy", "analyses"]
# Each has a number of states, and says whether they are sticky.
RINGS = {
    "plain-50000": (50_000, False),
    "sticky-300": (300, True),
    "sticky-9000": (9_000, True),
    "sticky-12000": (12_000, True),
}
RING_OBJECTIVES = {"gamma 1": {"gamma": 1, "terminal": [0]}, "average": {"average": True}}
BUSY_MODELS = ["tandem", "admission", "crossing"]
ANALYSED_MODELS = ["tandem", "thermostat"]

BLAS_THREAD_SETTINGS = "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"
# This ends by itself if its parent, whose id is its argument, is killed.
KEEP_BUSY = """
import os, sys
while os.getppid() == int(sys.argv[1]):
    sum(range(100_000))
"""


def check_optimality(mdp, best):
    """Check on SciPy that a solution meets the optimality equation, within its bound."""
    P, R, state = as_pairs(mdp)
    first_pairs = np.searchsorted(state, np.arange(mdp.n_states))
    residuals = np.maximum.reduceat(R + mdp.gamma * (P @ best.V), first_pairs) - best.V
    if best.gain is not None:
        residuals -= best.gain
    allowed = 2 * max(best.error_bound or 0, 1e-6) + 1e-13 * np.abs(best.V).max()
    assert np.abs(residuals).max() <= allowed


def checked_solve(mdp, repeats=5):
    """Return the seconds that a solve takes, and its solution."""
    seconds, best = best_time(lambda: bm.solve(mdp), repeats)
    check_optimality(mdp, best)
    return seconds, best


def print_rings(options):
    headings = "Ring", "Objective", "Time, ms", "At gamma 0.999, ms", "Times as long"
    print_row(*headings, "Rounds", "Bound", header=True)
    for name in options.rings:
        n, is_sticky = RINGS[name]
        P, R = rings(round(n * options.scale), is_sticky, options.seed)
        discounted, _ = checked_solve(bm.from_arrays(P, R, layout="ASS", gamma=0.999))
        for objective, keywords in RING_OBJECTIVES.items():
            try:
                seconds, best = checked_solve(bm.from_arrays(P, R, layout="ASS", **keywords))
            except bm.ModelError as refusal:
                print_row(
                    name, objective, "", milliseconds(discounted), "", "", f"refused: {refusal}"
                )
                continue
            bound = "none" if best.error_bound is None else f"{best.error_bound:.1e}"
            if not best.converged:
                bound += ", not converged"
            times = milliseconds(seconds), milliseconds(discounted), f"{seconds / discounted:.1f}x"
            print_row(name, objective, *times, f"{best.iterations:,}", bound)
    print()


@contextlib.contextmanager
def busy_cores():
    """Keep every core busy with a child process, and stop those on leaving."""
    with contextlib.ExitStack() as stack:
        for _ in range(cpu_count()):
            command = [sys.executable, "-c", KEEP_BUSY, str(os.getpid())]
            child = stack.enter_context(subprocess.Popen(command))
            stack.callback(child.kill)
        yield


def solve_time(name, scale, seed):
    seconds, best = checked_solve(MODELS[name](scale, seed), repeats=3)
    assert best.converged
    return seconds


def solve_time_in_child(name, options, has_one_thread):
    """Time a solve in a new process, since BLAS reads its number of threads as it loads."""
    settings = {key: value for key, value in os.environ.items() if key not in BLAS_THREAD_SETTINGS}
    if has_one_thread:
        settings |= dict.fromkeys(BLAS_THREAD_SETTINGS, "1")
    program = f"import cliffs; print(cliffs.solve_time({name!r}, {options.scale}, {options.seed}))"
    command = [sys.executable, "-c", program]
    return float(subprocess.check_output(command, cwd=Path(__file__).parent, env=settings))


def print_busy(options):
    print_row("Model", "Busy, ms", "Busy with one BLAS thread, ms", "Times as long", header=True)
    for name in options.models or BUSY_MODELS:
        with busy_cores():
            usual = solve_time_in_child(name, options, has_one_thread=False)
            limited = solve_time_in_child(name, options, has_one_thread=True)
        print_row(name, milliseconds(usual), milliseconds(limited), f"{usual / limited:.1f}x")
    print()


def compare_time(mdp, best):
    """Time three runs of Q-learning that are so short that most of the work is grading them."""
    seconds, comparison = best_time(lambda: bm.compare(mdp, seeds=3, steps=100_000, workers=1), 1)
    assert not comparison.failures
    for run in comparison.runs:
        assert np.isclose(run.optimal_value, best.start_value, rtol=1e-8, atol=2e-6)
        assert run.policy_value <= run.optimal_value + 2e-6
    return seconds


def sensitivity_time(mdp, best):
    """Time a scan of gamma, from a tenth of the model's effective horizon up to all of it."""
    gammas = 1 - 10 * (1 - mdp.gamma), mdp.gamma
    seconds, scan = best_time(lambda: bm.sensitivity(mdp, gamma=gammas), 1)
    for index in (0, len(scan.points) // 2, -1):
        truth = bm.solve(mdp.replace(gamma=float(scan.points[index])))
        assert np.isclose(scan.optimal_values[index], truth.start_value, rtol=1e-8, atol=2e-6)
    assert np.isclose(scan.kept_values[-1], best.start_value, rtol=1e-8, atol=2e-6)
    return seconds


def print_analyses(options):
    headings = "Model", "States", "solve, ms", "compare, in solves", "sensitivity, in solves"
    print_row(*headings, header=True)
    for name in options.models or ANALYSED_MODELS:
        mdp = MODELS[name](options.scale, options.seed)
        solving, best = checked_solve(mdp)
        ratios = [f"{job(mdp, best) / solving:.0f}" for job in (compare_time, sensitivity_time)]
        print_row(name, f"{mdp.n_states:,}", milliseconds(solving), *ratios)
    print()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--rings", nargs="+", choices=list(RINGS), default=list(RINGS))
    parser.add_argument("--models", nargs="+", choices=list(MODELS), help="of the other tables")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the states")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    print_setting("numba", "scipy")
    printers = {"rings": print_rings, "busy": print_busy, "analyses": print_analyses}
    for table in options.tables:
        printers[table](options)


if __name__ == "__main__":
    main()
