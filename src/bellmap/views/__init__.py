"""Results as text, figures, pages and files. A view reads a result and computes nothing.

`presenters` describes each kind of result once, and `terminal`, `figures` and `html` draw that
description. The modules beside them hold the public functions, one to a file.
"""
