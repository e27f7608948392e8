"""The planner's passes over a problem, by NumPy and SciPy, for use before anything is compiled.

Each function does the job of a kernel, and differs from it only in the order in which sums are
rounded. It takes several times as long, but starts at once. `Problem.uses_arrays` says which of the
two is to run, and `_util/lazy_jit.py` explains when that changes.

- `rows.py` copies, mixes and compares the pairs of each state.
- `searches.py` finds what can reach what.

The passes of the proofs are in `numerics/array_proof.py`. The engine's counterpart is a method of
its own, in `methods/sparse_iteration.py`.
"""
