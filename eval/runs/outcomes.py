"""What is kept of each game."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fivecrowns_env.agents.outside.faults import Demands


@functools.cache
def outcome_type(players: int, rounds: int) -> np.dtype:
    """One game's result. These bytes are stored, so a change here needs a new format version."""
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
    """What the cards gave each seat in one game, in points of margin and in wins. Also stored."""
    return np.dtype([("margin", "<f8", (players,)), ("win", "<f8", (players,))])


@functools.cache
def figures_type(players: int, rounds: int) -> np.dtype:
    """An outcome as the statistics take it. Luck that was not measured is zero."""
    extra = [("luck", luck_type(players)), ("counts", "?", (players,))]
    return np.dtype(outcome_type(players, rounds).descr + extra)


class Fault(NamedTuple):
    deal: int
    lineup: int
    rotation: int
    seat: int
    entrant: int
    move: int  # how many actions came before it
    kind: str
    cause: str


class Played(NamedTuple):
    """The games of one line-up on some deals."""

    lineup: int
    deals: list[int]
    outcomes: np.ndarray  # [deal, rotation]
    actions: list[bytes]  # for each deal: its rotations' actions, one after another
    faults: list[Fault]
    logs: dict[int, str]  # each entrant's debugging text
    luck: np.ndarray | None = None  # [deal, rotation]
    seconds: float = 0.0  # that all this took, apart from starting bots
    startup_seconds: float = 0.0  # that starting them took
    batched: bool = False  # whether some agent takes many tables a call, and no call failed
    failed_call: tuple[int, str] | None = None  # the entrant whose batch failed, and how
    demands: Mapping[int, Demands] = {}  # by entrant


def seat_flags(masks: np.ndarray, players: int) -> np.ndarray:
    return (masks[..., None] >> np.arange(players) & 1).astype(bool)


def standings(outcomes: np.ndarray) -> np.ndarray:
    """A number for each seat that is lower for a better finish, and equal for a tie.

    A tie-break separates its winner from the others on that total. Whoever faulted is last.
    """
    players = outcomes["entrant"].shape[-1]
    totals = outcomes["scores"].sum(axis=-2, dtype=np.int64)
    order = 2 * totals - seat_flags(outcomes["winners"], players)
    return np.where(faulted(outcomes), np.iinfo(np.int64).max, order)


def win_shares(outcomes: np.ndarray) -> np.ndarray:
    """A tie splits the win. If every seat faulted, nobody has it."""
    order = standings(outcomes)
    first = order == order.min(axis=-1, keepdims=True)
    return np.where(faulted(outcomes), 0.0, first / first.sum(axis=-1, keepdims=True))


def margins(outcomes: np.ndarray) -> np.ndarray:
    """The other seats' mean total minus each seat's own."""
    totals = outcomes["scores"].sum(axis=-2, dtype=np.int64)
    players = totals.shape[-1]
    return (totals.sum(axis=-1, keepdims=True) - players * totals) / (players - 1)


def faulted(outcomes: np.ndarray) -> np.ndarray:
    return seat_flags(outcomes["faulted"], outcomes["entrant"].shape[-1])


def losses(outcomes: np.ndarray, forfeit: float) -> np.ndarray:
    """What each seat pays for a fault: the forfeit, or what it lost as played if that is more."""
    return np.where(faulted(outcomes), np.maximum(forfeit, -margins(outcomes)), 0.0)


def leads(outcomes: np.ndarray, *, adjusted: bool) -> np.ndarray:
    """`[..., a, b]`: the points by which one seat finished ahead of another."""
    players = outcomes["entrant"].shape[-1]
    points = outcomes["scores"].sum(axis=-2, dtype=np.float64)
    if adjusted:  # a point between two seats counts in both of their margins
        points += outcomes["luck"]["margin"] * (1 - 1 / players)
    return points[..., None, :] - points[..., :, None]


def sound_pairs(outcomes: np.ndarray) -> np.ndarray:
    """`[..., a, b]`: whether the game counts for both seats, and neither faulted."""
    sound = outcomes["counts"] & ~faulted(outcomes)
    return sound[..., :, None] & sound[..., None, :] & ~np.eye(sound.shape[-1], dtype=bool)


def counted_margins(
    outcomes: np.ndarray, forfeit: float, *, adjusted: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each seat's margin over the rivals that did not fault, and whether it has one.

    A seat that faulted has its loss. It keeps its luck too, because leaving out terms by how a game
    ended would bias them.
    """
    pairs, failed = sound_pairs(outcomes), faulted(outcomes)
    rivals = pairs.sum(axis=-1)
    played = (leads(outcomes, adjusted=adjusted) * pairs).sum(axis=-1) / np.maximum(rivals, 1)
    lost = -losses(outcomes, forfeit) - adjusted * outcomes["luck"]["margin"]
    return np.where(failed, lost, played), outcomes["counts"] & (failed | (rivals > 0))


def means_by_deal(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The mean of the chosen `[deal, game, seat]` values, or NaN for a deal that has none."""
    with np.errstate(invalid="ignore"):
        return (values * chosen).sum(axis=(1, 2)) / chosen.sum(axis=(1, 2))


def adjusted_win_shares(outcomes: np.ndarray) -> np.ndarray:
    """One game's may be below 0 or above 1. Clipping it would bias the mean."""
    return win_shares(outcomes) - outcomes["luck"]["win"]
