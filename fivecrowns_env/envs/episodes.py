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
from fivecrowns_env.errors import FiveCrownsError, IllegalAction
from fivecrowns_env.game import Game

MAX_TABLES = 2**20
_REPLACED_BEFORE_WARNING = 200
REWARDS = {"margin": rewards.MARGIN, "points": rewards.POINTS, "win": rewards.WIN}


def reward_named(name: str) -> int:
    return REWARDS[one_of("reward", name, REWARDS)]


def game_seed(asked: int | None, previous: int | None) -> int:
    """The seed of an episode's game: the one asked for, or the successor of the one before."""
    if asked is not None:
        return checked_seed(asked)
    return secrets.randbits(63) if previous is None else next_game_seed(previous)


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


def checked_flags(name: str, flags: Any, tables: int) -> np.ndarray:
    """A private copy of one bool for each table."""
    given = np.array(flags)
    if given.dtype != np.bool_ or given.shape != (tables,):
        raise FiveCrownsError(
            f"{name} must be bools of shape ({tables},), not {given.dtype} of shape {given.shape}"
        )
    return given


def checked_actions(
    actions: Any, tables: int, action_count: int, active: np.ndarray | None = None
) -> np.ndarray:
    """A private int64 copy of one action for each table, all within the action space.

    Where `active` is false, any integer will do, and becomes 0.
    """
    given = np.asarray(actions)
    if given.dtype.kind not in "iu":
        raise IllegalAction(f"actions must be integers, not {given.dtype}")
    if given.shape != (tables,):
        raise IllegalAction(f"actions must have the shape ({tables},), not {given.shape}")
    copied = given.astype(np.int64)
    if active is not None:
        copied *= active
    unsigned = copied.view(np.uint64)  # a negative action is then a huge one
    if unsigned.max() >= action_count:
        row = int(np.argmax(unsigned >= action_count))
        raise IllegalAction(
            f"table {row}: an action must be from 0 to {action_count - 1}, not {given[row]}"
        )
    return copied


def checked_tables(count: object, encoding: Encoding) -> int:
    """A number of tables that fits in memory, with the arrays of two steps."""
    tables = whole_number("num_envs", count, 1, MAX_TABLES)
    needed = tables * (TABLE.itemsize + 2 * encoding.space().low.nbytes)
    check_memory(needed, f"{tables:,} tables", "Use fewer.")
    return tables


class MaskWarning:
    """Tells a learner, once, that it ignores the mask. A checker's few random actions pass."""

    _replaced = 0

    def count(self, replaced: int) -> None:
        before, self._replaced = self._replaced, self._replaced + replaced
        if before < _REPLACED_BEFORE_WARNING <= self._replaced:
            warnings.warn(
                f"{self._replaced:,} illegal actions have been replaced by the lowest legal one, "
                "so this learner credits its results to moves that were never played. Choose "
                "within the action mask, as MaskablePPO does.",
                stacklevel=3,
            )
