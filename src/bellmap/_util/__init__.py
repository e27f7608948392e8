"""Plumbing that knows nothing of decision processes."""
