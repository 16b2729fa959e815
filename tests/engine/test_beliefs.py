"""Informed samples follow Bayes' rule, for rivals who move as the typical player does."""

import itertools
import math
import pickle
import random
from collections import Counter

import numpy as np
import pytest
from helpers import dealt, play, positions, tables
from hypothesis import given, settings
from hypothesis import strategies as st

import fivecrowns_env as fc
from fivecrowns_env._core import typical_player as model
from fivecrowns_env._core.state import MAX_HAND, NO_CARD
from fivecrowns_env.agents import make_agent
from fivecrowns_env.rules import packed_rules
from fivecrowns_env.typical_player import typical_player

DRAW, TAKE, DISCARD = 0, 1, 2


def move_chances(view):
    """The typical player's chance of each legal action, from the mover's own view."""
    offered = view.discards[-1].number if view.phase == "draw" else NO_CARD
    held = sorted([card.number for card in view.hand] + ([offered] if offered != NO_CARD else []))
    cards = np.zeros(MAX_HAND, np.int8)
    cards[: len(held)] = held
    lap = int(view._table["turns"][0]) // view.players
    situation = model.Situation(view.wild, lap, view.players, view.went_out is not None)
    throws, player = np.zeros(1, model.THROWS)[0], typical_player(view.rules)[0]
    rules = packed_rules(view.rules, view.players)[0]
    model.describe_throws(cards, offered, situation, throws, rules)
    if view.phase == "draw":
        drawing = model.chance_of_drawing(player, throws, offered)
        return {DRAW: drawing, TAKE: 1 - drawing}
    return {DISCARD + card: model.chance_of_throwing(player, throws, card) for card in set(held)}


def copies_in_hands(game):
    copies = np.zeros((game.players, 66))
    for seat in range(game.players):
        for card in game.view(seat).hand:
            copies[seat, card.number] += 1
    return copies


def exact_hands(rules, players, stack, moves):
    """The chance of each set of hands, given seat 0's view. Each `?` is a card that it never saw.

    Every way to fill in the stack is played through `Game`, and nothing of the sampler is used.
    """
    stack, actions = stack.split(), [fc.action(move) for move in moves.split(",")]
    supply = Counter(rules.pack(players)) - Counter(card for card in stack if card != "?")
    weights, view = Counter(), None
    for filling in itertools.product(supply, repeat=stack.count("?")):
        weight = math.prod(math.perm(supply[card], n) for card, n in Counter(filling).items())
        if weight == 0:
            continue
        hidden = iter(filling)
        cards = [next(hidden) if card == "?" else card for card in stack]
        game = fc.Game(rules, players, stack=cards)
        for action in actions:
            mover = game.view()
            if action not in mover.legal_actions or mover.went_out is not None:
                break
            if mover.seat != 0:
                weight *= move_chances(mover)[action]
            game.apply(action)
        else:
            if not game.over and game.view().went_out is None:
                view = game.view(0)
                weights[hands_of(game)] += weight
    return view, {hands: weight / weights.total() for hands, weight in weights.items()}


def hands_of(game):
    return tuple(game.view(seat).hand for seat in range(game.players))


def distance(chances, games):
    """The total variation between exact chances and the games' hands."""
    counts = Counter(map(hands_of, games))
    assert set(counts) <= set(chances)
    return sum(abs(chance - counts[key] / len(games)) for key, chance in chances.items()) / 2


SMALL_GAMES = {
    "two draws": (
        {"ranks": [3, 8]},
        2,
        "4S ? 6S ? 8S ? 7S 8S ? 4S ?",
        "draw, discard 8S, draw, discard 7S, draw, discard 4S, draw, discard 6S",
    ),
    "a take, and a rival about to throw": (
        {"ranks": [3, 9]},
        2,
        "4S ? 6S ? 9S ? 7S 5S 9S ?",
        "draw, discard 6S, take, discard 8S, draw, discard 9S, draw",
    ),
    "two rivals": (
        {"ranks": [4, 7], "suits": 1},
        3,
        "4S ? ? 4S ? ? 7S ? ? 7S 5S",
        "draw, discard 5S, take, discard 7S, take, discard 6S",
    ),
}


@pytest.mark.parametrize("name", SMALL_GAMES)
def test_informed_samples_match_the_exact_chances(name):
    changes, players, stack, moves = SMALL_GAMES[name]
    rules = fc.Rules.preset("tiny", max_turns=4, **changes)
    view, chances = exact_hands(rules, players, stack, moves)
    informed = [view.sample(seed, informed=True) for seed in range(3000)]
    assert distance(chances, informed) < 0.05
    blind = Counter(hands_of(view.sample(seed)) for seed in range(3000))
    assert sum(abs(chance - blind[key] / 3000) for key, chance in chances.items()) > 0.3

    expected = np.zeros((players, 66))
    for hands, chance in chances.items():
        for seat, hand in enumerate(hands):
            for card in hand:
                expected[seat, card.number] += chance
    assert fc.hand_chances(view, 50_000) == pytest.approx(expected, abs=0.08)


def typical_games(rules, players, games):
    """Yield each position of games between players who sample the typical player's moves."""
    dice = random.Random(0)
    for seed in range(games):
        game = fc.Game(rules, players, seed)
        while not game.over:
            yield game
            chances = move_chances(game.view())
            game.apply(dice.choices(list(chances), list(chances.values()))[0])


def slope_of_truth(games):
    """How much of what informed chances add to blind ones is true of the real hands."""
    said = true = 0.0
    seeds = itertools.count()
    for game in games:
        view = game.view()
        blind, other_blind = (
            np.mean([copies_in_hands(view.sample(next(seeds))) for _ in range(8)], axis=0)
            for _ in range(2)
        )
        # The errors of two independent estimates do not add to their product.
        first, second = (fc.hand_chances(view, 60, next(seeds)) for _ in range(2))
        said += ((first - blind) * (second - other_blind)).sum()
        true += ((first - blind) * (copies_in_hands(game) - other_blind)).sum()
    return true / said


def test_chances_hold_after_a_reshuffle():
    rules = fc.Rules.preset(rounds=[4], suits=2, ranks=[5, 13], decks=1, jokers=0, max_turns=8)
    games = (game for game in typical_games(rules, 3, 500) if game.view().restocked)
    assert slope_of_truth(itertools.islice(games, 0, 3000, 5)) == pytest.approx(1, abs=0.15)


def test_chances_hold_at_a_full_table():
    games = typical_games(fc.Rules.preset(rounds=[5, 7]), 5, 40)
    assert slope_of_truth(itertools.islice(games, 0, None, 11)) == pytest.approx(1, abs=0.15)


@settings(max_examples=25)
@given(tables(), st.integers(0, 1000), st.sampled_from([0.2, 0.9]))
def test_an_informed_sample_agrees_with_the_view_and_with_the_pack(table, seed, greediness):
    rules, players = table
    games = positions(fc.Game(rules, players, seed), seed, greediness)
    for step, game in enumerate(itertools.islice(games, seed % 13, 260, 13)):
        view = game.view((seed + step) % players)
        sample = view.sample(step, informed=True)
        assert sample.view(view.seat) == view
        stock = Counter(sample._table["stock"][0, : view.stock_size].tolist())
        hidden = Counter()
        for seat in set(range(players)) - {view.seat}:
            hand, known = Counter(sample.view(seat).hand), Counter(view.known[seat])
            assert known <= hand
            hidden += hand - known
        unseen = Counter(card.number for card in view.unseen)
        assert stock + Counter(card.number for card in hidden.elements()) == unseen
        if view.restocked:
            assert stock <= Counter(card.number for card in view.restocked)
        assert sample.view().drawn in (None, *sample.view().hand)
        assert sample.view().sample(step).view() == sample.view()
        assert fc.hand_chances(view, 2).sum(axis=1) == pytest.approx(view.hand_sizes)


def test_a_card_shown_by_a_false_declaration_stays_in_the_hand():
    game = fc.Game({"rounds": [4], "declare": "manual", "max_turns": 6}, 3, seed=35)
    for action in [0, 49, 0, 32, 1, 97, 1, 118, 1, 52, 1, 32, 0, 133, 1, 14, 0, 52, 1, 47, 1, 105]:
        game.apply(action)
    for action in [0, 54, 0, 18]:
        game.apply(action)
    view = game.view(1)
    assert "7S" in view.known[2]
    for seed in range(200):
        hand = view.sample(seed, informed=True).view(2).hand
        assert Counter(view.known[2]) <= Counter(hand)


def test_cards_that_the_chain_cannot_swap_are_dealt_again_for_each_sample():
    view = fc.View.from_position(wild=5, hand="5S 9H 10H KD 3C", discards="4D", went_out=1)
    assert fc.hand_chances(view, 100)[1].max() < 0.5


def test_a_seat_that_is_out_scores_nothing_for_the_cards_guessed_for_it():
    view = fc.View.from_position(wild=5, hand="5S 9H 10H KD 3C", discards="4D", went_out=1)
    game = play(view.sample(0, informed=True), "take, discard KD")
    (result,) = game.round_results
    assert (result.wild, result.scores) == (5, (7, 0))
    assert set(result.hands[0]) == {"5S", "9H", "10H", "4D", "3C"}


def test_the_unseen_cards_are_the_pack_without_those_seen():
    view = play(dealt("4S 8H KD", "5S 9H QD", then="JS"), "draw, discard KD, take").view(0)
    seen = Counter([*view.hand, "JS", "KD"])
    assert Counter(view.unseen) == Counter(view.rules.pack()) - seen


def test_the_hidden_cards_leave_no_trace():
    moves = "draw, discard KD, draw, discard QD"
    first, second = (
        play(dealt("4S 8H KD", other, then=f"JS 6C {drawn}", seed=seed), moves)
        for other, drawn, seed in [("5S 9H QD", "7D", 1), ("JK 6H QD", "KC", 2)]
    )
    assert np.array_equal(fc.hand_chances(first.view()), fc.hand_chances(second.view()))
    samples = [game.view().sample(4, informed=True) for game in (first, second)]
    assert pickle.dumps(samples[0]) == pickle.dumps(samples[1])

    # A batch's snapshot holds the real cards, and nothing of those may last.
    batch, dealt_tables = fc.BatchEnv.from_views([first.view()]), []
    for game in (first, second):
        batch._tables[:] = game._table
        batch.restore(batch.snapshot(), seed=4, informed=True)
        dealt_tables.append(batch._tables.copy())
    for field in ("hands", "stock", "seed"):
        assert np.array_equal(dealt_tables[0][field], dealt_tables[1][field])


def test_a_take_shows_what_a_rival_collects():
    game = dealt("4S 8H KD 9C 10T", "9H 9D QD 3C 6T", then="JS 6C")
    view = play(game, "draw, discard 9C, take, discard QD").view()
    nines, kings = ([fc.Card(f"{rank}{suit}").number for suit in "SHDT"] for rank in "9K")
    chances = fc.hand_chances(view)[1]
    assert chances[fc.Card("9C").number] >= 1
    assert chances[nines].sum() > 3 * chances[kings].sum()


@pytest.mark.parametrize("rival", ["random", "greedy"])
def test_no_hand_of_a_rival_who_plays_otherwise_is_ruled_out(rival):
    agents, lowest = [make_agent("master"), make_agent(rival)], 1.0
    for seed in range(6):
        game = fc.Game(fc.Rules.preset(rounds=[4], suits=2, max_turns=5), seed=seed)
        while not game.over:
            if game.player == 0 and game.view().phase == "draw":
                chances = fc.hand_chances(game.view(), 4000)[1]
                lowest = min(lowest, *(chances[card.number] for card in game.view(1).hand))
            game.apply(agents[game.player].act(game.view()))
    assert lowest > 0


@pytest.mark.parametrize("threads", [1, 2])
def test_a_batch_deals_what_the_view_does(threads):
    games = itertools.islice(positions(fc.Game("three-thirteen", 3, seed=3)), 5, 65, 10)
    views, seeds = [game.view() for game in games], np.arange(6) + 7
    wanted = [view.sample(seed + 7, informed=True) for seed, view in enumerate(views)]
    batch = fc.BatchEnv.from_views(views, threads=threads)
    saved = batch.snapshot()
    batch.resample(seeds, informed=True)
    resampled = batch._tables.copy()
    batch.restore(saved, seed=seeds, informed=True)
    for dealt_tables in (resampled, batch._tables):
        for field in ("hands", "stock", "seed"):
            assert np.array_equal(dealt_tables[field], [game._table[field][0] for game in wanted])
    alone = fc.BatchEnv.from_views(views[:1], 1, seeds[:1], informed=True)
    assert np.array_equal(alone._tables["hands"], wanted[0]._table["hands"])


def test_bad_arguments_are_named():
    view, batch = fc.Game().view(), fc.BatchEnv(1)
    batch.reset(seed=0)
    with pytest.raises(fc.FiveCrownsError, match="informed"):
        view.sample(0, informed="no")
    with pytest.raises(fc.FiveCrownsError, match="samples"):
        fc.hand_chances(view, 0)
    with pytest.raises(TypeError, match="View"):
        fc.hand_chances(fc.Game())
    with pytest.raises(fc.FiveCrownsError, match="needs a seed"):
        batch.restore(batch.snapshot(), informed=True)
