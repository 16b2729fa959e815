"""A game as a page, drawn by the same code as the browser table."""
