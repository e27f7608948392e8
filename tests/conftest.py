import matplotlib
import pytest
from hypothesis import HealthCheck, settings

from bellmap.cli.main import main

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
