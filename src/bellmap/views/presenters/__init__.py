"""What there is to say about each kind of result, in no particular medium.

A presenter (`base.py`) describes one result as sentences, tables and plots (`parts.py`). The
terminal, the figures and the pages draw those parts, so they all say the same.

A module here registers its presenter with `presents`. It has the name of the module in `results`
that defines its result, and is imported when such a result is first presented. So a new one needs
no other entry, and a command loads only the presenters that it uses.
"""
