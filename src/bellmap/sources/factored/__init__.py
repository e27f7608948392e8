"""The factored form of a model from `from_variables`, which never lists all of its outcomes.

Give each variable, the action and each independent event an *axis* of its own. NumPy's
broadcasting then makes each result of `step` long only on the axes that it depends on. Such an
array is a *table*. With Y1 to Yn for the next values of the variables, the mean next value is

    E V = the sum over e1 of p(e1) x ... x the sum over em of p(em) x V(Y1, ..., Yn),

and each sum needs only the variables that depend on its event. So the events are summed out one
at a time, which is bucket elimination (Dechter, 1999). Each such *elimination* is a product with
a sparse matrix, whose rows are the combinations of what has been depended on so far.

The states are cut into *boxes*, each with a range of every variable. A *block* holds all that one
box needs. It is built by itself, so it can be dropped and built again, or built on another machine.

    tables.py        Arithmetic on tables, and boxes.
    calls.py         Calls the user's functions for a box, and checks them against plain calls.
    indexing.py      Notices functions that read a mask by position, and so do not broadcast.
    validation.py    Refuses faulty outcomes, and turns the rest into positions, chances and means.
    structure.py     What depends on what.
    plan.py          Chooses the order of the eliminations, and the boxes.
    matrices.py      Makes the matrix of one elimination.
    block.py         Q-values, and a policy's chain, for one box.
    factoring.py     All the blocks of a model, or of one stage, within a limit on memory.
    worker.py        The tasks that are done on a block.
    runner.py        Does a task on all blocks, on threads.
    policy_chain.py  Moves a policy's chances forwards.
    drawing.py       Draws one outcome for each of some pairs.
    sample.py        A few outcomes, by which a model is recognised and its rewards are named.
    dynamics.py      What the model holds, and `planning/factored/` solves.
    models.py        Makes the model.

The structure is only a plan. A call that shows a new dependency raises `StructureError`, and the
work starts again with a wider one. Functions that do not broadcast are called *plainly*, with a
row for each pair as when a model is listed, and everything then depends on every axis.
"""
