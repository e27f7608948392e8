"""Gymnasium environments as models."""
