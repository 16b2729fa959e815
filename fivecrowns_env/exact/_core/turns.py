"""Drive the engine with any chosen hand in the mover's seat."""

from fivecrowns_env._core.engine import advance, write_mask
from fivecrowns_env._core.intrinsics import copy_record
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.knowledge import forget_hidden
from fivecrowns_env._core.state import DISCARD, NO_CARD, Array, Table


@compiled
def _give_mover(table: Table, cards: Array) -> None:
    """Replace the mover's hand by as many sorted cards."""
    for index in range(len(cards)):
        table.hands[table.seat, index] = cards[index]


@compiled
def play_turns(
    tables: Array, picks: Array, full_hands: Array, discards: Array, ends: Array, packed: Array
) -> None:
    """Play one turn at each table, and write to `ends` whether that ends the round.

    Args:
        tables: `[row]`: the tables, each at the start of a turn.
        picks: `[row]`: `DRAW` or `TAKE`.
        full_hands: `[row, place]`: the sorted cards that the mover holds after picking up.
        discards: `[row]`: the card that the mover then throws.
        ends: `[row]`: the flags to write.
        packed: The packed rules.
    """
    for row in range(len(tables)):
        advance(tables[row], picks[row], packed[0])
        _give_mover(tables[row], full_hands[row])
        ends[row] = advance(tables[row], DISCARD + discards[row], packed[0])


@compiled
def write_positions(
    sources: Array,
    nodes: Array,
    picks: Array,
    picked_cards: Array,
    hands: Array,
    tables: Array,
    masks: Array,
    packed: Array,
) -> None:
    """Write what the mover sees in each of some positions, and the mover's legal actions.

    Args:
        sources: `[node]`: the table at the start of each turn.
        nodes: `[row]`: each position's node.
        picks: `[row]`: `DRAW` or `TAKE`, if the mover has picked a card up.
        picked_cards: `[row]`: that card, or `NO_CARD` if the mover has yet to pick one.
        hands: `[row, place]`: the mover's sorted cards.
        tables: `[row]`: the tables to write, with nothing hidden in them.
        masks: `[row, action]`: the masks to write.
        packed: The packed rules.
    """
    for row in range(len(nodes)):
        table = tables[row]
        copy_record(table, sources[nodes[row]])
        if picked_cards[row] != NO_CARD:
            advance(table, picks[row], packed[0])
            table.drawn = picked_cards[row]
        _give_mover(table, hands[row])
        forget_hidden(table, table.seat)
        write_mask(table, table.seat, masks[row], packed[0])
