"""The critic and the policy in torch, for fitting. `agents._core` runs them without it."""

import numpy as np
import torch
from torch import nn

from fivecrowns_env._core.layers import POINTS_PER_OUTPUT
from fivecrowns_env.agents._core import critic, master
from fivecrowns_env.train.learners.guided.experience import Decisions, Draws

_MARGIN_WEIGHT = 0.01  # the margin is far noisier than the gaps, and must not crowd them out


class DenseLayers(nn.Module):
    def __init__(
        self, shapes: dict[str, tuple[int, int]], record: np.dtype, quiet: list[str]
    ) -> None:
        """The layers in `quiet` start at zero, so that an untrained network says nothing."""
        super().__init__()
        self._record = record
        self.layers = nn.ModuleDict({name: nn.Linear(*shape) for name, shape in shapes.items()})
        for name in quiet:
            for parameter in self.layers[name].parameters():
                nn.init.zeros_(parameter)

    def export(self) -> np.ndarray:
        """The weights as compiled code reads them."""
        weights = np.zeros(1, self._record)
        for field, values in self._fields():
            weights[field] = values.detach().cpu().numpy().T
        return weights

    def load(self, weights: np.ndarray) -> None:
        """The reverse of `export`."""
        for field, values in self._fields():
            values.detach().copy_(torch.tensor(weights[field][0].T))

    def _fields(self) -> list[tuple[str, torch.Tensor]]:
        fields = ((name.replace(".", "_"), each) for name, each in self.layers.named_parameters())
        return [(field, each) for field, each in fields if field in (self._record.names or ())]


def _margins(points: torch.Tensor) -> torch.Tensor:
    seats = points.shape[1]
    return (points.sum(1, keepdim=True) - seats * points) * (POINTS_PER_OUTPUT / (seats - 1))


class CriticNetwork(DenseLayers):
    def __init__(self) -> None:
        super().__init__(critic.LAYERS, critic.CRITIC, ["points", "response"])

    def forward(self, draws: Draws) -> tuple[torch.Tensor, torch.Tensor]:
        """Each place's margin before the draw, and what the card adds, up to a constant."""
        layers, seats = self.layers, draws.seat_inputs
        sums, own = self._first_sums(draws)
        sums = sums + layers["mover"](seats[:, 0]) + layers["next"](seats[:, 1])
        if seats.shape[1] > 2:
            sums = sums + layers["others"](seats[:, 2:].sum(1) * critic.OTHERS_SCALE)
        context = sums.relu_()
        hidden = (layers["seat_context"](context)[:, None] + own).relu_()
        card = (layers["card_context"](context) + layers["card"](draws.card_inputs)).relu_()
        added = (layers["response"](hidden) * layers["effect"](card).relu_()[:, None]).sum(2)
        return _margins(layers["points"](hidden)[..., 0]), _margins(added)

    def _first_sums(self, draws: Draws) -> tuple[torch.Tensor, torch.Tensor]:
        return self.layers["round"](draws.round_inputs), self.layers["seat"](draws.seat_inputs)

    def loss(self, draws: Draws) -> torch.Tensor:
        before, added = self(draws)
        errors = (before - draws.before) ** 2 + (before.detach() + added - draws.after) ** 2
        return errors.mean()


class MasterNetwork(DenseLayers):
    def __init__(self) -> None:
        super().__init__(master.LAYERS, master.MASTER, ["outputs"])

    def forward(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Each move's rating and expected margin."""
        layers = self.layers
        outputs = layers["outputs"](layers["narrow"](layers["wide"](inputs).relu_()).relu_())
        return outputs[:, 0] + inputs[:, master.EXPERT_LEAD], outputs[:, 1] * POINTS_PER_OUTPUT

    def loss(self, decisions: Decisions) -> torch.Tensor:
        """Return the error in the gaps between the moves of each decision."""
        return rating_loss(self, decisions)


def rating_loss(network: nn.Module, decisions: Decisions) -> torch.Tensor:
    """The error in the gaps between one decision's moves, most of all near the best one."""
    places = torch.arange(decisions.values.shape[1], device=decisions.count.device)
    valued = places < decisions.count[:, None]
    filled, margins = network(decisions.inputs[valued])
    ratings = torch.full_like(decisions.values, -1e3).masked_scatter(valued, filled)
    behind = (ratings - ratings.amax(1, keepdim=True)).detach()
    weights = valued * (0.15 + behind.exp()) / (1 + (behind / 5) ** 2)
    errors = ratings - decisions.values
    errors = errors - (errors * weights).sum(1, keepdim=True) / weights.sum(1, keepdim=True)
    margin_error = ((margins - decisions.values[valued]) ** 2).mean()
    return (weights * errors**2).sum(1).mean() + _MARGIN_WEIGHT * margin_error
