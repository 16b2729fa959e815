"""The network for `raw-v1` and `history-v2`: a graph network, in which related cards pass messages.

It imports no other library than torch, because its agent plays it too.
"""

import numpy as np
import torch
from torch import nn

from fivecrowns_env._core.state import ACTIONS, DECLARE, DISCARD, TAKE
from fivecrowns_env.agents.networks import graph_layers as sizes
from fivecrowns_env.agents.networks.card_graph import Graph, card_graph
from fivecrowns_env.agents.networks.rule_graph import rule_graph
from fivecrowns_env.agents.networks.tensor_file import network_from
from fivecrowns_env.encodings.registry import ENCODINGS
from fivecrowns_env.errors import AgentError

_DECLARE_HEAD = 2
_FIRST_DECLARE_LOGIT = -2.0  # so a policy declares only if training has taught it to
_TIE = 1e-9  # far above the rounding of float64, and far below any gap that was learned
_ROWS_AT_ONCE = 512  # whose activations stay in the processor's cache


class GraphNetwork(nn.Module):
    """From observations to a logit for each action, and a value.

    Each card has a vector, and so has each table. At each depth the table hears from all its
    cards, and each card from the table and its own neighbours. Every suit is treated alike.
    """

    def __init__(self, action_count: int, encoding: str = "raw-v1") -> None:
        super().__init__()
        self.action_count, self.encoding = action_count, encoding
        self._graph_of = card_graph if encoding == "raw-v1" else rule_graph
        self.layers = nn.ModuleDict(
            {name: nn.Linear(*io) for name, io in sizes.GRAPH_LAYERS[encoding].items()}
        )
        weight, bias = (each.data for each in self.layers["heads"].parameters())
        weight *= 0.01
        weight[_DECLARE_HEAD], bias[:], bias[_DECLARE_HEAD] = 0, 0, _FIRST_DECLARE_LOGIT

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        graph, layers = self._graph_of(observations), self.layers
        tables, cards = self._pass_messages(graph)
        hands = _summed(cards, graph)
        tables = tables + layers["pool"](torch.cat([hands, tables], 1)).relu_()
        value = layers["value"](torch.cat([hands, tables], 1))
        return self._logits(graph, cards, self.action_count), value

    def forward_actor(self, observations: torch.Tensor, action_count: int = 0) -> torch.Tensor:
        graph = self._graph_of(observations)
        return self._logits(graph, self._pass_messages(graph)[1], action_count or self.action_count)

    def forward_critic(self, observations: torch.Tensor) -> torch.Tensor:
        return self(observations)[1]

    def _pass_messages(self, graph: Graph) -> tuple[torch.Tensor, torch.Tensor]:
        layers = self.layers
        tables = layers["table"](graph.table_inputs).relu_()
        told = layers["tell"](tables).index_select(0, graph.table)
        cards = layers["card"](graph.card_inputs).add_(told).relu_()
        for depth in range(sizes.DEPTH):
            pool, tell, send, mix = (
                layers[f"{name}{depth}"] for name in ("pool", "tell", "send", "mix")
            )
            tables = tables + pool(torch.cat([_summed(cards, graph), tables], 1)).relu_()
            messages = send(cards).index_select(0, graph.sender) * graph.copies
            inboxes = cards.new_zeros(len(cards) * sizes.RELATIONS, sizes.MESSAGE_WIDTH)
            heard = inboxes.index_add_(0, graph.inbox, messages).view(len(cards), -1)
            # `mix` of the two side by side, plus `tell`, with no copy that is as long as `cards`.
            weight, bias = mix.parameters()
            of_own, of_heard = weight.T.split([cards.shape[1], heard.shape[1]])
            change = (tell(tables) + bias).index_select(0, graph.table)
            change = change.addmm_(cards, of_own).addmm_(heard, of_heard)
            cards = cards.add(change.relu_(), alpha=0.5)
        return tables, cards

    def _logits(self, graph: Graph, cards: torch.Tensor, action_count: int) -> torch.Tensor:
        """Drawing has the logit 0. The offered card rates taking it, and each card its throw."""
        throw, take, declare = self.layers["heads"](cards).unbind(1)
        count = len(graph.table_inputs)
        logits = cards.new_zeros(count, action_count)
        logits[:, TAKE] = cards.new_zeros(count).index_add_(0, graph.table, take * graph.offered)
        logits[graph.table, DISCARD + graph.card] = throw
        if action_count > DECLARE:
            logits[graph.table, DECLARE + graph.card] = throw + declare
        return logits

    def export(self) -> np.ndarray:
        """The weights as a model file holds them."""
        tensors = {
            name.replace(".", "_"): values.detach().cpu().numpy()
            for name, values in self.layers.named_parameters()
        }
        return network_from(tensors, sizes.GRAPH_NETWORKS[self.encoding])

    def adopt(self, weights: np.ndarray) -> None:
        """The reverse of `export`."""
        for name, values in self.layers.named_parameters():
            values.data.copy_(torch.tensor(weights[name.replace(".", "_")][0]))


def _summed(cards: torch.Tensor, graph: Graph) -> torch.Tensor:
    hands = cards.new_zeros(len(graph.table_inputs), cards.shape[1])
    return hands.index_add_(0, graph.table, cards) / 4


class FrozenGraphNetwork:
    """A copy of some weights for play, whose moves do not depend on the rest of the batch.

    Rounding does depend on it, and would decide between two cards that differ only in suit. So
    this computes in float64, and takes the first of the moves that tie.
    """

    def __init__(self, weights: np.ndarray) -> None:
        with torch.random.fork_rng(devices=[]):  # making an agent must not move the caller's seed
            self._network = GraphNetwork(DECLARE, sizes.encoding_of(weights)).double()
        self._network.adopt(weights)
        self._bytes = weights.tobytes()

    def holds(self, weights: np.ndarray) -> bool:
        return weights.tobytes() == self._bytes

    @torch.no_grad()
    def logits(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Return `[row, action]` logits in float64, which are -inf where an action is illegal."""
        observations, masks = np.asarray(observations), np.asarray(masks)
        shapes = [(*observations.shape[:1], count) for count in (DECLARE, ACTIONS)]
        name, size = self._network.encoding, ENCODINGS[self._network.encoding].size
        if observations.shape[1:] != (size,) or masks.shape not in shapes:
            raise AgentError(
                f"a {name} model takes observations of shape (rows, {size}) with a mask for "
                f"each row, not the shapes {observations.shape} and {masks.shape}"
            )
        logits = np.empty(masks.shape)
        for start in range(0, len(masks), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            inputs = torch.from_numpy(observations[rows].astype(np.float64))
            logits[rows] = self._network.forward_actor(inputs, masks.shape[1]).numpy()
        logits[masks == 0] = -np.inf
        return logits

    def best_actions(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        logits = self.logits(observations, masks)
        return (logits >= logits.max(axis=1, keepdims=True) - _TIE).argmax(axis=1)
