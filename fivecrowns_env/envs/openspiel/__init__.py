"""The game with explicit chance moves, for OpenSpiel."""
