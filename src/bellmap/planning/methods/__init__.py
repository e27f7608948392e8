"""The methods that propose optimal values, which `table.py` lists by name.

A method is called as `method(problem, target, tracker)`. It aims to come within `target` of the
optimum, reports each iteration to the tracker, and returns a value for every state. Nothing that it
returns is trusted: the code in `objectives` proves how close the values are, and refines them if
that is not close enough.
"""
