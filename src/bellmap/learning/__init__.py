"""Reinforcement learning: settings, schedules and the loops that run them."""
