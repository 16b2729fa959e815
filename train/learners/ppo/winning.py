"""Learning to win whole games, one round at a time.

An untrained policy never wins, so the win alone teaches nothing, and a value network that cannot
see the totals turns the rest into noise. Here each round earns the change in the chance to win,
which the totals give. Those changes add up to the win, less the chance at the start.
"""

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

from fivecrowns_env._core.rewards import POINTS_PER_UNIT
from fivecrowns_env._core.state import MAX_PLAYERS
from fivecrowns_env.agents.networks.critic import shipped_critic
from fivecrowns_env.encodings import history, raw
from fivecrowns_env.rules import Rules

_LOGISTIC_SLOPE = 1.65  # of the logistic curve that is nearest to the normal one


class WinChance:
    """From a batch of observations. A lead counts for more as the rounds run out."""

    def __init__(self, rules: Rules, encoding: str) -> None:
        self._is_bytes = encoding == "history-v2"
        self._scale = float(shipped_critic(rules)["spread"].item()) / _LOGISTIC_SLOPE
        # So that a first round earns about what its margin would.
        self.unit = 4 * self._scale * len(rules.rounds) ** 0.5 / POINTS_PER_UNIT

    def standing(self, seen: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The totals from the learner's seat on, the number of players, and the rounds to come."""
        if self._is_bytes:
            seats = seen[:, history.AT.seats : history.SIZE].unflatten(1, (MAX_PLAYERS, -1)).float()
            totals = 256 * seats[..., history.SEAT.total_high] + seats[..., history.SEAT.total_low]
            return totals, seen[:, history.AT.players], seen[:, history.AT.rounds_left].float()
        totals = 100 * seen[:, raw.RAW.seats + raw.SEAT.total : raw.RAW_SIZE : raw.SEAT_SIZE]
        players, left = seen[:, raw.RAW.players] * MAX_PLAYERS, seen[:, raw.RAW.rounds_left] * 10
        return totals, players.round(), left.round()

    def __call__(self, seen: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The chance, and the reward that one unit of margin would add to it."""
        totals, players, left = self.standing(seen)
        scale = self._scale * (left + 1).sqrt()
        is_empty = torch.arange(MAX_PLAYERS, device=seen.device) >= players[:, None]
        chance = (-totals / scale[:, None]).masked_fill(is_empty, -torch.inf).softmax(1)[:, 0]
        return chance, chance * (1 - chance) / scale * POINTS_PER_UNIT * self.unit


class RoundsOfAGame(VecEnvWrapper):
    """Ends an episode with each round, and pays the change in the chance to win."""

    def __init__(self, env: VecEnv, chance: WinChance) -> None:
        super().__init__(env)
        self._chance = chance

    def _look(self, observations: Any) -> Any:
        seen = torch.from_numpy(observations)
        _, self._players, self._left = (each.numpy() for each in self._chance.standing(seen))
        self._now = self._chance(seen)[0].numpy()
        return observations

    def reset(self) -> Any:
        return self._look(self.venv.reset())

    def step_wait(self) -> Any:
        before, players, left = self._now, self._players.copy(), self._left
        observations, wins, game_over, infos = self.venv.step_wait()
        self._look(observations)
        after = np.where(game_over, wins + 1 / players, self._now)
        rewards = ((after - before) * self._chance.unit).astype(np.float32)
        return observations, rewards, game_over | (self._left != left), infos


class SeeingTotals(torch.nn.Module):
    """The network still values a round's margin, and the totals say what that is worth."""

    def __init__(self, network: Any, chance: WinChance) -> None:
        super().__init__()
        self.network, self._chance = network, chance

    def forward(self, seen: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        logits, margin = self.network(seen)
        return logits, margin * self._chance(seen)[1][:, None]

    def forward_actor(self, seen: torch.Tensor) -> torch.Tensor:
        return self.network.forward_actor(seen)

    def forward_critic(self, seen: torch.Tensor) -> torch.Tensor:
        return self.network.forward_critic(seen) * self._chance(seen)[1][:, None]
