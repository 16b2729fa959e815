"""Trained networks: their kinds, their files, and the agents that play them."""
