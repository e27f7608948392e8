"""One driver for each objective: it runs a method, and proves how close the result is.

No method is trusted. It only proposes values V, and the bound comes from checking an inequality at
every pair. If that bound is too wide, the driver improves V and checks again. So a fault in a
method costs time, and never makes a bound false. The words are those of the glossary in
docs/architecture.md.

Most of the proofs combine three facts about the advantages A(s, a) = r + gamma P V - V(s).

1. **A backup is monotone.** If no advantage is positive, then a backup does not raise V, and nor
   do any number of them. They lead to V*, so V >= V*. Likewise, if no advantage along a policy is
   negative, then V lies below that policy's values, which lie below V*. So a proof finds what to
   add to V to get the first kind of values, and what to take away to get the second. That bounds
   both V* and the values that the policy truly earns.
2. **The error solves a problem too.** Along an episode, the discounted sum of the advantages
   telescopes to that of the rewards, less V of the first state. So V* - V is the optimum of the
   *remainder*: the same model with A for its rewards. Its numbers are small, and so are their
   rounding errors. `residual_problem` in `numerics/advantage.py` builds it.
3. **Rounding is counted.** `kernels/proof.py` gives each advantage with a limit on its own error,
   and a proof takes whichever of A + error and A - error is less favourable. The few operations
   after that are covered by a factor of 1 + NOISE, which is 256 roundings (`planning/rounding.py`).

Each module below states its inequality, what that assumes, and how it allows for rounding. A pair's
*leak* is 1 - gamma + gamma x its chance of ending the episode.

    Objective   Module            What it proves
    discounted  discounted.py     V* - V lies between the least and the greatest A / leak.
                enclosure.py      A separate bound for each state, by solving the remainder.
                shared_chain.py   The first of those, for a random policy whose pairs share rows.
    total       total.py          At gamma 1, the model is refused, or reduces to a shortest path.
                shortest_path.py  Any e >= A + P e, with |A| for A along the policy, bounds the
                                  error. It too can use `enclosure.py`.
    average     common_gain.py    A gain that all states share lies between the extremes of A.
                gain.py           No policy gains more than the largest A where it settles.
                average.py        That limit, from both sides, after multichain policy iteration.
    horizon     horizon.py        Backward induction is exact, so only rounding adds up.

`drivers.py` is the table in which `solve` and `evaluate` look an objective up. `partial.py` serves
those who stop a method early to watch it work.

Throughout, a deterministic policy is an array `chosen` of one pair for each state, with -1 for a
terminal state. A random policy is an array `weights`, with the probability of each pair. A policy
*finishes* if its episodes end with probability 1. Puterman is Markov Decision Processes (1994).
"""
