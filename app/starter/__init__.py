"""The bot that `fivecrowns new` copies."""
