"""A part of MaskablePPO whose stock version takes longer than our whole network does."""

from typing import Any, Self

import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution

from fivecrowns_env.train.networks.cards import NEVER
from fivecrowns_env.train.networks.policy import sample_actions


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
        return sample_actions(self.logits.log_softmax(1))

    def mode(self) -> torch.Tensor:
        return self.logits.argmax(1)

    def actions_from_params(
        self, logits: torch.Tensor, deterministic: bool = False
    ) -> torch.Tensor:
        return self.proba_distribution(logits).get_actions(deterministic=deterministic)

    def log_prob_from_params(self, logits: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        actions = self.actions_from_params(logits)
        return actions, self.log_prob(actions)
