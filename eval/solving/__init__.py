"""`solve`: an equilibrium of a small game."""
