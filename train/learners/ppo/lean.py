"""Two parts of MaskablePPO whose stock versions take longer than our whole network does."""

from collections.abc import Generator
from typing import Any, Self

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from sb3_contrib.common.maskable.distributions import MaskableDistribution

NEVER = -1e4  # a logit that no sample reaches


class LeanCategorical(MaskableDistribution):
    """A masked categorical distribution that normalises once, and validates nothing."""

    def proba_distribution_net(self, *args: Any, **kwargs: Any) -> torch.nn.Module:
        return torch.nn.Identity()

    def proba_distribution(self, logits: torch.Tensor) -> Self:
        self.logits = self._unmasked = logits
        return self

    @property
    def distribution(self) -> torch.distributions.Categorical:  # type: ignore[override]
        """For code that reads `.distribution.probs`, as it would of any other policy."""
        return torch.distributions.Categorical(logits=self.logits)

    def apply_masking(self, masks: Any) -> None:
        self.logits = self._unmasked
        if masks is not None:
            legal = torch.as_tensor(masks, device=self.logits.device).view_as(self.logits) != 0
            self.logits = torch.where(legal, self.logits, 2 * NEVER)

    def log_prob(self, actions: torch.Tensor) -> torch.Tensor:
        return self.logits.log_softmax(1).gather(1, actions.view(-1, 1)).squeeze(1)

    def entropy(self) -> torch.Tensor:
        return -(self.logits.softmax(1) * self.logits.log_softmax(1)).sum(1)

    def sample(self) -> torch.Tensor:
        running = self.logits.softmax(1).cumsum(1)
        # Above 0 and at most the total, so that it never lands on an action with no chance.
        mark = (1 - torch.rand_like(running[:, :1])) * running[:, -1:]
        return torch.searchsorted(running, mark).squeeze(1)

    def mode(self) -> torch.Tensor:
        return self.logits.argmax(1)

    def actions_from_params(
        self, logits: torch.Tensor, deterministic: bool = False
    ) -> torch.Tensor:
        return self.proba_distribution(logits).get_actions(deterministic=deterministic)

    def log_prob_from_params(self, logits: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        actions = self.actions_from_params(logits)
        return actions, self.log_prob(actions)


class LeanRolloutBuffer(MaskableRolloutBuffer):
    """Keeps its largest array between rollouts, and flattens without a copy."""

    def reset(self) -> None:
        kept = getattr(self, "observations", None)
        super().reset()
        if kept is not None:
            self.observations = kept.reshape(self.observations.shape)

    def get(self, batch_size: int | None = None) -> Generator[Any, None, None]:
        """Leave out a last minibatch of one step, whose advantages have no spread to divide by."""
        yield from (batch for batch in super().get(batch_size) if len(batch.actions) > 1)

    @staticmethod
    def swap_and_flatten(arr: np.ndarray) -> np.ndarray:
        """Minibatches are shuffled, so the order of the rows does not matter."""
        return arr.reshape(arr.shape[0] * arr.shape[1], -1)
