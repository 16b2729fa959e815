"""`mcts` and `champion`, and the analysis of moves that rests on them."""
