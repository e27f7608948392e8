"""What solving, learning and grading return: plain data.

Start with `value_table.py`, which holds values and a policy, and `result.py`, which wraps one such
table for the user. Most other modules define the result of one public function.

Two conventions run through the package:

- A *pair* is a state together with one of its actions. Arrays "per pair" follow the numbering of
  `model/space.py`, and the pair -1 stands for "no action", as in a terminal state.
- A field called `known_x` backs the property `x`. It holds the value itself, as when the result was
  read from a file, or often a function that computes it, so that it costs nothing until it is read.
"""
