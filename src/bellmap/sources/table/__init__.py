"""Transition tables: files, data frames and rows."""
