"""Deal the cards that a seat cannot see, in agreement with all that it can.

After a reshuffle the unseen cards are two pools: *old* ones, which were in other hands at the time,
and *fresh* ones, which went into the stock. A card shown since may have come from either, so the
sampler first settles that, within each pool's copies and each seat's draws.
"""

from typing import Any

from fivecrowns_env._core.intrinsics import copy_record, scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.knowledge import count_unseen
from fivecrowns_env._core.rng import SAMPLE, derive, random_below, shuffle
from fivecrowns_env._core.state import (
    CARDS,
    MAX_HAND,
    MAX_PACK,
    MAX_PLAYERS,
    NO_CARD,
    Array,
    PackedRules,
    Table,
    insert_card,
    record,
)

_POOLS = record(
    old=("i8", CARDS),
    fresh=("i8", CARDS),
    old_held=("i8", MAX_PLAYERS),
    fresh_held=("i8", MAX_PLAYERS),
    was_fresh=("i1", 2 * MAX_PACK),  # for each card shown in the trail
    old_cards=("i1", MAX_PACK),
)


@compiled
def _shown_by_other(table: Table, index: int, seat: int) -> bool:
    return not table.trail_drawn[index] and table.trail_seat[index] != seat


@compiled
def _pools_at_reshuffle(table: Table, seat: int, pools: Any, rules: PackedRules) -> None:
    """Wind the trail back. Before any reshuffle, every unseen card counts as fresh."""
    count_unseen(table, seat, pools.old, rules)
    for card in range(CARDS):
        pools.fresh[card] = table.restocked[card] if table.reshuffles else pools.old[card]
    for other in range(rules.players):
        hidden = table.hand_size[other] - table.known_size[other]
        pools.old_held[other] = hidden if table.reshuffles else 0
        pools.fresh_held[other] = 0 if table.reshuffles else hidden
    for index in range(table.trail_size):
        holder, card = table.trail_seat[index], table.trail_card[index]
        pools.old_held[holder] += -1 if table.trail_drawn[index] else 1
        if _shown_by_other(table, index, seat):
            pools.old[card] += 1
        elif table.trail_drawn[index] and holder == seat:
            pools.fresh[card] -= 1
    for card in range(CARDS):
        pools.old[card] -= pools.fresh[card]


@compiled
def _replay_trail(table: Table, seat: int, pools: Any) -> int:
    """Take each shown card from its chosen pool. Return the first that cannot be, or -1."""
    for index in range(table.trail_size):
        holder, card = table.trail_seat[index], table.trail_card[index]
        if table.trail_drawn[index]:
            pools.fresh_held[holder] += 1
        elif holder != seat:
            fresh = pools.was_fresh[index]
            copies = pools.fresh if fresh else pools.old
            held = pools.fresh_held if fresh else pools.old_held
            if copies[card] == 0 or held[holder] == 0:
                return index
            copies[card] -= 1
            held[holder] -= 1
    return -1


@compiled
def _settle_trail(table: Table, seat: int, pools: Any, seed: int) -> None:
    """Choose a pool for each shown card by random repair. The truth is one answer, so it ends."""
    start = scratch(_POOLS)
    for index in range(table.trail_size):
        card = table.trail_card[index]
        copies = max(1, pools.fresh[card] + pools.old[card])
        pools.was_fresh[index] = random_below(seed, index, copies) < pools.fresh[card]
    copy_record(start, pools)
    tries = table.trail_size
    while True:
        clash = _replay_trail(table, seat, pools)
        if clash < 0:
            return
        holder, card = table.trail_seat[clash], table.trail_card[clash]
        fresh = start.was_fresh[clash]
        short_of_copies = (pools.fresh[card] if fresh else pools.old[card]) == 0
        other_pool = start.old if fresh else start.fresh
        chosen, rivals = clash, 0
        for index in range(clash + 1):
            shown = table.trail_card[index]
            rival = shown == card if short_of_copies else table.trail_seat[index] == holder
            movable = start.was_fresh[index] == fresh and other_pool[shown] > 0
            if rival and movable and _shown_by_other(table, index, seat):
                rivals += 1
                tries += 1
                if random_below(seed, tries, rivals) == 0:
                    chosen = index
        start.was_fresh[chosen] = 1 - fresh
        copy_record(pools, start)


@compiled
def _spread(counts: Array, cards: Array, seed: int) -> int:
    size = 0
    for card in range(CARDS):
        for _ in range(counts[card]):
            cards[size] = card
            size += 1
    shuffle(cards, size, seed)
    return size


@compiled
def _name_draw(table: Table, holder: int, after: int, card: int) -> int:
    """Write `card` into the holder's next draw in the trail, and return its place."""
    for index in range(after + 1, table.trail_size):
        if table.trail_drawn[index] and table.trail_seat[index] == holder:
            table.trail_card[index] = card
            return index
    return table.trail_size


@compiled
def deal_hidden(table: Table, seat: int, seed: int, rules: PackedRules) -> None:
    """Replace all that the seat cannot see with a random deal, and the game's seed too."""
    pools = scratch(_POOLS)
    _pools_at_reshuffle(table, seat, pools, rules)
    if table.reshuffles:
        _settle_trail(table, seat, pools, derive(seed, SAMPLE, 0))
    old = _spread(pools.old, pools.old_cards, derive(seed, SAMPLE, 1))
    fresh = _spread(pools.fresh, table.stock, derive(seed, SAMPLE, 2))
    table.seed = derive(seed, SAMPLE, 3)
    for other in range(rules.players):
        if other == seat:
            continue
        hand, size, draw = table.hands[other], table.known_size[other], -1
        for index in range(MAX_HAND):
            hand[index] = table.known[other, index]
        for index in range(table.trail_size):
            shown = not table.trail_drawn[index] and table.trail_seat[index] == other
            if shown and pools.was_fresh[index]:
                draw = _name_draw(table, other, draw, table.trail_card[index])
        for _ in range(pools.old_held[other]):
            old -= 1
            insert_card(hand, size, pools.old_cards[old])
            size += 1
        for _ in range(pools.fresh_held[other]):
            fresh -= 1
            insert_card(hand, size, table.stock[fresh])
            size += 1
            draw = _name_draw(table, other, draw, table.stock[fresh])
            if other == table.seat and table.drawn != NO_CARD:
                table.drawn = table.stock[fresh]


@compiled
def sample_table(tables: Array, seat: int, seed: int, packed: Array) -> None:
    """`deal_hidden` for Python."""
    deal_hidden(tables[0], seat, seed, packed[0])
