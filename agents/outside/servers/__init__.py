"""The programs that run at a bot's end of its pipes."""
