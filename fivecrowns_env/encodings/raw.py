"""The `raw-v1` encoding: only what the seat sees."""

from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.knowledge import laps, left_of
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
from fivecrowns_env.encodings.base import LIMIT, Encoding
from fivecrowns_env.encodings.slots import Slots

SEAT_SLOTS = Slots(
    total="Its total / 100.",
    known="The number of its known cards / 13.",
    went_out="1 if it went out.",
    last_thrown="The rank that it last threw / 13, with 14 for a joker and 0 for none.",
)
SLOTS = Slots(
    hand=(CARDS, "The copies of each card in your hand."),
    top_discard=(CARDS, "1 for the top discard."),
    pile=(CARDS, "The copies of each card in the discard pile."),
    next_known=(CARDS, "The copies of each card known to be in the next player's hand."),
    others_known=(CARDS, "The copies of each card known to be in the other hands."),
    next_refused=(CARDS, "1 for each card that the next player refused."),
    wild=(11, "1 for the wild rank, from 3 to K."),
    to_draw="1 if you are to draw.",
    to_discard="1 if you are to discard.",
    someone_out="1 if someone is out.",
    players="The number of players / 8.",
    rounds_left="The rounds still to come / 10.",
    tie_break="1 in a tie-break.",
    laps="The laps of the table in this round / 10.",
    stock_size="The size of the stock / 100.",
    reshuffled="1 after a reshuffle.",
    seats=(MAX_PLAYERS, "A row for each seat, from yours leftwards, then zeros.", SEAT_SLOTS),
)
RAW, SEAT = SLOTS.offsets(), SEAT_SLOTS.offsets()
RAW_SIZE, SEAT_SIZE = SLOTS.size, SEAT_SLOTS.size


@compiled
def write_raw(table: Table, seat: int, out: Array, rules: PackedRules) -> int:
    for slot in range(RAW_SIZE):
        out[slot] = 0
    for index in range(table.hand_size[seat]):
        out[RAW.hand + table.hands[seat, index]] += 1
    if table.discard_size:
        out[RAW.top_discard + table.discards[table.discard_size - 1]] = 1
    for card in range(CARDS):
        out[RAW.pile + card] = table.discard_counts[card]
    left = left_of(table, seat, rules)
    for suit in range(SUITS):
        ranks = table.refused[left, suit]
        for rank in range(1, KING + 1):
            out[RAW.next_refused + card_of(rank, suit)] = ranks >> rank & 1
    out[RAW.next_refused + CARDS - 1] = table.refused[left, 0] >> (KING + 1) & 1
    out[RAW.wild + table.wild - 3] = 1

    moving = table.seat == seat and not table.over
    out[RAW.to_draw] = moving and table.drawn == NO_CARD
    out[RAW.to_discard] = moving and table.drawn != NO_CARD
    out[RAW.someone_out] = table.went_out != NOBODY
    out[RAW.players] = rules.players / MAX_PLAYERS
    out[RAW.rounds_left] = max(0, rules.round_count - 1 - table.round) * 0.1
    out[RAW.tie_break] = table.round >= rules.round_count
    out[RAW.laps] = min(LIMIT, laps(table) * 0.1)
    out[RAW.stock_size] = table.stock_size * 0.01
    out[RAW.reshuffled] = table.reshuffles > 0

    other = seat
    for place in range(rules.players):
        if other != seat:
            known_at = RAW.next_known if other == left else RAW.others_known
            for index in range(table.known_size[other]):
                out[known_at + table.known[other, index]] += 1
        at, thrown = RAW.seats + SEAT_SIZE * place, table.last_thrown[other]
        out[at + SEAT.total] = min(LIMIT, table.totals[other] * 0.01)
        out[at + SEAT.known] = table.known_size[other] / KING
        out[at + SEAT.went_out] = table.went_out == other
        out[at + SEAT.last_thrown] = 0.0 if thrown == NO_CARD else rank_of(thrown) / KING
        other = other + 1 if other + 1 < rules.players else 0
    return RAW_SIZE


ENCODING = Encoding("raw-v1", SLOTS, write_raw)
