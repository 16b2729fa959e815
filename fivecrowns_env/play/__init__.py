"""How games are played, in tournaments, in environments, in training and at a person's table.

- `seat.Seat` hides what kind an agent is.
- `referee.Referee` asks seats for moves in one `Game`, tells listeners, and handles faults.
- `tables.Tables` runs the compiled loop over many tables, and answers the loop's pauses.
- `matches` plays whole games at such tables. The one-seat environments are their other user.
"""
