"""Games that are small enough for brute force, and the solver's side of each comparison."""

import functools

import numpy as np
from brute_force import BruteForce

import fivecrowns_env as fc
from fivecrowns_env.exact.asking import strategy_of
from fivecrowns_env.exact.tree import PublicTree


def small(**changes):
    """Make the rules of `tiny` with one turn each, and with these changes."""
    return fc.Rules.preset("tiny", **{"max_turns": 1} | changes)


# With `max_wilds` at 0, a joker is only a dear card, so even two kinds of card make a game.
GAMES = {
    "runs": small(ranks=[4, 6]),
    "wild rank": small(ranks=[3, 5], all_wild=False, max_wilds=1),
    "last turn and jokers": small(
        ranks=[5, 6], decks=2, jokers=3, max_wilds=1, all_wild=False, last_turn=True
    ),
    "two suits": small(suits=2, ranks=[5, 5], jokers=1, max_wilds=0),
    "four cards": small(ranks=[5, 6], jokers=2, max_wilds=1, all_wild=False, rounds=[4]),
    "two turns": small(ranks=[5, 5], jokers=3, max_wilds=0, max_turns=2, last_turn=True),
}
tree_of = functools.cache(PublicTree)
brute_force_of = functools.cache(BruteForce)


def strategy_for(rules, policy):
    """Turn a function from a view to probabilities into the solver's tables."""

    def ask(positions):
        return np.array([policy(view) for view in positions.views()])

    return strategy_of(tree_of(rules), ask)
