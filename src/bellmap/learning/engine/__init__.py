"""The one loop that runs any rule, and what drives it."""
