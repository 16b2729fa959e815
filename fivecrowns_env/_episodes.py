"""What the environments share: their options, their games' seeds, and rewards."""

import secrets
from typing import Any

import numpy as np

from fivecrowns_env._checks import checked_seed, one_of, seed_word
from fivecrowns_env._core import engine, rewards
from fivecrowns_env._core.batch import next_game_seed
from fivecrowns_env.game import Game

REWARDS = {"margin": rewards.MARGIN, "points": rewards.POINTS, "win": rewards.WIN}


def reward_named(name: str) -> int:
    return REWARDS[one_of("reward", name, REWARDS)]


def game_seed(asked: int | None, previous: int | None) -> int:
    """The seed of an episode's game: the one asked for, or the successor of the one before."""
    if asked is not None:
        return checked_seed(asked)
    return secrets.randbits(63) if previous is None else next_game_seed(seed_word(previous))


def table_seeds(seed: Any, count: int) -> np.ndarray:
    """The first seed of each table: `seed + table`, or one from a list."""
    if isinstance(seed, list | tuple | np.ndarray):
        if len(seed) != count:
            raise ValueError(f"expected one seed or a list of {count}, not of {len(seed)}")
        return np.array([seed_word(game_seed(each, None)) for each in seed], np.int64)
    return np.arange(count, dtype=np.int64) + seed_word(game_seed(seed, None))


def apply_for_rewards(game: Game, action: int, reward: int) -> list[float] | None:
    """Play an action. If that ends a round, give every seat's reward."""
    finished = len(game.round_results)
    game.apply(action)
    if len(game.round_results) == finished:
        return None
    outcome = engine.TIE_BREAK_OVER if game.round_results[-1].tie_break else engine.ROUND_OVER
    seats = range(game.players)
    return [rewards.seat_reward(game._table, s, outcome, reward, game._packed) for s in seats]
