"""One driver for each objective: it runs a method, and proves the result."""
