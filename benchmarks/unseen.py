"""Shapes that were written after the solver had been tuned. `scale` multiplies their size."""

SHAPES = {}
