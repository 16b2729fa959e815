"""How games are played: the seat, the referee and the compiled loop."""
