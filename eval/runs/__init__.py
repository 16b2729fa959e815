"""What a run is: its settings, entrants and schedule, and the folder that keeps its games."""
