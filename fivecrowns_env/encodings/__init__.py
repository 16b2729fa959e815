"""The ways to turn a view into an array. Each has a module, and a line in `registry`."""
