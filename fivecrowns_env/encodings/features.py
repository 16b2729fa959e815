"""The `features-v1` encoding: `raw-v1`, a summary, and a row for each card that could be thrown."""

from fivecrowns_env._core.intrinsics import bit_count, clear_record, copy_bytes, scratch
from fivecrowns_env._core.jit import compiled, standalone
from fivecrowns_env._core.knowledge import laps, left_of, refusals_of_rank
from fivecrowns_env._core.lookahead import LOOKAHEAD, Lookahead, lane_of, look_ahead, score_discards
from fivecrowns_env._core.melds import LANES
from fivecrowns_env._core.partners import RUN_REACH, adjacent_ranks, near_ranks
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
from fivecrowns_env.encodings import raw
from fivecrowns_env.encodings.base import Encoding
from fivecrowns_env.encodings.raw import RAW_SIZE, write_raw
from fivecrowns_env.encodings.slots import Slots

SUMMARY_SLOTS = Slots(
    discarding="1 if you hold a card to discard.",
    last_turn="1 if someone is out.",
    dealt="(The cards dealt − 3) / 5.",
    inverse_dealt="3 / the cards dealt.",
    inverse_opponents="1 / the number of opponents.",
    capped_laps="The laps, up to 15, / 5.",
    inverse_laps="1 / (1 + the laps).",
    wilds="The wilds among the cards / 2.",
    least_score="The lowest score that a discard leaves, up to 200, / 25.",
    least_lookahead="The lowest look-ahead, up to 200, / 25.",
    best_out_chance="2 × the best chance to be out after the next draw.",
    loose_cards="The loose plain cards / 4.",
    next_known_count="The next player's known cards, up to 4, / 2.",
    most_known_count="The most known cards of any opponent, up to 4, / 2.",
    mean_known_count="The opponents' mean known cards, up to 4, / 2.",
    next_thrown="(14 − the rank that the next player last threw) / 6, or 0.",
    lowest_thrown="The same, for the lowest last throw by any opponent.",
    wild_chance="4 × the chance to draw a wild.",
    next_is_out="1 if the next player is out.",
    may_declare="1 if declaring is open.",
)
ROW_SLOTS = Slots(
    present="1 if the row is in use.",
    offered="1 if it is the top discard, not yet taken.",
    wild="1 if it is wild.",
    points="Its points, up to 50, / 10.",
    score="The score that throwing it leaves, up to 200, / 25.",
    score_behind="That score's excess over the best, up to 30, / 5.",
    goes_out="1 if that score is 0.",
    lookahead="The look-ahead after throwing it, up to 200, / 25.",
    lookahead_behind="That look-ahead's excess over the best, up to 18, / 3.",
    out_chance="4 × the chance that the next turn ends on 0.",
    nearly_out_chance="4 × the chance that the next turn ends on 5 or less.",
    improving_chance="4 × the chance that the next turn ends at least 5 lower.",
    loose="1 if it is loose in a best layout of all the cards.",
    twin="1 if you hold an identical card.",
    own_of_rank="Your other cards of its rank.",
    own_near="The ranks near it that you hold.",
    loose_of_rank="Your other loose cards of its rank.",
    loose_near="The ranks near it that you hold loose.",
    loose_adjacent="The ranks adjacent to it that you hold loose.",
    next_of_rank="The next player's known cards of its rank.",
    next_near="The ranks near it that the next player is known to hold.",
    next_adjacent="The ranks adjacent to it that the next player is known to hold.",
    refused_near="The ranks near it that the next player refused.",
    refused="1 if the next player refused this card.",
    refused_of_rank="The suits of its rank that the next player refused.",
    drawable_of_rank="The drawable copies of its rank / 4.",
    drawable_near="The drawable copies of its suit within two ranks / 4.",
    card="Its card number / 64.",
)
CARD_SLOTS = SUMMARY_SLOTS + Slots(
    cards=(MAX_HAND, "A row for each different card, in order of number, then zeros.", ROW_SLOTS)
)
SUMMARY, ROW = SUMMARY_SLOTS.offsets(), ROW_SLOTS.offsets()
SUMMARY_SIZE, ROW_SIZE, CARD_FEATURES_SIZE = SUMMARY_SLOTS.size, ROW_SLOTS.size, CARD_SLOTS.size
FEATURES_SIZE = RAW_SIZE + CARD_FEATURES_SIZE
CARD_SCALE = 64  # a power of two, so that the number comes back exactly

# A set of plain cards as the ranks held in each suit, and the count of each rank.
_SPREAD = record(ranks=("i8", SUITS), of_rank=("i8", KING + 2))
# The drawable copies of each plain card, with empty ranks at both ends, so no step needs a test.
_PADDING = SUITS * RUN_REACH
_PADDED = record(copies=("i1", JOKER + 2 * _PADDING))


@compiled
def _spread(cards: Array, size: int, wild: int, spread: Array) -> None:
    clear_record(spread)
    for index in range(size):
        card = cards[index]
        is_plain = (card != JOKER) & (rank_of(card) != wild)
        spread.ranks[suit_of(card)] |= is_plain << rank_of(card)
        spread.of_rank[rank_of(card)] += is_plain


@compiled
def _count_plain_copies(lookahead: Lookahead, padded: Array) -> None:
    clear_record(padded)
    copy_bytes(padded.copies, _PADDING, lookahead.drawable, 0, JOKER)
    for suit in range(SUITS):
        padded.copies[_PADDING + card_of(lookahead.hand.wild, suit)] = 0


@compiled
def _write_summary(
    table: Table, seat: int, lookahead: Lookahead, out: Array, rules: PackedRules
) -> None:
    left, hand = left_of(table, seat, rules), lookahead.hand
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
        best_mean = min(best_mean, lookahead.mean[lane])
        best_out = max(best_out, lookahead.out[lane])
    drawable_wilds = lookahead.drawable[JOKER]
    for suit in range(SUITS):
        drawable_wilds += lookahead.drawable[card_of(table.wild, suit)]
    thrown = table.last_thrown[left]

    out[SUMMARY.discarding] = table.hand_size[seat] > table.wild
    out[SUMMARY.last_turn] = table.went_out != NOBODY
    out[SUMMARY.dealt] = (table.wild - 3) / 5
    out[SUMMARY.inverse_dealt] = 3 / table.wild
    out[SUMMARY.inverse_opponents] = 1 / max(1, rivals)
    out[SUMMARY.capped_laps] = min(laps(table), 15.0) / 5
    out[SUMMARY.inverse_laps] = 1 / (1 + laps(table))
    out[SUMMARY.wilds] = hand.wilds / 2
    out[SUMMARY.least_score] = min(lookahead.least, 200) / 25
    out[SUMMARY.least_lookahead] = min(best_mean, 200.0) / 25
    out[SUMMARY.best_out_chance] = best_out * 2
    out[SUMMARY.loose_cards] = bit_count(lookahead.loose) / 4
    out[SUMMARY.next_known_count] = min(table.known_size[left], 4) / 2
    out[SUMMARY.most_known_count] = min(most_known, 4) / 2
    out[SUMMARY.mean_known_count] = min(all_known / max(1, rivals), 4.0) / 2
    out[SUMMARY.next_thrown] = 0.0 if thrown == NO_CARD else (KING + 1 - rank_of(thrown)) / 6
    out[SUMMARY.lowest_thrown] = (KING + 1 - lowest_thrown) / 6
    out[SUMMARY.wild_chance] = drawable_wilds / lookahead.drawable_total * 4
    out[SUMMARY.next_is_out] = table.went_out == left
    out[SUMMARY.may_declare] = rules.manual and table.went_out == NOBODY


@standalone
def write_card_features(
    table: Table, seat: int, lookahead: Lookahead, out: Array, rules: PackedRules
) -> None:
    """Write the summary and the rows from a finished lookahead."""
    for slot in range(CARD_FEATURES_SIZE):
        out[slot] = 0
    _write_summary(table, seat, lookahead, out, rules)
    left, hand, wild = left_of(table, seat, rules), lookahead.hand, table.wild
    mine, theirs, loose = scratch(_SPREAD), scratch(_SPREAD), scratch(_SPREAD)
    _spread(lookahead.cards, lookahead.size, wild, mine)
    _spread(table.known[left], table.known_size[left], wild, theirs)
    clear_record(loose)
    for place in range(hand.plain):
        is_loose = lookahead.loose >> place & 1
        loose.ranks[hand.suit[place]] |= is_loose << hand.rank[place]
        loose.of_rank[hand.rank[place]] += is_loose
    best_mean = float(NO_BOUND)
    for lane in range(LANES):
        best_mean = min(best_mean, lookahead.mean[lane])
    padded = scratch(_PADDED)
    _count_plain_copies(lookahead, padded)

    at = SUMMARY_SIZE - ROW_SIZE
    for index in range(lookahead.size):
        card = lookahead.cards[index]
        if index and card == lookahead.cards[index - 1]:
            out[at + ROW.twin] = 1
            continue
        at += ROW_SIZE
        row = out[at:]
        lane, rank, suit = lane_of(hand, card), rank_of(card), suit_of(card)
        row[ROW.present] = 1
        row[ROW.offered] = card == lookahead.offered
        row[ROW.wild] = is_wild(card, wild)
        row[ROW.points] = min(card_points(card, wild, rules), 50) * 0.1
        row[ROW.score] = min(lookahead.score[lane], 200) * 0.04
        row[ROW.score_behind] = min(lookahead.score[lane] - lookahead.least, 30) * 0.2
        row[ROW.goes_out] = lookahead.score[lane] == 0
        row[ROW.lookahead] = min(lookahead.mean[lane], 200.0) * 0.04
        row[ROW.lookahead_behind] = min(lookahead.mean[lane] - best_mean, 18.0) / 3
        row[ROW.out_chance] = lookahead.out[lane] * 4
        row[ROW.nearly_out_chance] = lookahead.nearly_out[lane] * 4
        row[ROW.improving_chance] = lookahead.improves[lane] * 4
        row[ROW.card] = card / CARD_SCALE
        if is_wild(card, wild):
            continue
        near, is_loose = near_ranks(rank, rules), lookahead.loose >> lane & 1
        row[ROW.loose] = is_loose
        row[ROW.own_of_rank] = mine.of_rank[rank] - 1
        row[ROW.own_near] = bit_count(mine.ranks[suit] & near)
        row[ROW.loose_of_rank] = loose.of_rank[rank] - is_loose
        row[ROW.loose_near] = bit_count(loose.ranks[suit] & near)
        row[ROW.loose_adjacent] = bit_count(loose.ranks[suit] & adjacent_ranks(1 << rank))
        row[ROW.next_of_rank] = theirs.of_rank[rank]
        row[ROW.next_near] = bit_count(theirs.ranks[suit] & near)
        row[ROW.next_adjacent] = bit_count(theirs.ranks[suit] & adjacent_ranks(1 << rank))
        row[ROW.refused_near] = bit_count(table.refused[left, suit] & near)
        row[ROW.refused] = table.refused[left, suit] >> rank & 1
        drawable_of_rank = drawable_near = 0
        for other_suit in range(SUITS):
            drawable_of_rank += lookahead.drawable[card_of(rank, other_suit)]
        for step in range(-RUN_REACH, RUN_REACH + 1):
            drawable_near += (step != 0) * padded.copies[card + SUITS * (step + RUN_REACH)]
        row[ROW.refused_of_rank] = refusals_of_rank(table, left, rank)
        row[ROW.drawable_of_rank] = drawable_of_rank / 4
        row[ROW.drawable_near] = drawable_near / 4


@compiled
def write_features(table: Table, seat: int, out: Array, rules: PackedRules) -> int:
    write_raw(table, seat, out, rules)
    card_features = out[RAW_SIZE:]
    if table.hand_size[seat]:
        lookahead = scratch(LOOKAHEAD)
        score_discards(lookahead, table, seat, rules)
        look_ahead(lookahead, rules)
        write_card_features(table, seat, lookahead, card_features, rules)
    else:  # sitting out a tie-break
        for slot in range(CARD_FEATURES_SIZE):
            card_features[slot] = 0
    return FEATURES_SIZE


ENCODING = Encoding("features-v1", raw.SLOTS + CARD_SLOTS, write_features)
