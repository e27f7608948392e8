"""Saved results and exported tables."""
