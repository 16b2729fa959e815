import importlib
import pickle
import re
import sys
from collections import Counter

import numpy as np
import pyspiel
import pytest
from helpers import ROOT

import fivecrowns_env as fc
import fivecrowns_env.openspiel

DRAW = fc.action("draw")
# One deck for three large hands forces reshuffles, and false declarations show hands.
CROWDED = """
preset = "three-thirteen-classic"
decks = 1
rounds = [13, 3]
max_turns = 12
declare = "manual"
"""
# Few cards and no charge for the dear ones make ties common.
TIED = "rounds = [3]\nmax_turns = 1\ntie_break = true\ncourt_points = [0, 0, 0]\nwild_points = 0"


@pytest.fixture
def load(tmp_path):
    def load(text, **params):
        (tmp_path / "rules.toml").write_text(text)
        return pyspiel.load_game("five_crowns", {"rules": str(tmp_path / "rules.toml"), **params})

    return load


def random_states(game, seed):
    """Every state of a random game. It is one object, which moves on."""
    state, rng = game.new_initial_state(), np.random.default_rng(seed)
    while not state.is_terminal():
        yield state
        state.apply_action(rng.choice(state.legal_actions()))
    yield state


def dealt(cards, **params):
    state = pyspiel.load_game("five_crowns", params).new_initial_state()
    for card in cards.split():
        state.apply_action(fc.Card(card).number)
    return state


def knowledge(state, player):
    return (
        state.information_state_string(player),
        state.information_state_tensor(player),
        state.observation_string(player),
        state.observation_tensor(player),
    )


@pytest.mark.parametrize(
    "params",
    [
        {"players": 2, "rounds": 2},
        {"players": 3, "rules": "three-thirteen", "rounds": 1, "first_wild": 5, "reward": "win"},
        {"rounds": 1, "encoding": "history-v1", "reward": "points"},
        {"rules": "tiny", "in_points": True},
    ],
)
def test_openspiels_own_test_passes(params):
    game = pyspiel.load_game("five_crowns", params)
    pyspiel.random_sim_test(game, num_sims=2, serialize=True, verbose=False)


def test_the_manuals_search_bot_plays_a_round():
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs/libraries.md").read_text(), re.S):
        exec(block, names)
    assert names["env"].game.over
    assert len(names["state"].view(0).round_results) == 1


def follow(game, state):
    """Give the state the cards that the game has just dealt or drawn."""
    if game.view().phase == "discard":
        cards = [game.view().drawn]
    else:
        seats = [(game.player + place) % game.players for place in range(game.players)]
        hands = [hand for seat in seats if (hand := game.view(seat).hand)]
        cards = [card for lap in zip(*hands, strict=True) for card in lap]
        cards += game.view().discards
    for card in cards:
        assert state.is_chance_node()
        state.apply_action(card.number)


@pytest.mark.parametrize(("text", "games"), [(CROWDED, 2), (TIED, 30)], ids=["crowded", "tied"])
def test_the_same_cards_give_the_engines_game(load, text, games):
    spiel = load(text, players=3)
    rules, rare = fc.Rules.load(spiel.get_parameters()["rules"]), 0
    for seed in range(games):
        game, state = fc.Game(rules, 3, seed), spiel.new_initial_state()
        rng = np.random.default_rng(seed)
        while not game.over:
            if state.is_chance_node():
                follow(game, state)
            assert all(state.view(seat) == game.view(seat) for seat in range(3))
            assert tuple(state.legal_actions()) == game.view().legal_actions
            rare += bool(game.view().restocked) or game.round >= len(rules.rounds)
            action = rng.choice(state.legal_actions())
            game.apply(action)
            state.apply_action(action)
        totals = np.array(game.totals)
        assert state.is_terminal()
        assert state.returns() == pytest.approx(((totals.sum() - totals) / 2 - totals) / 10)
        assert len(state.history()) <= spiel.max_history_length()
    assert rare, "no game had a reshuffle or a tie-break"


def test_a_clone_can_draw_any_card_of_the_stock_at_its_true_odds():
    cards = "5S 5S 9H 9D KD QT 4C"
    state = dealt(cards)
    state.apply_action(DRAW)
    left = Counter(fc.Rules().pack(2)) - Counter(map(fc.Card, cards.split()))
    assert dict(state.chance_outcomes()) == {card.number: n / 109 for card, n in left.items()}
    assert all(state.child(card.number).view().drawn == card for card in left)
    with pytest.raises(fc.CardError, match="the stock holds no 5S"):
        state.apply_action(fc.Card("5S").number)


def test_a_player_knows_its_own_cards_and_not_the_others():
    states = dealt("5S 6S 9H 9D KD QT 4C"), dealt("5S 7H 9H 9D KD 8C 4C")
    for state, drawn in zip(states, ("10S", "JH"), strict=True):
        for action in ("take", "discard KD", "draw"):
            state.apply_action(fc.action(action))
        state.apply_action(fc.Card(drawn).number)
    assert knowledge(states[0], 0) == knowledge(states[1], 0)
    assert all(a != b for a, b in zip(*(knowledge(state, 1) for state in states), strict=True))
    story = "seat 1\n1 gets 6S 9D QT\npile 4C\n0 take 4C\n0 discard KD\n1 draw\n1 gets 10S"
    assert states[0].information_state_string(1) == story


def test_a_player_remembers_the_hands_that_were_shown():
    state = dealt("5S 6S 5H 9D KD QT 5C")
    for action in ("take", "discard KD"):
        state.apply_action(fc.action(action))
    assert state.information_state_string(1).endswith("0 shows 5S 5H 5C")
    for action in ("take", "discard QT"):
        state.apply_action(fc.action(action))
    assert state.information_state_string(0).endswith("1 shows 6S 9D KD")


@pytest.mark.parametrize("cards", ["5S {} 9H", "5S {} 9H 9D KD QT 4C"], ids=["dealing", "dealt"])
def test_a_resampled_state_keeps_nothing_of_the_hidden_cards(cards):
    first, second = dealt(cards.format("6S")), dealt(cards.format("7H"))
    samples = [state.resample_from_infostate(0, lambda: 0.25) for state in (first, second)]
    assert samples[0].serialize() == samples[1].serialize()
    other = first.resample_from_infostate(0, lambda: 0.75)
    assert other.information_state_string(1) != samples[0].information_state_string(1)


def test_a_resampled_state_looks_the_same_and_plays_on(load):
    sampler = pyspiel.UniformProbabilitySampler(0, 0.0, 1.0)
    for step, state in enumerate(random_states(load(CROWDED, players=3), seed=0)):
        sample = state.resample_from_infostate(step % 3, sampler)
        assert knowledge(sample, step % 3) == knowledge(state, step % 3)
        assert sample.current_player() == state.current_player()
        before = str(state)
        for _ in range(4):
            if not sample.is_terminal():
                sample.apply_action(sample.legal_actions()[0])
        assert str(state) == before


def test_copies_carry_on_alone():
    state = dealt("5S 6S 9H 9D KD QT 4C", rounds=1, first_wild=3)
    game, before = pickle.loads(pickle.dumps(state.get_game())), knowledge(state, 0)
    copies = [state.clone(), game.deserialize_state(state.serialize())]
    for twin in [*copies, pickle.loads(pickle.dumps(state))]:
        assert (twin.history(), knowledge(twin, 0)) == (state.history(), before)
        twin.apply_action(fc.action("take"))
        assert twin.view().drawn == "4C"
    assert knowledge(state, 0) == before


def test_parameters_choose_the_rounds():
    state = dealt("5S 6S 7S 8S 9S 10S JS QS KS", first_wild=4, rounds=2, rules="three-thirteen")
    assert state.view().rules == fc.Rules.preset("three-thirteen", rounds=[4, 5])


def test_parameters_choose_the_pack():
    changes = {"suits": 2, "lowest_rank": 4, "highest_rank": 6, "max_turns": 1}
    state = dealt("", rules="tiny", **changes)
    pack = [fc.Card(card).number for card in ("4S", "4H", "5S", "5H", "6S", "6H")]
    assert state.chance_outcomes() == [(card, 1 / 6) for card in pack]
    state = dealt("4S 4S 5H 5H 6S 6S 4H", rules="tiny", **changes)
    assert state.view().rules == fc.Rules.preset("tiny", suits=2, ranks=[4, 6], max_turns=1)


@pytest.mark.parametrize(("in_points", "margin"), [(True, 23), (False, 2.3)])
def test_returns_can_be_in_points(in_points, margin):
    state = dealt("4S 5S 4S 9S 8S 9S 4S", rules="tiny", in_points=in_points)
    state.apply_action(fc.action("take"))
    state.apply_action(fc.action("discard 8S"))
    assert state.returns() == state.rewards() == [margin, -margin]
    assert state.get_game().max_utility() >= margin


def test_bad_input_names_its_cause():
    for params, message in [
        ({"rules": "five-crown"}, "Did you mean 'five-crowns'"),
        ({"players": 9}, "players must be"),
        ({"first_wild": 2}, "first_wild must be one of"),
        ({"first_wild": 12, "rounds": 3}, "rounds must be a whole number from 0 to 2"),
        ({"suits": 6}, "suits cannot be 6"),
        ({"rules": "tiny", "lowest_rank": 10}, "ranks cannot be"),
    ]:
        with pytest.raises(fc.RulesError, match=message):
            pyspiel.load_game("five_crowns", params)
    with pytest.raises(fc.FiveCrownsError, match="in_points needs the reward"):
        pyspiel.load_game("five_crowns", {"reward": "win", "in_points": True})
    state = dealt("5S 6S 9H 9D KD QT 4C")
    state.apply_action(fc.action("take"))
    with pytest.raises(fc.IllegalAction, match="already picked up"):
        state.apply_action(DRAW)
    public = pyspiel.IIGObservationType(True, False, pyspiel.PrivateInfoType.NONE)
    with pytest.raises(fc.FiveCrownsError, match="one player's own"):
        state.get_game().make_py_observer(public)


def test_a_missing_openspiel_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    monkeypatch.delitem(sys.modules, fivecrowns_env.openspiel.__name__)
    monkeypatch.delitem(sys.modules, "fivecrowns_env.envs.openspiel.game")
    with pytest.raises(ImportError, match=r'pip install "\.\[openspiel\]"'):
        importlib.import_module("fivecrowns_env.openspiel")


@pytest.mark.parametrize("folder", ["seed=1", "a,b"])
def test_a_path_that_openspiel_could_not_copy_is_refused(folder):
    with pytest.raises(fc.RulesError, match="cannot copy a game whose parameter holds"):
        pyspiel.load_game("five_crowns", {"rules": f"{folder}/rules.toml"})
