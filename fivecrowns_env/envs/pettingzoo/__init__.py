"""Every seat of one table, for PettingZoo."""
