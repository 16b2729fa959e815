"""One seat against any agents, for Gymnasium and Stable-Baselines3."""
