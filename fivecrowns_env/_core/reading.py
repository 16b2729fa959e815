"""Read the rivals' hands: sample the hidden cards by how well they explain the public moves.

Before any move, every order of the pack is equally likely. By Bayes' rule, an order is then as
likely as it is that a typical player would have made the rivals' moves with its cards. A Metropolis
chain samples that: it swaps two cards, and keeps the swap by the ratio of the two likelihoods.
"""

import math
from typing import Any, TypeAlias

from fivecrowns_env._core.intrinsics import bit_count, copy_record, scratch
from fivecrowns_env._core.jit import compiled, standalone
from fivecrowns_env._core.rival_turns import (
    FIXED,
    FRESH,
    MAX_SLOTS,
    SLOTS,
    Rival,
    list_slots,
    write_first_hand,
    write_slots,
)
from fivecrowns_env._core.rng import (
    SAMPLE,
    derive,
    random_below,
    random_fraction,
    random_word,
    shuffle,
)
from fivecrowns_env._core.sampling import deal_hidden
from fivecrowns_env._core.state import (
    CARDS,
    MAX_HAND,
    MAX_PLAYERS,
    NO_CARD,
    NOBODY,
    TABLE,
    Array,
    PackedRules,
    Table,
    insert_card,
    record,
    remove_card,
)
from fivecrowns_env._core.typical_player import (
    SLIP,
    THROWS,
    Player,
    Situation,
    chance_of_drawing,
    chance_of_throwing,
    describe_throws,
)

Chain: TypeAlias = Any

_SETTLING_STEPS = 800  # for each rival, after which a chain has forgotten its blind start
_DOUBLE_SWAPS = 0.2  # the share of steps that swap twice, to get past a deal that cannot be
_OWN_SWAPS = 0.25  # the share of swaps that only change when two of one rival's cards came
_IMPOSSIBLE = -1000.0  # a log chance. It is finite so that a chain can leave an impossible start.
_REMEMBERED = 512
_DEALS_A_CHAIN = 100  # several chains are averaged, in case one is slow to leave its start

CHAIN = record(
    table=TABLE,  # the blind deal that the chain began with
    seat="i8",  # whose view it is
    slots=SLOTS,
    seed="i8",
    steps="i8",
    fit=("f8", MAX_PLAYERS),  # the log chance of each rival's moves
    hidden_count="i8",
    hidden=("i2", MAX_SLOTS),  # the rivals' slots that are not fixed
    pool_size=("i8", FIXED),
    pools=("i2", (FIXED, MAX_SLOTS)),
    # A swap leaves many hands as they were, so the log chances of recent moves are kept.
    keys=("i8", _REMEMBERED),
    log_chances=("f8", _REMEMBERED),
)
_HAND = record(cards=("i1", MAX_HAND))
_FITS = record(of_rival=("f8", MAX_PLAYERS))


@compiled
def _holds_every_throw(chain: Chain, rival: Rival) -> bool:
    """Whether the rival's slots give it each card that it threw, in time."""
    slots, first = chain.slots, rival.first_slot
    for turn in range(rival.unseen_turns, rival.turns):
        card, copies = rival.thrown[turn], 0
        if card == NO_CARD:
            continue
        for slot in range(first, first + chain.table.wild):
            copies += slots.card[slot] == card
        for earlier in range(rival.unseen_turns, turn + 1):
            copies += slots.card[first + chain.table.wild + earlier] == card
            copies -= rival.thrown[earlier] == card
        if copies < 0:
            return False
    return True


@compiled
def _log_chance_of_move(
    player: Player,
    cards: Array,
    offered: int,
    took: bool,
    thrown: int,
    situation: Situation,
    rules: PackedRules,
) -> float:
    """The log chance of a pick-up if a card is `offered`, and else of a throw that played on."""
    throws = scratch(THROWS)
    describe_throws(cards, offered, situation, throws, rules)
    if offered != NO_CARD:
        drawing = chance_of_drawing(player, throws, offered)
        return math.log(1 - drawing if took else drawing)
    log_chance = math.log(chance_of_throwing(player, throws, thrown))
    for place in range(throws.count):
        is_melded = throws.card[place] == thrown and throws.score[place] == 0
        if is_melded and not situation.is_last_turn:  # and yet the rival did not go out
            log_chance += math.log(SLIP) if rules.manual else _IMPOSSIBLE
    return log_chance


@compiled
def _recall_log_chance(
    chain: Chain,
    player: Player,
    cards: Array,
    offered: int,
    took: bool,
    thrown: int,
    situation: Situation,
    rules: PackedRules,
) -> float:
    """`_log_chance_of_move`, from the chain's memory if it is there."""
    key = ((situation.lap * 2 + situation.is_last_turn) * 2 + took) * 128 + offered
    key = random_word(key, thrown)
    for index in range(situation.wild + 1):
        key = key * (2 * CARDS + 1) + cards[index]
    key = random_word(key, 0) | 1
    place = key >> 1 & (_REMEMBERED - 1)
    if chain.keys[place] != key:
        chain.keys[place] = key
        chain.log_chances[place] = _log_chance_of_move(
            player, cards, offered, took, thrown, situation, rules
        )
    return chain.log_chances[place]


@standalone
def _fit(chain: Chain, player: Player, rival: Rival, floor: float, rules: PackedRules) -> float:
    """The log chance of a rival's moves, or any figure below `floor` once it falls so far."""
    if not _holds_every_throw(chain, rival):
        return -math.inf
    hand, wild, fit = scratch(_HAND).cards, int(chain.table.wild), 0.0
    write_first_hand(chain.slots, rival, wild, hand)
    for turn in range(rival.turns):
        is_last_turn = rival.has_last_turn and turn == rival.turns - 1
        lap = rival.first_lap + turn
        situation = Situation(wild, lap, bit_count(chain.table.playing), is_last_turn)
        offered, took, thrown = rival.offered[turn], rival.took[turn] > 0, rival.thrown[turn]
        if offered != NO_CARD:
            insert_card(hand, wild, offered)
            fit += _recall_log_chance(chain, player, hand, offered, took, NO_CARD, situation, rules)
            remove_card(hand, wild + 1, offered)
        if fit < floor:
            break

        picked_up = chain.slots.card[rival.first_slot + wild + turn]
        if turn < rival.unseen_turns:
            # A hand after unseen turns is the best of all its cards, so each other card was worse.
            thrown = picked_up
        if thrown != NO_CARD:
            insert_card(hand, wild, picked_up)
            fit += _recall_log_chance(chain, player, hand, NO_CARD, False, thrown, situation, rules)
            remove_card(hand, wild + 1, thrown)
        if fit < floor:
            break
    return fit


@compiled
def _choose_slots(chain: Chain, dice: int) -> tuple[int, int]:
    """A rival's hidden slot, and another of that rival's or any of the same pool."""
    slots = chain.slots
    slot = chain.hidden[random_below(dice, 0, chain.hidden_count)]
    if random_fraction(dice, 1) < _OWN_SWAPS:
        rival = slots.rivals[slots.owner[slot]]
        if rival.turns:
            pick_ups = rival.first_slot + chain.table.wild
            return slot, pick_ups + random_below(dice, 2, rival.turns)
    pool = slots.pool[slot]
    return slot, chain.pools[pool, random_below(dice, 2, chain.pool_size[pool])]


@compiled
def _swap(chain: Chain, dice: int) -> int:
    """Swap the two cards that the dice choose, or swap them back.

    Returns:
        The rivals whose cards have changed, as a mask of their places.
    """
    slots = chain.slots
    slot, other = _choose_slots(chain, dice)
    if slots.pool[slot] != slots.pool[other] or slots.card[slot] == slots.card[other]:
        return 0
    slots.card[slot], slots.card[other] = slots.card[other], slots.card[slot]
    changed = 1 << slots.owner[slot]
    if slots.owner[other] != NOBODY:
        changed |= 1 << slots.owner[other]
    return changed


@standalone
def _take_step(chain: Chain, player: Player, rules: PackedRules) -> None:
    """Make one swap or two, and keep them by the ratio of the likelihoods."""
    dice = random_word(chain.seed, chain.steps)
    chain.steps += 1
    is_double = random_fraction(dice, 3) < _DOUBLE_SWAPS
    second_dice = random_word(dice, 4)
    changed = _swap(chain, dice)
    if is_double:
        changed |= _swap(chain, second_dice)

    # The least that the new fits must add up to. No fit is above 0, so each can be cut short.
    floor, fits = math.log1p(-random_fraction(dice, 5)), scratch(_FITS).of_rival
    for place in range(chain.slots.rival_count):
        if changed >> place & 1:
            floor += chain.fit[place]
    for place in range(chain.slots.rival_count):
        if changed >> place & 1:
            fits[place] = _fit(chain, player, chain.slots.rivals[place], floor, rules)
            floor -= fits[place]
            is_still_hopeful = floor <= 0  # False for NaN too, which two impossible deals give
            if not is_still_hopeful:
                if is_double:
                    _swap(chain, second_dice)
                _swap(chain, dice)
                return
    for place in range(chain.slots.rival_count):
        if changed >> place & 1:
            chain.fit[place] = fits[place]


@standalone
def _settle(chain: Chain, player: Player, seed: int, rules: PackedRules) -> None:
    """Deal the chain's hidden cards blindly, and take steps until that deal is forgotten."""
    slots = chain.slots
    deal_hidden(chain.table, chain.seat, seed, rules)
    list_slots(chain.table, chain.seat, slots, rules)
    chain.seed = derive(seed, SAMPLE, 4)
    chain.steps = chain.hidden_count = 0
    for place in range(_REMEMBERED):
        chain.keys[place] = 0
    for pool in range(FRESH, FIXED):
        chain.pool_size[pool] = 0
    for slot in range(slots.count):
        pool = slots.pool[slot]
        if pool == FIXED:
            continue
        chain.pools[pool, chain.pool_size[pool]] = slot
        chain.pool_size[pool] += 1
        if slot < slots.held:
            chain.hidden[chain.hidden_count] = slot
            chain.hidden_count += 1
    for place in range(slots.rival_count):
        chain.fit[place] = _fit(chain, player, slots.rivals[place], -math.inf, rules)
    if chain.hidden_count:
        for _ in range(_SETTLING_STEPS * slots.rival_count):
            _take_step(chain, player, rules)


@standalone
def start_chain(
    chain: Chain, player: Player, view: Table, seat: int, seed: int, rules: PackedRules
) -> None:
    """Start a chain from a blind deal of what a seat cannot see, and let it settle."""
    copy_record(chain.table, view)
    chain.seat = seat
    _settle(chain, player, seed, rules)


@standalone
def run_chain(chain: Chain, player: Player, sweeps: int, rules: PackedRules) -> None:
    """Move a chain on. A sweep takes a step for each hidden card that a rival has held."""
    if chain.slots.has_blind_cards:  # only a new deal changes those
        _settle(chain, player, random_word(chain.seed, chain.steps), rules)
        return
    for _ in range(sweeps * chain.hidden_count):
        _take_step(chain, player, rules)


@compiled
def write_deal(chain: Chain, table: Table) -> None:
    """Write the chain's present deal into a table, with the stock in an order of its own."""
    copy_record(table, chain.table)
    write_slots(chain.slots, table)
    seed = derive(chain.seed, SAMPLE, chain.steps)
    chain.steps += 1
    table.seed = derive(seed, SAMPLE, 0)
    shuffle(table.stock, table.stock_size, seed)


@compiled
def deal_informed(player: Player, table: Table, seat: int, seed: int, rules: PackedRules) -> None:
    """Replace all that a seat cannot see, as `deal_hidden` does, but by the rivals' moves."""
    chain = scratch(CHAIN)
    start_chain(chain, player, table, seat, seed, rules)
    write_deal(chain, table)


@compiled
def sample_informed(players: Array, tables: Array, seat: int, seed: int, packed: Array) -> None:
    """`deal_informed` for Python."""
    deal_informed(players[0], tables[0], seat, seed, packed[0])


@compiled
def deal_hands(
    players: Array, views: Array, seat: int, seed: int, copies: Array, packed: Array
) -> None:
    """Count into `copies[deal, seat, card]` the hands of deals that lie one sweep apart."""
    chain, table, rules = scratch(CHAIN), scratch(TABLE), packed[0]
    for deal in range(len(copies)):
        if deal % _DEALS_A_CHAIN == 0:
            start_chain(chain, players[0], views[0], seat, derive(seed, SAMPLE, deal), rules)
        run_chain(chain, players[0], 1, rules)
        write_deal(chain, table)
        for holder in range(rules.players):
            for index in range(table.hand_size[holder]):
                copies[deal, holder, table.hands[holder, index]] += 1
