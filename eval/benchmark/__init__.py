"""One score that others can check."""
