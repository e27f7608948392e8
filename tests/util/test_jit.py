"""Compiled code is never stale, and no trouble with its cache stops a run."""

import os
import subprocess
import sys

import pytest

RULE = """
import bellmap as bm
import amounts
from bellmap import extend

@extend.update_rule
def Fixed(learner, step):
    learner.q[step.pair] = amounts.VALUE

print(bm.learn(bm.load("forest"), Fixed(), steps=100).V[0])
"""
LEARN = "import bellmap as bm; print(bm.learn(bm.load('forest'), steps=3000).V.round(9))"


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


def test_an_edited_constant_in_another_file_is_noticed(folder, python):
    for value in (1.0, 2.0):
        (folder / "amounts.py").write_text(f"VALUE = {value}")
        assert python(RULE) == str(value)


def test_a_solver_kernel_follows_the_rounding_constants(python):
    code = """
from bellmap.planning import rounding
rounding.UNDERFLOW = {}
from bellmap._util.fingerprint import fingerprint
from bellmap.planning.kernels import proof
print(fingerprint(proof.examine))
"""
    first, again, edited = (python(code.format(value)) for value in (1e-300, 1e-300, 1e-200))
    assert first == again != edited


def test_learning_needs_no_sound_cache_and_no_compiler(folder, python):
    expected = python(LEARN)
    assert "data loaded" in python(LEARN, NUMBA_DEBUG_CACHE="1")
    for pattern in ("*.nbc", "*.nbi"):
        for path in (folder / "cache").rglob(pattern):
            data = path.read_bytes()
            path.write_bytes(data[: len(data) // 2] + bytes(99) + data[len(data) // 2 + 99 :])
        assert python(LEARN) == expected
    assert "data loaded" in python(LEARN, NUMBA_DEBUG_CACHE="1")
    assert python(LEARN, NUMBA_DISABLE_JIT="1") == expected


@pytest.mark.parametrize(
    "method", ["_CacheLocator.ensure_cache_path", "IndexDataCacheFile._save_data"]
)
def test_a_cache_that_cannot_be_written(python, method):
    failing = f"""
from numba.core import caching
def fail(*_):
    raise OSError(28, "No space left on device")
caching.{method} = fail
"""
    assert python(failing + LEARN) == python(LEARN, NUMBA_DISABLE_JIT="1")
