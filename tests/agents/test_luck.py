import itertools
from collections import Counter

import numpy as np
import pytest
from helpers import dealt, finished, play, tables
from hypothesis import given, settings
from hypothesis import strategies as st

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents._core.luck import add_luck_of_table
from fivecrowns_env.agents._core.prospects import PROSPECTS, read_prospects
from fivecrowns_env.agents.networks.critic import luck, luck_of_games, shipped_critic
from fivecrowns_env.play.matches import play_matches


def wild_critic():
    """Weights that have nothing to do with the game."""
    critic, random = shipped_critic(fc.Rules()).copy(), np.random.default_rng(0)
    for name in critic.dtype.names[:-1]:
        critic[name] = random.normal(0, 0.15, critic[name].shape)
    return critic


def terms(critic, start, actions):
    """The luck of the margin and of the win, by seat, for some actions from a game's deal."""
    out = np.zeros((len(start.rules.rounds), start.players)), np.zeros(start.players)
    played = np.frombuffer(bytes(actions), np.uint8)
    assert add_luck_of_table(critic, start._table.copy(), played, out, start._packed)
    return np.array([out[0].sum(axis=0), out[1]])


HANDS = ["4S 8H KD 9C", "5S 9H QD JK", "6T 7T 7H 10C"]
RULES = {"rounds": [4, 5], "decks": 1}


def rest_of_the_pack(*used):
    return Counter(fc.Rules.preset(**RULES).pack()) - Counter(" ".join(used).split())


@pytest.mark.parametrize("critic", [shipped_critic(fc.Rules()), wild_critic()], ids=["fit", "wild"])
class TestTheMeanIsExactlyZero:
    def test_over_the_cards_that_a_draw_could_bring(self, critic):
        games = [
            dealt(*HANDS, then=f"JS {c}", **RULES)
            for c in rest_of_the_pack(*HANDS, "JS").elements()
        ]
        # Taking brings no luck, so the difference is that of the draw.
        draws = np.array([terms(critic, game, [0]) - terms(critic, game, [1]) for game in games])
        assert draws.mean(axis=0) == pytest.approx(0, abs=1e-5)
        assert draws[:, 0].std() > 0.1 and draws[:, 1].std() > 1e-4

    def test_over_the_cards_that_a_reshuffle_could_bring(self, critic):
        game, by_card = fc.Game({"rounds": [13], "decks": 1}, 3, 1), {}
        while (view := game.view()).stock_size or view.phase != "draw":
            game.apply(view.legal_actions[0])
        for seed in range(300):
            game._table["seed"] = seed
            drawn = play(game.clone(), "draw").view().drawn
            by_card[drawn] = terms(critic, game, [0]) - terms(critic, game, [1])
        draws = np.array([by_card[card] for card in view.discards[:-1]])
        assert draws.mean(axis=0) == pytest.approx(0, abs=1e-5) and draws[:, 0].std() > 0.1

    def test_over_the_rotations_of_a_deal_and_its_upturned_cards(self, critic):
        turns = [HANDS[turn:] + HANDS[:turn] for turn in range(3)]
        deals = itertools.product(turns, rest_of_the_pack(*HANDS).elements())
        found = np.array([terms(critic, dealt(*h, then=top, **RULES), [1]) for h, top in deals])
        assert found.mean(axis=0) == pytest.approx(0, abs=1e-5)
        assert found[:, 0].std() > 0.1 and found[:, 1].std() > 1e-4


def test_the_luck_of_a_last_turn_is_its_points_against_the_stocks_mean():
    start, moves = dealt("7S 7H 7D", "JK 4S 9H", then="KD 9S"), "take, discard KD"
    actions, critic = play(start.clone(), moves).actions, shipped_critic(start.rules)
    stock = Counter(start.rules.pack()) - Counter(["7S", "7H", "7D", "JK", "4S", "9H", "KD"])
    mean = np.mean([fc.best_discard(f"JK 4S 9H {c}", 3)[1].points for c in stock.elements()])
    drawn = terms(critic, start, [*actions, 0]) - terms(critic, start, actions)
    assert drawn[0] == pytest.approx([-mean, mean], abs=1e-4)  # the 9S leaves nothing


def test_a_joker_is_good_luck_and_a_lone_king_is_bad():
    critic = shipped_critic(fc.Rules())
    games = [dealt("4S 8H 9H 6D 6C", "7S 9C QD JH 3T", then=f"10T {c}") for c in ("JK", "KC")]
    joker, king = (terms(critic, game, [0]) - terms(critic, game, [1]) for game in games)
    assert (joker[:, 0] > 0).all() and (king[:, 0] < 0).all()


@pytest.mark.parametrize(
    ("specs", "house"),
    [
        (("random", "greedy"), {"decks": 1, "rounds": [13], "max_turns": 30}),  # reshuffles
        (("random", "expert"), {"rounds": [3, 5], "declare": "manual", "wild_points": 1000}),
        (("greedy", "expert:risk=false"), {"rounds": [4], "max_wilds": 0, "tie_break": True}),
    ],
)
def test_mean_luck_is_zero_for_weak_players_odd_rules_and_a_wild_critic(specs, house):
    rules, count = fc.Rules.preset(**house), 1000
    seeds, seated = np.arange(count), np.tile([0, 1, 1], (count, 1))
    games, actions = play_matches(list(map(make_agent, specs)), rules, seeds, seated, seated)
    found = luck_of_games(wild_critic(), rules, 3, seeds, actions, games.moves.sum(axis=1))
    for each in (found.margin.sum(axis=1), found.win):
        assert (np.abs(each.mean(axis=0)) < 3.3 * each.std(axis=0) / count**0.5).all()


def test_the_shipped_critic_takes_most_of_the_noise_out():
    rules, seeds, seated = fc.Rules(), np.arange(100), np.zeros((100, 2), int)
    games, actions = play_matches([make_agent("expert")], rules, seeds, seated, seated)
    found = luck_of_games(shipped_critic(rules), rules, 2, seeds, actions, games.moves.sum(axis=1))
    margins = np.diff(games.scores.sum(axis=1))[:, 0]
    assert (margins - found.margin.sum(axis=1)[:, 0]).std() < margins.std() / 2.5
    assert ((margins > 0) - found.win[:, 0]).std() < (margins > 0).std() / 1.3


@settings(max_examples=30)
@given(tables(), st.integers(0, 1000))
def test_luck_has_a_finite_row_for_each_round_that_sums_to_zero(table, seed):
    game = finished(fc.Game(*table, seed), seed)
    found = np.array(luck(game))
    assert found.shape == np.shape(game.round_scores)
    assert found.sum(axis=1) == pytest.approx(0, abs=1e-3)


def test_an_unfinished_round_has_no_row_and_a_sampled_game_no_luck():
    game = play(fc.Game(), "draw")
    assert luck(game) == ()
    with pytest.raises(fc.FiveCrownsError, match=r"view\.sample"):
        luck(game.view().sample())


def test_damaged_actions_are_refused():
    critic, rules = shipped_critic(fc.Rules()), fc.Rules()
    for actions, message in (
        (b"\0\0", "illegal action"),
        (b"\0", "missing"),
        (b"\0\xff", "illegal"),
    ):
        with pytest.raises(fc.FileError, match=message):
            luck_of_games(critic, rules, 2, np.array([1]), actions, np.array([2]))


@pytest.mark.parametrize("preset", ["five-crowns", "three-thirteen"])
def test_a_hands_prospects_agree_with_the_exact_solver(preset):
    exact = tried = 0
    for size in range(3, 14):
        game, prospects = (
            fc.Game(fc.Rules.preset(preset, rounds=[size]), seed=size),
            np.zeros(1, PROSPECTS),
        )
        hand, rules = game.view().hand, game.rules
        read_prospects(prospects[0], game._table["hands"][0, 0], size, game._packed[0])
        assert prospects["score"] == fc.score(hand, size, rules).points
        for card in Counter(rules.pack()) - Counter(hand):
            best = fc.best_discard([*hand, card], size, rules)[1].points
            assert prospects["score_after"][0, card.number] >= best
            exact, tried = exact + (prospects["score_after"][0, card.number] == best), tried + 1
    assert exact > 0.95 * tried
