"""Exact solvers, policy evaluation and their error bounds.

One call of `solve`, in `solve.py`, takes these steps.

1. `problem.py` turns the model into a `Problem`, which has no labels and always maximises.
2. `tolerance.py` turns the user's `tol` into an `Aim`, which is the error bound to work towards.
3. `objectives/drivers.py` gives the driver for the model's objective: discounted, total, average
   or finite-horizon reward. The driver simplifies the problem where it must. At gamma 1, for
   example, it uses `graph/` to merge the loops that pay nothing, and to remove the states that
   must lose for ever.
4. A method from `methods/` proposes values, and reports each iteration to a `Tracker`. The default
   method is inexact policy iteration, on one strongly connected component at a time. The code
   that runs it is called the *engine*, and is in `methods/engine.py`. Until kernels are
   compiled, `methods/sparse_iteration.py` stands in for it on all but small problems.
5. The driver proves a bound on the error of those values from their Bellman residuals, with the
   allowances for floating point that `rounding.py` gives. If the bound misses the aim, the driver
   solves for the remaining error. So a fault in a method costs time, and not correctness.
   `objectives/__init__.py` introduces the proofs.
6. The driver returns an `Answer`. `solution.py` gives it the model's labels and signs, and judges
   whether it has converged. The result is a `Solution`.

`evaluate.py` takes the same steps for a fixed policy, whose Markov chain is a problem with one
action in each state. Under budgets, `budgets/` takes steps 2 to 5 many times, for different
weighted sums of the rewards, and mixes the policies that it gets.

Values look backwards from the rewards. Two modules instead follow a policy forwards from the start:
`occupancy.py` finds where it spends its time, and `totals.py` its expected total of each named
reward. The compiled loops are in `kernels/`, their counterparts on NumPy and SciPy in
`vectorised/`, and the linear algebra in `numerics/`.

A *pair* is a state together with one of its actions, and an *entry* is one outcome of a pair: a
next state with its probability. A pair's *leak* is 1 - gamma + gamma x its chance of ending the
episode. The *span* of a vector is its greatest element less its least. A deterministic policy is an
array called `chosen`, which holds the index of each state's pair, or -1 for a terminal state. The
glossary in docs/architecture.md has the other terms.
"""
