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
    """The base class of a `Learner` that trains the network which `--network` names.

    It looks after the network, its optimiser, its checkpoint and its model file, so a subclass
    needs to write only `update`.

    Args:
        settings: The run's settings.
        threads: The number of threads that this process may use.

    Attributes:
        settings (NetworkSettings): The run's settings.
        device (torch.device): Where the network computes.
        network (torch.nn.Module): The torch module that is being trained.
        encoding (str): The name of the encoding that the network reads.
        state_size (int): How many numbers the network carries from one move to the next, or 0.
        policy (Policy): Runs the network with its masks and its memory. `policy(positions, states)`
            returns the actions' `log_chances`, the `values` and the next `states`.
        optimizer: The `Muon` optimiser of the network's parameters.
        parallel (bool): Whether the run may train in several processes. A subclass sets it to true
            if every step of its optimiser goes through `descend`.
        temperature (float): The temperature at which the run's model plays. It is 0 unless a
            subclass changes it.
        seed (int): This process's seed for its tables, from `warm_up` on.
        logger (Logger): Takes figures for TensorBoard with `record(key, value)`, from `warm_up` on.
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
        """Get ready to learn. A subclass that has its own `warm_up` must call this one first.

        Args:
            progress: How far the run has come, in `steps`, `updates` and `seconds`.
            seed: The seed for this process's tables, which is kept as `self.seed`.
            logger: Takes figures for TensorBoard, and is kept as `self.logger`.
        """
        self.seed = seed
        self.logger = logger
        torch.empty(_LARGE_BLOCK, dtype=torch.uint8)
        if distributed.is_initialized():
            for weights in self.network.parameters():  # another machine may round otherwise
                distributed.broadcast(weights.data, src=0)

    def table_rules(self) -> list[Rules]:
        """List the rules that the training tables play.

        Returns:
            The run's own rules, if the network must learn in whole games, as a user's network must.
                Otherwise each round of those rules, as a game of its own.
        """
        if self._trainee.needs_whole_games:
            return self.settings.all_rules
        return self.settings.single_rounds()

    def deal_tables(self, count: int, **options: Any) -> tuple[BatchEnv, Step]:
        """Start the run's tables, with about half of them at a draw and the rest at a discard.

        Args:
            count: The number of tables. It is increased if that is too few to give a table to every
                pair of rules and table size.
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
        """Put one step of many tables on the device, in the form that `policy` takes.

        Args:
            observations: What each mover sees, as a NumPy array of shape (tables, slots).
            masks: 1 for each mover's legal actions, of shape (tables, actions).
            seats: Each table's seat to move, of shape (tables,).
            new_game: Whether each table has just been dealt a game, of shape (tables,).

        Returns:
            The tensors `observations`, `illegal`, `seats` and `new_game`. Each has a new first axis
                of length 1, which counts the steps.
        """
        arrays = (observations, masks == 0, seats, new_game)
        return Positions(*(torch.from_numpy(array)[None].to(self.device) for array in arrays))

    def first_states(self, tables: int, seats: int) -> torch.Tensor:
        """Make the network's memory for tables that have just been dealt.

        Args:
            tables: The number of tables.
            seats: The number of seats at the largest table.

        Returns:
            Zeros of shape (tables, seats, state_size), which is empty if the network has no memory.
        """
        return torch.zeros(tables, seats, self.state_size, device=self.device)

    def descend(self, loss: torch.Tensor, share_done: float) -> None:
        """Take one step of the optimiser to lower a loss.

        The learning rate falls linearly over the budget, to 2% of `settings.learning_rate`. In a
        run of several processes, each must call this equally often. They all take the same step,
        down the mean of their losses.

        Args:
            loss: A tensor with one number, which was computed from the network.
            share_done: The share of the budget that has been spent, as `update` was given it.
        """
        for group in self.optimizer.param_groups:
            group["lr"] = self.settings.learning_rate * max(1 - share_done, _FINAL_RATE)
        self.optimizer.zero_grad()
        loss.backward()
        if distributed.is_initialized():
            _average_gradients(self.network)
        self.optimizer.step()

    def agent(self) -> Agent:
        """Make an agent that plays with the network's present weights.

        Returns:
            The agent, at the learner's `temperature`.

        Raises:
            FiveCrownsError: If training has diverged, so that a weight is not a finite number.
        """
        check_finite(self.network)
        return self._trainee.agent(self._trainee.weights(), self.temperature)

    def write_model(self, path: Path, training: dict[str, Any]) -> None:
        """Write the network as the run's model file, which is ONNX for a user's network.

        Args:
            path: The file to write.
            training: The run's settings with its `steps` and `seconds`.
        """
        self._trainee.write(path, self.temperature, training)

    def state(self) -> dict[str, np.ndarray]:
        """Gather the network's weights and the optimiser's moments, for the run's checkpoint.

        Returns:
            NumPy arrays by name, which `restore` gets back.

        Raises:
            FiveCrownsError: If training has diverged, so that a weight is not a finite number.
        """
        check_finite(self.network)
        return weights_state(self._trainee.saved_part, self.optimizer)

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Load the network's weights and the optimiser's moments from a checkpoint.

        Args:
            state: The arrays that `state` returned.
        """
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
