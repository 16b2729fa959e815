"""What is kept of each game, and where."""
