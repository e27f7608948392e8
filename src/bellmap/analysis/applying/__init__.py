"""Putting a policy to work on a list of *units*, such as machines or patients.

`units.py` reads the list and writes it again. `matching.py` finds each unit's state, `stages.py`
its stage, and `sharing.py` its action. `on_grid.py` matches continuous variables, and `apply.py` is
the entry point.
"""
