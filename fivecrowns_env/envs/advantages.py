"""Generalised advantage estimation for tables at which the seats take turns."""

from typing import Any

import numpy as np

from fivecrowns_env.errors import FiveCrownsError


def advantages(
    movers: Any, values: Any, rewards: Any, ended: Any, gamma: float = 1.0, gae_lambda: float = 0.95
) -> np.ndarray:
    """The advantage of each move of a rollout, by step and table. Add `values` for the returns.

    `movers` and `values` are from before each move, and a value is for its mover. `rewards` and
    `ended` are from the step that the move gave. A move earns all that its seat gets until that
    seat moves again. One whose sequel lies beyond the rollout has the advantage 0.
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
    found, tables = np.zeros(values.shape, np.float32), np.arange(movers.shape[1])
    # By table and seat: what it earns before its next move, and that move's value and advantage.
    earned, next_value, next_advantage = np.zeros((3, *rewards.shape[1:]))
    is_known = np.zeros(rewards.shape[1:], bool)
    for step in reversed(range(len(movers))):
        over, own = ended[step].astype(bool), (tables, movers[step].astype(int))
        earned[over] = next_value[over] = next_advantage[over] = 0
        is_known[over] = True
        earned += rewards[step]
        ahead = gamma * (next_value[own] + gae_lambda * next_advantage[own])
        found[step] = is_known[own] * (earned[own] + ahead - values[step])
        earned[own], next_value[own], next_advantage[own] = 0, values[step], found[step]
        is_known[own] = True
    return found
