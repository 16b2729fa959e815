"""How games are played: the seat, the match loop, and the workers that run its jobs."""
