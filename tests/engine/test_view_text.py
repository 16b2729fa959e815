"""`view.to_text()` states all that the seat knows, and nothing else."""

import re
from collections import Counter

import pytest
from helpers import dealt, play, positions, tables
from hypothesis import given, settings

import fivecrowns_env as fc
from fivecrowns_env.rules import RULE_FIELDS

CARD = re.compile(r"\b(?:(?:10|[2-9AJQK])[SHDCT]|JK)\b")
# Few cards are left in the stock, so it is reshuffled, and false declarations show hands.
CROWDED = fc.Rules.preset("three-thirteen", decks=1, rounds=[12, 12], declare="manual", max_turns=5)


def after_the_rules(view):
    return view.to_text().split("\n\n", 1)[1]


def cards_after(label, text):
    found = re.search(re.escape(label) + r"([^.]*)", text)
    return tuple(CARD.findall(found[1])) if found else ()


def check_game(game):
    """Follow what each seat has seen from the moves alone, and hold its text to that."""
    shown, held, texts, round_ = set(), None, {}, None
    for _ in positions(game, greediness=0.2):
        views = [game.view(seat) for seat in range(game.players)]
        if round_ != game.round:
            round_, held = game.round, [set() for _ in views]
            shown = {card for each in game.round_results for hand in each.hands for card in hand}
        shown.update(views[0].discards[-1:])
        for event in views[0].history[-1:]:
            if event.kind == "declare" or event.seat == views[0].went_out:
                shown.update(views[event.seat].hand)
        for view, own in zip(views, held, strict=True):
            own.update(view.hand)
            text = after_the_rules(view)
            assert set(CARD.findall(text)) <= shown | own
            assert texts.setdefault(text, view) == view
            assert cards_after("Your hand:", text) == view.hand
            assert cards_after("from bottom to top:", text) == view.discards
            assert cards_after("into the stock:", text) == view.restocked
            listed = text.partition("Legal moves: ")[2].split(", ")
            assert tuple(fc.action(move) for move in listed if move) == view.legal_actions
        mover = views[game.player]
        assert mover.sample(len(texts)).view().to_text() == mover.to_text()
    return texts


@settings(max_examples=5)
@given(tables())
def test_whole_games_show_no_hidden_card_and_no_two_views_alike(table):
    rules, players = table
    game = fc.Game(rules.to_dict() | {"max_turns": min(rules.max_turns, 4)}, players)
    check_game(game)
    winners = after_the_rules(game.view(0)).rpartition("won by ")[2].partition(".")[0]
    names = ["you" if seat == 0 else f"seat {seat}" for seat in game.winners]
    assert winners.split(" and ") == names


def test_so_do_reshuffles_and_false_declarations():
    texts = "".join(check_game(fc.Game(CROWDED, 4, seed=1)))
    assert "you have drawn from the stock" in texts
    assert "False declarations" in texts


def test_views_that_differ_in_one_thing_differ_in_their_text():
    hands, stock = ("4S 9H KD", "5C 8D QT"), "6H 7T 10C JS"
    games = [
        play(dealt(*hands, then=stock, rounds=[3, 4], max_turns=turns, declare="manual"), moves)
        for turns, moves in [
            # The same cards end up in the same places, by different roads.
            (9, "take, discard 6H, take, discard 6H"),
            (9, "take, discard 6H, take, discard 6H, take, discard 6H, take, discard 6H"),
            (9, "take, discard 6H, take, declare 6H"),
            (9, "draw, discard 7T, draw, discard 10C"),
            # Only the finished round differs: the scores are equal, and the hands are not.
            (1, "take, discard 6H, draw, discard 7T"),
        ]
    ]
    other = dealt(hands[0], "5D 8D QT", then=stock, rounds=[3, 4], max_turns=1, declare="manual")
    games.append(play(other, "take, discard 6H, draw, discard 7T"))
    assert games[-1].view(0).hand == games[-2].view(0).hand
    texts = Counter(after_the_rules(game.view(seat)) for game in games for seat in (0, 1))
    assert max(texts.values()) == 1


def test_what_only_the_seat_remembers_of_a_reshuffled_stock_is_stated():
    game = fc.Game(CROWDED, 4, seed=1)
    while not game.view().restocked:
        game.apply(game.view().legal_actions[0])
    seat, card = game.player, game.view().drawn
    play(game, f"discard {next(each for each in game.view().hand if each != card)}")
    label = "you have drawn from the stock:"
    drawn = [cards_after(label, game.view(each).to_text()) for each in range(4)]
    assert drawn == [(card,) if each == seat else () for each in range(4)]


CHANGES = {
    "decks": (3, "has 3 of each card, and 9 jokers"),
    "jokers": (1, "and 2 jokers"),
    "suits": (1, "The only suit is"),
    "ranks": ([4, 9], "are 4 5 6 7 8 9."),
    "rounds": ([3, 9], "deal 3, 9 cards"),
    "flush": (True, "even out of sequence"),
    "max_wilds": (2, "at most 2"),
    "all_wild": (False, "alone are not a meld"),
    "last_turn": (False, "as soon as someone goes out"),
    "wild_points": (17, "wild rank costs 17"),
    "joker_points": (41, "joker costs 41"),
    "declare": ("auto", "automatically"),
    "false_declare_points": (33, "false declaration costs 33"),
    "tie_break": (True, "extra rounds"),
    "max_turns": (7, "has had 7 turns"),
    "court_points": ([21, 22, 23], "J costs 21, Q 22 and K 23"),
}


@pytest.mark.parametrize("field", RULE_FIELDS)
def test_every_rule_is_stated(field):
    value, words = CHANGES[field]
    assert words not in fc.Game({"declare": "manual"}).view().to_text()
    assert words in fc.Game({"declare": "manual", field: value}).view().to_text()


def test_a_position_in_words():
    game = play(dealt("4S 5S KD", "9H QT 3C", then="6S 8D"), "take, discard KD, draw")
    assert after_the_rules(game.view()).splitlines() == [
        "Turns of this round, oldest first:",
        "The dealer turned up 6S.",
        "Seat 0 took 6S, then discarded KD.",
        "You drew from the stock.",
        "",
        "Position:",
        "Round 1 of 1, with 3 cards dealt and rank 3 wild. You are seat 1.",
        "Seat 0 has a total of 0 points, and holds 3 cards. "
        "Everyone knows that it holds 4S 5S 6S. It has gone out.",
        "Seat 1 (you) has a total of 0 points, and holds 4 cards.",
        "The stock holds 108 cards.",
        "The discard pile, from bottom to top: KD. Its top card is KD.",
        "Your hand: 3C 8D 9H QT. Wild cards in it: 3C.",
        "You have just picked up 8D.",
        "",
        "Your move:",
        "Someone has gone out, so the seat to move is on its last turn of the round.",
        "Throw one card from your hand onto the discard pile.",
        "Legal moves: discard 3C, discard 8D, discard 9H, discard QT",
    ]
