"""What the environments share: checks on actions, their games' seeds, and rewards."""

import secrets
import warnings
from typing import Any

import numpy as np

from fivecrowns_env._core import engine, rewards
from fivecrowns_env._core.state import TABLE
from fivecrowns_env._seeds import next_game_seed
from fivecrowns_env._util.checks import checked_seed, one_of, seed_word, whole_number
from fivecrowns_env._util.memory import check_memory
from fivecrowns_env.encodings.base import Encoding
from fivecrowns_env.envs._core.seeds import write_later_game_seeds
from fivecrowns_env.errors import FiveCrownsError, IllegalAction
from fivecrowns_env.game import Game

MAX_TABLES = 2**20
_REPLACED_BEFORE_WARNING = 200
REWARDS = {"margin": rewards.MARGIN, "points": rewards.POINTS, "win": rewards.WIN}


def reward_named(name: str) -> int:
    """Return compiled code's number for a reward's name, or raise `FiveCrownsError`."""
    return REWARDS[one_of("reward", name, REWARDS)]


def game_seed(asked: int | None, previous: int | None) -> int:
    """Choose the seed of a single environment's next game.

    Args:
        asked: The seed that `reset` was given, if any.
        previous: The seed of the environment's last game, if it has played one.

    Returns:
        The seed that was asked for, or else a hash of the previous one, or else a random one.
    """
    if asked is not None:
        return checked_seed(asked)
    if previous is not None:
        return next_game_seed(previous)
    return secrets.randbits(63)


def is_seed_list(seed: Any) -> bool:
    """Say whether a batch's `seed` has an entry for each table, and is not one for them all."""
    return isinstance(seed, list | tuple | np.ndarray)


def table_seeds(seed: Any, count: int) -> np.ndarray:
    """Choose the seed of the first game at each table of a batch.

    Args:
        seed: A number, to which each table adds its own, or a list with a seed for each table.
            None, in either place, stands for a random seed.
        count: The number of tables.

    Returns:
        The seeds as compiled code holds them: int64 of shape (count,).

    Raises:
        ValueError: If a seed is out of range, or the list has the wrong length.
    """
    if not is_seed_list(seed):
        return np.arange(count, dtype=np.int64) + seed_word(game_seed(seed, None))
    if len(seed) != count:
        raise ValueError(f"expected one seed or a list of {count}, not of {len(seed)}")
    return np.array([seed_word(game_seed(entry, None)) for entry in seed], np.int64)


def later_game_seeds(tables: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the int64 seed of the next game at each of these rows of a batch's `TABLE` records."""
    seeds = np.empty(len(rows), np.int64)
    write_later_game_seeds(tables, rows, seeds)
    return seeds


def apply_for_rewards(game: Game, action: int, reward: int) -> list[float] | None:
    """Play an action in a game, and work out what every seat earns by it.

    Args:
        game: The game, which is changed in place.
        action: The mover's action.
        reward: The kind of reward, from `reward_named`.

    Returns:
        Each seat's reward if the action ends a round, and otherwise None.

    Raises:
        IllegalAction: If the action is illegal.
    """
    rounds_before = len(game.round_results)
    game.apply(action)
    if len(game.round_results) == rounds_before:
        return None
    outcome = engine.TIE_BREAK_OVER if game.round_results[-1].tie_break else engine.ROUND_OVER
    return [
        rewards.seat_reward(game._table, seat, outcome, reward, game._packed)
        for seat in range(game.players)
    ]


def checked_flags(name: str, flags: Any, tables: int) -> np.ndarray:
    """Return a private copy of a user's array that must hold one bool for each table.

    Args:
        name: What the user calls the array, for the message.
        flags: The array, or a list.
        tables: The number of tables.

    Raises:
        FiveCrownsError: If the array has another type or shape.
    """
    given = np.array(flags)
    if given.dtype != np.bool_ or given.shape != (tables,):
        raise FiveCrownsError(
            f"{name} must be bools of shape ({tables},), not {given.dtype} of shape {given.shape}"
        )
    return given


def checked_actions(
    actions: Any, tables: int, action_count: int, active: np.ndarray | None = None
) -> np.ndarray:
    """Return a private int64 copy of a user's actions, which must lie within the action space.

    Args:
        actions: An integer for each table.
        tables: The number of tables.
        action_count: The size of the action space.
        active: A flag for each table. Where it is false, any integer will do, and becomes 0.

    Raises:
        IllegalAction: If the actions have another type or shape, or one is out of range.
    """
    given = np.asarray(actions)
    if given.dtype.kind not in "iu":
        raise IllegalAction(f"actions must be integers, not {given.dtype}")
    if given.shape != (tables,):
        raise IllegalAction(f"actions must have the shape ({tables},), not {given.shape}")
    copied = given.astype(np.int64)
    if active is not None:
        copied = np.where(active, copied, 0)
    unsigned = copied.view(np.uint64)  # a negative action is then a huge one
    if unsigned.max() >= action_count:
        row = int(np.argmax(unsigned >= action_count))
        raise IllegalAction(
            f"table {row}: an action must be from 0 to {action_count - 1}, not {given[row]}"
        )
    return copied


def checked_tables(count: object, encoding: Encoding) -> int:
    """Return a user's number of tables, if those fit in memory with two steps' observations.

    Raises:
        FiveCrownsError: If the number is no whole number in range, or the tables do not fit.
    """
    tables = whole_number("num_envs", count, 1, MAX_TABLES)
    observation_bytes = encoding.space().low.nbytes
    needed = tables * (TABLE.itemsize + 2 * observation_bytes)
    check_memory(needed, f"{tables:,} tables", "Use fewer.")
    return tables


class MaskWarning:
    """Tells a learner, once, that it ignores the mask. A checker's few random actions pass."""

    _replaced = 0

    def count(self, replaced: int) -> None:
        """Add to the number of illegal actions that were replaced, and warn as it grows large."""
        before = self._replaced
        self._replaced += replaced
        if before < _REPLACED_BEFORE_WARNING <= self._replaced:
            warnings.warn(
                f"{self._replaced:,} illegal actions have been replaced by the lowest legal one, "
                "so this learner credits its results to moves that were never played. Choose "
                "within the action mask, as MaskablePPO does.",
                stacklevel=3,
            )
