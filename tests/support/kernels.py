"""A program with one compiled kernel, to be run in a new process."""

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
