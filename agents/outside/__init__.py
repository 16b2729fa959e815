"""The hosting of outside bots: users' classes, programs and web bots."""
