"""Turn playouts into the refiner's lessons, by playing their games again."""

from typing import NamedTuple

import numpy as np

from fivecrowns_env._core.engine import play, start_game
from fivecrowns_env._core.intrinsics import scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.rng import DEAL, derive
from fivecrowns_env._core.state import TABLE, Array
from fivecrowns_env.agents._core.master import (
    MOVES,
    REFINER_INPUTS,
    describe_for_refiner,
    list_moves,
    rate_moves,
)
from fivecrowns_env.agents.builtin.master import master_network
from fivecrowns_env.rules import Rules
from fivecrowns_env.train.fit.refiner.playouts import Playouts, table_rules

# How much of the critic's disagreement with the first network is taken out of a target. Most of
# that is the luck of the rivals' hands, but some is what the refiner is to learn.
_CRITIC_SHARE = 0.25


class Lessons(NamedTuple):
    """Close moves, with those of one decision side by side.

    Attributes:
        inputs: `[move, input]`: what the refiner sees.
        ratings: `[move]`: the first network's rating.
        errors: `[move]`: how far the playout's result lay above the rating.
        counts: `[decision]`: how many moves the decision has.
    """

    inputs: np.ndarray
    ratings: np.ndarray
    errors: np.ndarray
    counts: np.ndarray


@compiled
def _describe(
    seed: int,
    playouts: Playouts,
    is_close: Array,
    masters: Array,
    inputs: Array,
    ratings: Array,
    packed: Array,
) -> None:
    table, moves, rules = scratch(TABLE), scratch(MOVES), packed[0]
    games = decision = row = 0
    table.over = True
    for step, action in enumerate(playouts.actions):
        if table.over:
            start_game(table, derive(seed, DEAL, games), rules)
            games += 1
        if decision < len(playouts.steps) and playouts.steps[decision] == step:
            list_moves(table, moves, rules)
            rate_moves(masters[0], table, moves, moves.candidates, rules)
            for place in range(moves.candidates):
                if is_close[decision, place]:
                    describe_for_refiner(moves, place, inputs[row], rules)
                    ratings[row] = moves.rating[place]
                    row += 1
            decision += 1
        play(table, action, rules)


def lessons_from(playouts: Playouts, rules: Rules, seats: int, seed: int) -> Lessons:
    """Describe the close moves of playouts that `play_out` made with the same arguments."""
    is_close = ~np.isnan(playouts.results)
    inputs = np.empty((is_close.sum(), REFINER_INPUTS), np.float32)
    ratings = np.empty(len(inputs), np.float32)
    packed = table_rules(rules, seats)
    _describe(seed, playouts, is_close, master_network(rules), inputs, ratings, packed)
    critics_errors = playouts.first_values[is_close] - ratings
    errors = playouts.results[is_close] - ratings - _CRITIC_SHARE * critics_errors
    return Lessons(inputs.astype(np.float16), ratings, errors, is_close.sum(axis=1))
