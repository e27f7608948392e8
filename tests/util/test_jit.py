"""Kernels announce their compilation, and can be interrupted anywhere."""

import ast
import re
from pathlib import Path

import pytest

import bellmap
from tests.support.kernels import CALL, KERNEL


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
