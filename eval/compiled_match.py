"""Play deals between compiled agents, without leaving compiled code."""

from collections.abc import Sequence

import numpy as np

from fivecrowns_env._checks import seed_word
from fivecrowns_env.agents._core.games import deal_seed, longest_game, play_games
from fivecrowns_env.agents.base import Agent, pack_agents
from fivecrowns_env.eval.outcomes import outcome_type
from fivecrowns_env.eval.schedule import seatings
from fivecrowns_env.rules import Rules, packed_rules

_LOG_BYTES = 1 << 20


def play_compiled(
    agents: Sequence[Agent], entrants: Sequence[int], rules: Rules, seed: int, deals: Sequence[int]
) -> tuple[np.ndarray, list[bytes]]:
    """The outcomes, by deal and rotation, and each deal's actions."""
    players, word = len(agents), seed_word(seed)
    packed, (records, networks) = packed_rules(rules, players), pack_agents(agents, rules)
    seated = np.ascontiguousarray(seatings(players, deals).reshape(-1, players), np.int64)
    seeds = np.repeat(np.array([deal_seed(word, deal) for deal in deals], np.int64), players)
    games = seeds, np.array(entrants, np.int64)[seated], seated
    outcomes = np.zeros(len(seeds), outcome_type(players, len(rules.rounds)))
    fields = ("scores", "went_out", "winners", "capped", "moves", "nanoseconds")
    out = tuple(np.zeros(outcomes[field].shape, np.int64) for field in fields)
    log, actions, done = np.empty(_LOG_BYTES + longest_game(packed), np.uint8), bytearray(), 0
    while done < len(seeds):
        done, logged = play_games(done, games, out, log, records, networks, packed)
        actions += log[:logged].tobytes()
    for field, values in zip(fields, out, strict=True):
        outcomes[field] = values
    outcomes["entrant"], outcomes["timed_moves"] = games[1], outcomes["moves"]
    ends = outcomes["moves"].reshape(len(deals), -1).sum(axis=1).cumsum().tolist()
    by_deal = [bytes(actions[start:end]) for start, end in zip([0, *ends], ends, strict=False)]
    return outcomes.reshape(len(deals), players), by_deal
