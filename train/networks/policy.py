"""Any network as a policy: its masks, its memory and its precision are handled here."""

from typing import NamedTuple

import torch
from torch import nn

from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.train.networks.cards import NEVER
from fivecrowns_env.train.networks.torch_state import DIVERGED


class Positions(NamedTuple):
    """What the movers see at many tables over some steps. Each shape starts (steps, tables).

    Attributes:
        observations: The observations, in the encoding's own type.
        illegal: True for each action that is not legal.
        seats: The seat that is to move.
        new_game: True at a table's first move of a game.
    """

    observations: torch.Tensor
    illegal: torch.Tensor
    seats: torch.Tensor
    new_game: torch.Tensor


class Ratings(NamedTuple):
    """What a policy makes of some positions.

    Attributes:
        log_chances: The log of each action's probability, of shape (steps, tables, actions). An
            illegal action's is finite, but so low that its probability is zero.
        values: Each position's value to its mover, of shape (steps, tables).
        states: Each seat's memory after the last step, of shape (tables, seats, state size).
    """

    log_chances: torch.Tensor
    values: torch.Tensor
    states: torch.Tensor


class Policy(nn.Module):
    """Runs a network over some steps of many tables.

    Args:
        network: A module with the `forward` that `--network` asks for.
        bfloat16: Whether the network multiplies its matrices in bfloat16.
    """

    def __init__(self, network: nn.Module, bfloat16: bool) -> None:
        super().__init__()
        self.network = network
        self._bfloat16 = bfloat16

    def forward(self, positions: Positions, states: torch.Tensor) -> Ratings:
        """Rate the positions, given each seat's memory before the first step.

        Raises:
            FiveCrownsError: If the logits are not numbers.
        """
        observations = positions.observations.float()
        with torch.autocast(observations.device.type, torch.bfloat16, enabled=self._bfloat16):
            if states.shape[2]:
                logits, values, states = self._step_by_step(observations, positions, states)
            else:
                logits, values = self.network(observations.flatten(0, 1))
        steps, tables, action_count = positions.illegal.shape
        if logits.shape[1] > action_count:
            logits = logits[:, :action_count]
        logits = logits.float().reshape(positions.illegal.shape)
        log_chances = logits.masked_fill(positions.illegal, 2 * NEVER).log_softmax(2)
        if log_chances.detach().sum().isnan():
            raise FiveCrownsError(DIVERGED)
        return Ratings(log_chances, values.float().reshape(steps, tables), states)

    def _step_by_step(
        self, observations: torch.Tensor, positions: Positions, states: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Run a network with memory, in which each seat has a state of its own."""
        tables = torch.arange(len(states), device=states.device)
        logits_by_step = []
        values_by_step = []
        for seen, seats, new_game in zip(
            observations, positions.seats, positions.new_game, strict=True
        ):
            states = states.masked_fill(new_game[:, None, None], 0)
            logits, values, next_state = self.network(seen, states[tables, seats])
            states = states.index_put((tables, seats), next_state.float())
            logits_by_step.append(logits)
            values_by_step.append(values)
        return torch.cat(logits_by_step), torch.cat(values_by_step), states


def _chances(log_chances: torch.Tensor) -> torch.Tensor:
    """Undo the logs. `exp` would do, but is ten times slower wherever it underflows."""
    return log_chances.softmax(-1)


def entropies(log_chances: torch.Tensor) -> torch.Tensor:
    """Return the entropy of each row, from the logs of its actions' probabilities."""
    return -(_chances(log_chances) * log_chances).sum(-1)


def sample_actions(log_chances: torch.Tensor) -> torch.Tensor:
    """Draw an action for each row, several times faster than `torch.multinomial` does.

    Args:
        log_chances: The log of each action's probability, with the actions last.

    Returns:
        The actions, with the shape of all but the last dimension.
    """
    running = _chances(log_chances).cumsum(-1)
    total = running[..., -1:]
    # Above 0 and at most the total, so that it never lands on an action with no chance.
    mark = (1 - torch.rand_like(total)) * total
    return torch.searchsorted(running, mark).squeeze(-1)
