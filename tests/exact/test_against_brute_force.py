"""The exact solver's figures and positions, beside those of real games played over every deal."""

import numpy as np
import pytest
from brute_force import policy_of, quirky, uniform
from open_spiel_peer import open_spiel_exploitabilities
from small_games import GAMES, brute_force_of, small, strategy_for, tree_of

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.encodings.registry import ENCODINGS
from fivecrowns_env.exact.asking import strategy_of
from fivecrowns_env.exact.response import best_response, expected_margin
from fivecrowns_env.exact.solver import Solver

SIX_DIGITS = {"rel": 1e-6, "abs": 1e-6}


@pytest.mark.parametrize("name", GAMES)
def test_best_responses_and_margins_are_those_of_every_deal(name):
    rules = GAMES[name]
    truth = brute_force_of(rules)
    policies = [quirky, policy_of(make_agent("greedy"))]
    strategies = [strategy_for(rules, policy) for policy in policies]
    for policy, strategy in zip(policies, strategies, strict=True):
        margins = [truth.best_margin(policy, seat) for seat in (0, 1)]
        result = best_response(strategy)
        assert list(result.margins) == pytest.approx(margins, **SIX_DIGITS)
        assert result.exploitability == pytest.approx(np.mean(margins), **SIX_DIGITS)
    for first, second in [(0, 1), (1, 0)]:
        margin = truth.margin(policies[first], policies[second])
        found = expected_margin(strategies[first], strategies[second])
        assert found == pytest.approx(margin, **SIX_DIGITS)


def test_openspiels_exploitability_is_ours():
    changes = {"ranks": [5, 5], "jokers": 2, "max_wilds": 0}
    policies = [uniform, policy_of(make_agent("greedy"))]
    rules = small(**changes)
    ours = [best_response(strategy_for(rules, policy)).exploitability for policy in policies]
    assert ours == pytest.approx(open_spiel_exploitabilities(rules, policies), **SIX_DIGITS)


@pytest.mark.parametrize("name", ["last turn and jokers", "two turns"])
def test_an_agent_is_asked_with_the_views_of_real_games(name):
    rules = GAMES[name]
    asked = {}  # each view, with its mask and its observations

    def ask(positions):
        observations = [positions.observations(encoding) for encoding in ENCODINGS.values()]
        rows = zip(positions.masks, *observations, strict=True)
        asked.update(zip(positions.views(), rows, strict=True))
        return positions.masks / positions.masks.sum(axis=1, keepdims=True)

    strategy_of(tree_of(rules), ask)
    for view in brute_force_of(rules).views:
        assert view in asked  # views are equal only if their tables are, to the byte
        mask, *observations = asked[view]
        assert np.array_equal(mask, fc.action_mask(view))
        for encoding, observation in zip(ENCODINGS, observations, strict=True):
            assert np.array_equal(observation, fc.observe(view, encoding)), encoding


@pytest.mark.parametrize("name", ["last turn and jokers", "wild rank"])
def test_a_solved_strategy_cannot_be_exploited_in_real_games(name):
    rules = GAMES[name]
    solver = Solver(tree_of(rules))
    for _ in range(200):
        solver.iterate()
    solved = solver.strategy()
    margins = [brute_force_of(rules).best_margin(solved.probabilities, seat) for seat in (0, 1)]
    assert -1e-6 < np.mean(margins) < 0.002
    asked_again = strategy_for(rules, solved.probabilities)
    for strategy in (solved, asked_again):
        assert list(best_response(strategy).margins) == pytest.approx(margins, **SIX_DIGITS)
