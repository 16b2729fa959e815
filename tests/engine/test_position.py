import numpy as np
import pytest
from helpers import PRESETS, positions, tables
from hypothesis import given, settings
from hypothesis import strategies as st

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent

EXAMPLE = {"wild": 5, "hand": "5S 9H 10H KD 3C QT", "discards": "4D KC", "known": {1: "8S"}}
LAST_TURN = [(1, "draw", None), (1, "discard", "KC")]
KINGS_THROWN = [(0, "draw", None), (0, "discard", "KD"), (1, "draw", None), (1, "discard", "KD")]
FIELDS = "wild phase hand drawn discards known hand_sizes stock_size went_out totals legal_actions"


def described(view, **more):
    hand = sorted(view.hand, key=lambda card: card == view.drawn)
    facts = {name: getattr(view, name) for name in ("rules", "players", "wild", "discards")}
    facts |= {
        "went_out": view.went_out,
        "totals": view.totals,
        "known": dict(enumerate(view.known)),
    }
    return fc.View.from_position(hand=hand, **facts, **more)


def own_turns(game, seed):
    for _ in positions(game, seed, 0.8):
        view = game.view()
        if view.seat == 0 and not view.restocked and view.round < len(view.rules.rounds):
            yield view


@settings(max_examples=60)
@given(tables(), st.integers(0, 10**6))
def test_a_real_position_with_its_history_is_the_real_view(table, seed):
    rules, players = table
    for view in own_turns(fc.Game(rules, players, seed), seed):
        if view.round == rules.rounds.index(view.wild):
            made = described(view, history=view.history)
            for name in ("raw-v1", "features-v1", "history-v1"):
                assert np.array_equal(fc.observe(made, name), fc.observe(view, name)), name
            assert made.to_text().split("Position:")[1] == view.to_text().split("Position:")[1]


@settings(max_examples=60)
@given(tables(), st.integers(0, 10**6))
def test_without_its_history_it_keeps_every_fact_and_can_be_played_on(table, seed):
    for view in own_turns(fc.Game(*table, seed), seed):
        made = described(view)
        assert all(getattr(made, name) == getattr(view, name) for name in FIELDS.split())
        game = made.sample(seed, informed=seed % 4 == 0)
        assert game.view() == made
        game.apply(make_agent("master").act(made))


@pytest.mark.parametrize("preset", PRESETS)
def test_what_is_assumed_seldom_changes_masters_move(preset):
    master, same = make_agent("master"), []
    for seed in range(5):
        for view in own_turns(fc.Game(preset, 2, seed), seed):
            same.append(master.act(described(view)) == master.act(view))
    assert np.mean(same) > 0.93


def test_a_last_card_that_the_table_knows_of_was_just_taken():
    facts = {"rules": fc.Rules(max_turns=1), "wild": 3, "hand": "4H 4D 5T JD", "discards": "6C"}
    assert fc.View.from_position(**facts, known={0: "JD"}).history[-1] == (0, "take", "JD")
    assert fc.View.from_position(**facts).history[-1] == (0, "draw", None)


def test_the_example_position():
    view = fc.View.from_position(**EXAMPLE)
    assert (view.seat, view.phase, view.drawn, view.known) == (0, "discard", "QT", ((), ("8S",)))
    assert view.stock_size == 116 - 11 - 2 and "discard QT" in view.to_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"discards": "KD KD"}, "3 copies of KD"),
        ({"known": {1: "KC KC"}}, "3 copies of KC"),
        ({"known": {0: "8S"}}, "known to hold 8S"),
        ({"known": {1: "3S 4S 6S 7S 8S 9S"}}, "holds only 5 cards.*9S"),
        ({"known": {2: "8S"}}, "seat in known must be a whole number from 0 to 1"),
        ({"known": "8S"}, "must map seats"),
        ({"hand": "AS 9H 10H KD 3C"}, "AS is not in"),
        ({"hand": "9X"}, "unknown card '9X'"),
        ({"hand": "5S 9H"}, "5 cards before.*not 2"),
        ({"hand": "5S 9H 10H KD 3C", "discards": ""}, "top card"),
        ({"rules": "three-thirteen"}, "QT is not in"),
        ({"rules": {"rounds": [3]}}, "no round with 5s"),
        ({"rules": {"last_turn": False}, "went_out": 1}, "nobody moves"),
        ({"rules": {"max_turns": 1}, "discards": "4D 6D 7D"}, "max_turns"),
        ({"went_out": 0}, "from 1 to 1"),
        ({"went_out": 1, "known": {1: "8S 8H 8D 8C JS"}}, "with JS loose"),
        ({"went_out": 1, "known": {1: "KS 4H 9C"}}, "cannot be out with"),
        ({"known": {1: "8S 8H 8D 8C 8T"}}, "say that it went out"),
        ({"discards": "KD", "history": KINGS_THROWN}, "3 copies of KD"),
        ({"rules": {"declare": "manual"}, "went_out": 1, "history": LAST_TURN}, "declares nothing"),
        ({"players": 9}, "from 2 to 8"),
        ({"totals": [1]}, "each of 2 seats"),
        ({"turns": 0}, "turns, with these cards"),
        ({"history": [(1, "draw", None), (1, "discard", "7D")]}, "throws 7D where the pile has KC"),
        ({"history": [(0, "draw", None), (0, "discard", "KC")]}, "by seat 1"),
        ({"history": ["draw"]}, "seat, kind, card"),
        ({"history": iter(int, 1)}, "at most"),
    ],
)
def test_an_impossible_position_is_refused(change, message):
    with pytest.raises(fc.FiveCrownsError, match=message):
        fc.View.from_position(**EXAMPLE | change)


def test_a_pile_that_leaves_too_few_cards_for_the_hands_is_refused():
    pack = fc.Rules().pack(2)
    with pytest.raises(fc.CardError, match=r"at most 110 cards.*JK"):
        fc.View.from_position(wild=3, hand=pack[:3], discards=pack[3:])
