"""Compiled loops for large problems. Importing any of them loads Numba."""
