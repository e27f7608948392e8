"""Reads Gymnasium environments as models, and plays models as environments."""
