"""Questions that depend only on which outcomes are possible, and not on how likely they are.

`reachability.py` finds what a policy can reach, avoid or repeat for ever. `quotient.py` merges the
sets of states that a policy can circle for ever, which the solvers need at gamma 1.
"""
