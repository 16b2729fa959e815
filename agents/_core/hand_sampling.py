"""Guess the opponents' hands from their play.

A hand dealt blindly is far worse than one that somebody has worked on for five turns, and a search
that believes in it never fears the end of the round. So each guess is given as many turns to
improve as its owner had, and one of several guesses is kept, by how well it explains their moves.
"""

import math
from typing import Any

from fivecrowns_env._core.intrinsics import bit_count, copy_record, lowest_bit, scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.melds import HAND, Hand, load_hand
from fivecrowns_env._core.partners import ALL_RANKS, STRANGERS, partnership
from fivecrowns_env._core.rng import random_below, random_fraction, random_word, shuffle
from fivecrowns_env._core.solver import NO_BOUND, all_plain, solve
from fivecrowns_env._core.state import (
    MAX_HAND,
    MAX_PACK,
    NO_CARD,
    SUITS,
    Array,
    PackedRules,
    Table,
    insert_card,
    is_wild,
    rank_of,
    record,
    remove_card,
)

_MOST_TURNS = 10  # of improvement
CLUES = 10
# The log-odds that each clue gives a guess of being the real hand, in the order of `read_clues`.
# `train.fit.hand_sampling` fits them.
WITH_RUNS = (-1.49, -0.32, -0.26, 0.66, -0.39, -1.47, 0.05, -0.67, -0.17, 0.39)
WITH_FLUSHES = (-1.35, -0.48, 0.27, -0.11, 0.19, -0.68, -0.67, -0.78, -0.05, -0.12)

GUESS = record(score="i8", cards=("i1", MAX_HAND), stock=("i1", MAX_PACK), clues=("f8", CLUES))


@compiled
def turns_taken(table: Table, seat: int, rules: PackedRules) -> int:
    playing = bit_count(table.playing)
    before = (seat - table.starter) % rules.players if playing == rules.players else playing - 1
    return (table.turns + playing - 1 - before) // playing


@compiled
def _known_places(table: Table, seat: int, hand: Hand) -> int:
    """The hand's plain cards that everyone knows of, as a mask."""
    places, index = 0, table.known_size[seat] - 1
    for place in range(hand.plain):
        while index >= 0 and table.known[seat, index] > hand.card[place]:
            index -= 1
        if index >= 0 and table.known[seat, index] == hand.card[place]:
            places |= 1 << place
            index -= 1
    return places


@compiled
def _partners(hand: Hand, among: int, card: int, rules: PackedRules) -> int:
    count = 0
    while among:
        place = lowest_bit(among)
        among &= among - 1
        count += partnership(card, hand.card[place], rules) != STRANGERS
    return count


@compiled
def _least_wanted(table: Table, seat: int, hand: Hand, rules: PackedRules) -> int:
    """A quick discard among the hidden loose cards: high, and with few partners."""
    loose = solve(hand, all_plain(hand), hand.wilds, hand.jokers, NO_BOUND, rules)[1]
    options, worst, most = loose & ~_known_places(table, seat, hand), NO_CARD, -1000
    while options:
        place = lowest_bit(options)
        options &= options - 1
        card = hand.card[place]
        burden = hand.points[place] - 5 * _partners(hand, loose ^ 1 << place, card, rules)
        if burden > most:
            worst, most = card, burden
    return worst


@compiled
def make_guess(table: Table, seat: int, seed: int, guess: Any, rules: PackedRules) -> None:
    """Deal the seat's hidden cards anew, from the stock and themselves, and let them improve."""
    hand, size, cards, stock = scratch(HAND), table.hand_size[seat], guess.cards, guess.stock
    pool, matched = table.stock_size, 0
    for index in range(MAX_PACK):
        stock[index] = table.stock[index]
    for index in range(size):
        card = table.hands[seat, index]
        if matched < table.known_size[seat] and table.known[seat, matched] == card:
            cards[matched] = card
            matched += 1
        else:
            stock[pool] = card
            pool += 1
    for held in range(matched, size):
        pick = random_below(seed, held, pool)
        insert_card(cards, held, stock[pick])
        pool -= 1
        stock[pick] = stock[pool]
    for turn in range(min(turns_taken(table, seat, rules), _MOST_TURNS)):
        pick = random_below(seed, MAX_HAND + turn, pool)
        insert_card(cards, size, stock[pick])
        load_hand(hand, cards, size + 1, table.wild, rules)
        thrown = _least_wanted(table, seat, hand, rules)
        if thrown != NO_CARD:
            stock[pick] = thrown
        remove_card(cards, size + 1, stock[pick])


@compiled
def read_clues(table: Table, seat: int, cards: Array, clues: Array, rules: PackedRules) -> int:
    """Measure how a hand sits with the seat's moves, and return its score."""
    hand = scratch(HAND)
    load_hand(hand, cards, table.hand_size[seat], table.wild, rules)
    score, loose = solve(hand, all_plain(hand), hand.wilds, hand.jokers, NO_BOUND, rules)
    known, thrown = _known_places(table, seat, hand), table.last_thrown[seat]
    refused_pairs = refused_melds = above_thrown = 0
    for suit in range(SUITS):
        ranks = table.refused[seat, suit] & ~(1 << table.wild) & ALL_RANKS
        while ranks:
            card = SUITS * (lowest_bit(ranks) - 1) + suit
            ranks &= ranks - 1
            partners = _partners(hand, loose, card, rules)
            refused_pairs += partners == 1
            refused_melds += partners > 1
    thrown_partners = 0
    if thrown != NO_CARD and not is_wild(thrown, table.wild):
        thrown_partners = _partners(hand, all_plain(hand), thrown, rules)
        for place in range(hand.plain):
            if loose >> place & 1 and hand.rank[place] > rank_of(thrown):
                alone = _partners(hand, loose ^ 1 << place, hand.card[place], rules) == 0
                above_thrown += (hand.rank[place] - rank_of(thrown)) * (2 if alone else 1)
    clues[0] = bit_count(known & loose)
    clues[1] = hand.wilds
    clues[2] = bit_count(loose)
    clues[3] = math.log1p(score)
    clues[4] = refused_pairs
    clues[5] = refused_melds
    clues[6] = math.log1p(above_thrown)
    clues[7] = thrown_partners
    clues[8] = hand.wilds * bit_count(known)
    clues[9] = bit_count(loose) * turns_taken(table, seat, rules) / 5
    return score


@compiled
def likelihood(table: Table, seat: int, guess: Any, rules: PackedRules) -> float:
    """How well a guess explains the seat's play, up to a factor. This fills in its score."""
    guess.score = read_clues(table, seat, guess.cards, guess.clues, rules)
    if not turns_taken(table, seat, rules):
        return 1.0
    weights = WITH_FLUSHES if rules.flush else WITH_RUNS
    odds = 0.0 if guess.score else -30.0  # with a complete hand, they would be out
    for clue in range(CLUES):
        odds += weights[clue] * guess.clues[clue]
    return math.exp(odds)


@compiled
def guess_hands(table: Table, seat: int, seed: int, guesses: int, rules: PackedRules) -> None:
    """Improve on `deal_hidden`, for the seat to move.

    A guess swaps cards with the stock, so the deal stands once the first stock has run out.
    """
    if table.reshuffles or table.stock_size == 0 or not guesses:
        return
    guess, kept = scratch(GUESS), scratch(GUESS)
    for other in range(rules.players):
        hidden = table.hand_size[other] - table.known_size[other]
        if other == seat or not hidden or not turns_taken(table, other, rules):
            continue
        stream, total = random_word(seed, other), 0.0
        for attempt in range(guesses):
            make_guess(table, other, random_word(stream, 2 * attempt), guess, rules)
            weight = likelihood(table, other, guess, rules)
            total += weight
            if random_fraction(stream, 2 * attempt + 1) * total <= weight:
                copy_record(kept, guess)
        for index in range(table.hand_size[other]):
            table.hands[other, index] = kept.cards[index]
        for index in range(table.stock_size):
            table.stock[index] = kept.stock[index]
    shuffle(table.stock, table.stock_size, random_word(seed, seat))
