"""A batch of `raw-v1` observations as one graph, with a node for each different card held.

An edge joins two plain cards that could share a meld. Nothing here knows what a meld is.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.functional import embedding_bag

from fivecrowns_env._core.state import CARDS, SUITS
from fivecrowns_env.agents._core import card_graph as kernel
from fivecrowns_env.agents._core.card_graph import CARD_INPUTS, RELATIONS, TABLE_INPUTS
from fivecrowns_env.encodings.raw import RAW_SIZE

_MOST_NEIGHBOURS = SUITS - 1 + 4
# torch generates code for each new shape of a bfloat16 product, so the nodes are padded.
_NODES_IN_A_BLOCK = 128


class SparseRows(NamedTuple):
    """A sparse matrix, stored row by row.

    Attributes:
        starts: Each row's first entry, and then the number of entries.
        columns: Each entry's column.
        weights: Each entry's value, or None if all are 1.
    """

    starts: torch.Tensor
    columns: torch.Tensor
    weights: torch.Tensor | None = None

    def times(self, dense: torch.Tensor) -> torch.Tensor:
        """Multiply a dense matrix by this one, with no gradient."""
        return embedding_bag(
            self.columns,
            dense.detach().contiguous(),
            self.starts,
            mode="sum",
            per_sample_weights=self.weights,
            include_last_offset=True,
        )


class _SparseProduct(torch.autograd.Function):
    """A product whose gradient is one too, which is many times faster than torch's scatter."""

    @staticmethod
    def forward(
        context: Any, dense: torch.Tensor, matrix: SparseRows, transposed: SparseRows
    ) -> torch.Tensor:
        context.transposed = transposed
        return matrix.times(dense)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        return context.transposed.times(gradient), None, None


class Graph(NamedTuple):
    """The cards of many tables. Nodes of padding follow the real ones, and no table hears them.

    Attributes:
        table_inputs: Of shape (tables, inputs).
        card_inputs: Of shape (nodes, inputs).
        table: Each node's row of the batch.
        card: Each node's card.
        real_nodes: The number of nodes before the padding.
        hands: Has a row for each table, with a 1 for each of its nodes.
        owners: The transpose of `hands`.
        inboxes: Has a row for each node and relation, with the copies of each neighbour.
        outboxes: The transpose of `inboxes`.
    """

    table_inputs: torch.Tensor
    card_inputs: torch.Tensor
    table: torch.Tensor
    card: torch.Tensor
    real_nodes: int
    hands: SparseRows
    owners: SparseRows
    inboxes: SparseRows
    outboxes: SparseRows

    def sum_by_table(self, by_node: torch.Tensor) -> torch.Tensor:
        """Add up the vectors of each table's nodes."""
        return _SparseProduct.apply(by_node, self.hands, self.owners)

    def copy_to_nodes(self, by_table: torch.Tensor) -> torch.Tensor:
        """Give each node its table's vector."""
        return _SparseProduct.apply(by_table, self.owners, self.hands)

    def deliver(self, messages: torch.Tensor) -> torch.Tensor:
        """Give each node the sum of its neighbours' messages in each relation, side by side."""
        by_inbox = _SparseProduct.apply(messages, self.inboxes, self.outboxes)
        return by_inbox.view(len(messages), RELATIONS * messages.shape[1])


def card_graph(observations: torch.Tensor, dtype: torch.dtype = torch.float32) -> Graph:
    """Build the graph of a batch.

    Args:
        observations: `raw-v1` observations, of shape (tables, slots).
        dtype: The type of the graph's inputs and weights.

    Returns:
        The graph, on the observations' device.

    Raises:
        ValueError: If the observations have another shape.
    """
    if observations.shape[1:] != (RAW_SIZE,):
        raise ValueError(f"expected rows of {RAW_SIZE} slots, not {tuple(observations.shape)}")
    seen = np.ascontiguousarray(observations.cpu().numpy(), np.float32)
    first_nodes = np.empty(len(seen) + 1, np.int32)
    cards = np.empty(len(seen) * CARDS + _NODES_IN_A_BLOCK, np.int32)
    kernel.list_nodes(seen, first_nodes, cards)
    real_nodes = int(first_nodes[-1])
    nodes = real_nodes
    if real_nodes > _NODES_IN_A_BLOCK:
        nodes += -real_nodes % _NODES_IN_A_BLOCK
    cards[real_nodes:nodes] = 0

    tables = np.zeros(nodes, np.int32)
    table_inputs = np.empty((len(seen), TABLE_INPUTS), np.float32)
    card_inputs = np.zeros((nodes, CARD_INPUTS), np.float32)
    first_edges = np.empty(nodes * RELATIONS + 1, np.int32)
    senders, inboxes = np.empty((2, nodes * _MOST_NEIGHBOURS + 1), np.int32)
    sender_copies, own_copies = np.empty((2, len(senders)), np.float32)
    edges = (first_edges, senders, sender_copies, inboxes, own_copies)
    count = kernel.write_graph(seen, first_nodes, cards, tables, table_inputs, card_inputs, edges)
    first_edges[real_nodes * RELATIONS :] = count

    def indices(array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(observations.device)

    def numbers(array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(observations.device, dtype)

    every_node = np.arange(nodes + 1, dtype=np.int32)
    return Graph(
        table_inputs=numbers(table_inputs),
        card_inputs=numbers(card_inputs),
        table=indices(tables),
        card=indices(cards[:nodes]),
        real_nodes=real_nodes,
        hands=SparseRows(indices(first_nodes), indices(every_node[:real_nodes])),
        owners=SparseRows(indices(every_node.clip(max=real_nodes)), indices(tables[:real_nodes])),
        inboxes=SparseRows(
            indices(first_edges), indices(senders[:count]), numbers(sender_copies[:count])
        ),
        outboxes=SparseRows(
            indices(first_edges[::RELATIONS]), indices(inboxes[:count]), numbers(own_copies[:count])
        ),
    )
