"""What one seat knows: the table without its secrets, and the cards that it has not seen."""

from fivecrowns_env._core.intrinsics import bit_count, clear_from, copy_record
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import (
    CARDS,
    MAX_HAND,
    MAX_PACK,
    MAX_PLAYERS,
    NO_CARD,
    SUITS,
    Array,
    PackedRules,
    Table,
    top_discard,
)


@compiled
def forget_hidden(table: Table, seat: int) -> None:
    """Erase everything that the seat may not know."""
    table.seed = 0
    for index in range(MAX_PACK):
        table.stock[index] = 0
    clear_from(table.discards, table.discard_size)
    for other in range(MAX_PLAYERS):
        if other != seat:
            for index in range(MAX_HAND):
                table.hands[other, index] = 0
    if table.seat != seat and table.drawn != NO_CARD:
        table.drawn = 0  # only the phase remains
    for trail in (table.trail_drawn, table.trail_seat, table.trail_card):
        clear_from(trail, table.trail_size)
    for index in range(table.trail_size):
        if table.trail_drawn[index] and table.trail_seat[index] != seat:
            table.trail_card[index] = 0


@compiled
def redact(tables: Array, seat: int, copies: Array) -> None:
    """Copy a table, less everything that the seat may not know."""
    copy_record(copies[0], tables[0])
    forget_hidden(copies[0], seat)


@compiled
def count_unseen(table: Table, seat: int, counts: Array, rules: PackedRules) -> None:
    """Count the copies of each card that are in the stock or hidden in another hand."""
    for card in range(CARDS):
        counts[card] = rules.copies[card] - table.discard_counts[card]
    for index in range(table.hand_size[seat]):
        counts[table.hands[seat, index]] -= 1
    for other in range(rules.players):
        if other != seat:
            for index in range(table.known_size[other]):
                counts[table.known[other, index]] -= 1


@compiled
def count_drawable(table: Table, seat: int, counts: Array, rules: PackedRules) -> None:
    """Count the copies of each card that the seat's next draw might bring."""
    if table.stock_size == 0:
        for card in range(CARDS):
            counts[card] = table.discard_counts[card]
        if table.discard_size > 1:
            counts[top_discard(table)] -= 1
        return
    count_unseen(table, seat, counts, rules)
    if table.reshuffles:
        for card in range(CARDS):
            counts[card] = min(counts[card], table.restocked[card])


@compiled
def left_of(table: Table, seat: int, rules: PackedRules) -> int:
    """The seat that gets this one's discards. Unlike `next_seat`, it outlives the game."""
    for _ in range(rules.players):
        seat = seat + 1 if seat + 1 < rules.players else 0
        if table.hand_size[seat]:
            break
    return seat


@compiled
def laps(table: Table) -> float:
    """How many times play has gone around the table in this round."""
    return table.turns / bit_count(table.playing)


@compiled
def refusals_of_rank(table: Table, seat: int, rank: int) -> int:
    count = 0
    for suit in range(SUITS):
        count += table.refused[seat, suit] >> rank & 1
    return count
