"""Learning to win whole games, one round at a time.

An untrained policy never wins, so the win alone teaches nothing, and a value network that cannot
see the totals turns the rest into noise. Here each round earns the change in the chance to win,
which the totals give. Those changes add up to the win, less the chance at the start.
"""

import numpy as np
import torch

from fivecrowns_env._core.rewards import POINTS_PER_UNIT
from fivecrowns_env._core.state import MAX_PLAYERS
from fivecrowns_env.agents.networks.critic import shipped_critic
from fivecrowns_env.encodings import history, raw
from fivecrowns_env.envs.gymnasium.seat_tables import SeatStep
from fivecrowns_env.rules import Rules

_LOGISTIC_SLOPE = 1.65  # of the logistic curve that is nearest to the normal one


class WinChance:
    """The chance to win, from a batch of observations. A lead counts for more as rounds run out."""

    def __init__(self, rules: Rules, encoding: str) -> None:
        self._is_bytes = encoding.startswith("history")
        self._scale = float(shipped_critic(rules)["spread"].item()) / _LOGISTIC_SLOPE
        # So that a first round earns about what its margin would.
        self.unit = 4 * self._scale * len(rules.rounds) ** 0.5 / POINTS_PER_UNIT

    def rewards(self, before: torch.Tensor, after: torch.Tensor, step: SeatStep) -> np.ndarray:
        """Pay each table the change in its chance to win.

        Args:
            before: The observations before the learner's move.
            after: Those after it, which are of a new game where one has ended.
            step: The move's result, with the reward "win".
        """
        _, players, _ = self._standing(before)
        share_won = step.reward + 1 / players.cpu().numpy()
        chance_before = self._chance(before)[0].cpu().numpy()
        chance_after = np.where(step.terminated, share_won, self._chance(after)[0].cpu().numpy())
        return (chance_after - chance_before) * self.unit

    def worth_of_margin(self, seen: torch.Tensor) -> torch.Tensor:
        """Return the reward that one unit of margin would earn at each table."""
        chance, scale = self._chance(seen)
        return chance * (1 - chance) / scale * POINTS_PER_UNIT * self.unit

    def _chance(self, seen: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the chance to win, and the lead in points that multiplies its odds by e."""
        totals, players, left = self._standing(seen)
        scale = self._scale * (left + 1).sqrt()
        is_empty = torch.arange(MAX_PLAYERS, device=seen.device) >= players[:, None]
        chance = (-totals / scale[:, None]).masked_fill(is_empty, -torch.inf).softmax(1)[:, 0]
        return chance, scale

    def _standing(self, seen: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Read the totals from the learner's seat on, the players, and the rounds to come."""
        if self._is_bytes:
            seats = seen[:, history.AT.seats : history.SIZE].unflatten(1, (MAX_PLAYERS, -1)).float()
            totals = 256 * seats[..., history.SEAT.total_high] + seats[..., history.SEAT.total_low]
            return totals, seen[:, history.AT.players], seen[:, history.AT.rounds_left].float()
        totals = 100 * seen[:, raw.RAW.seats + raw.SEAT.total : raw.RAW_SIZE : raw.SEAT_SIZE]
        players, left = seen[:, raw.RAW.players] * MAX_PLAYERS, seen[:, raw.RAW.rounds_left] * 10
        return totals, players.round(), left.round()
