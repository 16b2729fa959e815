"""The critic and the policy in torch, for fitting. `agents._core` runs them without it."""

import numpy as np
import torch
from torch import nn

from fivecrowns_env._core.state import MAX_PLAYERS
from fivecrowns_env.agents._core import critic, master
from fivecrowns_env.agents._core.layers import POINTS_PER_OUTPUT
from fivecrowns_env.train.learners.guided.experience import Decisions, Draws

_MARGIN_WEIGHT = 0.01  # the margin is far noisier than the gaps, and must not crowd them out
_PLACE_INPUTS = 4  # the last of a seat's inputs, which say where it sits from the mover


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


class SeatedCriticNetwork(CriticNetwork):
    """Also knows which seat is to draw, and so who plays each hand if the seats never change.

    A hand is worth less to a weaker player, which a critic that cannot tell them apart averages.
    """

    def __init__(self) -> None:
        super().__init__()
        context, own = critic.LAYERS["round"][1], critic.LAYERS["seat"][1]
        for name, size in (("round_by_seat", context), ("place_by_seat", _PLACE_INPUTS * own)):
            self.layers[name] = nn.Embedding(MAX_PLAYERS, size)
            nn.init.zeros_(next(self.layers[name].parameters()))

    def _offsets(self, movers: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        by_place = self.layers["place_by_seat"](movers).unflatten(1, (_PLACE_INPUTS, -1))
        return self.layers["round_by_seat"](movers), by_place

    def _first_sums(self, draws: Draws) -> tuple[torch.Tensor, torch.Tensor]:
        sums, own = super()._first_sums(draws)
        by_round, by_place = self._offsets(draws.mover.long())
        return sums + by_round, own + draws.seat_inputs[..., -_PLACE_INPUTS:] @ by_place

    def export(self) -> np.ndarray:
        """An ordinary critic for each seat."""
        critics, device = super().export().repeat(MAX_PLAYERS), next(self.parameters()).device
        by_round, by_place = self._offsets(torch.arange(MAX_PLAYERS, device=device))
        critics["round_bias"] += by_round.detach().cpu().numpy()
        critics["seat_weight"][:, -_PLACE_INPUTS:] += by_place.detach().cpu().numpy()
        return critics


class MasterNetwork(DenseLayers):
    def __init__(self) -> None:
        super().__init__(master.LAYERS, master.MASTER, ["outputs"])

    def forward(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Each move's rating and expected margin."""
        layers = self.layers
        outputs = layers["outputs"](layers["narrow"](layers["wide"](inputs).relu_()).relu_())
        return outputs[:, 0] + inputs[:, master.EXPERT_LEAD], outputs[:, 1] * POINTS_PER_OUTPUT

    def loss(self, decisions: Decisions) -> torch.Tensor:
        """The error in the gaps between one decision's moves, most of all near the best one."""
        places = torch.arange(decisions.values.shape[1], device=decisions.count.device)
        valued = places < decisions.count[:, None]
        filled, margins = self(decisions.inputs[valued])
        ratings = torch.full_like(decisions.values, -1e3).masked_scatter(valued, filled)
        behind = (ratings - ratings.amax(1, keepdim=True)).detach()
        weights = valued * (0.15 + behind.exp()) / (1 + (behind / 5) ** 2)
        errors = ratings - decisions.values
        errors = errors - (errors * weights).sum(1, keepdim=True) / weights.sum(1, keepdim=True)
        margin_error = ((margins - decisions.values[valued]) ** 2).mean()
        return (weights * errors**2).sum(1).mean() + _MARGIN_WEIGHT * margin_error
