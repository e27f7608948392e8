"""The best policy within budgets, which is the solution of a constrained MDP (Altman 1999).

A *criterion* is a reward, signed so that more is better. Criterion 0 is the objective, and each
budget adds one. A policy's *scores* are its expected sums of the criteria from the start. So every
budget, whether "at most" or "at least", becomes a *floor* under one score.

The scores of any policy are a mixture of those of deterministic policies. There are far too many of
those to list, so they are generated as they are needed (Dantzig and Wolfe 1960):

    columns = the best policy without budgets
    repeat:
        mixture, prices = the best mixture of the columns that meets the floors     (master.py)
        column = the optimal policy for criterion 0 + prices . the other criteria   (pricing.py)
        if the column is no better than the mixture at those prices: stop           (generation.py)
        add the column to the columns
    return one random policy that plays each pair as often as the mixture does      (mixing.py)

Each new column also proves how good the mixture is. For any prices y >= 0, no policy that meets the
floors b scores more than the optimal value for the priced reward, less y . b (Altman, chapter 3).

At gamma 1 a policy can stay in a loop that adds to a score for ever. Such a loop becomes a column
of its own kind, which a mixture may repeat for any number of steps. `endless.py` finds the loops
that must be kept clear of.

With many budgets, that search is slow. One linear program over all the pairs (`occupation.py`) then
proposes a policy and prices, which `proposal.py` checks by the same proof.

`solve.py` is the entry point, and `limits.py` reads the user's budgets and words the refusals.
`constrained.py` poses the problem, and makes a limit on one stage into an ordinary budget. Under
average reward, a score is a mean per step, and `long_run.py` takes the place of `mixing.py`.
`trade_off.py` traces the best value as one limit varies.
"""
