"""The base of every learner that trains the network which `--network` names."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import distributed
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from fivecrowns_env.agents.base import Agent
from fivecrowns_env.envs.batch import BatchEnv, Step
from fivecrowns_env.rules import Rules
from fivecrowns_env.train.learners.base import Learner
from fivecrowns_env.train.learners.muon import Muon
from fivecrowns_env.train.logger import Logger
from fivecrowns_env.train.network_settings import NetworkSettings
from fivecrowns_env.train.networks.built_in import BuiltInTrainee
from fivecrowns_env.train.networks.policy import Policy, Positions
from fivecrowns_env.train.networks.torch_state import check_finite, restore_weights, weights_state
from fivecrowns_env.train.networks.trainee import Trainee
from fivecrowns_env.train.networks.users import UsersTrainee
from fivecrowns_env.train.progress import Progress

_FINAL_RATE = 0.02  # of the first learning rate
# glibc returns freed memory to the system until it has seen a block this large, and each batch
# would then fault its pages in again.
_LARGE_BLOCK = 31 * 2**20


class NetworkLearner(Learner):
    """Looks after a network, its optimiser, its checkpoint and its file. Subclasses add `update`.

    Args:
        settings: The run's settings.
        threads: The number of threads that this process may use.

    Attributes:
        settings: The run's settings.
        device: Where the network computes.
        network: The torch module that is being trained.
        encoding: The name of the encoding that the network reads.
        state_size: How many numbers the network carries from one move to the next, or 0.
        policy: Runs the network on `positions`, with its masks and its memory.
        optimizer: Muon, on the network's parameters.
        parallel: Set this if every step goes through `descend`, to train on several cores.
        temperature: The temperature at which the run's model plays.
        seed: This process's seed for its tables, from `warm_up` on.
        logger: Takes figures for TensorBoard with `record(name, value)`, from `warm_up` on.
    """

    temperature = 0.0
    parallel = False

    def __init__(self, settings: NetworkSettings, threads: int) -> None:
        self.settings = settings
        self.device = torch.device("cuda" if settings.uses_gpu() else "cpu")
        self._threads = threads
        self._trainee: Trainee
        if settings.has_users_network:
            self._trainee = UsersTrainee(settings)
        else:
            self._trainee = BuiltInTrainee(settings)
        self.network = self._trainee.network.to(self.device)
        self.encoding = self._trainee.encoding
        self.state_size = self._trainee.state_size
        self.optimizer: torch.optim.Optimizer = Muon(
            self.network.parameters(), settings.learning_rate
        )
        self.policy = Policy(self.network, self._uses_bfloat16())

    def warm_up(self, progress: Progress, seed: int, logger: Logger) -> None:
        """Get ready to learn. A subclass that writes its own must call this one first."""
        self.seed = seed
        self.logger = logger
        torch.empty(_LARGE_BLOCK, dtype=torch.uint8)
        if distributed.is_initialized():
            for weights in self.network.parameters():  # another machine may round otherwise
                distributed.broadcast(weights.data, src=0)

    def table_rules(self) -> list[Rules]:
        """List the rules to learn at: whole games, or single rounds where those are the same."""
        if self._trainee.needs_whole_games:
            return self.settings.all_rules
        return self.settings.single_rounds()

    def deal_tables(self, count: int, **options: Any) -> tuple[BatchEnv, Step]:
        """Start the run's tables, with half of them at a draw and half at a discard.

        Args:
            count: The number of tables, which is raised if that is too few for the mix.
            **options: Further options of `BatchEnv`, such as `luck`.

        Returns:
            The tables, which mix the run's rules and table sizes, and their first step.
        """
        rules, players = self.table_rules(), self.settings.players
        count = max(count, len(rules) * len(players))
        batch = BatchEnv(
            count, rules, players, self.seed, self.encoding, threads=self._threads, **options
        )
        batch.reset()
        return batch, batch.step(batch.random_actions(), half_of(count))

    def positions(self, observations: Any, masks: Any, seats: Any, new_game: Any) -> Positions:
        """Put one step of many tables on the device, as positions of the shape (1, tables).

        Args:
            observations: What each mover sees.
            masks: Each mover's legal actions.
            seats: Each table's seat to move.
            new_game: Whether each table has just been dealt a game.
        """
        arrays = (observations, masks == 0, seats, new_game)
        return Positions(*(torch.from_numpy(array)[None].to(self.device) for array in arrays))

    def first_states(self, tables: int, seats: int) -> torch.Tensor:
        """Return the memory of tables that have just been dealt. It is empty if there is none."""
        return torch.zeros(tables, seats, self.state_size, device=self.device)

    def descend(self, loss: torch.Tensor, share_done: float) -> None:
        """Take one step down a loss, at a rate that falls linearly over the budget.

        In a run of several processes, each must call this equally often. They all take the same
        step, down the mean of their losses.
        """
        for group in self.optimizer.param_groups:
            group["lr"] = self.settings.learning_rate * max(1 - share_done, _FINAL_RATE)
        self.optimizer.zero_grad()
        loss.backward()
        if distributed.is_initialized():
            _average_gradients(self.network)
        self.optimizer.step()

    def agent(self) -> Agent:
        """Make an agent of the present weights, or raise `FiveCrownsError` if they diverged."""
        check_finite(self.network)
        return self._trainee.agent(self._trainee.weights(), self.temperature)

    def write_model(self, path: Path, training: dict[str, Any]) -> None:
        """Write that agent's file."""
        self._trainee.write(path, self.temperature, training)

    def state(self) -> dict[str, np.ndarray]:
        """Name the weights and their moments, or raise `FiveCrownsError` if they diverged."""
        check_finite(self.network)
        return weights_state(self._trainee.saved_part, self.optimizer)

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Do the reverse of `state`."""
        restore_weights(self._trainee.saved_part, self.optimizer, state)

    def _uses_bfloat16(self) -> bool:
        """Follow the setting, or else use bfloat16 for our own networks where it is faster."""
        if self.settings.bfloat16 is not None:
            return self.settings.bfloat16
        if self.settings.has_users_network or self.device.type != "cpu":
            return False
        return torch.cpu._is_avx512_bf16_supported()


def _average_gradients(network: torch.nn.Module) -> None:
    """Give each weight the mean of its gradients in all the processes, in one exchange."""
    gradients = [each.grad for each in network.parameters() if each.grad is not None]
    total = parameters_to_vector(gradients)
    distributed.all_reduce(total)
    vector_to_parameters(total / distributed.get_world_size(), gradients)


def half_of(tables: int) -> np.ndarray:
    """Flag about half of the tables, in no pattern that their rules or sizes could share."""
    return np.random.default_rng(0).random(tables) < 0.5
