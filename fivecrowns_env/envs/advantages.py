"""Generalised advantage estimation for tables at which the seats take turns."""

from typing import Any

import numpy as np

from fivecrowns_env.envs._core.advantages import SEQUEL, write_advantages
from fivecrowns_env.errors import FiveCrownsError


def advantages(
    movers: Any,
    values: Any,
    rewards: Any,
    ended: Any,
    gamma: float = 1.0,
    gae_lambda: float = 0.95,
    *,
    last_values: Any = None,
) -> np.ndarray:
    """Estimate the advantage of each move of a self-play rollout.

    This is generalised advantage estimation for tables at which the seats take turns. A move earns
    all that its seat gets until that seat moves again. A seat's last move of the rollout is judged
    by `last_values`, and without them has the advantage 0 unless its episode ended.

    Args:
        movers: The seat that made each move, of shape (steps, tables).
        values: The mover's value before each move, of shape (steps, tables).
        rewards: Every seat's reward from each move, of shape (steps, tables, players).
        ended: Whether each move ended an episode, of shape (steps, tables).
        gamma: The discount from one move of a seat to its next.
        gae_lambda: The lambda of generalised advantage estimation.
        last_values: Each seat's own value after the last step, of shape (tables, players), or NaN
            for a seat that has none.

    Returns:
        The advantages, as float32 of shape (steps, tables). Add `values` to get the returns.

    Raises:
        FiveCrownsError: If the shapes do not agree, or a seat or a factor is out of range.
    """
    movers, values, rewards, ended = map(np.asarray, (movers, values, rewards, ended))
    if movers.ndim != 2 or not movers.shape == values.shape == ended.shape == rewards.shape[:-1]:
        raise FiveCrownsError(
            "movers, values and ended must be steps × tables, and rewards steps × tables × "
            f"players, not {movers.shape}, {values.shape}, {ended.shape} and {rewards.shape}"
        )
    if not _are_seats(movers, rewards.shape[-1]):
        raise FiveCrownsError(f"movers must be seats from 0 to {rewards.shape[-1] - 1}")
    if not (0 <= gamma <= 1 and 0 <= gae_lambda <= 1):
        raise FiveCrownsError(f"gamma and gae_lambda must be from 0 to 1: {gamma}, {gae_lambda}")
    seats_shape = rewards.shape[1:]
    rollout = (
        np.ascontiguousarray(movers, np.int64),
        np.ascontiguousarray(values, np.float64),
        np.ascontiguousarray(rewards, np.float64),
        np.ascontiguousarray(ended, np.bool_),
    )
    last_values = _checked_last_values(last_values, seats_shape)
    sequels = np.zeros(seats_shape, SEQUEL)
    result = np.zeros(values.shape, np.float32)
    write_advantages(rollout, last_values, float(gamma), float(gae_lambda), sequels, result)
    return result


def _are_seats(movers: np.ndarray, players: int) -> bool:
    """Say whether each of the movers is a whole number from 0 to `players` - 1."""
    if movers.dtype.kind in "iu":  # which is the usual case, and has a quicker check
        return bool(((movers >= 0) & (movers < players)).all())
    return bool(np.isin(movers, range(players)).all())


def _checked_last_values(last_values: Any, shape: tuple[int, ...]) -> np.ndarray:
    """Return the last values as float64 of this shape, which are all NaN if none were given."""
    if last_values is None:
        return np.full(shape, np.nan)
    last_values = np.asarray(last_values, np.float64)
    if last_values.shape != shape:
        raise FiveCrownsError(
            f"last_values must be tables × players, which is {shape}, not {last_values.shape}. "
            "Give each seat's own value, or NaN for a seat that has none."
        )
    return np.ascontiguousarray(last_values)
