"""The `raw-v1` observation: only what the seat sees. docs/observations.md explains each slot."""

from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.machine import bit_count
from fivecrowns_env._core.state import (
    CARDS,
    KING,
    MAX_PLAYERS,
    NO_CARD,
    NOBODY,
    SUITS,
    Array,
    PackedRules,
    Table,
    card_of,
    rank_of,
)

LIMIT = 32.0  # every slot of every encoding lies between 0 and this

HAND_AT, TOP_AT, PILE_AT, NEXT_KNOWN_AT, OTHERS_KNOWN_AT, NEXT_REFUSED_AT, WILD_AT = range(
    0, 7 * CARDS, CARDS
)
TURN_AT = WILD_AT + 11
SEATS_AT = TURN_AT + 9
SEAT_SLOTS = 4
RAW_SIZE = SEATS_AT + SEAT_SLOTS * MAX_PLAYERS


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
def write_raw(table: Table, seat: int, out: Array, rules: PackedRules) -> None:
    for slot in range(RAW_SIZE):
        out[slot] = 0
    for index in range(table.hand_size[seat]):
        out[HAND_AT + table.hands[seat, index]] += 1
    if table.discard_size:
        out[TOP_AT + table.discards[table.discard_size - 1]] = 1
    for card in range(CARDS):
        out[PILE_AT + card] = table.discard_counts[card]
    left = left_of(table, seat, rules)
    for suit in range(SUITS):
        ranks = table.refused[left, suit]
        for rank in range(1, KING + 1):
            out[NEXT_REFUSED_AT + card_of(rank, suit)] = ranks >> rank & 1
    out[NEXT_REFUSED_AT + CARDS - 1] = table.refused[left, 0] >> (KING + 1) & 1
    out[WILD_AT + table.wild - 3] = 1

    moving = table.seat == seat and not table.over
    out[TURN_AT] = moving and table.drawn == NO_CARD
    out[TURN_AT + 1] = moving and table.drawn != NO_CARD
    out[TURN_AT + 2] = table.went_out != NOBODY
    out[TURN_AT + 3] = rules.players / MAX_PLAYERS
    out[TURN_AT + 4] = max(0, rules.round_count - 1 - table.round) * 0.1
    out[TURN_AT + 5] = table.round >= rules.round_count
    out[TURN_AT + 6] = min(LIMIT, laps(table) * 0.1)
    out[TURN_AT + 7] = table.stock_size * 0.01
    out[TURN_AT + 8] = table.reshuffles > 0

    other = seat
    for place in range(rules.players):
        if other != seat:
            known_at = NEXT_KNOWN_AT if other == left else OTHERS_KNOWN_AT
            for index in range(table.known_size[other]):
                out[known_at + table.known[other, index]] += 1
        at, thrown = SEATS_AT + SEAT_SLOTS * place, table.last_thrown[other]
        out[at] = min(LIMIT, table.totals[other] * 0.01)
        out[at + 1] = table.known_size[other] / KING
        out[at + 2] = table.went_out == other
        out[at + 3] = 0.0 if thrown == NO_CARD else rank_of(thrown) / KING
        other = other + 1 if other + 1 < rules.players else 0
