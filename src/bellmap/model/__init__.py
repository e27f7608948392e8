"""The model, and the one builder that validates it."""
