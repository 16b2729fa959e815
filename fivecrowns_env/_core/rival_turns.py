"""The rivals' turns in this round, with a *slot* for each card that a rival has held.

A slot is a place in the order of the deal: a card of the first hand, or the card of one pick-up.
Filling the slots settles a rival's hand at every turn. The stock's cards have slots too, so that
swapping two slots always gives another deal of the same pack.
"""

from typing import Any, TypeAlias

from fivecrowns_env._core.intrinsics import bit_count, clear_record, scratch
from fivecrowns_env._core.jit import compiled, standalone
from fivecrowns_env._core.state import (
    CARDS,
    DECLARED,
    LOGGED_TURNS,
    MAX_HAND,
    MAX_PACK,
    MAX_PLAYERS,
    NO_CARD,
    NOBODY,
    TOOK,
    Array,
    PackedRules,
    Table,
    insert_card,
    record,
    remove_card,
)

Rival: TypeAlias = Any
Slots: TypeAlias = Any

# Two slots may swap their cards only within a pool. A *fresh* card came from the present stock,
# and an *old* one came before the latest reshuffle. Everyone knows a *fixed* card.
FRESH, OLD, FIXED = range(3)
_MOST_UNSEEN_TURNS = 8  # of one rival; a hand hardly improves after that
_MOST_TURNS = LOGGED_TURNS + _MOST_UNSEEN_TURNS
MAX_SLOTS = MAX_PACK + LOGGED_TURNS

RIVAL = record(
    seat="i8",
    first_slot="i8",  # the first hand's slots come first, and then one for each turn
    turns="i8",
    first_lap="i8",  # how many turns the rival had before these
    unseen_turns="i8",  # the first so many turns are known only to have happened
    has_last_turn="?",  # whether the latest turn came after someone went out
    offered=("i1", _MOST_TURNS),
    took=("i1", _MOST_TURNS),
    thrown=("i1", _MOST_TURNS),  # NO_CARD in an unseen or unfinished turn
)
SLOTS = record(
    rival_count="i8",
    rivals=(RIVAL, MAX_PLAYERS),
    held="i8",  # the rivals' slots come first, and then the stock's
    count="i8",
    has_blind_cards="?",  # whether some hidden card cannot be swapped, and so stays as it was dealt
    card=("i1", MAX_SLOTS),
    pool=("i1", MAX_SLOTS),
    owner=("i1", MAX_SLOTS),  # a place in `rivals`, or NOBODY
)
_COUNTS = record(of_card=("i8", CARDS))
_HAND = record(cards=("i1", MAX_HAND))


@compiled
def _log_size(table: Table) -> int:
    """How many entries the turn log has, with any turn that has begun."""
    return min(table.turns + (table.drawn != NO_CARD), LOGGED_TURNS)


@compiled
def _logged(column: Array, entry: int) -> int:
    """A seat or a card from the turn log, which adds one so that zero can mean unknown."""
    return column[entry] - 1


@compiled
def _is_log_whole(table: Table) -> bool:
    """Whether the log holds every turn since the deal, and no hand was shown in play."""
    if table.turns + (table.drawn != NO_CARD) > LOGGED_TURNS:
        return False
    for entry in range(_log_size(table)):
        seat = _logged(table.turn_seat, entry)
        if seat == NOBODY or (table.turn_move[entry] > DECLARED and seat != table.went_out):
            return False
    return True


@compiled
def _turns_begun(table: Table, seat: int, rules: PackedRules) -> int:
    """How many turns a seat has begun in this round."""
    seats_before = 0
    for step in range((seat - table.starter) % rules.players):
        seats_before += table.playing >> (table.starter + step) % rules.players & 1
    seats, begun = bit_count(table.playing), table.turns + (table.drawn != NO_CARD)
    return (begun + seats - 1 - seats_before) // seats


@compiled
def _list_turns(table: Table, rival: Rival, spare_cards: int, rules: PackedRules) -> None:
    """Copy a rival's turns from the log, after as many unseen ones as `spare_cards` allows."""
    first_entry = logged = went_out_at = 0
    for entry in range(_log_size(table)):
        if _logged(table.turn_seat, entry) == table.went_out:
            went_out_at = entry
        if _logged(table.turn_seat, entry) != rival.seat:
            continue
        logged += 1
        if table.turn_move[entry] > DECLARED:  # it showed the hand, so nothing earlier matters
            first_entry, logged, spare_cards = entry + 1, 0, 0

    earlier = _turns_begun(table, rival.seat, rules) - logged
    rival.unseen_turns = max(0, min(earlier, spare_cards, _MOST_UNSEEN_TURNS))
    rival.first_lap = max(0, earlier - rival.unseen_turns)
    rival.turns, rival.has_last_turn = rival.unseen_turns, False
    for turn in range(rival.unseen_turns):
        rival.offered[turn], rival.took[turn], rival.thrown[turn] = NO_CARD, False, NO_CARD
    for entry in range(first_entry, _log_size(table)):
        if _logged(table.turn_seat, entry) == rival.seat:
            rival.offered[rival.turns] = _logged(table.turn_offered, entry)
            rival.took[rival.turns] = table.turn_move[entry] == TOOK
            rival.thrown[rival.turns] = _logged(table.turn_thrown, entry)
            rival.has_last_turn = table.went_out != NOBODY and entry >= went_out_at
            rival.turns += 1


@compiled
def _earlier_draw(table: Table, seat: int, before: int) -> int:
    """The place in the trail of a seat's latest draw before a place, or -1."""
    for index in range(before - 1, -1, -1):
        if table.trail_drawn[index] and table.trail_seat[index] == seat:
            return index
    return -1


@compiled
def _spare_card(hand: Array, size: int, known: Array) -> int:
    """A card of which a sorted hand has more copies than are known, or NO_CARD."""
    copies = 0
    for index in range(size):
        is_twin = index > 0 and hand[index] == hand[index - 1]
        copies = copies + 1 if is_twin else 1
        if copies > known[hand[index]]:
            return hand[index]
    return NO_CARD


@compiled
def _was_taken_before(rival: Rival, turn: int) -> bool:
    """Whether the card that a turn threw was one that the rival had been seen to take."""
    card, copies = rival.thrown[turn], 0
    for earlier in range(rival.unseen_turns, turn + 1):
        if rival.took[earlier] and rival.offered[earlier] == card:
            copies += 1
        if earlier < turn and rival.thrown[earlier] == card:
            copies = max(0, copies - 1)
    return copies > 0


@compiled
def _wind_back(table: Table, rival: Rival, slots: Slots, old_pool: int) -> bool:
    """Fill a rival's slots with one way to reach its dealt hand. False if there is none."""
    seat, hand, counts = rival.seat, scratch(_HAND).cards, scratch(_COUNTS)
    clear_record(counts)
    known, size = counts.of_card, table.hand_size[seat]
    for index in range(size):
        hand[index] = table.hands[seat, index]
    for index in range(table.known_size[seat]):
        known[table.known[seat, index]] += 1

    draw = table.trail_size
    for turn in range(rival.turns - 1, rival.unseen_turns - 1, -1):
        if rival.thrown[turn] != NO_CARD:
            if size > table.wild:
                return False
            insert_card(hand, size, rival.thrown[turn])
            size += 1
            # A throw uses up a known copy first, so if one is left, the thrown one was known too.
            if known[rival.thrown[turn]] or _was_taken_before(rival, turn):
                known[rival.thrown[turn]] += 1
        if rival.took[turn]:
            card, pool = rival.offered[turn], FIXED
            known[card] = max(0, known[card] - 1)
        else:
            draw = _earlier_draw(table, seat, draw)
            if draw >= 0:
                card, pool = table.trail_card[draw], FRESH
            else:
                card, pool = _spare_card(hand, size, known), old_pool
        if not remove_card(hand, size, card):
            return False
        size -= 1
        slot = rival.first_slot + table.wild + turn
        slots.card[slot], slots.pool[slot] = card, pool

    for index in range(size):
        card, slot = hand[index], rival.first_slot + index
        slots.card[slot], slots.pool[slot] = card, FIXED if known[card] else old_pool
        known[card] = max(0, known[card] - 1)
    return size == table.wild


@standalone
def list_slots(table: Table, seat: int, slots: Slots, rules: PackedRules) -> None:
    """List the slots of a seat's rivals and of the stock, from a table that `deal_hidden` dealt.

    A rival who has gone out, or whose turns do not fit its hand, is left as it was dealt.
    """
    old_pool = FRESH
    if table.reshuffles:
        # Without every turn, a card that was drawn before the reshuffle cannot be told from others.
        old_pool = OLD if _is_log_whole(table) else FIXED
    stock_size = table.stock_size
    slots.rival_count = slots.held = 0
    slots.has_blind_cards = old_pool == FIXED
    for other in range(rules.players):
        is_hidden = table.hand_size[other] > table.known_size[other]
        if other == seat or not is_hidden:
            continue
        rival = slots.rivals[slots.rival_count]
        rival.seat, rival.first_slot = other, slots.held
        _list_turns(table, rival, 0 if table.reshuffles else stock_size // 2, rules)
        if other == table.went_out or not _wind_back(table, rival, slots, old_pool):
            slots.has_blind_cards = True
            continue
        for turn in range(rival.unseen_turns):
            stock_size -= 1
            slot = rival.first_slot + table.wild + turn
            slots.card[slot], slots.pool[slot] = table.stock[stock_size], FRESH
        slots.held += table.wild + rival.turns
        for slot in range(rival.first_slot, slots.held):
            slots.owner[slot] = slots.rival_count
        slots.rival_count += 1

    slots.count = slots.held + stock_size
    for index in range(stock_size):
        slot = slots.held + index
        slots.card[slot], slots.pool[slot], slots.owner[slot] = table.stock[index], FRESH, NOBODY


@compiled
def write_first_hand(slots: Slots, rival: Rival, wild: int, hand: Array) -> None:
    """Write the sorted hand with which a rival began its listed turns."""
    for index in range(MAX_HAND):
        hand[index] = 0
    for index in range(wild):
        insert_card(hand, index, slots.card[rival.first_slot + index])


@compiled
def write_slots(slots: Slots, table: Table) -> None:
    """Give the table the hands and the stock that the slots now hold."""
    wild, stock_size = table.wild, slots.count - slots.held
    for index in range(stock_size):
        table.stock[index] = slots.card[slots.held + index]
    for place in range(slots.rival_count):
        rival = slots.rivals[place]
        hand, pick_ups = table.hands[rival.seat], rival.first_slot + wild
        write_first_hand(slots, rival, wild, hand)
        for turn in range(rival.unseen_turns):
            table.stock[stock_size] = slots.card[pick_ups + turn]
            stock_size += 1
        for turn in range(rival.unseen_turns, rival.turns):
            insert_card(hand, wild, slots.card[pick_ups + turn])
            if rival.thrown[turn] == NO_CARD:
                table.drawn = slots.card[pick_ups + turn]
            else:
                remove_card(hand, wild + 1, rival.thrown[turn])

        draw = table.trail_size
        for turn in range(rival.turns - 1, rival.unseen_turns - 1, -1):
            if not rival.took[turn]:
                draw = _earlier_draw(table, rival.seat, draw)
                if draw >= 0:
                    table.trail_card[draw] = slots.card[pick_ups + turn]
