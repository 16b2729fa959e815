"""The student makes the moves, so it is taught on the positions that it will meet (DAgger)."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import get_device

from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.networks.afterstates import AfterstateAgent
from fivecrowns_env.agents.networks.graph_network import GraphNetwork
from fivecrowns_env.agents.networks.kinds import ARCHITECTURES, FIRST_ARCHITECTURE_OF
from fivecrowns_env.agents.networks.model_file import write_model
from fivecrowns_env.envs.batch import BatchEnv
from fivecrowns_env.envs.teaching import compiled_agent
from fivecrowns_env.train.learners.base import Learner
from fivecrowns_env.train.learners.ppo.lean import NEVER
from fivecrowns_env.train.learners.ppo.muon import Muon
from fivecrowns_env.train.learners.ppo.policy import CardNetwork
from fivecrowns_env.train.learners.torch_state import (
    check_finite,
    first_weights,
    restore_weights,
    weights_state,
)
from fivecrowns_env.train.progress import Progress

if TYPE_CHECKING:
    from fivecrowns_env.train.learners.distill.settings import DistillSettings

_FINAL_RATE = 0.02  # of the first learning rate
_LESSONS_AN_UPDATE = 8


class DistillLearner(Learner):
    def __init__(self, settings: "DistillSettings", threads: int) -> None:
        self._settings, self._device = settings, get_device(settings.device)
        self._teacher, rounds = compiled_agent(settings.teacher), settings.single_rounds()
        tables = max(settings.tables, len(rounds) * len(settings.players))
        self._batch = BatchEnv(
            tables, rounds, settings.players, encoding=settings.encoding, threads=threads
        )
        self._network: Any = (
            CardNetwork(self._batch.action_count)
            if settings.encoding == "features-v1"
            else GraphNetwork(self._batch.action_count, settings.encoding)
        )
        if settings.start_from is not None:
            self._network.adopt(first_weights(settings.start_from, settings.encoding))
        self._optimizer = Muon(self._network.to(self._device).parameters(), settings.learning_rate)

    def warm_up(self, progress: Progress, seed: int, logger: Logger) -> None:
        batch = self._batch
        batch.reset(seed)
        self._step = batch.step(batch.random_actions(), np.arange(batch.num_envs) % 4 < 2)
        self._targets()  # compiles

    def _targets(self) -> torch.Tensor:
        """A chance for each action, or just the move of a teacher that has no values."""
        if not isinstance(self._teacher, AfterstateAgent):
            return torch.from_numpy(self._batch.actions_of(self._teacher)).to(self._device)
        values = torch.from_numpy(self._batch.action_values(self._teacher))
        return (values.to(self._device, torch.float32) / self._settings.temperature).softmax(1)

    def update(self, share_done: float) -> int:
        rate = self._settings.learning_rate * max(1 - share_done, _FINAL_RATE)
        self._optimizer.param_groups[0]["lr"] = rate
        for _ in range(_LESSONS_AN_UPDATE):
            seen = torch.from_numpy(self._step.observation).to(self._device).float()
            is_illegal = torch.from_numpy(self._step.action_mask == 0).to(self._device)
            logits = self._network.forward_actor(seen).masked_fill(is_illegal, 2 * NEVER)
            self._optimizer.zero_grad()
            torch.nn.functional.cross_entropy(logits, self._targets()).backward()
            self._optimizer.step()
            self._step = self._batch.step(logits.argmax(1).cpu().numpy())
        check_finite(self._network)
        return _LESSONS_AN_UPDATE * self._batch.num_envs

    def agent(self) -> Agent:
        architecture = ARCHITECTURES[FIRST_ARCHITECTURE_OF[self._settings.encoding]]
        return architecture.agent(self._network.export())

    def write_model(self, path: Path, training: dict[str, Any]) -> None:
        write_model(path, self._settings.model(self._network.export(), training))

    def state(self) -> dict[str, np.ndarray]:
        return weights_state(self._network.layers, self._optimizer)

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        restore_weights(self._network.layers, self._optimizer, state)
