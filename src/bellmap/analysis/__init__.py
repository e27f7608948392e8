"""Grading policies against the optimum."""
