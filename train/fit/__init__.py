"""The programs that make the shipped weights."""
