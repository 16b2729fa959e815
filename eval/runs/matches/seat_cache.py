"""The seats that a worker keeps between jobs, so that a bot seldom has to start."""

import threading
from collections.abc import Hashable, Mapping

from fivecrowns_env.agents.making import as_agent
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches.starting import guarded_agent
from fivecrowns_env.play.seat import Seat, seat_for


class _Cache(threading.local):
    def __init__(self) -> None:
        self.seats: dict[tuple[int, Hashable], Seat] = {}  # the least recently used comes first


_cache = _Cache()


def new_seat(entrant: Entrant) -> Seat:
    """Its bot has not started yet."""
    agent = as_agent(guarded_agent(entrant)) if entrant.agent is None else entrant.agent
    return seat_for(agent, entrant.name)


def seats_of(entrants: Mapping[int, Entrant], series: Hashable, live_bots: int) -> dict[int, Seat]:
    """A bot has a process for each `series` of games, within which no deal comes twice.

    Those that have been idle longest are stopped, so that these can join the rest.
    """
    seats, wanted = _cache.seats, {}
    for number, entrant in entrants.items():
        key = number, series if entrant.can_fault else None
        wanted[number] = seats[key] = seats.pop(key) if key in seats else new_seat(entrant)
    running = [key for key, seat in seats.items() if seat.has_process]
    for key in running[: max(0, len(running) - live_bots)]:
        if seats[key] not in wanted.values():
            seats.pop(key).close()
    return wanted


def release_seats() -> None:
    for seat in _cache.seats.values():
        seat.close()
    _cache.seats.clear()
