"""Advice on a position, the reasons for it, and the review of a whole game."""
