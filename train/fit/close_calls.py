"""Collect close calls for `judge.py`: what the seat knew, and how each move turned out.

The shipped policy plays against a random mix of greedy, expert and itself. Each candidate move is
played out on the real hands, against the real opponents. Parts can be made in parallel.

    python -m fivecrowns_env.train.fit.close_calls FOLDER PRESET FIRST_PART LAST_PART
"""

import sys
from pathlib import Path
from typing import Any

import numba
import numpy as np

import fivecrowns_env as fc
from fivecrowns_env._core.engine import advance, play, start_game
from fivecrowns_env._core.intrinsics import bit_count, copy_record, scratch
from fivecrowns_env._core.knowledge import redact
from fivecrowns_env._core.rng import shuffle
from fivecrowns_env._core.state import DRAW, NO_CARD, TABLE, TAKE
from fivecrowns_env.agents._core import simulation
from fivecrowns_env.agents._core.choices import favourite
from fivecrowns_env.agents._core.evidence import MOVE_SIZE, SITUATION_SIZE, gather_evidence
from fivecrowns_env.agents._core.greedy import greedy_action
from fivecrowns_env.agents._core.simulation import DECISION, consider
from fivecrowns_env.agents.builtin.policy import pretrained_network
from fivecrowns_env.agents.search.mcts import ChampionAgent
from fivecrowns_env.agents.search.priors import WORTH_A_LOOK
from fivecrowns_env.rules import packed_rules

GAMES_A_PART, FIRST_SEED, PLAYOUTS, GUESSES = 500, 4 * 10**9, 4, 60
GREEDY, EXPERT, POLICY = range(3)
CANDIDATES = ChampionAgent._CANDIDATES
TABLE_SIZES = (2,) * 14 + (3, 4, 4, 4, 5, 6)


@numba.njit
def _decide(table: Any, decision: Any, took: bool, cast: tuple, rules: Any) -> int:
    kinds, networks, params = cast
    kind = kinds[table.seat]
    if kind != GREEDY or table.drawn == NO_CARD:  # a draw's luck is read from the lookahead
        consider(table, decision, took, networks[: int(kind == POLICY)], params, rules)
    if kind == GREEDY:
        return greedy_action(table, rules)
    return decision.choices.action[favourite(decision.choices)]


@numba.njit
def _play_out(deal: Any, action: int, root: Any, cast: tuple, rules: Any) -> float:
    table, decision, luck = scratch(TABLE), scratch(DECISION), 0.0
    copy_record(table, deal)
    copy_record(decision, root)
    while True:
        if action == DRAW and table.stock_size:
            simulation.line_up_stock(table, deal)
            share = 1.0 if table.seat == deal.seat else -1 / (bit_count(deal.playing) - 1)
            luck += share * simulation.draw_luck(table, decision.lookahead, cast[2])
        if advance(table, action, rules):
            return simulation.margin(table, deal.seat, rules) - luck
        action = _decide(table, decision, action == TAKE, cast, rules)


@numba.njit
def _play_game(seed: int, cast: tuple, packed: np.ndarray, calls: tuple, count: int) -> int:
    """Add a game's close calls to `calls`, which holds `count`, and return the new count."""
    tables, views, roots = np.zeros(1, TABLE), np.zeros(1, TABLE), np.zeros(1, DECISION)
    table, root, rules, deal = tables[0], roots[0], packed[0], scratch(TABLE)
    (kinds, networks, params), (situations, moves, results) = cast, calls
    start_game(table, seed, rules)
    while not table.over:
        action = _decide(table, root, False, cast, rules)
        if kinds[table.seat] == POLICY and not simulation.is_settled(table, root.lookahead):
            logits = root.choices.logit[: root.choices.count]
            order = np.argsort(-logits)[:CANDIDATES]
            actions = root.choices.action[order[logits[order] > logits.max() - WORTH_A_LOOK]]
            if len(actions) > 1:
                redact(tables, table.seat, views)
                stream, rows = seed * 1000 + count, len(actions)
                evidence = situations[count], moves[count, :rows]
                position = views, roots, packed
                gather_evidence(position, stream, GUESSES, actions, networks, params, *evidence)
                results[count, :rows] = 0
                for playout in range(PLAYOUTS):
                    copy_record(deal, table)
                    shuffle(deal.stock, deal.stock_size, stream * PLAYOUTS + playout)
                    for row in range(rows):
                        result = _play_out(deal, actions[row], root, cast, rules)
                        results[count, row] += result / PLAYOUTS
                count += 1
        play(table, action, rules)
    return count


def collect(rules: fc.Rules, part: int) -> dict[str, Any]:
    room, rng, count = GAMES_A_PART * 200, np.random.default_rng(part), 0
    situations, moves = np.zeros((room, SITUATION_SIZE)), np.zeros((room, CANDIDATES, MOVE_SIZE))
    results, seats = np.full((room, CANDIDATES), np.nan), 0
    for game in range(GAMES_A_PART):
        players = int(rng.choice(TABLE_SIZES))
        kinds = np.full(players, rng.choice([GREEDY, GREEDY, EXPERT, EXPERT, POLICY]))
        kinds[rng.integers(players)] = POLICY
        cast = kinds, pretrained_network(rules), ChampionAgent._PARAMS
        seed, packed = FIRST_SEED + part * GAMES_A_PART + game, packed_rules(rules, players)
        count = _play_game(seed, cast, packed, (situations, moves, results), count)
        seats += (kinds == POLICY).sum()
    calls = {"situations": situations, "moves": moves, "results": results}
    return {name: each[:count].astype(np.float32) for name, each in calls.items()} | {
        "seats": seats
    }


if __name__ == "__main__":
    folder, preset = Path(sys.argv[1]), sys.argv[2]
    folder.mkdir(exist_ok=True)
    for part in range(int(sys.argv[3]), int(sys.argv[4]) + 1):
        np.savez(folder / f"{preset}.{part}.npz", **collect(fc.Rules.preset(preset), part))
