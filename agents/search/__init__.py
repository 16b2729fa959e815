"""`mcts` and `champion`."""
