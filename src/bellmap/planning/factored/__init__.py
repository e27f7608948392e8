"""Solves and evaluates models in factored form, by passes over their blocks.

`sources/factored/` explains the form. Q is never stored, and neither is a list of outcomes.

    bellman.py      The Bellman operators over all states, with a limit on their rounding.
    iteration.py    Inexact policy iteration and its proof, under discounted or average reward.
    evaluation.py   Solves a policy's equations, as closely as it is asked to.
    induction.py    Backward induction, under a horizon.
    forecast.py     Estimates the time and the memory, before the work begins.
    jobs.py         Holds the blocks for one solve, and shows its progress.
    cluster.py      Does a task on all blocks, on the workers of a Dask cluster.
    assignment.py   Decides which of those workers owns each block.
    remote.py       What such a worker holds and does.
    solve.py        What `solve` and `evaluate` call.
    policies.py     Evaluates a policy that has been read.
    listable.py     The same for a model that fits in memory, and is not yet listed.
    tables.py       Puts an answer into a value table.
"""
