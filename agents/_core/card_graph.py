"""Turn `raw-v1` observations into the arrays of `networks.card_graph`, which describes them."""

from fivecrowns_env._core.intrinsics import scratch
from fivecrowns_env._core.jit import compiled, inlined
from fivecrowns_env._core.state import (
    CARDS,
    JOKER,
    SUITS,
    Array,
    card_of,
    is_wild,
    rank_of,
    record,
    suit_of,
)
from fivecrowns_env.encodings.raw import RAW, SEAT, SEAT_SIZE

# How a neighbour stands to a card. The last three are within the card's suit.
SAME_RANK, ONE_LOWER, ONE_HIGHER, TWO_AWAY = range(4)
RELATIONS = 4

# What is counted of each card.
_PLAIN, _GONE, _NEXT_KNOWN, _REFUSED, OFFERED = range(5)
_COUNTS = 5
# A node's inputs: its own counts, its neighbours' counts in each relation, and four more.
_IS_PLAIN = _COUNTS * (1 + RELATIONS)
_IS_JOKER = _IS_PLAIN + 1
_RANK = _IS_PLAIN + 2
SUIT_MATES = _IS_PLAIN + 3
CARD_INPUTS = _IS_PLAIN + 4

_ROUND_SLOTS = RAW.rounds_left - RAW.wild  # the wild rank, the phase and the table's size
_NEXT_SEAT = RAW.seats + SEAT_SIZE + SEAT.known
_NEXT_SEAT_SLOTS = SEAT_SIZE - SEAT.known
_WILD_LEVELS = 4
TABLE_INPUTS = _ROUND_SLOTS + _NEXT_SEAT_SLOTS + _WILD_LEVELS + 3

_LOWEST_WILD = 3
_WILD_RANKS = RAW.to_draw - RAW.wild
_POSITION = record(counts=("f4", (_COUNTS, CARDS)), node=("i8", CARDS), of_suit=("f4", SUITS))


@inlined
def _copies_held(seen: Array, card: int) -> float:
    """Before a draw the top discard counts as held, so that the network sees how it would fit."""
    return seen[RAW.hand + card] + seen[RAW.top_discard + card] * seen[RAW.to_draw]


@compiled
def list_nodes(observations: Array, first_nodes: Array, cards: Array) -> None:
    """List each table's different cards, and write where each table's part of the list starts."""
    count = 0
    for row in range(len(observations)):
        seen = observations[row]
        first_nodes[row] = count
        for card in range(CARDS):
            cards[count] = card
            count += _copies_held(seen, card) != 0
    first_nodes[len(observations)] = count


@inlined
def _wild_rank(seen: Array) -> int:
    """Read the wild rank from its one-hot slots."""
    for place in range(_WILD_RANKS):
        if seen[RAW.wild + place]:
            return _LOWEST_WILD + place
    return _LOWEST_WILD


@inlined
def _count_cards(seen: Array, counts: Array) -> None:
    """Fill in every count of every card, but for the plain copies held, which start at zero."""
    for card in range(CARDS):
        next_known = seen[RAW.next_known + card]
        counts[_PLAIN, card] = 0
        counts[_GONE, card] = seen[RAW.pile + card] + next_known + seen[RAW.others_known + card]
        counts[_NEXT_KNOWN, card] = next_known
        counts[_REFUSED, card] = seen[RAW.next_refused + card]
        counts[OFFERED, card] = seen[RAW.top_discard + card] * seen[RAW.to_draw]


@inlined
def _write_table(seen: Array, wild: int, wilds_held: float, out: Array) -> None:
    """Write the inputs that belong to the table as a whole."""
    for slot in range(_ROUND_SLOTS):
        out[slot] = seen[RAW.wild + slot]
    at = _ROUND_SLOTS
    out[at] = seen[RAW.laps] * 2
    at += 1
    for slot in range(_NEXT_SEAT_SLOTS):
        out[at + slot] = seen[_NEXT_SEAT + slot]
    at += _NEXT_SEAT_SLOTS
    out[at] = wilds_held / 2
    at += 1
    for level in range(_WILD_LEVELS):
        out[at + level] = wilds_held > level
    out[at + _WILD_LEVELS] = (wild - _LOWEST_WILD) / 5 - 1


@inlined
def _link(
    position: Array,
    card: int,
    neighbour: int,
    relation: int,
    inputs: Array,
    edges: tuple[Array, ...],
    edge: int,
) -> int:
    """Add a neighbour's counts to a plain card's inputs, and an edge if the neighbour is held.

    Returns:
        The number of the next edge.
    """
    if neighbour < 0 or neighbour >= JOKER:
        return edge
    _, senders, sender_copies, inboxes, own_copies = edges
    counts = position.counts
    for count in range(_COUNTS):
        inputs[_COUNTS * (1 + relation) + count] += counts[count, neighbour]

    reverse = relation
    if relation == ONE_LOWER:
        reverse = ONE_HIGHER
    elif relation == ONE_HIGHER:
        reverse = ONE_LOWER
    # Whether a card is held cannot be predicted, so an edge is always written, and perhaps kept.
    senders[edge] = position.node[neighbour]
    sender_copies[edge] = counts[_PLAIN, neighbour]
    inboxes[edge] = position.node[neighbour] * RELATIONS + reverse
    own_copies[edge] = counts[_PLAIN, card]
    return edge + (counts[_PLAIN, neighbour] != 0)


@inlined
def _write_node(
    position: Array, card: int, inputs: Array, edges: tuple[Array, ...], edge: int
) -> int:
    """Write a card's inputs, which start at zero, and its edges. Return the next edge's number."""
    first_edges = edges[0]
    inbox = position.node[card] * RELATIONS
    for count in range(_COUNTS):
        inputs[count] = position.counts[count, card]
    inputs[_IS_JOKER] = card == JOKER
    if not position.counts[_PLAIN, card]:
        for relation in range(RELATIONS):
            first_edges[inbox + relation] = edge
        return edge

    inputs[_IS_PLAIN] = 1
    inputs[_RANK] = (rank_of(card) - 8) / 3
    inputs[SUIT_MATES] = (position.of_suit[suit_of(card)] - 1) / 4  # for rules that count flushes
    first_edges[inbox + SAME_RANK] = edge
    for suit in range(SUITS):
        if suit != suit_of(card):
            edge = _link(
                position, card, card_of(rank_of(card), suit), SAME_RANK, inputs, edges, edge
            )
    first_edges[inbox + ONE_LOWER] = edge
    edge = _link(position, card, card - SUITS, ONE_LOWER, inputs, edges, edge)
    first_edges[inbox + ONE_HIGHER] = edge
    edge = _link(position, card, card + SUITS, ONE_HIGHER, inputs, edges, edge)
    first_edges[inbox + TWO_AWAY] = edge
    edge = _link(position, card, card - 2 * SUITS, TWO_AWAY, inputs, edges, edge)
    return _link(position, card, card + 2 * SUITS, TWO_AWAY, inputs, edges, edge)


@compiled
def write_graph(
    observations: Array,
    first_nodes: Array,
    cards: Array,
    tables: Array,
    table_inputs: Array,
    card_inputs: Array,
    edges: tuple[Array, ...],
) -> int:
    """Write the graph of the nodes that `list_nodes` found.

    Args:
        observations: The batch, of shape (tables, slots).
        first_nodes: Each table's first node, and then the number of nodes.
        cards: Each node's card.
        tables: Gets each node's table.
        table_inputs: Gets each table's inputs.
        card_inputs: Zeros, which get each node's inputs.
        edges: Arrays that get each inbox's first edge, and then for each edge: the neighbour's
            node, the neighbour's copies, the neighbour's inbox for the way back, and the copies of
            the node itself.

    Returns:
        The number of edges.
    """
    position = scratch(_POSITION)
    edge = 0
    for row in range(len(observations)):
        seen = observations[row]
        wild = _wild_rank(seen)
        _count_cards(seen, position.counts)
        wilds_held = 0.0
        for suit in range(SUITS):
            position.of_suit[suit] = 0
        for node in range(first_nodes[row], first_nodes[row + 1]):
            card = cards[node]
            tables[node] = row
            position.node[card] = node
            if is_wild(card, wild):
                wilds_held += _copies_held(seen, card)
            else:
                position.counts[_PLAIN, card] = _copies_held(seen, card)
                position.of_suit[suit_of(card)] += _copies_held(seen, card)
        _write_table(seen, wild, wilds_held, table_inputs[row])
        for node in range(first_nodes[row], first_nodes[row + 1]):
            edge = _write_node(position, cards[node], card_inputs[node], edges, edge)
    return edge
