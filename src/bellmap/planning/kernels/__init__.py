"""The loops over a problem's arrays: plain Python for a small job at first, and else compiled.

The same source runs both ways and rounds alike; `_util/lazy_jit.py` explains the decorators. A few
habits follow from Numba:

- Indices are unsigned, which spares a check for negative ones. Since Numba makes a float of an
  unsigned 64-bit number plus a signed one, literals are written as `np.uint32(1)`.
- A kernel passes `signed(0)` to another, since a bare literal would compile the callee again.
- A kernel whose first arguments are `first` and `stop` works on that range of its items, so that
  `rows.in_threads` can run it on several threads.
- State that kernels change is a `records.Record`, and arrays are grouped in named tuples.
"""
