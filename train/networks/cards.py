"""One small network shared by all cards. `agents._core.network` plays it without torch."""

import numpy as np
import torch
from torch import nn

from fivecrowns_env._core.state import ACTIONS, CARDS, DISCARD, DRAW, MAX_HAND, TAKE
from fivecrowns_env.agents._core import network
from fivecrowns_env.agents._core.network import NETWORK, ROW_INPUTS
from fivecrowns_env.agents.networks.tensor_file import network_from
from fivecrowns_env.encodings.features import CARD_SCALE, ROW, ROW_SIZE, SUMMARY, SUMMARY_SIZE
from fivecrowns_env.encodings.raw import RAW, RAW_SIZE

NEVER = -1e4  # a logit that no sample reaches
_ROWS_AT = RAW_SIZE + SUMMARY_SIZE
_FIRST_GAINS = {"heads": 0.01, "value_out": 0.3}


class CardNetwork(nn.Module):
    """From `features-v1` observations to a logit for each action, and a value.

    Args:
        action_count: The number of logits.
    """

    encoding = "features-v1"

    def __init__(self, action_count: int = ACTIONS) -> None:
        super().__init__()
        self.action_count = action_count
        self.layers = nn.ModuleDict({name: nn.Linear(*io) for name, io in network.LAYERS.items()})
        for name, layer in self.layers.items():
            nn.init.orthogonal_(layer.get_parameter("weight"), _FIRST_GAINS.get(name, 1.0))
            nn.init.zeros_(layer.get_parameter("bias"))

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the logits, of shape (rows, actions), and the values, of shape (rows,)."""
        device_type = observations.device.type
        dtype = observations.dtype
        if torch.is_autocast_enabled(device_type):
            dtype = torch.get_autocast_dtype(device_type)
        deal = observations[:, RAW.wild : RAW.to_draw].to(dtype)
        summary = observations[:, RAW_SIZE:_ROWS_AT].to(dtype)
        cards = observations[:, _ROWS_AT:].to(dtype).unflatten(1, (MAX_HAND, ROW_SIZE))
        return self._logits(deal, summary, cards), self._values(deal, summary, cards)

    def _logits(
        self, deal: torch.Tensor, summary: torch.Tensor, cards: torch.Tensor
    ) -> torch.Tensor:
        """Rate each card as one to throw, and put the ratings in their actions."""
        layers = self.layers
        row_weight, row_bias = layers["row"].parameters()
        shared = layers["summary"](summary) + layers["deal"](deal) + row_bias.to(summary)
        # A weight of zero for the card's number saves a copy of the rows without that slot.
        padded = nn.functional.pad(row_weight, (0, ROW_SIZE - ROW_INPUTS))
        wide = (cards @ padded.T).add_(shared[:, None]).relu_()
        heads = layers["heads"](layers["hidden"](wide.flatten(0, 1)).relu_())
        discard, take, draw = heads.float().unflatten(0, (-1, MAX_HAND)).unbind(2)

        present, offered, goes_out, card = (
            cards[:, :, slot].float() for slot in (ROW.present, ROW.offered, ROW.goes_out, ROW.card)
        )
        declares = summary[:, SUMMARY.may_declare, None] * goes_out
        # An empty row lands on the draw, whose logit is replaced.
        actions = (DISCARD + card * CARD_SCALE + CARDS * declares) * present
        logits = discard.new_full((len(cards), self.action_count), NEVER)
        logits.scatter_(1, actions.long(), discard)
        # Drawing keeps the hand that throwing the offered card back would. Taking keeps any other.
        logits[:, DRAW] = (draw * offered).sum(1)
        logits[:, TAKE] = (take + NEVER * (1 - present + offered)).max(1).values
        return logits

    def _values(
        self, deal: torch.Tensor, summary: torch.Tensor, cards: torch.Tensor
    ) -> torch.Tensor:
        """Value each position from its summary, its best discard, and the card on offer."""
        layers = self.layers
        offered = cards[:, :, ROW.offered].float()
        cannot_throw = 1 - cards[:, :, ROW.present].float() + offered
        best = (cards[:, :, ROW.lookahead_behind] - NEVER * cannot_throw).min(1).indices
        is_offered, offered_place = offered.max(1)
        first_rows = torch.arange(cards.shape[0], device=cards.device) * MAX_HAND
        rows = cards.flatten(0, 1)
        best_row = rows.index_select(0, first_rows + best)
        offered_row = rows.index_select(0, first_rows + offered_place) * is_offered[:, None].to(
            rows
        )
        inputs = torch.cat([summary, best_row[:, :ROW_INPUTS], offered_row[:, :ROW_INPUTS]], 1)
        hidden = layers["value_in"](inputs).add_(layers["value_deal"](deal)).relu_()
        return layers["value_out"](layers["value_hidden"](hidden).relu_())[:, 0]

    def export(self) -> np.ndarray:
        """Return the weights as compiled code reads them."""
        tensors = {}
        for name, values in self.layers.named_parameters():
            layer, part = name.split(".")
            array = values.detach().cpu().numpy()
            tensors[f"{layer}_{part}"] = array if layer in network.OUTPUT_LAYERS else array.T
        return network_from(tensors, NETWORK)

    def adopt(self, weights: np.ndarray) -> None:
        """Take on weights in the form that `export` gives."""
        for name, values in self.layers.named_parameters():
            layer, part = name.split(".")
            array = weights[f"{layer}_{part}"][0]
            values.data.copy_(torch.tensor(array if layer in network.OUTPUT_LAYERS else array.T))
