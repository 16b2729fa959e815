"""Measure the luck of a line-up's games, wherever its job runs."""

import numpy as np

from fivecrowns_env.agents.networks.critic import critic_name, luck_of_games, shipped_critic
from fivecrowns_env.agents.outside.faults import HarnessError
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.runs.outcomes import Played, luck_type
from fivecrowns_env.rules import Rules


def critic_for(rules: Rules, luck: bool = True) -> str | None:
    """Name the critic, the network that measures a run's luck.

    Args:
        rules: The run's rules.
        luck: Whether the run takes the luck out of its margins.

    Returns:
        The name of the shipped critic for those rules, or None if luck is not measured.
    """
    return critic_name(shipped_critic(rules)) if luck else None


def compile_luck(rules: Rules) -> None:
    """Compile the code that measures luck, by running it on no games.

    Args:
        rules: Any rules.
    """
    no_games = np.zeros(0, np.int64)
    luck_of_games(shipped_critic(rules), rules, 2, no_games, b"", no_games)


def measured(played: Played, critic: str, rules: Rules, seeds: np.ndarray) -> Played:
    """Measure what the cards gave each seat in some games.

    Args:
        played: One line-up's games, with their actions.
        critic: The name of the critic that the run uses.
        rules: The games' rules.
        seeds: `[deal, rotation]`, the games' seeds.

    Returns:
        The same games, with their `luck`.

    Raises:
        HarnessError: This machine has another critic.
        FileError: The actions, which may come from a damaged store, cannot be replayed.
    """
    weights = shipped_critic(rules)
    critic_here = critic_name(weights)
    if critic_here != critic:
        raise HarnessError(f"a worker has the critic {critic_here}, not {critic}")
    players = seeds.shape[1]
    actions = b"".join(played.actions)
    moves_by_game = played.outcomes["moves"].sum(axis=-1).ravel()
    try:
        terms = luck_of_games(weights, rules, players, seeds.ravel(), actions, moves_by_game)
    except FileError as error:
        raise FileError(
            f"cannot measure luck, because {error}. --no-luck gives the figures as played."
        ) from None
    luck = np.zeros(seeds.size, luck_type(players))
    luck["margin"] = terms.margin.sum(axis=1)
    luck["win"] = terms.win
    return played._replace(luck=luck.reshape(seeds.shape))
