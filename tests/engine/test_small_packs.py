"""The rules `suits` and `ranks`, and the preset `tiny`."""

import itertools
import pickle
from collections import Counter

import numpy as np
import pytest
import reference
from helpers import MELD_RULES, PRESETS, positions
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

import fivecrowns_env as fc
from fivecrowns_env._core.lookahead import KEPT_LANE, LOOKAHEAD, look_ahead_kept
from fivecrowns_env._core.solver import scores_zero
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.networks.critic import luck
from fivecrowns_env.coach.advice import advise
from fivecrowns_env.coach.facts import facts
from fivecrowns_env.coach.pairs import pairing_of
from fivecrowns_env.encodings.registry import ENCODINGS
from fivecrowns_env.rules import packed_rules

AGENTS = ["random", "greedy", "expert", "ppo", "master"]
SEARCHES = ["mcts:simulations=16", "champion:simulations=16"]
ODD_PACKS = {
    "tiny": {"preset": "tiny"},
    "no wild": {"preset": "tiny", "ranks": [5, 8], "suits": 2, "decks": 1, "max_turns": 4},
    "only wilds": {"preset": "tiny", "ranks": [3, 3], "suits": 3},
    "two ranks": {"preset": "tiny", "ranks": [1, 2], "suits": 2, "jokers": 1, "last_turn": True},
}


def tiny(**changes):
    return fc.Rules.preset("tiny", **changes)


def test_tiny_is_three_decks_of_seven_spades():
    assert Counter(tiny().pack()) == {f"{rank}S": 3 for rank in range(3, 10)}
    assert (
        tiny().to_dict() | {"preset": "five-crowns"}
        == fc.Rules(
            suits=1, ranks=[3, 9], decks=3, jokers=0, rounds=[3], max_turns=2, last_turn=False
        ).to_dict()
    )


@pytest.mark.parametrize("preset", PRESETS)
def test_a_full_game_is_stored_as_it_was_before_there_were_small_packs(preset):
    rules = fc.Rules.preset(preset)
    assert not rules.to_dict().keys() & {"suits", "ranks"}
    older = fc.Rules.preset(preset)
    del vars(older)["suits"], vars(older)["ranks"]
    assert pickle.loads(pickle.dumps(older)) == rules


@pytest.mark.parametrize("rules", [tiny(), tiny(suits=5, ranks=[3, 13]), fc.Rules(ranks=[4, 7])])
def test_a_small_pack_is_stored_whole(rules):
    assert fc.Rules.from_dict(rules.to_dict()) == rules
    assert fc.Rules.preset(rules.name, **rules.changes()) == rules


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"suits": 0}, "suits cannot be 0"),
        ({"suits": 6}, "suits cannot be 6"),
        ({"ranks": [9, 3]}, "ranks cannot be"),
        ({"ranks": [0, 9]}, "ranks cannot be"),
        ({"ranks": [3, 14]}, "ranks cannot be"),
        ({"ranks": [3, 4, 5]}, "ranks cannot be"),
        ({"ranks": {3, 9}}, "ranks cannot be"),
        ({"decks": 1}, "2 hands of 3 cards and a discard leave no stock from 7 cards"),
        ({"ranks": [3, 6], "tie_break": True}, "too small a pack for a tie-break"),
        ({"suits": 5, "ranks": [1, 13], "jokers": 1}, "195 cards at most, and this one has 198"),
    ],
)
def test_a_pack_that_cannot_be_played_is_refused(changes, words):
    with pytest.raises(fc.RulesError, match=words):
        fc.Game(tiny(**changes))


@pytest.mark.parametrize("card", ["10S", "2S", "5H", "JK"])
def test_a_card_outside_the_pack_is_refused(card):
    words = f"{card} is not in the pack, which has 3 to 9 in S, and no jokers"
    with pytest.raises(fc.CardError, match=words):
        fc.score(["4S", card], 3, "tiny")
    with pytest.raises(fc.CardError, match=words):
        fc.View.from_position(wild=3, hand="4S 5S 9S", discards=card, rules="tiny")


@pytest.mark.parametrize(
    ("hand", "ranks", "points"),
    [
        ("4S 5S JK", [4, 5], 59),
        ("4S 5S JK", [4, 6], 0),
        ("4S 5S 6S JK", [4, 6], 4),
        ("4S 5S 6S JK", [4, 7], 0),
    ],
)
def test_a_run_cannot_outgrow_the_ranks(hand, ranks, points):
    assert fc.score(hand, 13, tiny(ranks=ranks, jokers=1)).points == points


def test_a_wild_is_laid_below_a_run_that_reaches_the_highest_rank():
    assert fc.score("8S 9S 3S", 3, "tiny").melds == (("3S", "8S", "9S"),)


def test_neighbours_are_no_partners_where_no_run_fits():
    for highest, words in ((5, ""), (6, "the open run [4S] [5S]")):
        rules = tiny(ranks=[4, highest], suits=3)
        view = fc.View.from_position(wild=3, rules=rules, hand="4S 5S 4H", discards="4H")
        assert pairing_of(fc.Card("5S"), view.hand, view).words == words


@st.composite
def small_hands(draw):
    """A hand from a pack of few ranks, its wild rank, the rules, and the cards that are left."""
    dice = draw(st.randoms(use_true_random=True))
    lowest = dice.randint(1, 13)
    highest = min(13, lowest + dice.choice([0, 1, 2, 2, 3, 3, 4, 6]))
    changes = draw(st.fixed_dictionaries({}, optional=MELD_RULES))
    rules = tiny(suits=dice.randint(1, 3), ranks=[lowest, highest], **changes)
    pack = list(rules.pack())
    assume(len(pack) > 3)
    dice.shuffle(pack)
    size = dice.randint(3, min(9, len(pack) - 1))
    wild = dice.choice([dice.randint(3, 13), max(3, dice.randint(lowest, highest))])
    return pack[:size], wild, rules, pack[size:]


def numbers_of(hand):
    return np.array(sorted(fc.Card(card).number for card in hand), np.int8)


def stays_within(meld, wild, rules):
    """Whether each card of a run, as it is laid, stands for a rank that the pack has."""
    plain = [(place, card) for place, card in enumerate(meld) if not card.is_wild(wild)]
    if rules.flush or len({card.rank for _, card in plain}) < 2:
        return True
    (first,) = {card.rank - place for place, card in plain}
    lowest, highest = rules.ranks
    return lowest <= first and first + len(meld) - 1 <= highest


@settings(max_examples=400)
@given(small_hands())
def test_small_packs_score_as_the_plain_scorer_does(case):
    hand, wild, rules, _ = case
    layout = fc.score(hand, wild, rules)
    assert layout.points == reference.score(hand, wild, rules)
    assert Counter(itertools.chain(layout.loose, *layout.melds)) == Counter(hand)
    for meld in layout.melds:
        assert reference.is_meld(meld, wild, rules) and stays_within(meld, wild, rules)
    left = reference.discard_scores(hand, wild, rules)
    assert fc.best_discard(hand, wild, rules)[1].points == min(left.values())
    is_complete = scores_zero(numbers_of(hand), len(hand), wild, packed_rules(rules, None)[0])
    assert is_complete == (layout.points == 0)


@settings(max_examples=200)
@given(small_hands())
@example((["4S", "5S", "JK", "4S"], 13, tiny(ranks=[4, 6], jokers=1), ["6S"]))
def test_the_lookahead_promises_no_score_that_a_small_pack_rules_out(case):
    hand, wild, rules, rest = case
    lookahead = np.zeros(1, LOOKAHEAD)[0]
    look_ahead_kept(lookahead, numbers_of(hand), len(hand), wild, packed_rules(rules, None)[0])
    for card in set(rest):
        least = fc.best_discard([*hand, card], wild, rules)[1].points
        assert lookahead["after"][fc.Card(card).number, KEPT_LANE] >= least


def cards_on(table):
    hands = [hand[:size] for hand, size in zip(table["hands"], table["hand_size"], strict=True)]
    piles = table["stock"][: table["stock_size"]], table["discards"][: table["discard_size"]]
    return np.sort(np.concatenate([*hands, *piles])).tolist()


def test_an_informed_sample_borrows_no_card_from_an_empty_stock():
    rules = fc.as_rules(ODD_PACKS["no wild"])
    for seed in range(20):
        game = fc.Game(rules, seed=seed)
        game.apply(fc.action("draw"))
        game.apply(game.view().legal_actions[0])
        table = game.view().sample(seed, informed=True)._table[0]
        assert cards_on(table) == numbers_of(rules.pack()).tolist()


@pytest.mark.parametrize("pack", ODD_PACKS)
def test_agents_encodings_and_the_coach_serve_a_small_pack(pack):
    rules = fc.as_rules(ODD_PACKS[pack])
    agents = [make_agent(spec) for spec in AGENTS + SEARCHES]
    for seed in range(2):
        game = fc.Game(rules, seed=seed)
        for view in (each.view() for each in positions(game, seed, greediness=0.2)):
            assert all(agent.act(view) in view.legal_actions for agent in agents)
            assert all(np.isfinite(fc.observe(view, name)).all() for name in ENCODINGS)
            assert cards_on(view.sample(seed)._table[0]) == numbers_of(rules.pack()).tolist()
            for move in advise(view, search=False):
                assert np.isfinite(move.value) and facts(view, move.action)
        assert np.isfinite(luck(game)).all()


def test_the_encoded_rules_count_the_decks_of_a_pack_with_no_king():
    encoding = fc.encoding("history-v2")
    seen = encoding.split(fc.observe(fc.Game("tiny").view(), encoding))
    assert (seen["suits"], seen["lowest_rank"], seen["decks"]) == (1, 3, 3)
