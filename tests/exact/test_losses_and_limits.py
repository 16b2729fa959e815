"""The worst positions of an agent with a planted flaw, and the games that are refused."""

import pytest
from brute_force import always, policy_of
from helpers import dealt, play
from small_games import brute_force_of, small, strategy_for

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.exact.losses import worst_positions
from fivecrowns_env.exact.size import NotExact, check_exact
from fivecrowns_env.exact.tree import PublicTree


def with_flaw(flawed_view, move):
    """Make the policy of `greedy`, but for one move in one position."""
    sound = policy_of(make_agent("greedy"))
    return lambda view: always(fc.action(move), view) if view == flawed_view else sound(view)


def loss_at(view, policy):
    losses = worst_positions(strategy_for(view.rules, policy), count=1000)
    costs = [loss.chance * loss.points for loss in losses]
    assert costs == sorted(costs, reverse=True)
    (loss,) = [loss for loss in losses if loss.view == view]
    return loss


@pytest.mark.parametrize(
    ("moves", "flaw", "better", "points"),
    [
        # Two of the five cards in the stock are fives, which leave 16 points. A seven goes out.
        ("take,discard 6S", "draw", "take", 16 * 2 / 5),
        ("take,discard 6S,take", "discard 6S", "discard 5S", 17),
    ],
)
def test_a_flaw_in_a_last_turn_has_its_chance_and_its_cost(moves, flaw, better, points):
    changes = {"ranks": [4, 7], "max_turns": 1, "last_turn": True}
    view = play(dealt("4S 4S 6S", "5S 6S 6S", then="4S", rules="tiny", **changes), moves).view()
    loss = loss_at(view, with_flaw(view, flaw))
    assert loss.chance == pytest.approx(9 / 220 * 3 / 84 * 1 / 6)  # each hand, and the third four
    assert loss.points == pytest.approx(points)
    assert loss.better == fc.action(better)


def test_a_flaw_in_a_first_turn_costs_what_it_loses_to_the_best_response():
    game = dealt("4S 4S 6S", "5S 5S 6S", then="4S", rules="tiny", ranks=[4, 6], max_turns=1)
    view = play(game, "take").view()
    flawed, mended = with_flaw(view, "discard 4S"), with_flaw(view, "discard 6S")
    truth = brute_force_of(game.rules)
    response = truth.first_turn_response(flawed, seat=1)
    cost = truth.margin(mended, response) - truth.margin(flawed, response)
    loss = loss_at(view, flawed)
    assert loss.chance == pytest.approx(9 / 84 * 1 / 6)  # the hand, and the third four
    assert loss.chance * loss.points == pytest.approx(cost)
    assert loss.better == fc.action("discard 6S")


@pytest.mark.parametrize(
    ("rules", "players", "reason"),
    [
        (small(), 3, "two seats"),
        (small(rounds=[3, 4]), 2, "one round, and these rules have 2"),
        (small(declare="manual"), 2, "automatic declaring"),
        (small(tie_break=True), 2, "tie_break = false"),
        (small(ranks=[4, 6], max_turns=2), 2, "4 turns may draw from 2 cards"),
        (small(ranks=[4, 6], last_turn=True), 2, "3 turns may draw from 2 cards"),
        (small(max_turns=4), 2, r"too large.* \d.* decisions.*lower max_turns from 4"),
        (small(max_turns=2, last_turn=True), 2, "too large.*last_turn = false"),
        (small(suits=5, ranks=[3, 13], decks=2), 2, "too large.*fewer suits or ranks"),
    ],
)
def test_a_game_that_is_not_exact_is_refused_with_its_reason(rules, players, reason):
    with pytest.raises(NotExact, match=reason):
        check_exact(rules, players)


def test_no_tree_is_built_for_a_game_that_is_refused():
    with pytest.raises(NotExact):
        PublicTree(fc.Rules())
