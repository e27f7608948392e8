"""General utilities, which know nothing of decision processes."""
