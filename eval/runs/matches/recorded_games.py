"""Ask a bot to repeat games that it has played. Its moves show changes that no file shows."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from fivecrowns_env.agents.outside.faults import BotLost, FaultKind, HarnessError
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches.seat_cache import new_seat
from fivecrowns_env.game import Game
from fivecrowns_env.play.referee import Referee, ignore_fault, stand_in
from fivecrowns_env.play.seat import Seat
from fivecrowns_env.rules import Rules

MOST_GAMES = 8
_ENOUGH_MOVES = 200
# These faults depend on the machine or on the run, so no bot is asked to repeat them.
CHANCE_FAULTS = (FaultKind.TIMEOUT, FaultKind.OVER_LIMIT, "withdrawn")


class RecordedGame(NamedTuple):
    """A game that a bot must repeat to count as unchanged. Runs store these as JSON lists.

    Attributes:
        players: The number of seats.
        game_seed: The seed that deals the game.
        seat: The bot's seat.
        agent_seed: The seed that the bot was given.
        actions: Every seat's actions, up to the bot's fault if it had one.
        fault_move: How many actions come before a fault that the bot must have again, or None if
            it must have no fault.
    """

    players: int
    game_seed: int
    seat: int
    agent_seed: int
    actions: list[int]
    fault_move: int | None


def record_of(game: Game, seat: int, agent_seed: int) -> RecordedGame:
    """Record a game, for the bot at one of its seats to repeat.

    Args:
        game: The game as it was played, with its faults.
        seat: The bot's seat.
        agent_seed: The seed that the bot was given.

    Returns:
        The record. It ends at the bot's fault, after which a stand-in made the moves.
    """
    actions = list(game.actions)
    fault = game.faults.get(seat)
    fault_move = None
    if fault and fault.kind in CHANCE_FAULTS:
        actions = actions[: fault.move]
    elif fault:
        fault_move = fault.move
        actions = actions[: fault.move + 1]
    return RecordedGame(game.players, game._seed or 0, seat, agent_seed, actions, fault_move)


def are_enough(games: Collection[RecordedGame]) -> bool:
    """Return whether these games hold enough of a bot's moves to show most changes to the bot."""
    bots_moves = sum(len(game.actions) // game.players for game in games)
    return bots_moves >= _ENOUGH_MOVES or len(games) >= MOST_GAMES


def repeats(entrant: Entrant, rules: Rules, games: Sequence[RecordedGame]) -> bool:
    """Ask a bot to play recorded games again, in a throwaway process.

    Args:
        entrant: The bot.
        rules: The rules of the games.
        games: The games to repeat.

    Returns:
        False only if the bot makes another move or has another fault. A bot that cannot start on
        this machine, or is too slow today, has shown no change.

    Raises:
        HarnessError: The machine is too full or too busy to run the bot.
    """
    with unless_bot_cannot_start(), contextlib.closing(new_seat(entrant)) as bot:
        return all(repeats_game(bot, rules, game) for game in games)
    return True


@contextlib.contextmanager
def unless_bot_cannot_start() -> Iterator[None]:
    """Leave the block quietly if the bot cannot start, as when it can run only on a cluster."""
    try:
        yield
    except BotLost:
        pass
    except HarnessError:  # the machine's failure must not pass for a bot that has not changed
        raise
    except FiveCrownsError:
        pass


def repeats_game(bot: Seat, rules: Rules, recorded: RecordedGame) -> bool:
    """Play one recorded game with the bot in its seat, and return whether it goes as before."""
    game = Game(rules, recorded.players, recorded.game_seed)
    bot.prepare([recorded.game_seed])
    agent_seeds = [recorded.agent_seed] * recorded.players
    referee = Referee(game, {recorded.seat: bot}, agent_seeds, ignore_fault)
    for action in recorded.actions:
        if game.player == recorded.seat:
            referee.move()
        else:
            referee.apply(action)
        if game.faults:
            break
        if game.actions[-1] != action:
            return False
    fault = game.faults.get(recorded.seat)
    if fault is None:
        return recorded.fault_move is None
    return fault.kind in CHANCE_FAULTS or fault.move == recorded.fault_move


def play_trial_games(
    entrant: Entrant, rules: Rules, players: int, most: int = MOST_GAMES
) -> list[RecordedGame]:
    """Play a bot against `random` in a throwaway process, on a different deal in each game.

    Args:
        entrant: The bot.
        rules: The rules to play.
        players: The number of seats.
        most: The most games to play. Play stops sooner once the games `are_enough`.

    Returns:
        The games, up to the first in which the bot was too slow. There are none if the bot cannot
        start on this machine.

    Raises:
        HarnessError: The machine is too full or too busy to run the bot.
    """
    games: list[RecordedGame] = []
    with unless_bot_cannot_start(), contextlib.closing(new_seat(entrant)) as bot:
        for seed in range(most):
            seat = seed % players
            game = _play_trial_game(bot, seat, Game(rules, players, seed), seed)
            if any(fault.kind in CHANCE_FAULTS for fault in game.faults.values()):
                break
            games.append(record_of(game, seat, seed))
            if are_enough(games):
                break
    return games


def _play_trial_game(bot: Seat, seat: int, game: Game, seed: int) -> Game:
    """Play a new game against `random`, until it ends, the bot faults or it has moved enough."""
    bot.prepare([seed])
    seats = {number: stand_in() for number in range(game.players)}
    seats[seat] = bot
    referee = Referee(game, seats, [seed] * game.players, ignore_fault)
    while not game.over and not game.faults and referee.moves[seat] < _ENOUGH_MOVES:
        referee.move()
    return game
