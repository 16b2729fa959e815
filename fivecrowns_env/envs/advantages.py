"""Generalised advantage estimation for tables at which the seats take turns."""

from typing import Any

import numpy as np

from fivecrowns_env.errors import FiveCrownsError


def advantages(
    movers: Any, values: Any, rewards: Any, ended: Any, gamma: float = 1.0, gae_lambda: float = 0.95
) -> np.ndarray:
    """The advantage of each move of a rollout, by step and table. Add `values` for the returns.

    A move earns all that its seat gets until that seat moves again. A move whose sequel lies
    beyond the rollout has the advantage 0.

    Args:
        movers: The seat that made each move, of shape (steps, tables).
        values: The mover's value before each move, of shape (steps, tables).
        rewards: Every seat's reward from each move, of shape (steps, tables, players).
        ended: Whether each move ended an episode, of shape (steps, tables).
        gamma: The discount from one move of a seat to its next.
        gae_lambda: The lambda of generalised advantage estimation.

    Returns:
        The advantages, as float32 of shape (steps, tables).

    Raises:
        FiveCrownsError: If the shapes do not agree, or a seat or a factor is out of range.
    """
    movers, values, rewards, ended = map(np.asarray, (movers, values, rewards, ended))
    if movers.ndim != 2 or not movers.shape == values.shape == ended.shape == rewards.shape[:-1]:
        raise FiveCrownsError(
            "movers, values and ended must be steps × tables, and rewards steps × tables × "
            f"players, not {movers.shape}, {values.shape}, {ended.shape} and {rewards.shape}"
        )
    if not np.isin(movers, range(rewards.shape[-1])).all():
        raise FiveCrownsError(f"movers must be seats from 0 to {rewards.shape[-1] - 1}")
    if not (0 <= gamma <= 1 and 0 <= gae_lambda <= 1):
        raise FiveCrownsError(f"gamma and gae_lambda must be from 0 to 1: {gamma}, {gae_lambda}")
    result = np.zeros(values.shape, np.float32)
    tables = np.arange(movers.shape[1])
    # By table and seat: what it earns before its next move, and that move's value and advantage.
    earned, next_value, next_advantage = np.zeros((3, *rewards.shape[1:]))
    has_sequel = np.zeros(rewards.shape[1:], bool)  # a later move or an end, within the rollout
    for step in reversed(range(len(movers))):
        over = ended[step].astype(bool)
        mover = (tables, movers[step].astype(int))  # an index by table and seat
        earned[over] = next_value[over] = next_advantage[over] = 0
        has_sequel[over] = True
        earned += rewards[step]
        ahead = gamma * (next_value[mover] + gae_lambda * next_advantage[mover])
        result[step] = np.where(has_sequel[mover], earned[mover] + ahead - values[step], 0)
        earned[mover] = 0
        next_value[mover] = values[step]
        next_advantage[mover] = result[step]
        has_sequel[mover] = True
    return result
