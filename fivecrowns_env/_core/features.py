"""What `features-v1` adds to `raw-v1`: a summary, then a row for each card that could be thrown.

docs/observations.md explains each slot.
"""

from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.machine import bit_count, clear_record, scratch
from fivecrowns_env._core.melds import LANES
from fivecrowns_env._core.outlook import OUTLOOK, Outlook, lane_of, look_ahead, score_discards
from fivecrowns_env._core.raw import RAW_SIZE, laps, left_of, write_raw
from fivecrowns_env._core.solver import NO_BOUND
from fivecrowns_env._core.state import (
    JOKER,
    KING,
    MAX_HAND,
    NO_CARD,
    NOBODY,
    SUITS,
    Array,
    PackedRules,
    Table,
    card_of,
    card_points,
    is_wild,
    rank_of,
    record,
    suit_of,
)

SUMMARY_SIZE = 20
ROW_SIZE = 28
ADDED_SIZE = SUMMARY_SIZE + MAX_HAND * ROW_SIZE
FEATURES_SIZE = RAW_SIZE + ADDED_SIZE

# The slots that code reads, in the summary and in a row.
DISCARDING, MAY_DECLARE = 0, 19
PRESENT, OFFERED, GOES_OUT, MEAN_BEHIND, CARD_NUMBER = 0, 1, 6, 8, 27
CARD_SCALE = 64  # a power of two, so that the number comes back exactly

# A set of plain cards as the ranks held in each suit, and the count of each rank.
_SPREAD = record(ranks=("i8", SUITS), of_rank=("i8", KING + 2))


@compiled
def _spread(cards: Array, size: int, wild: int, spread: Array) -> int:
    """Fill a spread, and return the number of wilds."""
    clear_record(spread)
    wilds = 0
    for index in range(size):
        card = cards[index]
        if is_wild(card, wild):
            wilds += 1
        else:
            spread.ranks[suit_of(card)] |= 1 << rank_of(card)
            spread.of_rank[rank_of(card)] += 1
    return wilds


@compiled
def near_ranks(rank: int, rules: PackedRules) -> int:
    """A bit for each rank of a card's own suit that could share a meld of three with it."""
    return (0x3FFE if rules.flush else 0b11011 << rank >> 2) & ~(1 << rank)


@compiled
def refusals_of_rank(table: Table, seat: int, rank: int) -> int:
    count = 0
    for suit in range(SUITS):
        count += table.refused[seat, suit] >> rank & 1
    return count


@compiled
def _write_summary(
    table: Table, seat: int, outlook: Outlook, out: Array, rules: PackedRules
) -> None:
    left, hand = left_of(table, seat, rules), outlook.hand
    rivals = most_known = all_known = 0
    lowest_thrown = KING + 1
    for other in range(rules.players):
        if other != seat and table.hand_size[other]:
            rivals += 1
            all_known += table.known_size[other]
            most_known = max(most_known, table.known_size[other])
            if table.last_thrown[other] != NO_CARD:
                lowest_thrown = min(lowest_thrown, rank_of(table.last_thrown[other]))
    best_mean, best_out = float(NO_BOUND), 0.0
    for lane in range(LANES):
        best_mean = min(best_mean, outlook.mean[lane])
        best_out = max(best_out, outlook.out[lane])
    drawable_wilds = outlook.drawable[JOKER]
    for suit in range(SUITS):
        drawable_wilds += outlook.drawable[card_of(table.wild, suit)]
    thrown = table.last_thrown[left]

    out[DISCARDING] = table.hand_size[seat] > table.wild
    out[1] = table.went_out != NOBODY
    out[2] = (table.wild - 3) / 5
    out[3] = 3 / table.wild
    out[4] = 1 / max(1, rivals)
    out[5] = min(laps(table), 15.0) / 5
    out[6] = 1 / (1 + laps(table))
    out[7] = hand.wilds / 2
    out[8] = min(outlook.least, 200) / 25
    out[9] = min(best_mean, 200.0) / 25
    out[10] = best_out * 2
    out[11] = bit_count(outlook.loose) / 4
    out[12] = min(table.known_size[left], 4) / 2
    out[13] = min(most_known, 4) / 2
    out[14] = min(all_known / max(1, rivals), 4.0) / 2
    out[15] = 0.0 if thrown == NO_CARD else (KING + 1 - rank_of(thrown)) / 6
    out[16] = (KING + 1 - lowest_thrown) / 6
    out[17] = drawable_wilds / outlook.drawable_total * 4
    out[18] = table.went_out == left
    out[MAY_DECLARE] = rules.manual and table.went_out == NOBODY


@compiled
def write_added(table: Table, seat: int, outlook: Outlook, out: Array, rules: PackedRules) -> None:
    """Write the summary and the rows from a finished outlook."""
    for slot in range(ADDED_SIZE):
        out[slot] = 0
    _write_summary(table, seat, outlook, out, rules)
    left, hand, wild = left_of(table, seat, rules), outlook.hand, table.wild
    mine, theirs, loose = scratch(_SPREAD), scratch(_SPREAD), scratch(_SPREAD)
    _spread(outlook.cards, outlook.size, wild, mine)
    _spread(table.known[left], table.known_size[left], wild, theirs)
    clear_record(loose)
    for place in range(hand.plain):
        if outlook.loose >> place & 1:
            loose.ranks[suit_of(hand.card[place])] |= 1 << hand.rank[place]
            loose.of_rank[hand.rank[place]] += 1
    best_mean = float(NO_BOUND)
    for lane in range(LANES):
        best_mean = min(best_mean, outlook.mean[lane])

    at = SUMMARY_SIZE - ROW_SIZE
    for index in range(outlook.size):
        card = outlook.cards[index]
        if index and card == outlook.cards[index - 1]:
            out[at + 13] = 1
            continue
        at += ROW_SIZE
        lane, rank, suit = lane_of(hand, card), rank_of(card), suit_of(card)
        out[at + PRESENT] = 1
        out[at + OFFERED] = card == outlook.offered
        out[at + 2] = is_wild(card, wild)
        out[at + 3] = min(card_points(card, wild, rules), 50) / 10
        out[at + 4] = min(outlook.score[lane], 200) / 25
        out[at + 5] = min(outlook.score[lane] - outlook.least, 30) / 5
        out[at + GOES_OUT] = outlook.score[lane] == 0
        out[at + 7] = min(outlook.mean[lane], 200.0) / 25
        out[at + MEAN_BEHIND] = min(outlook.mean[lane] - best_mean, 18.0) / 3
        out[at + 9] = outlook.out[lane] * 4
        out[at + 10] = outlook.nearly_out[lane] * 4
        out[at + 11] = outlook.improves[lane] * 4
        out[at + CARD_NUMBER] = card / CARD_SCALE
        if is_wild(card, wild):
            continue
        near, is_loose = near_ranks(rank, rules), outlook.loose >> lane & 1
        out[at + 12] = is_loose
        out[at + 14] = mine.of_rank[rank] - 1
        out[at + 15] = bit_count(mine.ranks[suit] & near)
        out[at + 16] = loose.of_rank[rank] - is_loose
        out[at + 17] = bit_count(loose.ranks[suit] & near)
        out[at + 18] = bit_count(loose.ranks[suit] & 0b101 << rank >> 1)
        out[at + 19] = theirs.of_rank[rank]
        out[at + 20] = bit_count(theirs.ranks[suit] & near)
        out[at + 21] = bit_count(theirs.ranks[suit] & 0b101 << rank >> 1)
        out[at + 22] = bit_count(table.refused[left, suit] & near)
        out[at + 23] = table.refused[left, suit] >> rank & 1
        drawable_of_rank = drawable_near = 0
        for other_suit in range(SUITS):
            drawable_of_rank += outlook.drawable[card_of(rank, other_suit)]
        for other_rank in range(max(1, rank - 2), min(KING, rank + 2) + 1):
            if other_rank != rank and other_rank != wild:
                drawable_near += outlook.drawable[card_of(other_rank, suit)]
        out[at + 24] = refusals_of_rank(table, left, rank)
        out[at + 25] = drawable_of_rank / 4
        out[at + 26] = drawable_near / 4


@compiled
def write_observation(
    table: Table, seat: int, out: Array, features: bool | None, rules: PackedRules
) -> None:
    """Write `raw-v1` if `features` is None, which spares compiling the rest; else `features-v1`."""
    write_raw(table, seat, out, rules)
    if features is not None:
        added = out[RAW_SIZE:]
        if table.hand_size[seat]:
            outlook = scratch(OUTLOOK)
            score_discards(outlook, table, seat, rules)
            look_ahead(outlook, rules)
            write_added(table, seat, outlook, added, rules)
        else:  # sitting out a tie-break
            for slot in range(ADDED_SIZE):
                added[slot] = 0


@compiled
def fill_observation(
    tables: Array, seat: int, out: Array, features: bool | None, packed: Array
) -> None:
    """`write_observation` for Python."""
    write_observation(tables[0], seat, out, features, packed[0])
