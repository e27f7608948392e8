"""A plain solve imports only what it needs, since a short script spends its time on imports."""

import subprocess
import sys

import pytest

from tests.support.files import ROOT

ARRAYS = """
import sys
import numpy as np
from scipy import sparse
P = np.array([[[1.0, 0], [0, 1]], [[0, 1], [1, 0]]])
R = np.array([[0.0, 0], [1, 0]])
pairs = sparse.csr_array(P.reshape(4, 2))
loaded_anyway = set(sys.modules)
import bellmap as bm
"""
# Each of these stands for a module and for all that is inside it.
NEVER_NEEDED = [
    "numba",
    "pandas",
    "matplotlib",
    "gymnasium",
    "scipy.optimize",
    "scipy.stats",
    "bellmap.analysis",
    "bellmap.learning",
    "bellmap.offline",
    "bellmap.sources.policies",
    "bellmap.planning.budgets",
    "bellmap.planning.occupancy",
    "bellmap._util.processes",
    "bellmap.storage.schema",
    "bellmap.results.audit",
    "bellmap.views.presenters.comparison",
]
NOT_NEEDED_BY_A_SCRIPT = [
    "decimal",
    "fractions",
    "rich",
    "bellmap.views",
    "bellmap.storage",
    "bellmap.catalog",
    "bellmap.sources.table",
    "bellmap.parsing.sheets",
    "bellmap.parsing.headers",
    "bellmap.parsing.numbers",
    "bellmap.model.route",
    "bellmap.model.variables",
    "bellmap.results.columns",
]


def imported_among(names, code):
    program = f"{ARRAYS}\n{code}\nprint(*set(sys.modules) - loaded_anyway)"
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, encoding="utf-8")
    modules = printed.splitlines()[-1].split()
    assert "bellmap.planning.solve" in modules
    prefixes = tuple(f"{name}." for name in names)
    return sorted(module for module in modules if f"{module}.".startswith(prefixes))


@pytest.mark.parametrize(
    "model",
    [
        "bm.from_pairs(pairs, R.ravel(), [0, 0, 1, 1], gamma=0.9)",
        "bm.from_pairs(pairs, R.ravel() - 2, [0, 0, 1, 1], gamma=1, terminal=[1],"
        " terminal_rewards='drop')",
        "bm.from_arrays(P, R, layout='SAS', average=True)",
        "bm.from_arrays(P, R, layout='SAS', horizon=3)",
    ],
)
def test_a_script_that_solves_arrays(model):
    assert imported_among(NEVER_NEEDED + NOT_NEEDED_BY_A_SCRIPT, f"bm.solve({model}).V") == []


def test_the_command_that_solves_an_example():
    code = "from bellmap.cli.main import main; main(['solve', 'forest'])"
    assert imported_among(NEVER_NEEDED, code) == []


def test_a_discounted_solve_loads_no_other_objective():
    others = [f"bellmap.planning.objectives.{name}" for name in ("average", "horizon", "total")]
    assert imported_among(others, "bm.solve(bm.from_arrays(P, R, layout='SAS', gamma=0.9))") == []


# The clock stands still, so that a busy machine cannot bring the switch to compiled code about.
MAZE = """
import types
from bellmap._util import lazy_jit
from tests.support.models import random_map
lazy_jit.time = types.SimpleNamespace(perf_counter=lambda: 0.0)
mdp = bm.gridworld(random_map(40, 3, walls=0.15), slip=0.2, step_reward=-1, {objective})
best = bm.solve(mdp)
assert best.converged
assert bm.audit(mdp, best).loss <= 1e-6
assert str(bm.explain(mdp, best))
"""


@pytest.mark.parametrize("objective", ["gamma=0.99", "gamma=1", "horizon=100", "average=True"])
def test_solving_auditing_and_explaining_a_maze_needs_no_numba(objective):
    assert imported_among(["numba"], MAZE.format(objective=objective)) == []
