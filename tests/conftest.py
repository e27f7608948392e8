"""The settings and fixtures that all tests share."""

import signal
from pathlib import Path

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

from bellmap._util import lazy_jit
from bellmap.cli.main import main

pytest.register_assert_rewrite("tests.support")

from tests.support import ways  # noqa: E402

matplotlib.use("Agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# The clock decides when the planner switches to compiled code, and no test may depend on that.
# tests/support/ways.py pins the other ways in which it runs.
lazy_jit.compile_from_now()

# These compile learners, start browsers or processes, draw, search or solve large models.
SLOW = {
    Path(__file__).parent / name
    for name in (
        "analysis/comparing",
        "analysis/test_conformance.py",
        "analysis/test_warm_up.py",
        "analysis/rule_lists",
        "browser",
        "cli/test_main.py",
        "deep",
        "learning",
        "offline/test_signatures.py",
        "planning/factored/test_cluster.py",
        "planning/kernels",
        "planning/methods",
        "test_docs.py",
        "test_doctests.py",
        "test_figures.py",
        "test_global_state.py",
        "util",
        "views/test_notebook.py",
        "views/test_plot.py",
        "views/test_views.py",
    )
}


def pytest_addoption(parser):
    parser.addoption(
        "--require-all",
        action="store_true",
        help="fail the tests that need an extra or Chromium instead of skipping them",
    )
    parser.addoption("--quick", action="store_true", help="leave out the slow parts of the tests")


def pytest_ignore_collect(collection_path, config):
    if config.getoption("quick") and collection_path in SLOW:
        return True
    return None


@pytest.fixture(scope="session")
def needs(pytestconfig):
    """Skip a test, or under --require-all fail it, if something that it needs is missing."""

    def check(found, what):
        if not found:
            (pytest.fail if pytestconfig.getoption("require_all") else pytest.skip)(f"needs {what}")

    return check


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(params=ways.WAYS)
def way(request):
    """Run the test once in each of the planner's ways."""
    with ways.WAYS[request.param]():
        yield request.param


@pytest.fixture
def on_arrays():
    """Keep the planner on NumPy and SciPy."""
    with ways.on_arrays():
        yield


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run_cli(capsys, folder):
    """Run a command line in this process; return its status, stdout and stderr."""

    def run(line, *more):
        status = main([*line.split(), *more])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def linux(needs):
    needs(Path("/proc/self/task").exists(), "Linux")
    # A test run in the background ignores these, and the commands that it starts would too.
    handlers = {
        number: signal.signal(number, signal.default_int_handler)
        for number in (signal.SIGINT, signal.SIGHUP)
    }
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)
