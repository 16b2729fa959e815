"""The flat records that compiled code works on, and the numbering of cards and actions."""

from typing import Any, TypeAlias

import numpy as np

from fivecrowns_env._core.jit import compiled

# Python holds a record as an array of one, which numba accepts faster than a bare record.
Table: TypeAlias = Any
PackedRules: TypeAlias = Any
Array: TypeAlias = Any

SUITS = 5
KING = 13
JOKER = 65
CARDS = 66
NO_CARD = -1
NOBODY = -1

DRAW = 0
TAKE = 1
DISCARD = 2
DECLARE = DISCARD + CARDS
ACTIONS = DECLARE + CARDS

MAX_PLAYERS = 8
MAX_HAND = 14
MAX_DECKS = 3
MAX_JOKERS = 10
MAX_PACK = MAX_DECKS * (55 + MAX_JOKERS)
MAX_ROUNDS = 100
TIE_BREAK_CARDS = 6
MAX_TIE_BREAKS = 10
FACE_VALUE = -1
LOGGED_TURNS = 64
# A logged turn's move. A declaration adds `DECLARED` to it.
DREW, TOOK, DECLARED = 1, 2, 2


def record(**fields: Any) -> np.dtype:
    """A record type, from `name=type` or `name=(type, shape)`."""
    return np.dtype(list(fields.items()), align=True)


def offset_of(kind: Any, field: str) -> int:
    return kind.fields[field][1]


RULES = record(
    players="i8",
    suits="i8",
    lowest_rank="i8",
    pack_size="i8",
    flush="?",
    all_wild="?",
    last_turn="?",
    manual="?",
    tie_break="?",
    max_wilds="i8",
    wild_points="i8",  # or FACE_VALUE
    joker_points="i8",
    false_declare_points="i8",
    max_turns="i8",
    round_count="i8",
    rounds=("i1", MAX_ROUNDS),
    rank_points=("i2", KING + 1),
    copies=("i1", CARDS),
    pack=("i1", MAX_PACK),
)

# Signed integers throughout: numba turns a mix of signed and unsigned into floats.
TABLE = record(
    seed="i8",
    round="i2",  # tie-break rounds count on from the last ordinary one
    wild="i1",
    seat="i1",
    starter="i1",
    drawn="i1",  # NO_CARD until the seat to move has picked one up
    went_out="i1",
    over="?",
    playing="i2",  # a bit for each seat in this round; once the game is over, the winners
    stock_size="i2",
    discard_size="i2",
    turns="i4",
    reshuffles="i4",
    totals=("i8", MAX_PLAYERS),
    penalties=("i4", MAX_PLAYERS),
    hand_size=("i1", MAX_PLAYERS),
    known_size=("i1", MAX_PLAYERS),
    last_thrown=("i1", MAX_PLAYERS),
    hands=("i1", (MAX_PLAYERS, MAX_HAND)),  # sorted, so their order tells nothing
    known=("i1", (MAX_PLAYERS, MAX_HAND)),  # sorted
    refused=("i2", (MAX_PLAYERS, SUITS)),  # a bit for each rank that a seat threw or passed over
    discard_counts=("i1", CARDS),
    discards=("i1", MAX_PACK),  # top last
    stock=("i1", MAX_PACK),  # top last
    # How the previous round ended.
    last_went_out="i1",
    last_scores=("i4", MAX_PLAYERS),
    last_hands=("i1", (MAX_PLAYERS, MAX_HAND)),
    # What the latest reshuffle put into the stock, and each hidden card drawn or shown since.
    restocked=("i1", CARDS),
    trail_size="i2",
    trail_drawn=("i1", 2 * MAX_PACK),
    trail_seat=("i1", 2 * MAX_PACK),
    trail_card=("i1", 2 * MAX_PACK),
    # The round's latest turns, oldest first. Seats and cards count from 1, so that 0 is none.
    turn_seat=("i1", LOGGED_TURNS),
    turn_offered=("i1", LOGGED_TURNS),
    turn_move=("i1", LOGGED_TURNS),
    turn_thrown=("i1", LOGGED_TURNS),
)


@compiled
def rank_of(card: int) -> int:
    """1 for an ace to 13 for a king; 14 for the joker."""
    return card // SUITS + 1


@compiled
def suit_of(card: int) -> int:
    return card % SUITS


@compiled
def card_of(rank: int, suit: int) -> int:
    return SUITS * (rank - 1) + suit


@compiled
def highest_rank(rules: PackedRules) -> int:
    """The rank of the pack's last plain card, since the pack is sorted and its jokers end it."""
    return rank_of(rules.pack[rules.pack_size - 1 - rules.copies[JOKER]])


@compiled
def suit_length(rules: PackedRules) -> int:
    """How many ranks the pack has, and so the most cards that a run can have."""
    return highest_rank(rules) + 1 - rules.lowest_rank


@compiled
def is_wild(card: int, wild: int) -> bool:
    return card == JOKER or rank_of(card) == wild


@compiled
def card_points(card: int, wild: int, rules: PackedRules) -> int:
    """What a card costs when it is left loose."""
    if card == JOKER:
        return rules.joker_points
    if rank_of(card) == wild and rules.wild_points != FACE_VALUE:
        return rules.wild_points
    return rules.rank_points[rank_of(card)]


@compiled
def top_discard(table: Table) -> int:
    return table.discards[table.discard_size - 1] if table.discard_size else NO_CARD


@compiled
def insert_card(cards: Array, size: int, card: int) -> None:
    """Add a card to a sorted row that holds `size` cards."""
    while size > 0 and cards[size - 1] > card:
        cards[size] = cards[size - 1]
        size -= 1
    cards[size] = card


@compiled
def remove_card(cards: Array, size: int, card: int) -> bool:
    """Take one copy out of a sorted row, and say whether there was one."""
    for index in range(size):
        if cards[index] == card:
            for later in range(index + 1, size):
                cards[later - 1] = cards[later]
            cards[size - 1] = 0
            return True
    return False
