import itertools
from collections import Counter

import pytest
from helpers import PRESETS, dealt, play, positions, tables
from hypothesis import given, settings
from hypothesis import strategies as st

import fivecrowns_env as fc


def drawable(view):
    if not view.stock_size:
        return Counter(view.discards)
    others = [card for seat, cards in enumerate(view.known) if seat != view.seat for card in cards]
    unseen = Counter(view.rules.pack(view.players)) - Counter([*view.hand, *view.discards, *others])
    return unseen & Counter(view.restocked) if view.restocked else unseen


def brute_force(view, card):
    kept, draws = list(view.hand), drawable(view)
    kept.remove(card)
    after = {new: fc.best_discard([*kept, new], view.wild, view.rules)[1].points for new in draws}
    scores = [after[new] for new in draws.elements()]
    now = fc.score(kept, view.wild, view.rules).points
    return card, now, sum(scores) / len(scores), scores.count(0) / len(scores)


def check_ratings(view):
    rows = fc.rate_discards(view)
    assert sorted(rows) == sorted(brute_force(view, card) for card in set(view.hand))
    if view.went_out is None:
        assert rows == sorted(rows, key=lambda row: (row.expected_points, row.points))
    else:
        assert rows[0].card == fc.best_discard(view.hand, view.wild, view.rules)[0]


def discarding(game, greediness):
    views = (each.view() for each in positions(game, 0, greediness))
    return (view for view in views if view.phase == "discard")


@settings(max_examples=60)
@given(tables(), st.integers(0, 1000))
def test_ratings_match_brute_force_under_any_rules(table, seed):
    for view in itertools.islice(discarding(fc.Game(*table, seed), 0.9), 0, 12, 3):
        check_ratings(view)


@pytest.mark.parametrize("preset", PRESETS)
def test_ratings_follow_the_stock_through_reshuffles(preset):
    rules = fc.Rules.preset(preset, decks=1, rounds=[11], max_turns=20, declare="manual")
    views = list(discarding(fc.Game(rules, 4, seed=1), 0))
    empty = [view for view in views if not view.stock_size]
    restocked = [view for view in views if view.stock_size and view.restocked]
    assert empty and restocked
    for view in empty[:3] + restocked[:6]:
        check_ratings(view)


def test_a_pair_is_worth_keeping_until_the_last_turn():
    game = play(dealt("KS KH 4D", "5S 6S 7S", then="9C 8C 10T"), "draw")
    best = fc.rate_discards(game.view())[0]
    # Of 111 unseen cards, eight kings and sixteen wilds complete the pair.
    assert (best.card, best.points, best.out_chance) == ("8C", 30, 24 / 111)
    play(game, "discard 8C, draw, discard 10T, draw")
    assert fc.rate_discards(game.view())[0].card == "KH"


def test_only_a_seat_that_must_discard_has_ratings():
    game = dealt("5S 6S 7S", "KS KH 4D", then="9C 8C", last_turn=False)
    with pytest.raises(fc.IllegalAction, match="draw or take a card first"):
        fc.rate_discards(game.view())
    with pytest.raises(fc.IllegalAction, match="not the turn of seat 1"):
        fc.rate_discards(play(game, "draw").view(1))
    with pytest.raises(fc.IllegalAction, match="the game is over"):
        fc.rate_discards(play(game, "discard 8C").view())
    with pytest.raises(TypeError, match="expected a View"):
        fc.rate_discards(game)
