"""Play whole games between compiled players, pausing at each seat that is outside the loop."""

from fivecrowns_env._core.engine import PLAYING, ROUND_OVER, is_legal, play, start_game, write_mask
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.rng import entrant_seed
from fivecrowns_env._core.state import NOBODY, Array
from fivecrowns_env.agents._core.clock import nanoseconds
from fivecrowns_env.agents._core.players import choose

# What a table waits for, if not for an agent.
FINISHED, REFUSED = -1, -2


@compiled
def write_masks(
    tables: Array, rows: Array, masks: Array, seats: Array, packed: Array, kinds: Array
) -> None:
    """The seat to move at each of the rows, and its legal actions."""
    for place, row in enumerate(rows):
        seats[place] = tables[row].seat
        write_mask(tables[row], seats[place], masks[place], packed[kinds[place]])


@compiled
def first_illegal(tables: Array, rows: Array, actions: Array, packed: Array, kinds: Array) -> int:
    for place, row in enumerate(rows):
        if not is_legal(tables[row], actions[place], packed[kinds[place]]):
            return place
    return -1


@compiled
def start_games(
    tables: Array, seeds: Array, entrants: Array, players: Array, packed: Array
) -> None:
    for game in range(len(tables)):
        start_game(tables[game], seeds[game], packed[0])
        for seat in range(packed[0].players):
            players[game, seat].seed = entrant_seed(seeds[game], entrants[game, seat], seat)


@compiled
def play_games(
    games: Array,
    given: Array,
    state: tuple[Array, ...],
    out: tuple[Array, ...],
    roster: Array,
    packed: Array,
) -> None:
    """Play on in these games, starting with the `given` actions, unless there are none.

    A game stops where an outside seat is to move or its log is full, and `waiting` then has the
    mover's agent. It is `REFUSED` after an illegal action, which changes nothing.
    """
    tables, players, outside, waiting, log, logged = state
    scores, went_out, winners, capped, moves, thinking = out
    rules = packed[0]
    for place, game in enumerate(games):
        table, is_given, refused = tables[game], len(given) > 0, False
        while not table.over and logged[game] < log.shape[1]:
            seat, round_index = table.seat, table.round
            if is_given:
                action, is_given = given[place], False
                players[game, seat].moves += 1
            elif outside[game, seat]:
                break
            else:
                started = nanoseconds()
                action = choose(players[game, seat], table, roster, rules)
                thinking[game, seat] += max(0, nanoseconds() - started)
            refused = not is_legal(table, action, rules)
            if refused:
                break
            moves[game, seat] += 1
            log[game, logged[game]] = action
            logged[game] += 1
            outcome = play(table, action, rules)
            if outcome != PLAYING:
                capped[game] += table.last_went_out == NOBODY
            if outcome == ROUND_OVER:
                went_out[game, round_index] = table.last_went_out
                for each in range(rules.players):
                    scores[game, round_index, each] = table.last_scores[each]
        if table.over:
            winners[game], waiting[game] = table.playing, FINISHED
        else:
            waiting[game] = REFUSED if refused else players[game, table.seat].agent
