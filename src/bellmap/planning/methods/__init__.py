"""Methods that propose values. Nothing that they return is trusted."""
