"""Meeting a live Gymnasium environment."""
