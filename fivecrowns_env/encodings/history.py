"""The `history-v1` encoding: the hand, the table and the round's turns in order, as bytes."""

import numpy as np

from fivecrowns_env._core.intrinsics import copy_bytes, scratch
from fivecrowns_env._core.jit import compiled, inlined
from fivecrowns_env._core.state import (
    CARDS,
    LOGGED_TURNS,
    MAX_HAND,
    MAX_PLAYERS,
    NO_CARD,
    NOBODY,
    Array,
    PackedRules,
    Table,
    record,
    top_discard,
)
from fivecrowns_env.encodings.base import Encoding
from fivecrowns_env.encodings.slots import Slots

SEAT_SLOTS = Slots(
    total_high="Its total // 256, up to 255.",
    total_low="Its total % 256.",
    known=(MAX_HAND, "The cards that everyone knows it holds, in order of number."),
)
SLOTS = Slots(
    turn_seat=(LOGGED_TURNS, "Who played each turn: 1 for you, 2 for your left, and so on."),
    turn_offered=(LOGGED_TURNS, "The top discard as that turn began."),
    turn_move=(LOGGED_TURNS, "1 if it drew and 2 if it took, or 3 and 4 if it then declared."),
    turn_thrown=(LOGGED_TURNS, "The card that it threw, which is 0 until it has thrown one."),
    pile=(CARDS, "The copies of each card in the discard pile."),
    hand=(MAX_HAND, "Your cards, in order of number."),
    drawn="The card that you have just picked up.",
    top_discard="The top discard.",
    wild="The wild rank, from 3 to 13.",
    phase="1 if you are to draw, 2 if you are to discard, and 0 if you are waiting.",
    went_out="Who went out, numbered as in `turn_seat`.",
    players="The number of players.",
    rounds_left="The rounds still to come.",
    tie_break="1 in a tie-break.",
    turns="The turns finished in this round, up to 255.",
    stock_size="The size of the stock.",
    reshuffles="The reshuffles in this round, up to 255.",
    seats=(MAX_PLAYERS, "A row for each seat, from yours leftwards, then zeros.", SEAT_SLOTS),
)
AT, SEAT = SLOTS.offsets(), SEAT_SLOTS.offsets()
SIZE, SEAT_SIZE = SLOTS.size, SEAT_SLOTS.size
_BY_TURN = record(places=("i1", LOGGED_TURNS))


@compiled
def _place(other: int, seat: int, players: int) -> int:
    return other - seat + (1 if other >= seat else 1 + players)


@inlined
def _put_cards(cards: Array, size: int, out: Array, at: int) -> None:
    """A table's row is zero after its cards. Unsigned, the index needs no test of its sign."""
    for index in range(MAX_HAND):
        out[np.uint64(at + index)] = cards[index] + (np.int8(index) < size)


@compiled
def write_history(table: Table, seat: int, out: Array, rules: PackedRules) -> int:
    # Bytes on the stack cannot overlap the table, so this loop becomes a few vector operations.
    places, players = scratch(_BY_TURN).places, rules.players
    own, count = np.int8(seat), np.int8(players)
    for turn in range(LOGGED_TURNS):
        mover = table.turn_seat[turn]
        place = np.int8(mover - own) if mover > own else np.int8(mover - own + count)
        places[turn] = place if mover else 0
    for slot in range(AT.hand, SIZE):
        out[slot] = 0
    copy_bytes(out, AT.turn_seat, places, 0, LOGGED_TURNS)
    copy_bytes(out, AT.turn_offered, table.turn_offered, 0, LOGGED_TURNS)
    copy_bytes(out, AT.turn_move, table.turn_move, 0, LOGGED_TURNS)
    copy_bytes(out, AT.turn_thrown, table.turn_thrown, 0, LOGGED_TURNS)
    copy_bytes(out, AT.pile, table.discard_counts, 0, CARDS)
    _put_cards(table.hands[seat], table.hand_size[seat], out, AT.hand)

    if table.seat == seat and not table.over:
        out[AT.drawn] = table.drawn + 1
        out[AT.phase] = 1 + (table.drawn != NO_CARD)
    out[AT.top_discard] = top_discard(table) + 1
    out[AT.wild] = table.wild
    out[AT.went_out] = 0 if table.went_out == NOBODY else _place(table.went_out, seat, players)
    out[AT.players] = players
    out[AT.rounds_left] = max(0, rules.round_count - 1 - table.round)
    out[AT.tie_break] = table.round >= rules.round_count
    out[AT.turns] = min(255, table.turns)
    out[AT.stock_size] = table.stock_size
    out[AT.reshuffles] = min(255, table.reshuffles)

    for other in range(players):
        at = AT.seats + SEAT_SIZE * (_place(other, seat, players) - 1)
        total = min(0xFFFF, table.totals[other])
        out[at + SEAT.total_high], out[at + SEAT.total_low] = total >> 8, total & 255
        _put_cards(table.known[other], table.known_size[other], out, at + SEAT.known)
    return SIZE


ENCODING = Encoding("history-v1", SLOTS, write_history, np.uint8)
