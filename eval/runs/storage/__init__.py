"""The folder and the database that keep a run."""
