"""The fixtures that the tests of compiled code share."""

import os
import subprocess
import sys

import pytest


@pytest.fixture
def python(folder):
    def run(code, **variables):
        own = {"NUMBA_CACHE_DIR": str(folder / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
        script = folder / "script.py"
        # Numba 0.62 drops a file's cached code when the file is written, even if it is the same.
        if not script.exists() or script.read_text() != code:
            script.write_text(code)
        done = subprocess.run(
            [sys.executable, "script.py"],
            env=os.environ | own | variables,
            capture_output=True,
            text=True,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    return run
