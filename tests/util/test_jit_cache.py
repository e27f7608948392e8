"""Compiled code is never stale, and no trouble with its cache stops a run."""

import pytest

from tests.support.kernels import CALL, KERNEL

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


def test_an_edited_constant_in_another_file_is_noticed(folder, python):
    for value in (1.0, 2.0):
        (folder / "amounts.py").write_text(f"VALUE = {value}")
        assert python(RULE) == str(value)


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


@pytest.mark.parametrize(
    "change",
    [
        "del caching.FunctionCache",
        "sys.modules['numba.core.caching'] = None",
        "caching.Cache.__init__ = lambda self, function, more: None",
        "caching.Cache.__init__ = lambda self, function: None",
        "caching.Cache.load_overload = lambda self: None; del caching.Cache.flush",
        "caching.Cache.save_overload = lambda self: None",
        "caching.Cache._load_overload = lambda self, sig, context: self._index_key(sig)",
        "caching.IndexDataCacheFile.load = lambda self: None",
        "del caching.IndexDataCacheFile.flush",
        "caching.CompileResultCacheImpl.reduce = None",
    ],
)
def test_a_change_in_the_private_interface_of_the_cache(python, change):
    # Numba's first compilation imports its own users of the interface.
    imports = "import sys, numba\nfrom numba.core import caching\nnumba.njit(lambda: 1)()\n"
    assert python(imports + change + KERNEL + CALL) == "[1.0, 1.5]"


def test_nothing_is_kept_under_a_key_of_numbas_own(folder, python):
    change = """
from numba.core import caching
def save(self, sig, data):
    key = caching.Cache._index_key(self, sig, data.codegen)
    self._cache_file.save(key, self._impl.reduce(data))
caching.Cache._save_overload = save
"""
    assert python(change + KERNEL + CALL) == "[1.0, 1.5]"
    assert list((folder / "cache").rglob("*.nbc")) == []


def test_the_key_covers_the_compile_options(python):
    code = f"import os\n{KERNEL}\nexec(os.environ.get('CHANGE', ''))\n{CALL}"

    def is_loaded(**variables):
        return "data loaded" in python(code, NUMBA_DEBUG_CACHE="1", **variables)

    assert not is_loaded()
    assert is_loaded()
    assert not is_loaded(CHANGE="jit._KERNEL_OPTIONS['fastmath'] = True")
    assert not is_loaded(CHANGE="jit._INLINED_OPTIONS['error_model'] = 'python'")
    assert not is_loaded(NUMBA_BOUNDSCHECK="1")


ON_A_TERMINAL = """
import io, sys
class Terminal(io.StringIO):
    def isatty(self):
        return True
sys.stderr = Terminal()
"""
SHOW_TERMINAL = "\nprint(sys.stderr.getvalue())"
# The superuser can write anywhere, so permissions would not do.
READ_ONLY = """
import os
from numba.core import caching
def refuse(locator):
    if locator.get_cache_path().startswith(os.environ["READ_ONLY"]):
        raise PermissionError(13, "Read-only file system")
    os.makedirs(locator.get_cache_path(), exist_ok=True)
caching._CacheLocator.ensure_cache_path = refuse
"""


def test_each_part_announces_itself_once(python):
    code = """
import bellmap as bm
from bellmap._util import progress
progress._PATIENCE_SECONDS = float("inf")
forest = bm.load("forest")
bm.simulate(forest, "uniform", episodes=2)
bm.learn(forest, steps=5), bm.learn(forest, bm.Sarsa(), steps=5)
"""
    # The kernel comes last, so that the simulator's own solves need not be compiled.
    lines = python(ON_A_TERMINAL + code + KERNEL + "halves(1)" + SHOW_TERMINAL).splitlines()
    parts = sorted(line.partition(",")[0] for line in lines)
    assert parts == ["Compiling the learner", "Compiling the simulator", "Compiling the solver"]
    assert all("once for this machine" in line and "bellmap warm-up" in line for line in lines)


def test_without_a_cache_the_notice_promises_nothing(python):
    notice = python(ON_A_TERMINAL + READ_ONLY + KERNEL + "halves(1)" + SHOW_TERMINAL, READ_ONLY="")
    assert "Every run will wait" in notice
    assert "NUMBA_CACHE_DIR" in notice
    assert "once" not in notice


@pytest.mark.parametrize("is_all_read_only", [False, True])
def test_code_is_loaded_from_a_folder_that_has_become_read_only(folder, python, is_all_read_only):
    code = READ_ONLY + KERNEL + CALL
    python(code, READ_ONLY="nothing")
    read_only = "" if is_all_read_only else str(folder / "cache")
    output = python(code, READ_ONLY=read_only, NUMBA_DEBUG_CACHE="1")
    assert "data loaded" in output
    assert output.endswith("[1.0, 1.5]")
