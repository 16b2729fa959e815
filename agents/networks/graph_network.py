"""The networks for `raw-v1` and `history-v2`, in which related cards pass messages.

They import no other library than torch, because their agent plays them too.
"""

import numpy as np
import torch
from torch import nn

from fivecrowns_env._core.state import ACTIONS, DECLARE, DISCARD, TAKE
from fivecrowns_env.agents._core.card_graph import OFFERED
from fivecrowns_env.agents.networks import graph_layers as sizes
from fivecrowns_env.agents.networks.card_graph import Graph, card_graph
from fivecrowns_env.agents.networks.rule_graph import rule_graph
from fivecrowns_env.agents.networks.tensor_file import network_from

_DECLARE_HEAD = 2
_FIRST_DECLARE_LOGIT = -2.0  # so a policy declares only if training has taught it to
_TIE = 1e-9  # far above the rounding of float64, and far below any gap that was learned
_CLOSE_CALL = 1e-4  # of a row's largest logit, which is far above the rounding of float32
_ROWS_AT_ONCE = 512  # whose activations stay in the processor's cache


class GraphNetwork(nn.Module):
    """From `raw-v1` observations to a logit for each action, and a value.

    Each card has a vector, and so has each table. At each depth the table hears from all its
    cards, and each card from the table and its own neighbours. Every suit is treated alike.

    Args:
        action_count: The number of logits.
    """

    encoding = "raw-v1"
    graph_of = staticmethod(card_graph)

    def __init__(self, action_count: int = ACTIONS) -> None:
        super().__init__()
        self.action_count = action_count
        self.layers = nn.ModuleDict(
            {name: nn.Linear(*io) for name, io in sizes.GRAPH_LAYERS[self.encoding].items()}
        )
        weight, bias = (each.data for each in self.layers["heads"].parameters())
        weight *= 0.01
        weight[_DECLARE_HEAD] = 0
        bias[:] = 0
        bias[_DECLARE_HEAD] = _FIRST_DECLARE_LOGIT

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the logits, of shape (rows, actions), and the values, of shape (rows,)."""
        layers = self.layers
        graph = self.graph_of(observations, self._working_type(observations.device))
        tables = layers["table"](graph.table_inputs).relu_()
        told = graph.copy_to_nodes(layers["tell"](tables))
        cards = layers["card"](graph.card_inputs).add_(told).relu_()
        hands = graph.sum_by_table(cards) / 4
        for depth in range(sizes.DEPTH):
            tables = tables + layers[f"pool{depth}"](torch.cat([hands, tables], 1)).relu_()
            heard = graph.deliver(layers[f"send{depth}"](cards))
            # `mix` of `cards` and `heard` side by side, plus `tell`, with no copy of the first two.
            weight, bias = (each.to(cards.dtype) for each in layers[f"mix{depth}"].parameters())
            of_own, of_heard = weight.T.split([cards.shape[1], heard.shape[1]])
            change = graph.copy_to_nodes(layers[f"tell{depth}"](tables) + bias)
            change = change.addmm_(cards, of_own.contiguous()).addmm_(heard, of_heard.contiguous())
            cards = cards.add(change.relu_(), alpha=0.5)
            hands = graph.sum_by_table(cards) / 4
        tables = tables + layers["pool"](torch.cat([hands, tables], 1)).relu_()
        values = layers["value"](torch.cat([hands, tables], 1))
        return self._logits(graph, cards), values[:, 0]

    def _working_type(self, device: torch.device) -> torch.dtype:
        """Return the type in which the layers will compute."""
        if torch.is_autocast_enabled(device.type):
            return torch.get_autocast_dtype(device.type)
        return next(self.parameters()).dtype

    def _logits(self, graph: Graph, cards: torch.Tensor) -> torch.Tensor:
        """Drawing has the logit 0. The offered card rates taking it, and each card its throw."""
        real = slice(graph.real_nodes)
        throw, take, declare = self.layers["heads"](cards)[real].unbind(1)
        rows = len(graph.table_inputs)
        row_starts = graph.table[real].long() * self.action_count
        card_places = row_starts + graph.card[real]
        logits = cards.new_zeros(rows * self.action_count)
        logits.scatter_add_(0, row_starts + TAKE, take * graph.card_inputs[real, OFFERED])
        logits.scatter_add_(0, card_places + DISCARD, throw)
        if self.action_count > DECLARE:
            logits.scatter_add_(0, card_places + DECLARE, throw + declare)
        return logits.view(rows, self.action_count)

    def export(self) -> np.ndarray:
        """Return the weights as a model file holds them."""
        tensors = {
            name.replace(".", "_"): values.detach().cpu().numpy()
            for name, values in self.layers.named_parameters()
        }
        return network_from(tensors, sizes.GRAPH_NETWORKS[self.encoding])

    def adopt(self, weights: np.ndarray) -> None:
        """Take on weights in the form that `export` gives."""
        for name, values in self.layers.named_parameters():
            values.data.copy_(torch.tensor(weights[name.replace(".", "_")][0]))


class RuleGraphNetwork(GraphNetwork):
    """The graph network on `history-v2`, in which the table and each card also hear the rules."""

    encoding = "history-v2"
    graph_of = staticmethod(rule_graph)  # type: ignore[assignment]


class FrozenGraphNetwork:
    """A copy of some weights for play, whose moves do not depend on the rest of the batch.

    Rounding does depend on the batch, and would decide between two cards that differ only in suit.
    So a close call is computed again in float64, and the first of the moves that tie is played.

    Args:
        weights: An array of one record, as `GraphNetwork.export` gives.
    """

    def __init__(self, weights: np.ndarray) -> None:
        encoding = sizes.encoding_of(weights)
        kind = GraphNetwork if encoding == GraphNetwork.encoding else RuleGraphNetwork
        with torch.random.fork_rng(devices=[]):  # making an agent must not move the caller's seed
            self._quick = kind()
            self._precise = kind().double()
        self._quick.adopt(weights)
        self._precise.adopt(weights)
        self._bytes = weights.tobytes()

    def holds(self, weights: np.ndarray) -> bool:
        """Tell whether these are the weights that were copied."""
        return weights.tobytes() == self._bytes

    def logits(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Rate every action in float64.

        Args:
            observations: Of shape (rows, slots).
            masks: Of shape (rows, actions), and not zero where an action is legal.

        Returns:
            The logits, of the masks' shape, with -inf for each illegal action.
        """
        return self._run(self._precise, observations, masks).numpy()

    def best_actions(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Return each row's legal action with the highest logit. The rest is as in `logits`."""
        logits = self._run(self._quick, observations, masks).numpy()
        actions = logits.argmax(axis=1)
        best = logits[np.arange(len(logits)), actions, np.newaxis]
        contenders = logits >= best - _CLOSE_CALL * (10 + np.abs(best))
        is_close = np.count_nonzero(contenders, axis=1) > 1
        if is_close.any():
            precise = self.logits(observations[is_close], masks[is_close])
            is_best = precise >= precise.max(axis=1, keepdims=True) - _TIE
            actions[is_close] = is_best.argmax(axis=1)
        return actions

    @torch.inference_mode()
    def _run(
        self, network: GraphNetwork, observations: np.ndarray, masks: np.ndarray
    ) -> torch.Tensor:
        """Return one of the two networks' logits with the masks applied."""
        seen = torch.from_numpy(np.require(observations, np.float32, ["C", "W"]))
        with torch.autocast("cpu", enabled=False):  # a caller's own training may have it on
            parts = [network(part)[0][:, : masks.shape[1]] for part in seen.split(_ROWS_AT_ONCE)]
        return torch.cat(parts).masked_fill_(torch.from_numpy(masks == 0), -torch.inf)
