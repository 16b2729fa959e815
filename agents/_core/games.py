"""Play whole games between compiled players."""

from fivecrowns_env._core.engine import PLAYING, ROUND_OVER, is_legal, play, start_game
from fivecrowns_env._core.intrinsics import scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.rng import entrant_seed
from fivecrowns_env._core.state import MAX_TIE_BREAKS, NOBODY, TABLE, Array
from fivecrowns_env.agents._core.clock import nanoseconds
from fivecrowns_env.agents._core.players import choose


@compiled
def longest_game(packed: Array) -> int:
    """The most actions that a game can have."""
    rules = packed[0]
    return 2 * (rules.max_turns + 1) * rules.players * (rules.round_count + MAX_TIE_BREAKS)


@compiled
def play_games(
    first: int,
    games: tuple[Array, ...],
    out: tuple[Array, ...],
    log: Array,
    players: Array,
    roster: Array,
    packed: Array,
) -> tuple[int, int]:
    """Play from game `first` while `log` is sure to hold the actions.

    Returns the next game to play and the length of the log. `out` must start as zeros.
    After an illegal move, it returns that game, and -1 minus the seat.
    """
    seeds, entrants, seated = games  # `seated` gives each seat's place in `players`
    scores, went_out, winners, capped, moves, thinking = out
    rules, table, logged = packed[0], scratch(TABLE), 0
    for game in range(first, len(seeds)):
        if logged + longest_game(packed) > len(log):
            return game, logged
        start_game(table, seeds[game], rules)
        for seat in range(rules.players):
            player = players[seated[game, seat]]
            player.seed, player.moves = entrant_seed(seeds[game], entrants[game, seat], seat), 0
        while not table.over:
            seat, round_index = table.seat, table.round
            started = nanoseconds()
            action = choose(players[seated[game, seat]], table, roster, rules)
            thinking[game, seat] += max(0, nanoseconds() - started)
            if not is_legal(table, action, rules):
                return game, -1 - seat
            moves[game, seat] += 1
            log[logged] = action
            logged += 1
            outcome = play(table, action, rules)
            if outcome != PLAYING:
                capped[game] += table.last_went_out == NOBODY
            if outcome == ROUND_OVER:
                went_out[game, round_index] = table.last_went_out
                for each in range(rules.players):
                    scores[game, round_index, each] = table.last_scores[each]
        winners[game] = table.playing
    return len(seeds), logged
