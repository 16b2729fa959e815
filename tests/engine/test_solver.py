import itertools
from collections import Counter

import numpy as np
import pytest
import reference
from helpers import MELD_RULES, PRESETS
from hypothesis import given, settings
from hypothesis import strategies as st

import fivecrowns_env as fc
from fivecrowns_env._core.solver import NO_BOUND, score_cards, scores_zero
from fivecrowns_env.odds import round_odds
from fivecrowns_env.rules import packed_rules


@st.composite
def contested_hands(draw, smallest=0):
    """Cards from a few ranks and suits, so that books and runs want the same ones."""
    changes = draw(st.fixed_dictionaries(MELD_RULES))
    rules = fc.Rules.preset(draw(st.sampled_from(PRESETS)), **changes)
    dice, wild = draw(st.randoms(use_true_random=True)), draw(st.integers(3, 13))
    low, width = dice.randint(1, 10), dice.choice([3, 4, 6, 13])
    suits = dice.sample("SHDC", dice.randint(1, 4)) + ["T"] * dice.randint(0, 1)
    pack = list(rules.pack())
    dice.shuffle(pack)
    wilds = [card for card in pack if card.is_wild(wild)][: dice.choice([0, 0, 1, 1, 2, 3, 5])]
    plain = [card for card in pack if not card.is_wild(wild)]
    plain.sort(key=lambda card: not (low <= card.rank < low + width and card.suit in suits))
    return (wilds + plain)[: dice.randint(smallest, 14)], wild, rules


def check_layout(layout, hand, wild, rules):
    assert Counter(itertools.chain(layout.loose, *layout.melds)) == Counter(hand)
    assert all(reference.is_meld(meld, wild, rules) for meld in layout.melds)
    assert layout.points == sum(reference.points(card, wild, rules) for card in layout.loose)
    assert list(layout.loose) == sorted(layout.loose, key=lambda card: card.number)


@pytest.mark.parametrize("preset", PRESETS)
def test_every_three_card_hand_matches_brute_force(preset):
    rules = fc.Rules.preset(preset, decks=3)
    for hand in itertools.combinations_with_replacement(sorted(set(rules.pack())), 3):
        assert fc.score(hand, 3, rules).points == reference.score(hand, 3, rules), hand


@settings(max_examples=1500)
@given(contested_hands(smallest=1))
def test_scores_and_discards_match_brute_force(case):
    hand, wild, rules = case
    least, whole = reference.scorer(hand, wild, rules), (1 << len(hand)) - 1
    layout = fc.score(hand, wild, rules)
    assert layout.points == least(whole)
    check_layout(layout, hand, wild, rules)

    left = {card: least(whole ^ 1 << place) for place, card in enumerate(hand)}
    card, layout = fc.best_discard(hand, wild, rules)
    assert card == min(hand, key=lambda each: (left[each], each.is_wild(wild), -each.number))
    assert layout.points == left[card]
    hand.remove(card)
    check_layout(layout, hand, wild, rules)


@settings(max_examples=1000)
@given(contested_hands(smallest=3))
def test_the_engines_quick_test_for_going_out_agrees_with_the_solver(case):
    hand, wild, rules = case
    layout, packed = fc.score(hand, wild, rules), packed_rules(rules, None)
    for cards, complete in ((hand, layout.points == 0), (sum(layout.melds, ()), True)):
        numbers = np.array(sorted(card.number for card in cards), np.int8)
        assert scores_zero(numbers, len(numbers), wild, packed[0]) == complete


@pytest.mark.parametrize(
    ("hand", "wild", "rules", "points"),
    [
        ("", 3, "five-crowns", 0),
        ("7H 8H 9H 9S 9D", 5, "five-crowns", 7 + 8),
        ("JS JS JD", 4, "five-crowns", 0),
        ("8D 9D 9D 10D", 4, "five-crowns", 9),
        ("KS QS 3S", 5, "five-crowns", 28),
        ("4S 5S 6S 7S 8S 9S 10S JS QS KS JK JK JK JK", 3, "five-crowns", 0),
        ("2C 9C KC", 4, "three-thirteen", 0),
        ("KC 5D 5H", 5, "three-thirteen", 10 + 15 + 15),
        ("KC AD 5H", 5, "three-thirteen-classic", 10 + 1 + 5),
    ],
)
def test_hands_at_the_table(hand, wild, rules, points):
    assert fc.score(hand, wild, rules).points == points


def test_a_wild_stands_in_its_place_in_a_run():
    assert fc.score("JD KS 7C 9D", wild=7) == fc.Layout(13, (("9D", "7C", "JD"),), ("KS",))
    assert fc.score("QH KH JK", wild=3).melds == (("JK", "QH", "KH"),)
    assert fc.score("9H JH QH 3S 3D JK", wild=3).melds == (("3D", "9H", "3S", "JH", "QH", "JK"),)


@pytest.mark.parametrize("typed", ["10h, q♥️  5★,joker", ["TH", "Q♡ 5*", "jk"], "10♥\tqh\n5⭐ 🃏"])
def test_cards_as_people_type_them(typed):
    assert fc.score(typed, wild="k") == fc.score(["10H", "QH", "5T", "JK"], wild=13)


@pytest.mark.parametrize(
    ("hand", "wild", "message"),
    [
        ("9X", 3, "unknown card '9X'"),
        ([7], 3, "unknown card 7"),
        ("2H", 3, "2H is not in the five-crowns pack"),
        ([["9H"]], 3, "unknown card"),
        (["JK"] * 15, 3, "at most 14"),
        ("9H 9H 9H", 3, "3 copies of 9H"),
        (itertools.repeat("9H"), 3, "at most 14"),
        (itertools.repeat(""), 3, "at most 14"),
        ("9H", 2, "wild rank"),
        ("9H", 7.0, "wild rank"),
    ],
)
def test_bad_hands_name_the_cause(hand, wild, message):
    with pytest.raises(fc.CardError, match=message):
        fc.score(hand, wild)


def test_odds_agree_with_the_published_figures():
    rows = {row.cards: row for row in round_odds("five-crowns", deals=100_000)}
    assert list(rows) == list(range(3, 14))
    assert (rows[3].wilds_in_pack, rows[3].pack) == (16, 116)
    assert round(rows[3].dealt_complete, 3) == 0.105
    assert [round(rows[n].mean_wilds, 1) for n in (3, 13)] == [0.4, 1.8]
    assert [round(rows[n].at_least_one_wild, 2) for n in (3, 13)] == [0.36, 0.87]
    published = {
        3: (0.26, 0.367),
        5: (0.03, 0.047),
        6: (0.12, 0.175),
        8: (0.026, 0.039),
        11: (0.035, 0.05),
    }
    for cards, (stock, either) in published.items():
        noise = 3 * (either * (1 - either) * (1 / 40_000 + 1 / 100_000)) ** 0.5
        rounding = 0.005 if stock > 0.1 else 0.0005
        assert rows[cards].out_after_drawing == pytest.approx(stock, abs=noise + rounding)
        assert rows[cards].out_from_either_pile == pytest.approx(either, abs=noise)


@pytest.mark.parametrize("preset", ["five-crowns", "three-thirteen-classic"])
def test_the_quick_test_for_going_out_misses_no_hand(preset):
    """The cards come from a corner of the pack, so that many of the hands meld."""
    rules, dice, melded = fc.Rules.preset(preset), np.random.default_rng(0), 0
    packed, pack = packed_rules(rules, 4), [card.number for card in rules.pack(4)]
    for _ in range(6000):
        wild, top, suits = int(dice.integers(3, 14)), dice.integers(8, 14), dice.integers(1, 4)
        corner = [c for c in pack if c // 5 + 1 in (wild, 14) or (c % 5 < suits and c // 5 < top)]
        hand = np.sort(dice.permutation(corner)[:wild]).astype(np.int8)
        is_out = score_cards(hand, len(hand), wild, NO_BOUND, packed[0]) == 0
        assert scores_zero(hand, len(hand), wild, packed[0]) == is_out
        melded += is_out
    assert melded > 500
