"""Plumbing that knows nothing of the game: checks, files, threads, configs and run folders."""
