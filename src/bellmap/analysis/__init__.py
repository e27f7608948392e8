"""Judging and describing policies: audits, explanations, rules, sensitivity and simulation."""
