"""The agents that play inside compiled loops, and the files that hold trained policies."""
