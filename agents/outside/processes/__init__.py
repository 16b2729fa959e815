"""Start, watch, confine and stop a bot's process."""
