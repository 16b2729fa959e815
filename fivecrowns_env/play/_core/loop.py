"""The one compiled loop. It plays a table until the move of someone who is not compiled.

Most functions take a `State`, whose arrays are:

- `tables`: the `TABLE` records, of shape (tables,).
- `statuses`: the `STATUS` records, of shape (tables,).
- `players`: the `PLAYER` records, of shape (tables, seats).
- `packed`: the packed rules, of shape (variants,).
- `roster`: the `ROSTER_ROW` of each agent, of shape (agents,).
- `log`: the actions of each table's game so far, as uint8 of shape (tables, room).
- `rounds`: the `ROUND` records, of shape (tables, rounds to keep).
"""

from typing import TypeAlias

from fivecrowns_env._core.engine import PLAYING, ROUND_OVER, is_legal, play, start_game, write_mask
from fivecrowns_env._core.jit import compiled, inlined
from fivecrowns_env._core.rewards import reward_for
from fivecrowns_env._core.rng import entrant_seed
from fivecrowns_env._core.state import MAX_PLAYERS, NOBODY, Array, record
from fivecrowns_env.agents._core.clock import nanoseconds
from fivecrowns_env.agents._core.players import NOT_COMPILED, choose

State: TypeAlias = tuple[Array, Array, Array, Array, Array, Array, Array]

# What a table waits for is an agent's place in the roster, or else one of these.
# Every value above FINISHED is a pause, which `Tables` must answer.
LEARNER = -4  # the move of whoever steps the environment
FINISHED = -3  # nothing, as the game is over
LOG_FULL = -2  # a longer log
REFUSED = -1  # a ruling on the illegal action in `refused_action`

STATUS = record(
    variant="i4",  # the table's place among the packed rules
    waiting="i4",  # what the table waits for
    logged="i4",  # the number of actions in the table's log
    capped="i4",  # the number of rounds that ran into `max_turns`
    learner_seat="i4",  # NOBODY, outside an environment
    reward_kind="i2",  # which reward the learner earns
    is_timed="?",  # whether the compiled agents' moves are timed
    learner_steps="i8",  # the learner's steps in this game
    owed="f8",  # the reward that the learner has earned since its last step
    refused_action="i8",
    nanoseconds=("i8", MAX_PLAYERS),  # each seat's thinking time in this game
)
ROUND = record(
    went_out="i4",  # a seat, or NOBODY in a capped round
    scores=("i4", MAX_PLAYERS),
)


@compiled
def is_pause(waiting: int) -> bool:
    """Say whether a table that waits for this needs `Tables` to step in."""
    return waiting > FINISHED


@compiled
def deal_game(state: State, row: int, seed: int) -> None:
    """Deal the game with this seed at table `row`, and clear what was counted in its last game."""
    tables, statuses, players, packed, _, _, _ = state
    status = statuses[row]
    rules = packed[status.variant]
    start_game(tables[row], seed, rules)
    status.logged = 0
    status.capped = 0
    status.learner_steps = 0
    status.owed = 0.0
    for seat in range(rules.players):
        players[row, seat].moves = 0
        status.nanoseconds[seat] = 0


@compiled
def _note_round(state: State, row: int, round_index: int, outcome: int) -> None:
    """Count the round that has just ended at table `row`: its scores, and the learner's reward."""
    tables, statuses, _, packed, _, _, rounds = state
    table = tables[row]
    status = statuses[row]
    rules = packed[status.variant]
    if table.last_went_out == NOBODY:
        status.capped += 1
    if status.learner_seat != NOBODY:
        status.owed += reward_for(table, status.learner_seat, outcome, status.reward_kind, rules)
    if outcome == ROUND_OVER and round_index < rounds.shape[1]:
        result = rounds[row, round_index]
        result.went_out = table.last_went_out
        for seat in range(rules.players):
            result.scores[seat] = table.last_scores[seat]


@inlined
def _log_and_play(state: State, row: int, action: int) -> None:
    """Play a legal action at table `row`, whose log must have room for it."""
    tables, statuses, _, packed, _, log, _ = state
    table = tables[row]
    status = statuses[row]
    log[row, status.logged] = action
    status.logged += 1
    round_index = table.round
    outcome = play(table, action, packed[status.variant])
    if outcome != PLAYING:
        _note_round(state, row, round_index, outcome)


@inlined
def play_given(state: State, row: int, action: int) -> None:
    """Play a legal action that was chosen in Python at table `row`, as a move of its mover."""
    tables, _, players, _, _, _, _ = state
    players[row, tables[row].seat].moves += 1
    _log_and_play(state, row, action)


@inlined
def _play_compiled_moves(state: State, row: int) -> int:
    """Let compiled agents move at table `row`, and return what the table then waits for."""
    tables, statuses, players, packed, roster, log, _ = state
    table = tables[row]
    status = statuses[row]
    rules = packed[status.variant]
    while not table.over:
        # Checked first, so that an action from Python always finds room.
        if status.logged == log.shape[1]:
            return LOG_FULL
        player = players[row, table.seat]
        if player.agent == LEARNER or roster[player.agent].function == NOT_COMPILED:
            return player.agent
        began = nanoseconds() if status.is_timed else 0
        action = choose(player, table, roster, rules)
        if status.is_timed:
            status.nanoseconds[table.seat] += max(0, nanoseconds() - began)
        if not is_legal(table, action, rules):
            status.refused_action = action
            return REFUSED
        _log_and_play(state, row, action)
    return FINISHED


@inlined
def play_on(state: State, row: int) -> int:
    """Play table `row` as far as compiled agents can. Note and return what it then waits for."""
    _, statuses, _, _, _, _, _ = state
    waiting = _play_compiled_moves(state, row)
    statuses[row].waiting = waiting
    return waiting


@compiled
def play_tables(start: int, stop: int, rows: Array, actions: Array, state: State) -> None:
    """Play on at the tables `rows[start:stop]`.

    Args:
        start: The first place in `rows` for this thread.
        stop: The place after this thread's last.
        rows: The tables' numbers.
        actions: An action from Python for each of the rows, which is played first. An illegal one
            changes nothing, and leaves its table `REFUSED`. It is empty if there are none to play.
        state: The loop's arrays.
    """
    tables, statuses, _, packed, _, _, _ = state
    for index in range(start, stop):
        row = rows[index]
        status = statuses[row]
        if len(actions) > 0:
            if not is_legal(tables[row], actions[index], packed[status.variant]):
                status.refused_action = actions[index]
                status.waiting = REFUSED
                continue
            play_given(state, row, actions[index])
        play_on(state, row)


@compiled
def follow_game(row: int, actions: bytearray, state: State) -> int:
    """Bring table `row` level with a `Game` that a referee has moved on, and then play on.

    Args:
        row: The table's number. Its log must have room for all the actions.
        actions: All the game's actions. Those that the table lacks are played.
        state: The loop's arrays.

    Returns:
        What the table then waits for.
    """
    _, statuses, _, _, _, _, _ = state
    for index in range(statuses[row].logged, len(actions)):
        play_given(state, row, actions[index])
    return play_on(state, row)


@compiled
def deal_match_games(rows: Array, seeds: Array, seeded_as: Array, state: State) -> None:
    """Deal a game at each of the tables `rows`, and seed its agents as a tournament does.

    Args:
        rows: The tables' numbers.
        seeds: The seed of every table's game, of shape (tables,).
        seeded_as: The entrant's number from which each seat's seed comes, of shape (tables, seats).
        state: The loop's arrays.
    """
    _, _, players, _, _, _, _ = state
    for row in rows:
        deal_game(state, row, seeds[row])
        for seat in range(players.shape[1]):
            players[row, seat].seed = entrant_seed(seeds[row], seeded_as[row, seat], seat)


@compiled
def write_movers(rows: Array, seats: Array, masks: Array, state: State) -> None:
    """For each of the tables `rows`, write the seat to move to `seats` and its mask to `masks`."""
    tables, statuses, _, packed, _, _, _ = state
    for index, row in enumerate(rows):
        table = tables[row]
        seats[index] = table.seat
        write_mask(table, table.seat, masks[index], packed[statuses[row].variant])
