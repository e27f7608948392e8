"""From a log of decisions to a fitted model, a safer policy, and intervals for its value."""
