"""Comparing learners over seeds and settings, and solver methods."""
