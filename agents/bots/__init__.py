"""Users' classes, programs and web bots, with their processes and faults."""
