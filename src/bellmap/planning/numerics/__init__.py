"""Residuals and linear equations, with their rounding accounted for.

- `advantage.py` computes Bellman residuals, and limits their rounding error. Until kernels are
  compiled, `array_proof.py` makes its passes.
- `linear.py` gives a policy's values, and `visits.py` its expected visits.
- `kernel_chain.py` lets the solver that both use, `_util/chain_solver.py`, work with the kernels,
  and `array_chain.py` without them.
"""
