"""What a critic and its policy were made from, so that a stale file can be noticed."""

import dataclasses
from typing import Any

import numpy as np

from fivecrowns_env.agents._core.critic import CRITIC, OTHERS_SCALE
from fivecrowns_env.agents._core.master import MASTER
from fivecrowns_env.agents.builtin.expert import ExpertAgent
from fivecrowns_env.agents.compiled import Roster
from fivecrowns_env.agents.networks.critic import critic_name
from fivecrowns_env.rules import Rules, packed_rules
from fivecrowns_env.train.learners.guided.experience import Seating, empty_lessons, gather

_SEATS = 4  # enough for the players on either side, and one more, to differ


def _seat_count(rules: Rules) -> int:
    """Return `_SEATS`, or as many as a small pack can deal to and still leave a stock."""
    to_deal = len(rules.pack(_SEATS)) - 2  # one card is turned up, and one is the stock
    return min(_SEATS, to_deal // max(rules.rounds))


def input_sums(rules: Rules) -> list[float]:
    """Weighted sums of the networks' inputs over a few fixed games, and their one scale."""
    seats = _seat_count(rules)
    roster = Roster([ExpertAgent()], rules)
    draws, decisions = empty_lessons(512, seats, rules.flush)
    players = roster.new_players()[np.zeros((1, seats), int)]
    seating = Seating(roster.rows, players, players.copy(), np.ones((1, seats), bool))
    untrained = np.zeros(1, CRITIC), np.zeros(1, MASTER)
    gather(
        0,
        seating,
        *untrained,
        0.0,
        draws,
        decisions,
        packed_rules(dataclasses.replace(rules, tie_break=False), seats),
    )
    inputs = draws.round_inputs, draws.seat_inputs, draws.card_inputs, decisions.inputs
    sums = [float((each @ np.sqrt(np.arange(1, each.shape[-1] + 1))).sum()) for each in inputs]
    return [*sums, OTHERS_SCALE]


def provenance(critic: np.ndarray, rules: Rules) -> dict[str, Any]:
    return {"critic": critic_name(critic), "input_sums": input_sums(rules)}
