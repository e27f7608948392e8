"""The model, its builder, value tables, results and errors."""
