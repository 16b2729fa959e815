import copy
import pickle
from collections import Counter

import numpy as np
import pytest
import reference
from helpers import dealt, finished, play, positions, tables
from hypothesis import given, settings
from hypothesis import strategies as st

import fivecrowns_env as fc

JUNK = ["4S 8H KD", "4H 8D KC", "4D 8C KT", "4C 8T KS", "4T 8S KH", "5S 9H QD", "5H 9D QC"]


def all_cards(game):
    hands = [card for seat in range(game.players) for card in game.view(seat).hand]
    stock = game._table["stock"][0, : game.view().stock_size].tolist()
    return Counter([card.number for card in [*hands, *game.view().discards]] + stock)


@settings(max_examples=150)
@given(tables(), st.integers(0, 2**64 - 1))
def test_no_card_is_lost_and_every_game_ends(table, seed):
    rules, players = table
    game, pack = fc.Game(rules, players, seed), Counter(card.number for card in rules.pack(players))
    for _ in positions(game, seed):
        assert all_cards(game) == pack
        assert len(game.view().history) <= 2 * players * (rules.max_turns + 1)
        for seat, known in enumerate(game.view().known):
            assert Counter(known) <= Counter(game.view(seat).hand)
    assert game.totals == tuple(map(sum, zip(*game.round_scores, strict=True)))
    assert len(game.round_scores) == len(rules.rounds)
    assert {game.totals[seat] for seat in game.winners} == {min(game.totals)}
    for result in game.round_results:
        for layout, points in zip(result.layouts, result.scores, strict=True):
            penalty = points - layout.points
            assert penalty == 0 or (rules.declare == "manual" and penalty % 20 == 0)
        assert result.capped or result.layouts[result.went_out].points == 0


@pytest.mark.parametrize("players", range(2, 9))
def test_the_last_lap_stops_before_whoever_went_out(players):
    for out in range(players):
        hands = JUNK[: players - 1]
        hands.insert(out, "7S 7H 7D")
        game, movers = dealt(*hands, then="JS"), []
        while not game.over:
            movers.append(game.player)
            play(game, "take, discard JS")
        assert movers == [seat % players for seat in range(out + players)]
        assert game.winners == (out,)
        assert game.totals == tuple(reference.score(h.split(), 3, game.rules) for h in hands)


def test_the_wild_rank_is_the_cards_dealt_even_after_a_draw():
    game = play(dealt("4S 9H 9D", JUNK[1], then="QS KH"), "draw")
    assert game.view().wild == 3
    assert play(game, "discard KH").view().went_out is None


def test_reaching_zero_on_a_last_turn_starts_no_new_lap():
    game = play(dealt("7S 7H 7D", "9S 9H KD", then="9D"), "take, discard 9D")
    assert game.view().known[0] == ("7S", "7H", "7D")
    play(game, "take, discard KD")
    assert (game.over, game.winners, game.round_results[0].went_out) == (True, (0, 1), 0)


def test_without_last_turn_the_round_ends_at_once():
    game = play(dealt("7S 7H 7D", "9S 9H KD", then="9D", last_turn=False), "take, discard 9D")
    assert game.totals == (0, 31)


def test_the_start_moves_left_each_round():
    game = fc.Game(fc.Rules.preset("five-crowns", rounds=[3] * 5), players=3)
    assert [g.player for g in positions(game) if not g.view().history] == [0, 1, 2, 0, 1]


def test_a_capped_round_scores_hands_as_they_are():
    game = play(dealt(*JUNK[:2], then="JS", max_turns=2), ",".join(["take, discard JS"] * 4))
    assert (game.totals, game.round_results[0].capped) == ((25, 25), True)


def test_manual_declaring():
    game = dealt("7S 7H 7D", JUNK[1], then="JS", declare="manual")
    assert play(game, "take, discard JS").view().went_out is None
    assert play(game, "take, declare JS").view().known[1] == ("4H", "8D", "KC")
    play(game, "take, declare JS, take")
    with pytest.raises(fc.IllegalAction, match="already out"):
        play(game, "declare JS")
    assert play(game, "discard JS").totals == (0, 25 + 20)


def test_only_tied_seats_play_the_tie_break_and_it_changes_no_total():
    game = dealt("7S 7H 7D", JUNK[1], "9S 9H 9D", then="JS", tie_break=True)
    play(game, ",".join(["take, discard JS"] * 3))
    assert (game.player, game.view().wild, game.view().hand_sizes) == (2, 6, (6, 0, 6))
    assert {g.player for g in positions(game)} == {0, 2}
    last = game.round_results[-1]
    assert game.totals == (0, 25, 0) == game.round_scores[-1]
    assert game.winners == (min((0, 2), key=last.scores.__getitem__),)
    assert last.hands[1] == ()


def test_ten_drawn_tie_breaks_share_the_win():
    free = {"wild_points": 0, "joker_points": 0, "jokers": 10, "decks": 3, "flush": True}
    game = play(
        dealt("7S 7H 7D", "9S 9H 9D", then="JS", tie_break=True, **free), "take, discard JS"
    )
    while not game.over:
        game._table["hands"][0, :2, :6] = 65  # both hold jokers alone, so every round is drawn
        card = play(game, "draw").view().drawn
        play(game, f"discard {card}")
    assert (len(game.round_results), game.winners) == (11, (0, 1))


def test_a_deal_does_not_depend_on_earlier_play():
    deals = [
        [g.view().hand for g in positions(fc.Game(seed=5), style) if not g.view().history]
        for style in (1, 2)
    ]
    assert deals[0] == deals[1]


def test_a_seed_deals_the_same_in_every_release():
    game = fc.Game(seed=0)
    assert (game.view(0).hand, game.view(1).hand, game.view().discards) == (
        ("8H", "QD", "KS"),
        ("5D", "QT", "KT"),
        ("3D",),
    )
    assert fc.Game("three-thirteen", 3, seed=2**64 - 1).view(2).hand == ("AD", "4D", "10H")


@pytest.mark.parametrize(
    "action", [-1, 2, 67, 68, 134, 2**70, 0.0, "drew", "discard JK", None, True, np.zeros(2)]
)
def test_an_illegal_action_changes_nothing(action):
    game = fc.Game()
    before = pickle.dumps(game)
    with pytest.raises(fc.IllegalAction):
        game.apply(action)
    assert pickle.dumps(game) == before


def test_illegal_actions_name_the_cause():
    game = play(dealt(*JUNK[:2], then="JS"), "take")
    for move, cause in [
        ("draw", "already picked up"),
        ("discard 9H", "no 9H"),
        ("declare JS", "automatic"),
    ]:
        with pytest.raises(fc.IllegalAction, match=cause):
            play(game, move)
    with pytest.raises(fc.IllegalAction, match="over"):
        play(finished(game), "draw")


@pytest.mark.parametrize(
    "duplicate", [fc.Game.clone, copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))]
)
def test_a_copy_is_independent_and_plays_the_same(duplicate):
    game = play(fc.Game(seed=3), "draw")
    before, twin = game.view(), finished(duplicate(game))
    assert game.view() == before
    assert finished(game).round_results == twin.round_results
