"""Writing a policy as a decision list (Rivest, 1987) over the states' variables."""
