"""Search an agent's numeric options, and confirm the best values on fresh deals."""
