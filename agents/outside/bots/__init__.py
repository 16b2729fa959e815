"""The agents that stand for outside bots in this process."""
