"""The fixtures that the tests of compiled code share."""

import os
import subprocess
import sys

import pytest


@pytest.fixture
def python(folder):
    def run(code, **variables):
        own = {"NUMBA_CACHE_DIR": str(folder / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
        (folder / "script.py").write_text(code)
        done = subprocess.run(
            [sys.executable, "script.py"],
            env=os.environ | own | variables,
            capture_output=True,
            text=True,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    return run
