"""Jobs of games, and the workers that play them."""
