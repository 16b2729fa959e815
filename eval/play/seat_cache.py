"""The seats that a worker keeps between jobs, so that a bot seldom has to start."""

import threading
from collections import Counter
from collections.abc import Mapping

from fivecrowns_env.agents.specs import as_agent, guarded_agent
from fivecrowns_env.eval.play.seat import Seat, seat_for
from fivecrowns_env.eval.runs.entrants import Entrant


class _Cache(threading.local):
    def __init__(self) -> None:
        self.seats: dict[int, Seat] = {}  # by entrant. The least recently used comes first.
        self.repeats: Counter[str] = Counter()


_cache = _Cache()


def new_seat(entrant: Entrant, folder: str) -> Seat:
    """Its bot has not started yet."""
    if entrant.agent is not None:
        return seat_for(entrant.agent, entrant.name)
    return seat_for(as_agent(guarded_agent(entrant.spec, entrant.limits, folder)), entrant.name)


def seats_of(entrants: Mapping[int, Entrant], folder: str, live_bots: int) -> dict[int, Seat]:
    """The bots that have been idle longest are stopped, so that these can join the rest."""
    seats = _cache.seats
    running = [number for number, seat in seats.items() if seat.has_process]
    excess = len(running) + len(entrants.keys() - seats.keys()) - live_bots
    for number in [each for each in running if each not in entrants][: max(0, excess)]:
        seats.pop(number).close()
    for number, entrant in entrants.items():
        if (seat := seats.pop(number, None)) is None:
            seat = new_seat(entrant, folder)
            seat.start()
        seats[number] = seat
    return {number: seats[number] for number in entrants}


def repeated_games() -> Counter[str]:
    """How many games this worker has played again for each bot."""
    return _cache.repeats


def release_seats() -> None:
    for seat in _cache.seats.values():
        seat.close()
    _cache.seats.clear()
    _cache.repeats.clear()
