"""The student makes the moves, so it is taught on the positions that it will meet (DAgger)."""

from typing import TYPE_CHECKING

import torch

from fivecrowns_env.agents.networks.afterstates import AfterstateAgent
from fivecrowns_env.envs.teaching import compiled_agent
from fivecrowns_env.train.learners.network_learner import NetworkLearner
from fivecrowns_env.train.logger import Logger
from fivecrowns_env.train.progress import Progress

if TYPE_CHECKING:
    from fivecrowns_env.train.learners.distill.settings import DistillSettings

_LESSONS_AN_UPDATE = 8
_STEPS_REMEMBERED = 8  # through which the gradient of a network with memory goes back


class DistillLearner(NetworkLearner):
    """The `distill` learner."""

    settings: "DistillSettings"
    parallel = True

    def warm_up(self, progress: Progress, seed: int, logger: Logger) -> None:
        """Deal the tables, and compile the teacher."""
        super().warm_up(progress, seed, logger)
        self._teacher = compiled_agent(self.settings.teacher)
        self._steps_a_lesson = _STEPS_REMEMBERED if self.state_size else 1
        self._batch, self._step = self.deal_tables(self.settings.tables // self._steps_a_lesson)
        self._states = self.first_states(self._batch.num_envs, self._batch.players)
        with torch.no_grad():
            self._play_a_step()  # compiles

    def update(self, share_done: float) -> int:
        """Teach a few lessons, with one step of the optimiser for each."""
        for _ in range(_LESSONS_AN_UPDATE):
            errors = [self._play_a_step() for _ in range(self._steps_a_lesson)]
            loss = torch.stack(errors).mean()
            self.descend(loss, share_done)
            self._states = self._states.detach()
        self.logger.record("train/cross_entropy", loss)
        return _LESSONS_AN_UPDATE * self._steps_a_lesson * self._batch.num_envs

    def _play_a_step(self) -> torch.Tensor:
        """Play the student's best move at each table, and return its error by the teacher."""
        step = self._step
        positions = self.positions(step.observation, step.action_mask, step.player, step.terminated)
        ratings = self.policy(positions, self._states)
        log_chances = ratings.log_chances[0]
        cross_entropy = -(self._teachers_chances() * log_chances).sum(1).mean()
        self._states = ratings.states
        self._step = self._batch.step(log_chances.detach().cpu().numpy().argmax(1))
        return cross_entropy

    def _teachers_chances(self) -> torch.Tensor:
        """Return a chance for each action, which is 1 for the move of a teacher with no values."""
        if isinstance(self._teacher, AfterstateAgent):
            values = torch.from_numpy(self._batch.action_values(self._teacher, gaps=True))
            return (values.to(self.device, torch.float32) / self.settings.temperature).softmax(1)
        actions = torch.from_numpy(self._batch.actions_of(self._teacher)).to(self.device)
        return torch.nn.functional.one_hot(actions, self._batch.action_count)
