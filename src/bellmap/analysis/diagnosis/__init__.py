"""Saying what is wrong with the values of a Q-table, an agent or a run.

A learner drives each entry towards the target of its update. So a table that was learned with a
mistake solves the Bellman equation of that mistake, and not the model's. The diagnosis writes down
the equation of each usual mistake, and names one only if the table fits it far better.

It first compares each entry with its own one-step target. That needs no solve, serves equations
that have no solution (as at a forgotten gamma), and is not misled by a part of the world that the
learner never reached. Only a mistake that is still plausible then has its equation solved.

    estimates     the table by pair, which entries were learned, and their error against Q*
    readings      the table with its signs, rows or columns the other way round
    targets       each entry's target under an update rule, and how much it varies by chance
    intended      the outcome of each pair in a world without slip
    fixed_points  the values at which an update rule settles
    likelihood    how well entries fit their targets, given noise and a lag behind them
    suspects      the usual mistakes, each fitted to the table
    evidence      the one that fits far better than the truth, if any does
    training      the signs of too few steps and of too large a step size
    advice        what would help a run that fell short
    sentences     the evidence and the fix, in words
    diagnose      all of these in turn
"""
