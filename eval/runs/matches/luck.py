"""Measure the luck of a line-up's games, wherever its job runs."""

import numpy as np

from fivecrowns_env.agents.networks.critic import critic_name, luck_of_games, shipped_critic
from fivecrowns_env.agents.outside.faults import HarnessError
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.runs.outcomes import Played, luck_type
from fivecrowns_env.rules import Rules


def critic_for(rules: Rules, luck: bool = True) -> str | None:
    """The name of the critic that measures a run's luck, if any does."""
    return critic_name(shipped_critic(rules)) if luck else None


def compile_luck(rules: Rules) -> None:
    no_games = np.zeros(0, np.int64)
    luck_of_games(shipped_critic(rules), rules, 2, no_games, b"", no_games)


def measured(played: Played, critic: str, rules: Rules, seeds: np.ndarray) -> Played:
    """The same games with their luck. `seeds` are theirs, by deal and rotation."""
    weights, players = shipped_critic(rules), seeds.shape[1]
    if (own := critic_name(weights)) != critic:
        raise HarnessError(f"a worker has the critic {own}, not {critic}")
    actions, moves = b"".join(played.actions), played.outcomes["moves"].sum(axis=-1).ravel()
    try:
        terms = luck_of_games(weights, rules, players, seeds.ravel(), actions, moves)
    except FileError as error:
        raise FileError(
            f"cannot measure luck, because {error}. --no-luck gives the figures as played."
        ) from None
    luck = np.zeros(seeds.size, luck_type(players))
    luck["margin"], luck["win"] = terms.margin.sum(axis=1), terms.win
    return played._replace(luck=luck.reshape(seeds.shape))
