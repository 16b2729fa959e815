import pickle
from collections import Counter

import numpy as np
import pytest
from helpers import dealt, finished, play, positions, tables
from hypothesis import given, settings
from hypothesis import strategies as st

import fivecrowns_env as fc
from fivecrowns_env.encodings.registry import ENCODINGS


def stock_of(game):
    return Counter(game._table["stock"][0, : game.view().stock_size].tolist())


def numbers(cards):
    return Counter(card.number for card in cards)


def test_hidden_cards_and_the_seed_leave_no_trace():
    games = [
        play(dealt("4S 8H KD", other, then=f"JS 6C {drawn}", seed=seed), "draw, discard KD, draw")
        for other, drawn, seed in [("5S 9H QD", "7D", 1), ("JK 3H 10T", "QC", 2)]
    ]
    first, second = (game.view(0) for game in games)
    assert pickle.dumps(first) == pickle.dumps(second)
    assert (first.drawn, first.legal_actions) == (None, ())
    assert first.history == ((0, "draw", None), (0, "discard", "KD"), (1, "draw", None))
    assert first.sample(4).view(1) == second.sample(4).view(1)


@settings(max_examples=60)
@given(tables(), st.integers(0, 1000))
def test_a_sample_agrees_with_the_view_and_with_the_pack(table, seed):
    rules, players = table
    for step, game in enumerate(positions(fc.Game(rules, players, seed), seed, 0.2)):
        view = game.view((seed + step) % players)
        sample = view.sample(step)
        assert sample.view(view.seat) == view
        hands = [sample.view(seat).hand for seat in range(players)]
        held = sum(map(numbers, hands), numbers(view.discards) + stock_of(sample))
        assert held == numbers(rules.pack(players))
        assert all(
            Counter(known) <= Counter(hand) for known, hand in zip(view.known, hands, strict=True)
        )
        assert sample.view().drawn in (None, *sample.view().hand)
        if view.restocked:
            assert stock_of(sample) <= numbers(view.restocked)
        assert sample.view().sample(step).view() == sample.view()
        if step % 7 == 0:  # straight from the tables, as the environments do it
            for encoding in ENCODINGS.values():
                seen = [
                    encoding._write(each._table, view.seat, game._packed) for each in (game, sample)
                ]
                assert np.array_equal(*seen)
                assert seen[0] in encoding.space()


def test_samples_are_uniform():
    view = dealt("4S 8H KD", "5S 9H QD", then="JS").view()
    jokers = sum(view.sample(seed).view(1).hand.count("JK") for seed in range(4000))
    assert jokers / 4000 == pytest.approx(3 * 6 / 112, abs=0.02)


def test_after_a_reshuffle_the_stock_is_what_went_into_it():
    game = fc.Game(fc.Rules.preset("three-thirteen-classic", rounds=[13]), seed=1)
    while not game.view().restocked:
        if game.view().phase == "discard":
            play(game, f"discard {game.view().drawn}")
        else:
            play(game, "draw")
    view = game.view()
    for seed in range(20):
        assert stock_of(view.sample(seed)) == stock_of(game)
        assert view.sample(seed).view(1 - view.seat).hand == game.view(1 - view.seat).hand


def test_discarding_a_known_card_hides_its_twin():
    game = play(dealt("9H 4S KD", "5S 8H QD", then="9H"), "take")
    assert game.view(1).known[0] == ("9H",)
    assert play(game, "discard 9H").view(1).known[0] == ()


def test_a_view_is_a_frozen_snapshot():
    game = fc.Game()
    view = game.view()
    frozen = pickle.dumps(view)
    with pytest.raises(AttributeError):
        view.seat = 1
    finished(view.sample(0))
    finished(game)
    assert pickle.dumps(view) == frozen
    with pytest.raises(ValueError, match="seat"):
        game.view(-1)
