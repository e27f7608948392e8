"""Results as text.

`printer.py` writes lines and tables. `states.py` chooses how to print the states: as a map or a
chart from `grids.py`, or as a list or a summary from `state_lists.py`.
"""
