"""Residuals and linear equations, with their rounding accounted for."""
