"""Play deals between compiled agents, without leaving compiled code."""

from collections.abc import Sequence

import numpy as np

from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.matches import play_matches
from fivecrowns_env.eval.schedule import Dealing, seatings
from fivecrowns_env.eval.storage.outcomes import outcome_type
from fivecrowns_env.rules import Rules


def play_compiled(
    agents: Sequence[Agent], entrants: Sequence[int], rules: Rules, seed: int, deals: Sequence[int]
) -> tuple[np.ndarray, list[bytes]]:
    """The outcomes, by deal and rotation, and each deal's actions."""
    return play_dealt(agents, entrants, rules, Dealing(seed, len(agents)).seeds(0, deals), deals)


def play_dealt(
    agents: Sequence[Agent],
    entrants: Sequence[int],
    rules: Rules,
    seeds: np.ndarray,
    deals: Sequence[int],
) -> tuple[np.ndarray, list[bytes]]:
    """`play_compiled` with a seed for each deal and rotation."""
    players = len(agents)
    seated = seatings(players, deals).reshape(-1, players)
    outcomes = np.zeros(seeds.size, outcome_type(players, len(rules.rounds)))
    outcomes["entrant"] = np.array(entrants)[seated]
    results, actions = play_matches(agents, rules, seeds.ravel(), seated, outcomes["entrant"])
    for field, values in results._asdict().items():
        outcomes[field] = values
    outcomes["timed_moves"] = outcomes["moves"]
    ends = outcomes["moves"].reshape(len(deals), -1).sum(axis=1).cumsum().tolist()
    by_deal = [bytes(actions[start:end]) for start, end in zip([0, *ends], ends, strict=False)]
    return outcomes.reshape(len(deals), players), by_deal
