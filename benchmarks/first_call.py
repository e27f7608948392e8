"""The wait for a first answer: whole processes, with an empty Numba cache and with a full one.

The tables are:

- empty: reading arrays and solving them with an empty cache, against QuantEcon with an empty cache.
- full: the same with the cache that `bellmap warm-up` fills, against a short script on SciPy.
- others: the first calls of audit, explain, learn, the playground and the README's first command.
- compile: the time to compile the solver.

Both peers solve the discounted model, whatever bellmap's objective is. Every answer is checked
against a compiled solve in this process, and bellmap's policy must be the same as that one's.
"Compiled" counts the functions that bellmap's process added to the cache.
"""

import argparse
import compileall
import functools
import http.client
import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np
from families import as_pairs, random_map
from measuring import print_mean, print_row, print_setting
from scipy import sparse
from suites import MODELS

import bellmap as bm
from bellmap._util import lazy_jit

TOLERANCE = 1e-6
HORIZON = 100
TABLES = ["empty", "full", "others", "compile"]
OBJECTIVES = ["discounted", "total", "average", "horizon"]
# These scales give a maze of 40x40, then about 87,000, 770,000, 2 million and 10 million outcomes.
# The last model mixes so slowly that the script takes seconds.
SCALES = {
    "maze": (40 / 316) ** 2,
    "thermostat": 0.08,
    "crossing": 1.28,
    "patrol": 2.08,
    "savings": 0.77,
    "tandem": 3.0,
}
# Between them, these small models of many shapes call for most of the solver's kernels.
COMPILED_MODELS = ["maze", "lake", "random", "queue", "savings", "tandem", "ageing", "crossing"]
COMPILED_SCALE = 0.1

READ_ARRAYS = """
import sys
import numpy as np
from scipy import sparse
arrays = np.load(sys.argv[1])
R, states, gamma = arrays["R"], arrays["states"], float(arrays["gamma"])
n = int(states[-1]) + 1
P = sparse.csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape=(len(R), n))
"""
BELLMAP = """
import bellmap as bm
best = bm.solve(bm.from_pairs(P, R, states, **{options}))
assert best.converged
np.save("values.npy", best.worth)
np.save("policy.npy", best.table.chosen)
"""
QUANTECON = f"""
from quantecon.markov import DiscreteDP
actions = np.arange(len(R)) % (len(R) // n)
model = DiscreteDP(R, P, gamma, states, actions)
best = model.solve("mpi", epsilon={2 * TOLERANCE}, max_iter=10**6)
np.save("values.npy", best.v)
np.save("policy.npy", best.sigma)
"""
# This is modified policy iteration with the span stopping rule (Puterman, section 6.6.3).
SCRIPT = f"""
V, first = np.zeros(n), np.arange(0, len(R), len(R) // n)
while True:
    Q = R + gamma * (P @ V)
    pairs = first + Q.reshape(n, -1).argmax(1)
    V, change = Q[pairs], Q[pairs] - V
    if np.ptp(change) < {2 * TOLERANCE} * (1 - gamma) / gamma:
        break
    chain, reward = gamma * P[pairs], R[pairs]
    for _ in range(50):
        V = reward + chain @ V
np.save("values.npy", V + gamma / (1 - gamma) * (change.min() + change.max()) / 2)
np.save("policy.npy", pairs)
"""
COMPILE = """
import pickle, time
import numpy as np
import bellmap as bm
from bellmap._util import lazy_jit
lazy_jit.compile_from_now()
with open("models.pickle", "rb") as file:
    models = [bm.from_pairs(*arrays, **options) for arrays, options in pickle.load(file)]
seconds = []
for _ in range(2):
    began = time.perf_counter()
    values = [bm.solve(mdp).worth for mdp in models]
    seconds.append(time.perf_counter() - began)
np.save("values.npy", np.concatenate(values))
print(seconds[0] - seconds[1])
"""

MAZE = random_map(40, 0, "#", 0.2)
MAZE_OPTIONS = {"slip": 0.2, "step_reward": -1, "goal_reward": -1, "gamma": 0.99}
# Each is an expression whose value is a number.
CALLS = {
    "audit": "bm.audit(maze, policy='uniform').policy_value",
    "explain": "bm.explain(maze).start_value",
    "learn": "bm.learn(maze, steps=100_000, seed=0).V.sum()",
}
JOBS = [*CALLS, "playground", "readme"]


class Cost(NamedTuple):
    seconds: float
    n_compiled: int


class Workspace:
    """A folder in which to time processes that import bellmap from one source tree."""

    def __init__(self, folder, source, full_cache, repeats):
        self.folder = folder
        self.source = source
        self.full_cache = full_cache
        self.repeats = repeats
        self.cache = full_cache
        # pip does this on installing. Without it, every process might parse the source again.
        compileall.compile_dir(source / "bellmap", quiet=1)

    def start(self, *arguments):
        settings = {"NUMBA_CACHE_DIR": str(self.cache), "PYTHONPATH": str(self.source)}
        return subprocess.Popen(
            [sys.executable, *arguments],
            cwd=self.folder,
            env=os.environ | settings,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, *arguments):
        """Run Python to its end, and return the seconds that it took and what it printed."""
        for path in self.folder.glob("*.npy"):
            path.unlink()
        began = time.perf_counter()
        with self.start(*arguments) as process:
            printed, _ = process.communicate()
        seconds = time.perf_counter() - began
        if process.returncode != 0:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        return seconds, printed

    def cost(self, job, is_empty):
        """Return the least seconds of `job(self)`, and the most functions that it compiled."""
        times = []
        counts = []
        for _ in range(self.repeats):
            with tempfile.TemporaryDirectory() as empty_cache:
                self.cache = Path(empty_cache) if is_empty else self.full_cache
                cached_before = set(self.cache.rglob("*.nbc"))
                times.append(job(self))
                counts.append(len(set(self.cache.rglob("*.nbc")) - cached_before))
        self.cache = self.full_cache
        return Cost(min(times), max(counts))


def arrays_of(name, scale):
    """Return P, R, each pair's state and gamma. Every state has equally many pairs."""
    mdp = MODELS[name](scale)
    P, R, states = as_pairs(mdp)
    # The script reshapes Q, so a state with too few pairs repeats its last one.
    counts = np.bincount(states)
    first = np.cumsum(counts) - counts
    rows = (first[:, None] + np.minimum(np.arange(counts.max()), counts[:, None] - 1)).ravel()
    P = P[rows]
    P = sparse.csr_array((P.data, P.indices.astype(np.int32), P.indptr.astype(np.int32)), P.shape)
    return P, R[rows], states[rows], mdp.gamma


def under_objective(objective, P, R, states, gamma):
    """Return the rewards and the options of `from_pairs` that give a model an objective.

    At gamma 1 every step costs something, and episodes end where random play spends most time.
    """
    if objective == "discounted":
        return R, {"gamma": gamma}
    if objective == "average":
        return R, {"average": True}
    if objective == "horizon":
        return R, {"horizon": HORIZON, "gamma": gamma}
    shares = np.ones(P.shape[1])
    for _ in range(100):
        shares = shares[states] @ P
        shares /= shares.sum()
    step_rewards = (R - R.max()) / np.ptp(R) - 0.1
    return step_rewards, {
        "gamma": 1,
        "terminal": [int(shares.argmax())],
        "terminal_rewards": "drop",
    }


def save_arrays(path, P, R, states, gamma):
    np.savez(path, data=P.data, indices=P.indices, indptr=P.indptr, R=R, states=states, gamma=gamma)


def check_values(values, truth):
    """Check values against those of `solve`. Each is allowed the error of its default tolerance."""
    np.testing.assert_allclose(values, truth, rtol=2e-9, atol=2 * TOLERANCE)


def solve_arrays(program, truth, has_same_policy, workspace):
    seconds, _ = workspace.run("-c", READ_ARRAYS + program, "model.npz")
    check_values(np.load(workspace.folder / "values.npy"), truth.worth)
    if has_same_policy:
        np.testing.assert_array_equal(np.load(workspace.folder / "policy.npy"), truth.table.chosen)
    return seconds


def print_solves(workspace, options, is_empty):
    peer_name = "QuantEcon" if is_empty else "The script"
    peer_program = QUANTECON if is_empty else SCRIPT
    print(f"Reading arrays and solving them, with {'an empty' if is_empty else 'a full'} cache.\n")
    headings = "Model", "Outcomes", "Objective", "bellmap, s", "Compiled", f"{peer_name}, s"
    print_row(*headings, "Speed-up", header=True)
    path = workspace.folder / "model.npz"
    ratios = []
    for name in options.models:
        P, R, states, gamma = arrays_of(name, SCALES[name] * options.scale)
        save_arrays(path, P, R, states, gamma)
        truth = bm.solve(bm.from_pairs(P, R, states, gamma=gamma))
        peer = workspace.cost(functools.partial(solve_arrays, peer_program, truth, False), is_empty)
        for objective in options.objectives:
            rewards, keywords = under_objective(objective, P, R, states, gamma)
            save_arrays(path, P, rewards, states, gamma)
            truth = bm.solve(bm.from_pairs(P, rewards, states, **keywords))
            program = BELLMAP.format(options=keywords)
            ours = workspace.cost(functools.partial(solve_arrays, program, truth, True), is_empty)
            ratios.append(peer.seconds / ours.seconds)
            cells = f"{ours.seconds:.2f}", ours.n_compiled, f"{peer.seconds:.2f}"
            print_row(name, f"{P.nnz:,}", objective, *cells, f"{ratios[-1]:.2f}x")
    print_mean(ratios)


def first_call(expression, truth, workspace):
    program = f"import bellmap as bm; maze = bm.gridworld({MAZE!r}, **{MAZE_OPTIONS})"
    seconds, printed = workspace.run("-c", f"{program}; print({expression})")
    check_values(float(printed), truth)
    return seconds


def first_scene(map_text, start_value, workspace):
    """Start the playground on a free port of this machine, and ask it to solve a map."""
    request = json.dumps({"map": map_text, "mode": "optimal"})
    began = time.perf_counter()
    with workspace.start("-m", "bellmap", "play", "--no-browser", "--port", "0") as server:
        try:
            port = urlsplit(server.stdout.readline().split()[4]).port
            connection = http.client.HTTPConnection("127.0.0.1", port)
            connection.request("POST", "/scene", request, {"Origin": f"http://127.0.0.1:{port}"})
            scene = json.load(connection.getresponse())
            seconds = time.perf_counter() - began
            connection.close()
        finally:
            server.kill()
    assert f"{start_value:.4f}"[:-1] in scene["verdict"], scene["verdict"]
    return seconds


def first_command(start_value, workspace):
    picture = workspace.folder / "lake.png"
    picture.unlink(missing_ok=True)
    seconds, printed = workspace.run("-m", "bellmap", "learn", "FrozenLake8x8-v1", "-o", "lake.png")
    assert picture.exists()
    assert f"{start_value:.4f}" in printed, printed
    return seconds


def job_named(name):
    """Return a function that runs a job in a workspace, checks it, and returns its seconds."""
    if name == "readme":
        return functools.partial(first_command, bm.solve(bm.load("FrozenLake8x8-v1")).start_value)
    if name == "playground":
        settings = [f"{key} = {value}" for key, value in MAZE_OPTIONS.items()]
        map_text = "\n".join([*settings, random_map(12, 0, "#", 0.2)])
        start_value = bm.solve(bm.gridworld(map_text)).start_value
        return functools.partial(first_scene, map_text, start_value)
    truth = eval(CALLS[name], {"bm": bm, "maze": bm.gridworld(MAZE, **MAZE_OPTIONS)})
    return functools.partial(first_call, CALLS[name], truth)


def print_comparison(title, job, workspaces, is_empty):
    costs = [workspace.cost(job, is_empty) for workspace in workspaces]
    cells = [f"{costs[0].seconds:.2f}", costs[0].n_compiled]
    if len(costs) > 1:
        cells += [f"{costs[1].seconds:.2f}", f"{costs[1].seconds / costs[0].seconds:.2f}x"]
    print_row(title, "empty" if is_empty else "full", *cells)


def print_comparison_header(workspaces):
    other_headings = ["The other tree, s", "Speed-up"] if len(workspaces) > 1 else []
    print_row("Work", "Cache", "Seconds", "Compiled", *other_headings, header=True)


def print_others(workspaces, options):
    print("Other first calls: on a 40x40 maze, or in the playground on one of 12x12.\n")
    print_comparison_header(workspaces)
    for name in options.jobs:
        job = job_named(name)
        print_comparison(name, job, workspaces, is_empty=True)
        # The other tree may have no `warm-up`, so the job itself fills that cache.
        for workspace in workspaces[1:]:
            job(workspace)
        print_comparison(name, job, workspaces, is_empty=False)
    print()


def compile_solver(truth, workspace):
    _, printed = workspace.run("-c", COMPILE)
    check_values(np.load(workspace.folder / "values.npy"), truth)
    return float(printed)


def print_compiling(workspaces, options):
    print("Compiling: the first solves of several models, less the same solves again.\n")
    print_comparison_header(workspaces)
    models = []
    for name in COMPILED_MODELS:
        P, R, states, gamma = arrays_of(name, COMPILED_SCALE * options.scale)
        for objective in options.objectives:
            rewards, keywords = under_objective(objective, P, R, states, gamma)
            models.append(((P, rewards, states), keywords))
    (workspaces[0].folder / "models.pickle").write_bytes(pickle.dumps(models))
    values = [bm.solve(bm.from_pairs(*arrays, **keywords)).worth for arrays, keywords in models]
    job = functools.partial(compile_solver, np.concatenate(values))
    print_comparison(f"{len(models)} solves", job, workspaces, is_empty=True)
    print()


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--models", nargs="+", choices=list(SCALES), default=list(SCALES))
    parser.add_argument("--objectives", nargs="+", choices=OBJECTIVES, default=OBJECTIVES)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS, help="rows of 'others'")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the models' size")
    parser.add_argument("--repeats", type=int, default=3, help="runs, of which the least counts")
    parser.add_argument(
        "--cache", type=Path, help="a folder for the full cache; it is warmed up if it is empty"
    )
    parser.add_argument(
        "--against", type=Path, help="another clone, on which to run 'others' and 'compile' too"
    )
    options = parser.parse_args()
    if options.against and not (options.against / "src" / "bellmap").is_dir():
        parser.error(f"{options.against} has no folder src/bellmap")
    return options


def main():
    options = parse_options()
    lazy_jit.compile_from_now()
    print_setting("numpy", "scipy", "numba", "quantecon")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        cache = (options.cache or folder / "cache").resolve()
        ours = Workspace(folder, Path(bm.__file__).parents[1], cache, options.repeats)
        workspaces = [ours]
        if options.against:
            source = options.against.resolve() / "src"
            workspaces.append(Workspace(folder, source, folder / "other-cache", options.repeats))
        needs_full_cache = "full" in options.tables or "others" in options.tables
        if needs_full_cache and not any(cache.rglob("*.nbc")):
            seconds, _ = ours.run("-m", "bellmap", "warm-up")
            print(f"`bellmap warm-up` took {seconds:.1f} s.\n")

        if "empty" in options.tables:
            print_solves(ours, options, is_empty=True)
        if "full" in options.tables:
            print_solves(ours, options, is_empty=False)
        if "others" in options.tables:
            print_others(workspaces, options)
        if "compile" in options.tables:
            print_compiling(workspaces, options)


if __name__ == "__main__":
    main()
