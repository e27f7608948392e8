"""Ways to make a model: each one ends in the validating builder."""
