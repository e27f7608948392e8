"""The ways to make a model. Each one ends in the validating builder."""
