"""Named examples, and `load`, which turns a name or a path into a model."""
