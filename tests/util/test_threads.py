"""The planner uses the threads that it is given, and leaves BLAS as it found it."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.linalg  # noqa: F401
from threadpoolctl import threadpool_info, threadpool_limits

import bellmap as bm
from bellmap._util.threads import one_blas_thread, thread_count, using_threads
from bellmap.planning.kernels import rows
from benchmarks import families

LARGE_MODEL = """
import numpy as np, bellmap as bm
from scipy.sparse import csr_array
n = 20_000
columns = np.random.default_rng(0).integers(n, size=16 * n)
P = csr_array((np.full(16 * n, 1 / 8), columns, np.arange(0, 16 * n + 1, 8)))
mdp = bm.from_pairs(P, np.sin(np.arange(2 * n)), np.arange(2 * n) // 2, gamma=0.9)
"""
CALLS = {
    "solve": bm.solve,
    "evaluate": lambda mdp, **options: bm.evaluate(mdp, "uniform", **options),
    "audit": lambda mdp, **options: bm.audit(mdp, policy="uniform", **options),
    "explain": bm.explain,
    "rules": bm.rules,
    "compare_methods": lambda mdp, **options: bm.compare_methods(mdp, ["auto"], **options),
}


def output_of(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def blas_threads():
    return {info["num_threads"] for info in threadpool_info() if info["user_api"] == "blas"}


@pytest.fixture
def two_blas_threads(needs):
    with threadpool_limits(2, "blas"):
        needs(blas_threads() == {2}, "a BLAS that threadpoolctl can set")
        yield


@pytest.fixture
def seen_by_kernels(monkeypatch):
    """The numbers of threads, the planner's and BLAS's, whenever a kernel might use several."""
    seen = []
    thread_ranges = rows.thread_ranges

    def watched(count, entries):
        seen.append((thread_count(), max(blas_threads(), default=1)))
        return thread_ranges(count, entries)

    monkeypatch.setattr(rows, "thread_ranges", watched)
    return seen


@pytest.mark.parametrize("name", CALLS)
def test_the_number_reaches_every_kernel(name, seen_by_kernels, two_blas_threads):
    CALLS[name](bm.load("forest"), threads=11)
    assert set(seen_by_kernels) == {(11, 1)}
    assert thread_count() <= 8
    assert blas_threads() == {2}


def test_an_audit_keeps_its_number_for_what_it_works_out_later(seen_by_kernels):
    grade = bm.audit(bm.load("forest"), policy=["cut"] * 3, threads=11)
    seen_by_kernels.clear()
    assert grade.uniform_value is not None
    assert grade.parts is not None
    assert set(seen_by_kernels) == {(11, 1)}


@pytest.mark.parametrize(
    "command",
    ["solve", "explain --vary gamma=0.5:0.6", "audit --policy uniform", "compare --method auto"],
)
def test_the_option_of_a_command(command, run_cli, seen_by_kernels):
    assert run_cli(f"{command} forest --threads 11")[0] == 0
    assert set(seen_by_kernels) == {(11, 1)}
    status, _, error = run_cli(f"{command} forest --threads 0")
    assert status == 2
    assert "threads must be a whole number" in error


def test_learners_are_compared_on_workers_and_not_threads(run_cli):
    status, _, error = run_cli("compare forest --threads 2")
    assert status == 2
    assert "--workers" in error


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("threads", [0, -1, 1.5, True, "all", 10**6])
def test_a_bad_number_is_refused(name, threads):
    with pytest.raises(bm.BellmapError, match="threads"):
        CALLS[name](bm.load("forest"), threads=threads)


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_any_number_solves_the_bellman_equation(threads):
    n = 20_000
    generator = np.random.default_rng(0)
    successors = generator.integers(n, size=(2 * n, 8))
    reward = generator.random(2 * n)
    best = bm.solve(families.model_of(n, successors, 1 / 8, reward, 0.9), threads=threads)
    q = reward + 0.9 * best.V[successors].mean(axis=1)
    assert best.converged
    assert np.abs(q.reshape(n, 2).max(axis=1) - best.V).max() <= 1.9 * best.error_bound + 1e-12


def test_one_thread_starts_no_other_and_counts_no_cores():
    code = """
import sys, threading
from bellmap._util import lazy_jit, progress
lazy_jit.compile_from_now()
progress._PATIENCE_SECONDS = 0
sys.stderr.isatty = lambda: True
started = []
start = threading.Thread.start
threading.Thread.start = lambda thread: (started.append(thread), start(thread))
bm.audit(mdp, policy="uniform", threads=1)
print(len(started), "loky" in sys.modules)
sys.stderr.isatty = lambda: False
bm.solve(mdp, threads=2)
print(len(started))
"""
    assert output_of(LARGE_MODEL + code) == ["0", "False", "1"]


@pytest.mark.parametrize("command", ["solve", "compare --method auto"])
def test_a_command_on_one_thread_starts_none_for_blas(command, linux, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    code = f"""
import os
from bellmap.cli.main import main
main("{command} forest --threads 1".split())
print(len(os.listdir("/proc/self/task")))
"""
    assert output_of(code)[-1] == "1"


def test_a_small_solve_loads_neither_loky_nor_threadpoolctl():
    code = """
import sys, bellmap as bm
bm.solve(bm.load("forest"))
print("loky" in sys.modules, "threadpoolctl" in sys.modules)
"""
    assert output_of(code) == ["False", "False"]


def test_the_default_follows_the_affinity_and_survives_a_fork(needs):
    needs(hasattr(os, "sched_getaffinity") and thread_count() > 1, "Linux with two cores")
    code = """
import os, signal
from bellmap._util import lazy_jit
from bellmap._util.threads import thread_count
lazy_jit.compile_from_now()
cores = os.sched_getaffinity(0)
print(thread_count() > 1, bm.solve(mdp).converged)
os.sched_setaffinity(0, {min(cores)})
print(thread_count())
os.sched_setaffinity(0, cores)
print(thread_count() > 1, flush=True)
if os.fork() == 0:
    signal.alarm(120)
    print(bm.solve(mdp).converged, flush=True)
    os._exit(0)
os.wait()
"""
    assert output_of(LARGE_MODEL + code) == ["True", "True", "1", "True", "True"]


def test_each_python_thread_has_its_own_number():
    with using_threads(11), ThreadPoolExecutor(1) as pool:
        assert pool.submit(thread_count).result() <= 8
        with using_threads(None):
            assert thread_count() == 11


def test_blas_is_held_by_default_for_a_large_model(seen_by_kernels, two_blas_threads):
    bm.solve(bm.lineworld(6000, gamma=0.5))
    assert {blas for _, blas in seen_by_kernels} == {1}
    assert blas_threads() == {2}


def test_nested_blocks_give_blas_back_even_after_an_error(two_blas_threads):
    with one_blas_thread():
        with pytest.raises(ZeroDivisionError), one_blas_thread():
            raise ZeroDivisionError
        assert blas_threads() == {1}
    assert blas_threads() == {2}


def test_the_last_of_two_overlapping_threads_gives_blas_back(two_blas_threads):
    has_entered = threading.Event()
    may_leave = threading.Event()

    def hold_longer():
        with one_blas_thread():
            has_entered.set()
            may_leave.wait()
            return blas_threads()

    with ThreadPoolExecutor(1) as pool:
        with one_blas_thread():
            held = pool.submit(hold_longer)
            has_entered.wait()
        may_leave.set()
        assert held.result() == {1}
    assert blas_threads() == {2}


def test_scipys_blas_is_held_though_it_loads_within_a_block(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    code = """
import numpy
from threadpoolctl import threadpool_info
from bellmap._util.threads import one_blas_thread
def counts():
    return {info["num_threads"] for info in threadpool_info() if info["user_api"] == "blas"}
before = counts()
with one_blas_thread():
    import scipy.sparse.linalg
    with one_blas_thread():
        print(counts() <= {1})
print(counts() == before)
"""
    assert output_of(code) == ["True", "True"]
