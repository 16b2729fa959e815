"""Who plays whom, and where those games are played."""
