"""Play many deals at once, between compiled agents and agents with `act_batch`."""

from collections.abc import Sequence

import numpy as np

from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.matches import IllegalMove, play_matches
from fivecrowns_env.eval.schedule import Dealing, seatings
from fivecrowns_env.eval.storage.outcomes import Fault, Played, outcome_type
from fivecrowns_env.rules import Rules


def play_compiled(
    agents: Sequence[Agent], entrants: Sequence[int], rules: Rules, seed: int, deals: Sequence[int]
) -> tuple[np.ndarray, list[bytes]]:
    """The outcomes, by deal and rotation, and each deal's actions."""
    seeds = Dealing(seed, len(agents)).seeds(0, deals)
    played = play_dealt(agents, entrants, rules, seeds, deals)
    return played.outcomes, played.actions


def play_dealt(
    agents: Sequence[Agent],
    entrants: Sequence[int],
    rules: Rules,
    seeds: np.ndarray,
    deals: Sequence[int],
    lineup: int = 0,
) -> Played:
    """Play with a seed for each deal and rotation."""
    players = len(agents)
    seated = seatings(players, deals).reshape(-1, players)
    outcomes = np.zeros(seeds.size, outcome_type(players, len(rules.rounds)))
    outcomes["entrant"] = np.array(entrants)[seated]
    illegal: list[IllegalMove] = []
    results, actions = play_matches(
        agents, rules, seeds.ravel(), seated, outcomes["entrant"], illegal
    )
    for field, values in results._asdict().items():
        outcomes[field] = values
    outcomes["timed_moves"] = outcomes["moves"]
    faults = []
    for game, move, seat, own_moves, own_nanoseconds, cause in sorted(illegal):
        outcome, (row, rotation) = outcomes[game], divmod(game, players)
        outcome["faulted"] |= 1 << seat
        outcome["timed_moves"][seat], outcome["nanoseconds"][seat] = own_moves, own_nanoseconds
        entrant = int(outcome["entrant"][seat])
        faults.append(
            Fault(deals[row], lineup, rotation, seat, entrant, move, "illegal move", cause)
        )
    ends = outcomes["moves"].reshape(len(deals), -1).sum(axis=1).cumsum().tolist()
    by_deal = [actions[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    return Played(lineup, list(deals), outcomes.reshape(-1, players), by_deal, faults, {})
