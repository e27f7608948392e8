"""Compiled code is never stale, and no trouble with its cache stops a run."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import bellmap
from bellmap._util.fingerprint import fingerprint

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


KERNEL = """
import numpy as np
from bellmap._util import jit, lazy_jit

@lazy_jit.allocating_kernel
def halves(count):
    values = np.zeros(2)
    for step in range(count):
        values[step % 2] = values[1 - step % 2] / 2 + 1
    return values, values.copy()

lazy_jit.compile_from_now()
"""
CALL = "print(halves(2)[0].tolist())"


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


def test_the_key_covers_the_options_of_a_users_compiled_helper():
    def rule_with(**options):
        helper = numba.njit(**options)(lambda value: value + 1)
        return lambda value: helper(value)

    assert fingerprint(rule_with()) == fingerprint(rule_with())
    assert fingerprint(rule_with()) != fingerprint(rule_with(fastmath=True))


def test_only_bellmap_announces_that_it_compiles(python):
    code = """
import io, sys, numba
class Terminal(io.StringIO):
    def isatty(self):
        return True
sys.stderr = Terminal()
numba.njit(lambda: 1)()
print(sys.stderr.getvalue().count("Compiling"))
halves(1)
print(sys.stderr.getvalue().count("Compiling"))
"""
    assert python(KERNEL + code).split() == ["0", "1"]
    assert python(KERNEL + code).split() == ["0", "0"]


# Each names a function that compiled code or LLVM calls, and whose exceptions they mishandle.
@pytest.mark.parametrize("caller", ["_numba_unpickle", "_raw_object_cache_notify"])
def test_ctrl_c_is_a_keyboard_interrupt_wherever_it_lands(python, caller):
    code = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
def press_ctrl_c(frame, event, _):
    if frame.f_code.co_name == "{caller}":
        sys.setprofile(None)
        signal.raise_signal(signal.SIGINT)
sys.setprofile(press_ctrl_c)
try:
    halves(2)
except KeyboardInterrupt:
    print("interrupted")
assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
"""
    assert python(KERNEL + code + CALL).splitlines() == ["interrupted", "[1.0, 1.5]"]


def test_kernels_that_do_not_defer_signals_return_only_numbers():
    returns = {}
    for path in Path(bellmap.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if "kernel" in map(ast.unparse, getattr(node, "decorator_list", [])):
                returns[node.name] = set(re.findall(r"\w+", ast.unparse(node.returns)))
    assert returns["examine"] == {"tuple", "float"}
    plain = {"None", "bool", "float", "int", "tuple"}
    assert {name for name, types in returns.items() if not types <= plain} == set()
