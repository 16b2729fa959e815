"""Compiled players. Nothing here checks its arguments."""
