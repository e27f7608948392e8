"""Policies and Q-tables, from the many forms in which users hold them."""
