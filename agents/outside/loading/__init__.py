"""Find and import a user's own Python code."""
