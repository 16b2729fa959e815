"""Play whole games between compiled agents, without leaving compiled code."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fivecrowns_env.agents._core.games import longest_game, play_games
from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.compiled import Roster
from fivecrowns_env.errors import AgentError
from fivecrowns_env.rules import Rules, packed_rules

_LOG_BYTES = 1 << 20


class GameResults(NamedTuple):
    """A row for each game."""

    scores: np.ndarray  # (games, rounds, seats)
    went_out: np.ndarray  # (games, rounds): a seat, or -1 in a capped round
    winners: np.ndarray  # (games,): a bit for each seat
    capped: np.ndarray  # (games,): how many rounds were
    moves: np.ndarray  # (games, seats)
    nanoseconds: np.ndarray  # (games, seats)


def play_matches(
    agents: Sequence[Agent],
    rules: Rules,
    seeds: np.ndarray,
    seated: np.ndarray,
    entrants: np.ndarray,
) -> tuple[GameResults, bytearray]:
    """The results, and all the games' actions in order.

    `seated[game, seat]` is a place in `agents`, and `entrants[game, seat]` seeds that agent.
    """
    (count, players), rounds = seated.shape, len(rules.rounds)
    packed, roster = packed_rules(rules, players), Roster(agents, rules)
    shapes = (rounds, players), (rounds,), (), (), (players,), (players,)
    out = tuple(np.zeros((count, *shape), np.int64) for shape in shapes)
    games = tuple(np.ascontiguousarray(each, np.int64) for each in (seeds, entrants, seated))
    log, actions, done = np.empty(_LOG_BYTES + longest_game(packed), np.uint8), bytearray(), 0
    while done < count:
        done, logged = play_games(done, games, out, log, roster.new_players(), roster.rows, packed)
        if logged < 0:
            culprit = type(agents[seated[done, -1 - logged]]).__name__
            raise AgentError(f"{culprit} made an illegal move in the game with seed {seeds[done]}")
        actions += log[:logged].tobytes()
    return GameResults(*out), actions
