"""The five environments. Each is imported on demand, since their libraries are slow to load."""
