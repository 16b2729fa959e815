"""Stored games as data."""
