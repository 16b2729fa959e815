"""What is kept of each game, and the plain figures that follow from it.

`outcomes` is always an array of games, of any shape, and `...` stands for that shape. What a fault
costs is in `eval/stats/margins.py`.
"""

import functools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fivecrowns_env.agents.outside.outside_bot import PeakUsage


@functools.cache
def outcome_type(players: int, rounds: int) -> np.dtype:
    """Lay out one game's result. These bytes are stored, so a change needs a new format version.

    Args:
        players: The number of seats.
        rounds: The number of rounds in a game.

    Returns:
        A structured NumPy type.
    """
    return np.dtype(
        [
            ("entrant", "<i2", (players,)),
            ("scores", "<i4", (rounds, players)),
            ("went_out", "i1", (rounds,)),  # a seat, or -1 in a capped round
            ("winners", "<i2"),  # a bit for each seat, as the engine has it
            ("faulted", "<i2"),  # a bit for each seat
            ("capped", "<i2"),
            ("moves", "<i4", (players,)),
            ("timed_moves", "<i4", (players,)),  # those that the entrant made itself
            ("nanoseconds", "<i8", (players,)),
        ]
    )


@functools.cache
def luck_type(players: int) -> np.dtype:
    """Lay out what the cards gave each seat in one game. These bytes are stored too.

    Args:
        players: The number of seats.

    Returns:
        A structured NumPy type, with each seat's luck in points of `margin` and in shares of a
        `win`.
    """
    return np.dtype([("margin", "<f8", (players,)), ("win", "<f8", (players,))])


@functools.cache
def figures_type(players: int, rounds: int) -> np.dtype:
    """Lay out one game as the statistics read it.

    Args:
        players: The number of seats.
        rounds: The number of rounds in a game.

    Returns:
        The fields of `outcome_type`, with `luck`, which is zero if it was not measured, and
        `counts`, which says for each seat whether the game is in its entrant's figures.
    """
    further_fields = [("luck", luck_type(players)), ("counts", "?", (players,))]
    return np.dtype(outcome_type(players, rounds).descr + further_fields)


class Fault(NamedTuple):
    """One fault in a stored game.

    Attributes:
        deal: The deal's number.
        lineup: The line-up's number in the schedule.
        rotation: The rotation of the seats.
        seat: The seat that faulted.
        entrant: The number of the entrant in that seat.
        move: How many actions came before the fault.
        kind: The kind of fault, such as "crash".
        cause: What went wrong.
    """

    deal: int
    lineup: int
    rotation: int
    seat: int
    entrant: int
    move: int
    kind: str
    cause: str


class Played(NamedTuple):
    """The games of one line-up on some deals.

    Attributes:
        lineup: The line-up's number in the schedule.
        deals: The deals' numbers.
        outcomes: `[deal, rotation]`: each game's result, of `outcome_type`.
        actions: For each deal, its rotations' actions, one game after another.
        faults: The faults in these games.
        logs: Each entrant's debugging text, by the entrant's number.
        luck: `[deal, rotation]`: each game's luck, of `luck_type`, or None if it was not measured.
        seconds: The time that all this took, apart from starting bots.
        startup_seconds: The time that starting bots took.
        batched: Whether some agent takes many tables in a call, and no such call failed.
        failed_call: The entrant whose call for many tables failed and how, or None if none did.
        demands: What each outside bot asked of the machine, by the entrant's number.
        uses: The built-in agents and shipped networks that each entrant has called for its moves,
            by the entrant's number.
        tracebacks: The traceback of each crash of a class, by deal, rotation and seat.
    """

    lineup: int
    deals: list[int]
    outcomes: np.ndarray
    actions: list[bytes]
    faults: list[Fault]
    logs: dict[int, str]
    luck: np.ndarray | None = None
    seconds: float = 0.0
    startup_seconds: float = 0.0
    batched: bool = False
    failed_call: tuple[int, str] | None = None
    demands: Mapping[int, PeakUsage] = {}
    uses: Mapping[int, frozenset[str]] = {}
    tracebacks: Mapping[tuple[int, int, int], str] = {}


def seat_flags(masks: np.ndarray, players: int) -> np.ndarray:
    """Unpack integers that have a bit for each seat.

    Args:
        masks: The integers, in an array of any shape.
        players: The number of seats.

    Returns:
        `[..., seat]`: whether the seat's bit is set.
    """
    seat_bits = 1 << np.arange(players)
    return (masks[..., None] & seat_bits) != 0


def faulted(outcomes: np.ndarray) -> np.ndarray:
    """Tell which seats faulted.

    Args:
        outcomes: The games.

    Returns:
        `[..., seat]`: whether the seat faulted in that game.
    """
    players = outcomes["entrant"].shape[-1]
    return seat_flags(outcomes["faulted"], players)


def _total_points(outcomes: np.ndarray) -> np.ndarray:
    """Add up each seat's points over the rounds, into a `[..., seat]` array."""
    return outcomes["scores"].sum(axis=-2, dtype=np.int64)


def standings(outcomes: np.ndarray) -> np.ndarray:
    """Put the seats of each game in their order of finishing.

    A tie-break separates its winner from the others on that total. Whoever faulted is last.

    Args:
        outcomes: The games.

    Returns:
        `[..., seat]`: a number that is lower for a better finish, and equal for a tie.
    """
    players = outcomes["entrant"].shape[-1]
    half_points = 2 * _total_points(outcomes)
    is_winner = seat_flags(outcomes["winners"], players)
    finish = np.where(is_winner, half_points - 1, half_points)
    return np.where(faulted(outcomes), np.iinfo(np.int64).max, finish)


def win_shares(outcomes: np.ndarray) -> np.ndarray:
    """Share out each game's win. A tie splits it, and a seat that faulted gets none.

    Args:
        outcomes: The games.

    Returns:
        `[..., seat]`: the shares, which add up to 1 unless every seat faulted.
    """
    finish = standings(outcomes)
    is_first = finish == finish.min(axis=-1, keepdims=True)
    share = 1 / is_first.sum(axis=-1, keepdims=True)
    return np.where(is_first & ~faulted(outcomes), share, 0.0)


def adjusted_win_shares(outcomes: np.ndarray) -> np.ndarray:
    """Take the luck out of each seat's share of the win.

    Args:
        outcomes: The games, of `figures_type`.

    Returns:
        `[..., seat]`: the shares. One may be below 0 or above 1, since clipping would bias a mean.
    """
    return win_shares(outcomes) - outcomes["luck"]["win"]


def margins(outcomes: np.ndarray) -> np.ndarray:
    """Work out each seat's margin as played, whoever faulted.

    Args:
        outcomes: The games.

    Returns:
        `[..., seat]`: the other seats' mean total less the seat's own.
    """
    totals = _total_points(outcomes)
    rivals = totals.shape[-1] - 1
    rivals_totals = totals.sum(axis=-1, keepdims=True) - totals
    return (rivals_totals - rivals * totals) / rivals


def leads(outcomes: np.ndarray, *, adjusted: bool) -> np.ndarray:
    """Work out how far each seat finished ahead of each other one, whoever faulted.

    Args:
        outcomes: The games, which must be of `figures_type` to be adjusted.
        adjusted: Whether to take the luck out.

    Returns:
        `[..., seat, rival]`: the rival's total less the seat's.
    """
    points = _total_points(outcomes).astype(np.float64)
    if adjusted:
        # Luck is in points of margin, and a point between two seats counts in both their margins.
        players = points.shape[-1]
        points += outcomes["luck"]["margin"] * (1 - 1 / players)
    return points[..., None, :] - points[..., :, None]


def means_by_deal(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Take the mean of some seats' values on each deal.

    Args:
        values: `[deal, game, seat]`: the values.
        chosen: `[deal, game, seat]`: whether to include each value.

    Returns:
        `[deal]`: the means, with NaN for a deal that has no chosen value.
    """
    games_and_seats = (1, 2)
    with np.errstate(invalid="ignore"):
        return values.sum(axis=games_and_seats, where=chosen) / chosen.sum(axis=games_and_seats)
