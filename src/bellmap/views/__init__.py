"""Terminal output and figures: they read results and compute nothing."""
