"""Exact solvers, policy evaluation and their error bounds."""
