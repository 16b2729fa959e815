"""What is kept of each game."""

import functools
from typing import NamedTuple

import numpy as np

from fivecrowns_env.rules import Rules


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


def with_luck(outcomes: np.ndarray, luck: np.ndarray | None) -> np.ndarray:
    """The outcomes with one more field, `luck`, if it was measured."""
    if luck is None:
        return outcomes
    joined = np.empty(outcomes.shape, [*outcomes.dtype.descr, ("luck", luck.dtype)])
    for field in outcomes.dtype.names or ():
        joined[field] = outcomes[field]
    joined["luck"] = luck
    return joined


def has_luck(outcomes: np.ndarray) -> bool:
    return "luck" in (outcomes.dtype.names or ())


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
    luck_seconds: float = 0.0  # that measuring it took
    batched: bool = False  # whether some agent takes many tables a call, and no call failed
    failed_call: tuple[int, str] | None = None  # the entrant whose batch failed, and how


def seat_flags(masks: np.ndarray, players: int) -> np.ndarray:
    return (masks[..., None] >> np.arange(players) & 1).astype(bool)


def standings(outcomes: np.ndarray) -> np.ndarray:
    """A number for each seat that is lower for a better finish, and equal for a tie.

    A tie-break separates its winner from the others on that total. Whoever faulted is last.
    """
    players = outcomes["entrant"].shape[-1]
    totals = outcomes["scores"].sum(axis=-2, dtype=np.int64)
    order = 2 * totals - seat_flags(outcomes["winners"], players)
    return np.where(seat_flags(outcomes["faulted"], players), np.iinfo(np.int64).max, order)


def win_shares(outcomes: np.ndarray) -> np.ndarray:
    """A tie splits the win. If every seat faulted, nobody has it."""
    order = standings(outcomes)
    first = order == order.min(axis=-1, keepdims=True)
    faulted = seat_flags(outcomes["faulted"], order.shape[-1])
    return np.where(faulted, 0.0, first / first.sum(axis=-1, keepdims=True))


def margins(outcomes: np.ndarray) -> np.ndarray:
    """The other seats' mean total minus each seat's own."""
    totals = outcomes["scores"].sum(axis=-2, dtype=np.int64)
    players = totals.shape[-1]
    return (totals.sum(axis=-1, keepdims=True) - players * totals) / (players - 1)


def fault_cost(rules: Rules) -> int:
    """More than any game can be lost by: each card dealt, at the points of the dearest card.

    Manual declaring adds a false declaration on every turn.
    """
    wild = 0 if rules.wild_points == "face" else rules.wild_points
    dearest = max(10, *rules.court_points, wild, rules.joker_points if rules.jokers else 0)
    penalties = rules.max_turns * rules.false_declare_points if rules.declare == "manual" else 0
    return sum(cards * dearest + penalties for cards in rules.rounds)


def counted_margins(outcomes: np.ndarray, cost: int) -> np.ndarray:
    """The margins that decide verdicts and ranks: as played, apart from faults.

    A seat that faulted loses to every other by `cost`, even to one that also faulted.
    """
    if not outcomes["faulted"].any():
        return margins(outcomes)
    totals = outcomes["scores"].sum(axis=-2, dtype=np.int64)
    players = totals.shape[-1]
    faulted = seat_flags(outcomes["faulted"], players)
    leads = np.where(faulted[..., None, :], cost, totals[..., None, :] - totals[..., :, None])
    return np.where(faulted, -cost, leads.sum(axis=-1) / (players - 1))


def adjusted_margins(outcomes: np.ndarray, cost: int) -> np.ndarray:
    """A faulted game keeps its luck too: leaving out terms by how a game ended would bias them."""
    return counted_margins(outcomes, cost) - outcomes["luck"]["margin"]


def adjusted_win_shares(outcomes: np.ndarray) -> np.ndarray:
    """One game's may be below 0 or above 1. Clipping it would bias the mean."""
    return win_shares(outcomes) - outcomes["luck"]["win"]
