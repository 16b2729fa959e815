"""The rules of play. Every interface drives these functions."""

from fivecrowns_env._core.intrinsics import bit_count, clear_record, copy_bytes
from fivecrowns_env._core.jit import compiled, standalone
from fivecrowns_env._core.rng import RESHUFFLE, SHUFFLE, derive, shuffle
from fivecrowns_env._core.solver import NO_BOUND, score_cards, scores_zero
from fivecrowns_env._core.state import (
    CARDS,
    DECLARE,
    DECLARED,
    DISCARD,
    DRAW,
    DREW,
    LOGGED_TURNS,
    MAX_HAND,
    MAX_PLAYERS,
    MAX_TIE_BREAKS,
    NO_CARD,
    NOBODY,
    SUITS,
    TAKE,
    TIE_BREAK_CARDS,
    TOOK,
    Array,
    PackedRules,
    Table,
    insert_card,
    rank_of,
    remove_card,
    suit_of,
    top_discard,
)

# What an action led to.
ILLEGAL, PLAYING, ROUND_OVER, TIE_BREAK_OVER = range(4)


@compiled
def next_seat(table: Table, seat: int, rules: PackedRules) -> int:
    """The next seat to the left that is in this round."""
    while True:
        seat = seat + 1 if seat + 1 < rules.players else 0
        if table.playing >> seat & 1:
            return seat


@compiled
def _pop_stock(table: Table) -> int:
    table.stock_size -= 1
    return table.stock[table.stock_size]


@compiled
def _push_discard(table: Table, card: int) -> None:
    table.discards[table.discard_size] = card
    table.discard_size += 1
    table.discard_counts[card] += 1


@compiled
def give_card(table: Table, seat: int, card: int) -> None:
    insert_card(table.hands[seat], table.hand_size[seat], card)
    table.hand_size[seat] += 1


@compiled
def _shuffle_pack(table: Table, rules: PackedRules) -> None:
    table.wild = rules.rounds[table.round] if table.round < rules.round_count else TIE_BREAK_CARDS
    table.stock_size = rules.pack_size
    for index in range(rules.pack_size):
        table.stock[index] = rules.pack[index]
    shuffle(
        table.stock, rules.pack_size, derive(table.seed, SHUFFLE, table.round * 16 + table.wild)
    )


@standalone
def _deal(table: Table, rules: PackedRules) -> None:
    for seat in range(MAX_PLAYERS):
        table.hand_size[seat] = table.known_size[seat] = table.penalties[seat] = 0
        table.last_thrown[seat] = NO_CARD
        for index in range(MAX_HAND):
            table.hands[seat, index] = table.known[seat, index] = 0
        for suit in range(SUITS):
            table.refused[seat, suit] = 0
    for card in range(CARDS):
        table.discard_counts[card] = table.restocked[card] = 0
    for turn in range(LOGGED_TURNS):
        table.turn_seat[turn] = table.turn_offered[turn] = 0
        table.turn_move[turn] = table.turn_thrown[turn] = 0
    table.discard_size = table.turns = table.reshuffles = table.trail_size = 0
    table.went_out, table.drawn = NOBODY, NO_CARD
    seat = table.seat = table.starter
    for _ in range(table.wild * bit_count(table.playing)):
        give_card(table, seat, _pop_stock(table))
        seat = next_seat(table, seat, rules)
    _push_discard(table, _pop_stock(table))


@compiled
def _open_game(table: Table, seed: int, rules: PackedRules) -> None:
    clear_record(table)
    table.seed = seed
    table.playing = (1 << rules.players) - 1
    _shuffle_pack(table, rules)


@compiled
def start_game(table: Table, seed: int, rules: PackedRules) -> None:
    _open_game(table, seed, rules)
    _deal(table, rules)


@compiled
def start_stacked_game(tables: Array, seed: int, stack: Array, packed: Array) -> None:
    """Start a game with `stack` on top of the first pack, first dealt first."""
    table, rules = tables[0], packed[0]
    _open_game(table, seed, rules)
    for depth, card in enumerate(stack):
        place = source = rules.pack_size - 1 - depth
        while table.stock[source] != card:
            source -= 1
        table.stock[source] = table.stock[place]
        table.stock[place] = card
    _deal(table, rules)


@compiled
def _note_trail(table: Table, seat: int, drawn: bool, card: int) -> None:
    if table.reshuffles:
        table.trail_drawn[table.trail_size] = drawn
        table.trail_seat[table.trail_size] = seat
        table.trail_card[table.trail_size] = card
        table.trail_size += 1


@compiled
def _reshuffle(table: Table) -> None:
    top = top_discard(table)
    table.stock_size = table.discard_size - 1
    for index in range(table.stock_size):
        table.stock[index] = table.discards[index]
    for card in range(CARDS):
        table.restocked[card] = table.discard_counts[card] - (card == top)
        table.discard_counts[card] = 0
    table.discard_size = table.trail_size = 0
    _push_discard(table, top)
    table.reshuffles += 1
    seed = derive(table.seed, RESHUFFLE, table.round << 32 | table.reshuffles)
    shuffle(table.stock, table.stock_size, seed)


@compiled
def _note_refusal(table: Table, card: int) -> None:
    table.refused[table.seat, suit_of(card)] |= 1 << rank_of(card)


@compiled
def _log_pick_up(table: Table, move: int) -> None:
    if table.turns >= LOGGED_TURNS:
        for log in (table.turn_seat, table.turn_offered, table.turn_move, table.turn_thrown):
            copy_bytes(log, 0, log, 1, LOGGED_TURNS - 1)
    turn = min(table.turns, LOGGED_TURNS - 1)
    table.turn_seat[turn], table.turn_offered[turn] = table.seat + 1, top_discard(table) + 1
    table.turn_move[turn], table.turn_thrown[turn] = move, 0


@compiled
def _log_discard(table: Table, card: int, declaring: bool) -> None:
    turn = min(table.turns, LOGGED_TURNS - 1)
    table.turn_move[turn] += DECLARED * declaring
    table.turn_thrown[turn] = card + 1


@compiled
def _draw(table: Table) -> None:
    _log_pick_up(table, DREW)
    _note_refusal(table, top_discard(table))
    if table.stock_size == 0:
        _reshuffle(table)
    table.drawn = _pop_stock(table)
    give_card(table, table.seat, table.drawn)
    _note_trail(table, table.seat, True, table.drawn)


@compiled
def _take(table: Table) -> None:
    _log_pick_up(table, TOOK)
    seat, card = table.seat, top_discard(table)
    table.discard_size -= 1
    table.discard_counts[card] -= 1
    table.drawn = card
    give_card(table, seat, card)
    insert_card(table.known[seat], table.known_size[seat], card)
    table.known_size[seat] += 1


@compiled
def show_hand(table: Table, seat: int) -> None:
    matched = 0
    for index in range(table.hand_size[seat]):
        card = table.hands[seat, index]
        if matched < table.known_size[seat] and table.known[seat, matched] == card:
            matched += 1
        else:
            _note_trail(table, seat, False, card)
    for index in range(table.hand_size[seat]):
        table.known[seat, index] = table.hands[seat, index]
    table.known_size[seat] = table.hand_size[seat]


@compiled
def _discard(table: Table, card: int, declaring: bool, rules: PackedRules) -> None:
    _log_discard(table, card, declaring)
    seat = table.seat
    remove_card(table.hands[seat], table.hand_size[seat], card)
    table.hand_size[seat] -= 1
    if remove_card(table.known[seat], table.known_size[seat], card):
        table.known_size[seat] -= 1
    else:
        _note_trail(table, seat, False, card)
    _push_discard(table, card)
    _note_refusal(table, card)
    table.last_thrown[seat] = card
    table.drawn = NO_CARD
    if table.went_out != NOBODY or (rules.manual and not declaring):
        return
    if scores_zero(table.hands[seat], table.hand_size[seat], table.wild, rules):
        table.went_out = seat
        show_hand(table, seat)
    elif declaring:
        table.penalties[seat] += rules.false_declare_points
        show_hand(table, seat)


@compiled
def round_score(table: Table, seat: int, rules: PackedRules) -> int:
    if seat == table.went_out:  # a sample may hold guesses in the place of the cards it laid down
        return table.penalties[seat]
    points = score_cards(table.hands[seat], table.hand_size[seat], table.wild, NO_BOUND, rules)
    return points + table.penalties[seat]


@compiled
def _lowest_seats(scores: Array, seats: int) -> int:
    lowest, least = 0, 0
    for seat in range(MAX_PLAYERS):
        if not seats >> seat & 1:
            continue
        if not lowest or scores[seat] < least:
            lowest, least = 1 << seat, scores[seat]
        elif scores[seat] == least:
            lowest |= 1 << seat
    return lowest


@standalone
def finish_round(table: Table, rules: PackedRules) -> int:
    """Score the hands, then deal again or end the game."""
    tie_breaks = table.round + 1 - rules.round_count
    table.last_went_out = table.went_out
    for seat in range(rules.players):
        table.last_scores[seat] = round_score(table, seat, rules)
        for index in range(MAX_HAND):
            table.last_hands[seat, index] = table.hands[seat, index]
        if tie_breaks <= 0:
            table.totals[seat] += table.last_scores[seat]
    if tie_breaks == 0:
        table.playing = _lowest_seats(table.totals, table.playing)
    elif tie_breaks > 0:
        table.playing = _lowest_seats(table.last_scores, table.playing)
    tied = rules.tie_break and bit_count(table.playing) > 1 and tie_breaks < MAX_TIE_BREAKS
    if tie_breaks < 0 or tied:
        table.round += 1
        table.starter = next_seat(table, table.starter, rules)
        _shuffle_pack(table, rules)
        _deal(table, rules)
    else:
        table.over = True
    return TIE_BREAK_OVER if tie_breaks > 0 else ROUND_OVER


@compiled
def advance(table: Table, action: int, rules: PackedRules) -> bool:
    """Play a legal action within the round, and say whether the round is now due to be scored."""
    if action == DRAW:
        _draw(table)
        return False
    if action == TAKE:
        _take(table)
        return False
    _discard(table, (action - DISCARD) % CARDS, action >= DECLARE, rules)
    table.turns += 1
    table.seat = next_seat(table, table.seat, rules)
    if table.went_out == NOBODY:
        return table.turns >= rules.max_turns * bit_count(table.playing)
    return table.seat == table.went_out or not rules.last_turn


@compiled
def play(table: Table, action: int, rules: PackedRules) -> int:
    """Play a legal action, and say what it led to."""
    return finish_round(table, rules) if advance(table, action, rules) else PLAYING


@compiled
def may_declare(table: Table, rules: PackedRules) -> bool:
    return rules.manual and table.went_out == NOBODY


@compiled
def is_legal(table: Table, action: int, rules: PackedRules) -> bool:
    """Whether the seat to move may play `action`, which can be any integer."""
    if table.over or action < 0:
        return False
    if table.drawn == NO_CARD:
        return action < DISCARD
    if action < DISCARD or action >= DECLARE + CARDS * may_declare(table, rules):
        return False
    card = (action - DISCARD) % CARDS
    held = False
    for index in range(table.hand_size[table.seat]):
        held |= table.hands[table.seat, index] == card
    return held


@compiled
def write_mask(table: Table, seat: int, mask: Array, rules: PackedRules) -> None:
    """Mark the seat's legal actions. A seat that is waiting has none."""
    for action in range(len(mask)):
        mask[action] = 0
    if table.over or seat != table.seat:
        return
    if table.drawn == NO_CARD:
        mask[DRAW] = mask[TAKE] = 1
        return
    for index in range(table.hand_size[seat]):
        mask[DISCARD + table.hands[seat, index]] = 1
        if may_declare(table, rules):
            mask[DECLARE + table.hands[seat, index]] = 1


@compiled
def try_action(tables: Array, action: int, packed: Array) -> tuple[int, int, int]:
    """For Python: play the action if it is legal. Gives the outcome, next seat and card held."""
    table, rules = tables[0], packed[0]
    outcome = play(table, action, rules) if is_legal(table, action, rules) else ILLEGAL
    return outcome, table.seat, table.drawn


@compiled
def fill_mask(tables: Array, seat: int, mask: Array, packed: Array) -> None:
    """`write_mask` for Python."""
    write_mask(tables[0], seat, mask, packed[0])
