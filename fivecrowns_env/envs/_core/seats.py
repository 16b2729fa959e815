"""What the one-seat environments add to the compiled loop: a learner's actions and observations."""

from fivecrowns_env._core.engine import is_legal, write_mask
from fivecrowns_env._core.intrinsics import call
from fivecrowns_env._core.jit import compiled, inlined
from fivecrowns_env._core.rng import SEAT, agent_seed, derive
from fivecrowns_env._core.state import DISCARD, DRAW, MAX_PLAYERS, NO_CARD, Array, Table, record
from fivecrowns_env.envs._core.batch import prefetch_table
from fivecrowns_env.envs._core.seeds import later_game_seed
from fivecrowns_env.play._core.loop import LEARNER, State, deal_game, is_pause, play_given, play_on

RANDOM_SEAT = -1

# What to do at a table, in place of an action.
NEXT_GAME = -1  # deal the table's next game
SEEDED_GAME = -2  # deal the game whose seed has been written to the table
NO_ACTION = -3  # only report how the table stands

# Who is to play in a table's next game.
LINEUP = record(
    wanted_seat="i4",  # the learner's seat, or RANDOM_SEAT
    opponents=("i4", MAX_PLAYERS - 1),  # places in the roster, from the learner's left
)


@compiled
def deal_to_learner(state: State, row: int, seed: int, lineups: Array) -> int:
    """Deal a game at one table, and seat the learner and its opponents. Nobody moves yet.

    Args:
        state: The loop's arrays.
        row: The table's number.
        seed: The game's seed, which also decides a random seat and the opponents' seeds.
        lineups: A `LINEUP` record for each table.

    Returns:
        The learner's seat.
    """
    _, statuses, players, packed, _, _, _ = state
    deal_game(state, row, seed)
    lineup = lineups[row]
    seat_count = packed[statuses[row].variant].players
    learner_seat = lineup.wanted_seat
    if learner_seat == RANDOM_SEAT:
        learner_seat = derive(seed, SEAT, 0) % seat_count
    statuses[row].learner_seat = learner_seat
    players[row, learner_seat].agent = LEARNER
    for position in range(seat_count - 1):
        opponent = players[row, (learner_seat + 1 + position) % seat_count]
        opponent.agent = lineup.opponents[position]
        opponent.seed = agent_seed(seed, position)
    return learner_seat


@compiled
def _lowest_legal_action(table: Table) -> int:
    """Return the mover's lowest legal action: a draw, or else the discard of its lowest card."""
    if table.drawn == NO_CARD:
        return DRAW
    return DISCARD + table.hands[table.seat, 0]


@inlined
def _play_learners_action(state: State, row: int, action: int) -> bool:
    """Count a learner's step at table `row`, and play its action unless the game is over.

    Returns:
        Whether the action was illegal, so that the lowest legal one was played in its place.
    """
    tables, statuses, _, packed, _, _, _ = state
    table = tables[row]
    status = statuses[row]
    status.learner_steps += 1
    if table.over:
        return False
    is_illegal = not is_legal(table, action, packed[status.variant])
    if is_illegal:
        action = _lowest_legal_action(table)
    play_given(state, row, action)
    return is_illegal


@inlined
def _write_learners_view(
    state: State, row: int, writer: int, observation: Array, mask: Array, totals: Array
) -> None:
    """Fill in what the learner at table `row` sees. `writer` is the address of its encoding."""
    tables, statuses, _, packed, _, _, _ = state
    table = tables[row]
    status = statuses[row]
    rules = packed[status.variant]
    seat = int(status.learner_seat)
    for other in range(len(totals)):
        totals[other] = table.totals[other]
    write_mask(table, seat, mask, rules)
    if table.over:
        mask[DRAW] = 1  # so that no mask is empty
    call(writer, (table, seat, observation, rules))


@inlined
def _take_reward(state: State, row: int) -> float:
    """Hand over what the learner at table `row` has earned, or 0 before its first step."""
    _, statuses, _, _, _, _, _ = state
    status = statuses[row]
    if status.learner_steps == 0:
        return 0.0
    reward = status.owed
    status.owed = 0.0
    return reward


@compiled
def first_illegal(state: State, actions: Array) -> int:
    """Return the first table at which the learner's action is illegal, or -1 if there is none.

    `actions` has an action or a negative order, such as `NEXT_GAME`, for each table. An order is
    always allowed, and so is any action at a finished table.
    """
    tables, statuses, _, packed, _, _, _ = state
    for row in range(len(tables)):
        table = tables[row]
        is_played = actions[row] >= 0 and not table.over
        if is_played and not is_legal(table, actions[row], packed[statuses[row].variant]):
            return row
    return -1


@compiled
def step_tables(
    start: int,
    stop: int,
    rows: Array,
    actions: Array,
    state: State,
    lineups: Array,
    out: tuple[Array, ...],
    writer: int,
) -> None:
    """Step the tables `rows[start:stop]`, and play the opponents up to the learner's next turn.

    A table that pauses on the way is not written to `out`. Answer the pause, and then step that
    table again with `NO_ACTION`.

    Args:
        start: The first place in `rows` for this thread.
        stop: The place after this thread's last.
        rows: The tables' numbers.
        actions: For each of the rows, an action, `NEXT_GAME`, `SEEDED_GAME` or `NO_ACTION`.
        state: The loop's arrays.
        lineups: A `LINEUP` record for each table.
        out: The arrays of a `SeatStep`, which have a row for every table.
        writer: The address of the encoding's function.
    """
    tables, statuses, _, _, _, _, _ = state
    observations, masks, rewards, terminated, illegal, totals, seats = out
    for index in range(start, stop):
        prefetch_table(tables[rows[min(index + 1, stop - 1)]])
        row = rows[index]
        action = actions[index]
        table = tables[row]
        if action == NEXT_GAME:
            deal_to_learner(state, row, later_game_seed(table.seed, row), lineups)
        elif action == SEEDED_GAME:
            deal_to_learner(state, row, table.seed, lineups)
        elif action != NO_ACTION:
            illegal[row] = _play_learners_action(state, row, action)
        if is_pause(play_on(state, row)):
            continue
        if statuses[row].learner_steps > 0:  # a new game reports nothing, even if it is over
            terminated[row] = table.over
            rewards[row] = _take_reward(state, row)
        seats[row] = statuses[row].learner_seat
        _write_learners_view(state, row, writer, observations[row], masks[row], totals[row])


@compiled
def step_only_table(
    action: int, state: State, writer: int, observation: Array, mask: Array, totals: Array
) -> tuple[int, bool, float]:
    """Step a batch of one table, as `step_tables` does, but with fewer arrays to pass and read.

    Args:
        action: The learner's action, or `NO_ACTION`.
        state: The loop's arrays.
        writer: The address of the encoding's function.
        observation: Gets the learner's observation, unless the table pauses.
        mask: Gets the learner's legal actions, unless the table pauses.
        totals: Gets each seat's points, unless the table pauses.

    Returns:
        What the table waits for, whether the action was illegal, and the learner's reward.
    """
    is_illegal = False
    if action != NO_ACTION:
        is_illegal = _play_learners_action(state, 0, action)
    waiting = play_on(state, 0)
    if is_pause(waiting):
        return waiting, is_illegal, 0.0
    _write_learners_view(state, 0, writer, observation, mask, totals)
    return waiting, is_illegal, _take_reward(state, 0)
