"""A game with real cards, followed step by step, with its score pad."""
