"""A batch of `raw-v1` observations as one graph, with a node for each different card held.

An edge joins two plain cards that could share a meld. Nothing here knows what a meld is.
"""

import functools
from typing import NamedTuple

import torch
from torch.nn.functional import one_hot, pad

from fivecrowns_env._core.state import CARDS, JOKER, KING, SUITS
from fivecrowns_env.agents.networks.graph_layers import RELATIONS
from fivecrowns_env.encodings.raw import RAW, SEAT, SEAT_SIZE

_NO_CARD = CARDS  # pads the neighbours of an ace, a king and the joker
_GAPS = (-1, 1, -2, 2)
_RELATION_OF = (0,) * (SUITS - 1) + (1, 2, 3, 3)  # for each of a card's neighbours
_COUNTS = 5  # that are kept for each card, of which the first is the plain copies held
_WILD_RANKS = range(3, KING + 1)


class Graph(NamedTuple):
    table_inputs: torch.Tensor  # (tables, TABLE_INPUTS)
    card_inputs: torch.Tensor  # (nodes, CARD_INPUTS)
    table: torch.Tensor  # (nodes,): the row of the batch
    card: torch.Tensor  # (nodes,)
    offered: torch.Tensor  # (nodes,): 1 for the top discard, while it may be taken
    sender: torch.Tensor  # (edges,): a node
    inbox: torch.Tensor  # (edges,): the receiving node * RELATIONS + the relation
    copies: torch.Tensor  # (edges, 1): of the sender


def _neighbours(card: int) -> list[int]:
    if card == JOKER:
        return [_NO_CARD] * len(_RELATION_OF)
    first = card - card % SUITS
    same_rank = [other for other in range(first, first + SUITS) if other != card]
    same_suit = [card + gap * SUITS for gap in _GAPS]
    return same_rank + [other if 0 <= other < JOKER else _NO_CARD for other in same_suit]


class _Pack(NamedTuple):
    neighbours: torch.Tensor  # (cards, neighbours)
    relation: torch.Tensor  # (neighbours,)
    by_relation: torch.Tensor  # a matrix that sums the neighbours' counts within each relation
    is_wild: torch.Tensor  # (wild ranks, cards)
    same_suit: torch.Tensor  # (cards, suits)


@functools.cache
def _pack(device: torch.device, dtype: torch.dtype) -> _Pack:
    cards, relation = torch.arange(CARDS), torch.tensor(_RELATION_OF)
    is_wild = (cards // SUITS + 1 == torch.tensor(_WILD_RANKS)[:, None]) | (cards == JOKER)
    return _Pack(
        torch.tensor([_neighbours(card) for card in range(CARDS)], device=device),
        relation.to(device),
        torch.kron(one_hot(relation), torch.eye(_COUNTS)).to(device, dtype),
        is_wild.to(device, dtype),
        one_hot(cards % SUITS).to(device, dtype),
    )


def _table_inputs(observations: torch.Tensor, wilds: torch.Tensor) -> torch.Tensor:
    next_seat, device = RAW.seats + SEAT_SIZE, observations.device
    dealt = observations[:, RAW.wild : RAW.to_draw].argmax(1, keepdim=True)
    parts = [
        observations[:, RAW.wild : RAW.rounds_left],  # the round, the phase and the table's size
        observations[:, RAW.laps, None] * 2,
        observations[:, next_seat + SEAT.known : next_seat + SEAT_SIZE],
        wilds / 2,
        wilds > torch.arange(4, device=device),
        dealt.to(wilds) / 5 - 1,
    ]
    return torch.cat(parts, 1)


def card_graph(observations: torch.Tensor) -> Graph:
    pack = _pack(observations.device, observations.dtype)
    hand, top, pile, next_known, others_known, refused = (
        observations[:, RAW.hand : RAW.wild].unflatten(1, (-1, CARDS)).unbind(1)
    )
    # Before a draw the top discard is a node too, so that the network sees how it would fit.
    offered = top * observations[:, RAW.to_draw, None]
    held = hand + offered
    wilds = held * (observations[:, RAW.wild : RAW.to_draw] @ pack.is_wild)
    plain, gone = held - wilds, pile + next_known + others_known
    counts = torch.stack([plain, gone, next_known, refused, offered], 2)
    counts = pad(counts, (0, 0, 0, 1)).flatten(0, 1)  # a row for each table and card, or _NO_CARD

    table, card = held.nonzero(as_tuple=True)
    first = table * (CARDS + 1)
    near = first[:, None] + pack.neighbours.index_select(0, card)
    own = counts.index_select(0, first + card)
    around = counts.index_select(0, near.flatten()).unflatten(0, near.shape)
    is_plain = own[:, :1].sign()
    of_suit = (plain @ pack.same_suit)[table, card % SUITS]  # for the rules that count flushes
    parts = [
        own,
        around.flatten(1) @ pack.by_relation * is_plain,
        is_plain,
        (card == JOKER)[:, None],
        is_plain * (card // SUITS - 7)[:, None] / 3,
        is_plain * (of_suit[:, None] - 1) / 4,
    ]

    receiver, place = (around[:, :, 0] * is_plain).nonzero(as_tuple=True)
    node_at = card.new_zeros(len(counts))
    node_at[first + card] = torch.arange(len(card), device=card.device)
    return Graph(
        _table_inputs(observations, wilds.sum(1, keepdim=True)),
        torch.cat(parts, 1),
        table,
        card,
        own[:, -1],
        node_at[near[receiver, place]],
        receiver * RELATIONS + pack.relation[place],
        around[receiver, place, :1],
    )
