"""The seats that a worker keeps between jobs, so that a bot seldom has to start."""

import threading
from collections.abc import Collection, Hashable, Mapping

from fivecrowns_env.agents.making import as_agent
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches.starting import guarded_agent
from fivecrowns_env.play.seat import Seat, seat_for

ANY_SERIES = "any"  # for games among which no deal comes twice, and for agents that need no process


class _Cache(threading.local):
    """One thread's seats, by entrant and series. The least recently used comes first."""

    def __init__(self) -> None:
        self.seats: dict[tuple[int, Hashable], Seat] = {}


_cache = _Cache()


def new_seat(entrant: Entrant) -> Seat:
    """Make a seat for an entrant, outside the cache. An outside bot is not started yet.

    Raises:
        AgentError: If the entrant's spec gives no agent.
    """
    if entrant.agent is not None:
        return seat_for(entrant.agent, entrant.name)
    return seat_for(as_agent(guarded_agent(entrant)), entrant.name)


def seats_of(entrants: Mapping[int, Entrant], series: Hashable, live_bots: int) -> dict[int, Seat]:
    """Find the cached seat of each entrant, or make one, and stop idle bots to make room.

    Args:
        entrants: The entrants that are about to play, by number.
        series: Any name for a series of games in which no deal comes twice. A bot has a seat, and
            so a process, for each series.
        live_bots: The most bots with a process that this thread may keep.

    Returns:
        The seats, by the entrants' numbers.
    """
    seats = {}
    for number, entrant in entrants.items():
        key = (number, series if entrant.can_fault else ANY_SERIES)
        seat = _cache.seats.pop(key, None)
        if seat is None:
            seat = new_seat(entrant)
        _cache.seats[key] = seat  # at the end, as the most recently used
        seats[number] = seat
    _stop_idle_bots(live_bots, needed=seats.values())
    return seats


def _stop_idle_bots(live_bots: int, needed: Collection[Seat]) -> None:
    """Stop the least recently used bots beyond the first `live_bots`, except the needed ones."""
    running = [key for key, seat in _cache.seats.items() if seat.has_process]
    surplus = max(0, len(running) - live_bots)
    for key in running[:surplus]:
        if _cache.seats[key] not in needed:
            _cache.seats.pop(key).close()


def release_seats() -> None:
    """Stop every bot in this thread's cache, and empty the cache."""
    for seat in _cache.seats.values():
        seat.close()
    _cache.seats.clear()
