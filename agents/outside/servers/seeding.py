"""Seed the generators of a whole process, for a bot that has that process to itself."""

import random
import sys

import numpy as np

from fivecrowns_env.agents.base import Agent, reset_agent
from fivecrowns_env.agents.outside.loading.fresh_start import save_starting_state


def seed_generators(seed: int) -> None:
    """Seed `random`, NumPy and torch, so that a bot which seeds nothing still repeats its games.

    Args:
        seed: Any whole number that is not negative.
    """
    random.seed(seed)
    np.random.seed(seed % 2**32)
    torch = sys.modules.get("torch")  # importing it would take seconds
    if torch is not None:
        torch.manual_seed(seed)


def start_game(agent: Agent, seed: int) -> None:
    """Do all that comes before an agent's first move in a game, and is off the move's clock.

    Args:
        agent: The agent that a user's class was made into.
        seed: The agent's seed for this game.
    """
    seed_generators(seed)
    reset_agent(agent, seed)
    save_starting_state(agent)
