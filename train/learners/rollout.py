"""A rollout: some steps of play at many tables, kept to learn from."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from fivecrowns_env.envs.advantages import advantages
from fivecrowns_env.train.networks.policy import Positions, Ratings

# So that every move may be drawn, since the value and the entropy learn from all of them.
_LEAST_ADVANTAGE = 0.2
_LEAST_DOUBT = 0.3


class Minibatch(NamedTuple):
    """A part of a rollout. All shapes but that of `states` start (steps, tables).

    Attributes:
        positions: What the movers saw.
        states: Each seat's memory before the first of these steps.
        actions: The actions that were played, of shape (steps, tables, 1).
        log_chances: The log of each one's probability when it was played.
        advantages: How much better than expected each turned out, in standard deviations.
        returns: The value to learn for each position.
        weights: Each move's share of a mean over the block that these moves were drawn from.
    """

    positions: Positions
    states: torch.Tensor
    actions: torch.Tensor
    log_chances: torch.Tensor
    advantages: torch.Tensor
    returns: torch.Tensor
    weights: torch.Tensor

    def mean(self, figures: torch.Tensor) -> torch.Tensor:
        """Estimate the mean of a figure over the whole block, from its value for these moves."""
        return (figures * self.weights).sum()


class Rollout:
    """Fill it with `add` for each step, call `finish`, and then take its `minibatches`.

    Args:
        steps: The number of steps at each table.
        positions: One step of the tables, which gives the shapes and the device.
        seats: The number of seats that earn rewards.
    """

    def __init__(self, steps: int, positions: Positions, seats: int) -> None:
        tables = positions.seats.shape[1]
        self._positions = Positions(*(part.new_empty(steps, *part.shape[1:]) for part in positions))
        self._actions = positions.seats.new_empty(steps, tables, 1)
        self._log_chances = torch.empty(steps, tables, device=positions.seats.device)
        self._values = torch.empty_like(self._log_chances)
        self._rewards = np.empty((steps, tables, seats), np.float32)
        self._ended = np.empty((steps, tables), bool)

    def __len__(self) -> int:
        """Return the number of moves that the rollout holds."""
        return self._ended.size

    def add(
        self,
        step: int,
        positions: Positions,
        ratings: Ratings,
        actions: torch.Tensor,
        rewards: np.ndarray,
        ended: np.ndarray,
    ) -> None:
        """Keep one step of every table.

        Args:
            step: The step's number in the rollout.
            positions: What the movers saw.
            ratings: What the policy made of that.
            actions: The actions that were played, of shape (tables,).
            rewards: What each seat earned from them, of shape (tables, seats).
            ended: Whether each ended an episode.
        """
        for kept, part in zip(self._positions, positions, strict=True):
            kept[step] = part[0]
        self._actions[step, :, 0] = actions
        self._log_chances[step] = ratings.log_chances[0].gather(1, self._actions[step])[:, 0]
        self._values[step] = ratings.values[0]
        self._rewards[step] = rewards
        self._ended[step] = ended

    def finish(
        self, first_states: torch.Tensor, last_values: np.ndarray, gae_lambda: float
    ) -> None:
        """Estimate each move's advantage.

        Args:
            first_states: Each seat's memory before the first step.
            last_values: Each seat's value after the last step, of shape (tables, seats).
            gae_lambda: The lambda of generalised advantage estimation.
        """
        self._first_states = first_states
        movers = self._positions.seats.cpu().numpy()
        values = self._values.cpu().numpy()
        estimates = advantages(
            movers, values, self._rewards, self._ended, 1.0, gae_lambda, last_values=last_values
        )
        gains = torch.from_numpy(estimates).to(self._values.device)
        self._returns = self._values + gains
        self._advantages = (gains - gains.mean()) / (gains.std(correction=0) + 1e-8)

    def minibatches(self, size: int, gradient_share: float) -> Iterator[Minibatch]:
        """Cut the rollout into blocks of about `size` moves, and yield them in a random order.

        A block is one step of many tables, whose moves are independent and need no copying. With
        memory it is all the steps of fewer tables, so that the gradient goes back through time.

        Args:
            size: The number of moves in a block.
            gradient_share: The share of each block that stands in for all of it, if the network
                has no memory.
        """
        steps, tables = self._ended.shape
        has_memory = self._first_states.shape[2] > 0
        steps_in_block = steps if has_memory else max(1, size // tables)
        tables_in_block = max(1, size // steps_in_block)
        blocks = list(
            itertools.product(
                _even_parts(steps, steps_in_block), _even_parts(tables, tables_in_block)
            )
        )
        for index in torch.randperm(len(blocks)).tolist():
            whole = self._block(*blocks[index])
            if has_memory or gradient_share == 1:
                yield whole
            else:
                yield _most_instructive(whole, gradient_share)

    def _block(self, steps: slice, tables: slice) -> Minibatch:
        """Return all the moves of some steps at some tables."""
        log_chances = self._log_chances[steps, tables]
        return Minibatch(
            Positions(*(part[steps, tables] for part in self._positions)),
            self._first_states[tables],
            self._actions[steps, tables],
            log_chances,
            self._advantages[steps, tables],
            self._returns[steps, tables],
            torch.full_like(log_chances, 1 / log_chances.numel()),
        )


def _most_instructive(block: Minibatch, share: float) -> Minibatch:
    """Draw a share of a block's moves by priority sampling, which keeps every mean unbiased.

    A move's gradient is small if its outcome was as expected, or if the policy was sure of it. Most
    moves are like that, so they are drawn less often and given more weight.
    """
    doubt = 1 - block.log_chances.flatten().exp()
    sizes = (block.advantages.flatten().abs() + _LEAST_ADVANTAGE) * (doubt + _LEAST_DOUBT)
    count = int(share * len(sizes))
    if count < 2:
        return block
    priorities, chosen = (sizes / (1 - torch.rand_like(sizes))).topk(count + 1)
    chosen = chosen[:count]
    weights = (priorities[count] / sizes[chosen]).clamp(min=1) / len(sizes)

    def pick(by_move: torch.Tensor) -> torch.Tensor:
        return by_move.flatten(0, 1).index_select(0, chosen)[None]

    return Minibatch(
        Positions(*map(pick, block.positions)),
        block.states.new_empty(count, *block.states.shape[1:]),
        pick(block.actions),
        pick(block.log_chances),
        pick(block.advantages),
        pick(block.returns),
        weights[None],
    )


def _even_parts(length: int, size: int) -> list[slice]:
    """Cut a range into parts of about `size`, with no small one left at the end."""
    count = max(1, round(length / size))
    ends = [length * part // count for part in range(count + 1)]
    return [slice(start, stop) for start, stop in itertools.pairwise(ends)]
