"""The compiled loops that step many tables. Nothing here checks its arguments."""
