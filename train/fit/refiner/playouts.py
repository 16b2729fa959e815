"""Let the master's first network play itself, and play out each close move on the real hands."""

import dataclasses
from typing import NamedTuple

import numpy as np

from fivecrowns_env._core.engine import play, start_game
from fivecrowns_env._core.intrinsics import bit_count, scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.rng import DEAL, derive
from fivecrowns_env._core.state import TABLE, Array
from fivecrowns_env.agents._core.master import (
    MOVES,
    action_of,
    candidate_limits,
    close_moves,
    list_moves,
    rate_moves,
)
from fivecrowns_env.agents._core.simulation import OUTCOME, WORKSPACE, simulate
from fivecrowns_env.agents._core.tree import NODE
from fivecrowns_env.agents.builtin.master import master_network
from fivecrowns_env.agents.networks.critic import shipped_critic
from fivecrowns_env.rules import Rules, packed_rules

_CLOSE = 1.0  # points. The first network's gaps are seldom wrong by more.
_MOVES_A_DECISION = 16  # room for the moves of the games, for each close decision among them


class Playouts(NamedTuple):
    """Games, and what each move of their close decisions led to.

    Attributes:
        actions: The actions of the games, one game after another.
        steps: `[decision]`: where the decision's action lies in `actions`.
        first_values: `[decision, candidate]`: the critic's margin just after the move.
        results: `[decision, candidate]`: the playout's margin, without its luck.

    Both margins are NaN for a candidate that was not close.
    """

    actions: np.ndarray
    steps: np.ndarray
    first_values: np.ndarray
    results: np.ndarray


@compiled
def _play_out(
    seed: int,
    playouts: Playouts,
    no_tree: Array,
    critics: Array,
    masters: Array,
    workspaces: Array,
    packed: Array,
) -> tuple[int, int]:
    """Play until `playouts` is full. Returns the numbers of its actions and decisions."""
    table, moves, rules = scratch(TABLE), scratch(MOVES), packed[0]
    workspace, outcome = workspaces[0], scratch(OUTCOME)
    games = step = decision = 0
    table.over = True
    while step < len(playouts.actions) and decision < len(playouts.steps):
        if table.over:
            start_game(table, derive(seed, DEAL, games), rules)
            games += 1
        list_moves(table, moves, rules)
        best, close = 0, 1
        if moves.candidates > 1:
            best = rate_moves(masters[0], table, moves, moves.candidates, rules)
            close = close_moves(table, moves, best, _CLOSE)
        if bit_count(close) > 1:
            for place in range(moves.candidates):
                if close >> place & 1:
                    action = action_of(table, moves, place, rules)
                    simulate(table, action, no_tree, critics[0], masters, workspace, outcome, rules)
                    playouts.first_values[decision, place] = outcome.first_value
                    playouts.results[decision, place] = outcome.rivals_points - outcome.own_points
            playouts.steps[decision] = step
            decision += 1
        playouts.actions[step] = action_of(table, moves, best, rules)
        play(table, playouts.actions[step], rules)
        step += 1
    return step, decision


def table_rules(rules: Rules, seats: int) -> np.ndarray:
    """Pack the rules under which the games are played, which have no tie-breaks."""
    return packed_rules(dataclasses.replace(rules, tie_break=False), seats)


def play_out(rules: Rules, seats: int, seed: int, decisions: int) -> Playouts:
    """Play games from a seed until they hold so many close decisions."""
    shape = decisions, candidate_limits(rules.flush)[0]
    playouts = Playouts(
        actions=np.zeros(_MOVES_A_DECISION * decisions, np.uint8),
        steps=np.zeros(decisions, np.int32),
        first_values=np.full(shape, np.nan, np.float32),
        results=np.full(shape, np.nan, np.float32),
    )
    steps, decided = _play_out(
        seed,
        playouts,
        np.zeros(0, NODE),
        shipped_critic(rules),
        master_network(rules),
        np.zeros(1, WORKSPACE),
        table_rules(rules, seats),
    )
    return Playouts(playouts.actions[:steps], *(column[:decided] for column in playouts[1:]))
