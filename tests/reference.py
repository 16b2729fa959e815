"""A plain brute-force scorer, written from the rules alone. It shares no code with the engine."""

from functools import cache
from itertools import combinations

RANKS = ["A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"]


def rank(card):
    return RANKS.index(card[:-1]) + 1


def is_wild(card, wild):
    return card == "JK" or rank(card) == wild


def points(card, wild, rules):
    if card == "JK":
        return rules.joker_points
    if rank(card) == wild and rules.wild_points != "face":
        return rules.wild_points
    return rank(card) if rank(card) <= 10 else rules.court_points[rank(card) - 11]


def is_meld(cards, wild, rules):
    plain = [card for card in cards if not is_wild(card, wild)]
    if len(cards) < 3:
        return False
    if not plain:
        return rules.all_wild
    if rules.max_wilds != "any" and len(cards) - len(plain) > rules.max_wilds:
        return False
    ranks = [rank(card) for card in plain]
    if len(set(ranks)) == 1:
        return True
    if len({card[-1] for card in plain}) > 1:
        return False
    lowest, highest = rules.ranks
    suit_length = highest - lowest + 1
    in_sequence = len(set(ranks)) == len(ranks) and max(ranks) - min(ranks) < len(cards)
    return rules.flush or (in_sequence and len(cards) <= suit_length)


def scorer(hand, wild, rules):
    """A function that scores any part of the hand, given as a mask, by trying every meld."""
    melds = [
        sum(1 << place for place in places)
        for size in range(3, len(hand) + 1)
        for places in combinations(range(len(hand)), size)
        if is_meld([hand[place] for place in places], wild, rules)
    ]

    @cache
    def least(left):
        if not left:
            return 0
        first = left & -left
        best = points(hand[first.bit_length() - 1], wild, rules) + least(left ^ first)
        for meld in melds:
            if best and meld & first and meld & left == meld:
                best = min(best, least(left ^ meld))
        return best

    return least


def score(hand, wild, rules):
    return scorer(hand, wild, rules)((1 << len(hand)) - 1)


def discard_scores(hand, wild, rules):
    least, whole = scorer(hand, wild, rules), (1 << len(hand)) - 1
    return {card: least(whole ^ 1 << place) for place, card in enumerate(hand)}
