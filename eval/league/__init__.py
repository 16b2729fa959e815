"""A standing leaderboard for a folder of bots."""
