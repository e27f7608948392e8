"""No call changes the state of the program that makes it."""

import json
import subprocess
import sys
import warnings
import zipfile

import numba
import numpy as np
import pytest

import bellmap as bm
from bellmap import extend

# It runs in a new process, since what an earlier test had changed would not show as a change.
TOUR = """
import csv, gc, json, locale, logging, multiprocessing, os, pickle, random, signal, sys, warnings
from importlib.util import find_spec

# What a library does when it is imported is its own affair.
import gymnasium, loky, matplotlib, matplotlib.figure, numba, numpy, openpyxl, pandas
import rich.style, scipy.optimize, scipy.stats, threadpoolctl
torch = __import__("torch._dynamo") if find_spec("torch") else None
numba.njit(lambda: 1)()

def state():
    return {
        "warnings": (list(warnings.filters), warnings.showwarning),
        "signals": [signal.getsignal(number) for number in signal.valid_signals()],
        "environment": dict(os.environ),
        "folder": os.getcwd(),
        "path": list(sys.path),
        "arguments": list(sys.argv),
        "user's modules": sorted({"program", "prices", "world"} & set(sys.modules)),
        "streams": (sys.stdout, sys.stderr, sys.excepthook, sys.unraisablehook),
        "recursion": sys.getrecursionlimit(),
        "matplotlib": dict(dict.items(matplotlib.rcParams)),
        "pyplot": "matplotlib.pyplot" in sys.modules,
        "numpy": (numpy.geterr(), numpy.get_printoptions()),
        "random": (random.getstate(), pickle.dumps(numpy.random.get_state())),
        "thread pools": threadpoolctl.threadpool_info(),
        "torch": torch and (torch.get_num_threads(), torch.get_rng_state().tolist()),
        "csv": csv.field_size_limit(),
        "logging": (logging.root.level, list(logging.root.handlers), logging.root.manager.disable),
        "gc": (gc.isenabled(), gc.get_threshold()),
        "locale": locale.setlocale(locale.LC_ALL),
        "workers": multiprocessing.active_children(),
        "start method": multiprocessing.get_start_method(allow_none=True),
        "numba's listeners": {kind: list(listeners) for kind, listeners in
                              numba.core.event._registered.items() if listeners},
    }

changes, names = {}, {}
for line in sys.stdin.read().strip().splitlines():
    if "DQN" in line and not torch:
        continue
    before = state()
    exec(line, names)
    changed = [name for name, value in state().items() if value != before[name]]
    if changed:
        changes[line] = changed
print(json.dumps(changes))
"""
CALLS = """
import bellmap as bm, gymnasium
from bellmap.cli.main import main
model = bm.load("user/program.py")
bm.load("user/world.py:World", gamma=0.9)
lake = bm.load("FrozenLake-v1", gamma=0.9)
best = bm.solve(lake)
bm.solve(lake, "linear-program")
bm.show(best), bm.explain(lake, best), bm.rules(lake), bm.evaluate(lake, "uniform")
bm.sensitivity(model, gamma=(0.5, 0.9))
bm.save(lake, "lake.xlsx"), bm.load("lake.xlsx")
bm.save(lake, "lake.csv"), bm.load("lake.csv")
bm.save(best, "best.npz"), bm.open_result("best.npz")
bm.plot(best, path="best.png"), bm.report(best, path="best.html")
run = bm.learn(lake, steps=300)
bm.audit(lake, run)
log = bm.simulate(lake, "uniform", episodes=200).to_frame()
bm.from_log(log, gamma=0.9)
bm.improve(bm.simulate(model, "uniform", episodes=30, episode_limit=60).to_frame(), gamma=0.5)
env = gymnasium.make("FrozenLake-v1")
bm.compare(env, bm.QLearning(), gamma=0.9, seeds=2, steps=99, workers=2, journal=False)
bm.learn(gymnasium.make("CartPole-v1"), bm.DQN(), gamma=0.9, steps=50)
assert main(["solve", "user/program.py", "-o", "out.xlsx"]) == 0
"""
PROGRAM = """
import bellmap as bm
import prices
model = bm.from_table([("on", "run", "on", 1, prices.PRICE), ("on", "rest", "on", 1, 0)], gamma=0.5)
"""
WORLD = """
from gymnasium.envs.toy_text import FrozenLakeEnv
class World(FrozenLakeEnv):
    pass
"""


def write_program(folder, price):
    folder.mkdir()
    (folder / "program.py").write_text(PROGRAM)
    (folder / "prices.py").write_text(f"PRICE = {price}")


def test_a_tour_of_the_interface_changes_nothing_global(folder):
    write_program(folder / "user", 1)
    (folder / "user" / "world.py").write_text(WORLD)
    done = subprocess.run([sys.executable, "-c", TOUR], input=CALLS, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1]) == {}


def test_a_progress_bar_does_not_disturb_seeded_draws():
    code = """
import random, sys
from bellmap._util import progress
progress._PATIENCE_SECONDS = 0
sys.stderr.isatty = lambda: True
random.seed(1)
with progress.Progress("Learning") as bar:
    bar.update(0.5)
print("rich" in sys.modules, random.random() == random.Random(1).random())
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.split() == ["True", "True"]


def test_each_program_gets_its_own_neighbours(folder):
    for price in 1, 7:
        write_program(folder / f"at{price}", price)
        assert bm.solve(bm.load(f"at{price}/program.py")).value("on") == pytest.approx(2 * price)


def test_the_command_line_lets_workers_import_the_users_modules(folder, run_cli):
    (folder / "user").mkdir()
    (folder / "user" / "prices.py").write_text("")
    late_import = "def step(self, action): import prices; return super().step(action)"
    (folder / "user" / "world.py").write_text(WORLD.replace("pass", late_import))
    line = "compare user/world.py:World --live --seeds 2 --steps 99 --workers 2 --gamma 0.9"
    assert run_cli(line)[0] == 0
    assert "world" not in sys.modules


def test_openpyxl_is_silent_only_while_bellmap_reads(folder):
    import openpyxl

    bm.save(bm.lineworld(200, gamma=0.5), "plain.xlsx")
    unknown = b'<extLst><ext uri="{0}"/></extLst></worksheet>'
    with zipfile.ZipFile("plain.xlsx") as plain, zipfile.ZipFile("odd.xlsx", "w") as odd:
        for name in plain.namelist():
            odd.writestr(name, plain.read(name).replace(b"</worksheet>", unknown))
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert bm.load("odd.xlsx").n_states == bm.lineworld(200, gamma=0.5).n_states
        assert caught == []
        openpyxl.load_workbook("odd.xlsx")
    assert "extension is not supported" in str(caught[0].message)


@extend.update_rule
def Noise(learner, step):
    learner.q[step.pair] = np.random.random()  # noqa: NPY002


def test_a_users_compiled_draws_go_on_as_they_would_have():
    seed = numba.njit(lambda: np.random.seed(5))  # noqa: NPY002
    draw = numba.njit(lambda: np.random.random())  # noqa: NPY002
    seed()
    bm.learn(bm.load("forest"), Noise(), steps=20)
    assert draw() == np.random.RandomState(5).random()
