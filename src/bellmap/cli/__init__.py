"""The command line, which parses its arguments, calls the library and prints the result.

Cyclopts makes the parser from the signatures of the commands, and from the dataclasses in
`options.py`. Their docstrings are the text of `--help`, so they are written for the user.

`bellmap --help` imports every module here and must be instant. So anything that would load NumPy
is imported inside the function that needs it, or reached through the lazy `bellmap` package.
"""
