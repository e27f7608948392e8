"""Writing a policy as a decision list (Rivest, 1987): rules of which the first that fits is played.

These words are used throughout the package.

    decision: A state that has actions, at one stage. Without a horizon there is only stage 0.
    choice: One of the actions of one decision. A policy is an array with a choice per decision.
    feature: Something that a condition can test, such as a state's variable or the stage.
    box: The conditions of a rule, at most one on each feature.
    play: What a rule says to do. It is a fixed action, or an amount that follows a feature.
    clause: A box with a play. The last clause of a list is its default, and usually has no box.

`rules.py` is the entry point. It asks `exact.py` for a list that loses nothing, and if that is too
long, `limited.py` for a shorter one. Both drive the local search in `search.py`, and check what it
finds on the model with `grading.py`. `tidying.py` and `wording.py` make the list fit to read.
"""
