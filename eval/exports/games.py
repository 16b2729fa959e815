"""The games that a tournament or a league has stored, one at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fivecrowns_env._util.files import PathLike
from fivecrowns_env.eval.runs.storage.opening import open_results
from fivecrowns_env.game import Game
from fivecrowns_env.results import SeatFault
from fivecrowns_env.view import View


class StoredGame(NamedTuple):
    """One game from a run's folder.

    Attributes:
        number: The game's number in the run, counted from 0.
        names: The agents' names, by seat.
        game: The finished game.
        faults: The fault of each seat that had one, by seat.
    """

    number: int
    names: Sequence[str]
    game: Game
    faults: dict[int, SeatFault]

    def decisions(self) -> Iterator[tuple[View, int]]:
        """Play the game again, to show what each agent saw and chose.

        Yields:
            The mover's view and its action, for every move in order. The moves that `random` made
            for a seat after that seat's fault are left out.
        """
        assert self.game._seed is not None
        replayed = Game(self.game.rules, self.game.players, self.game._seed)
        for move, action in enumerate(self.game.actions):
            fault = self.faults.get(replayed.player)
            if fault is None or move < fault.move:
                yield replayed.view(), action
            replayed.apply(action)


def stored_games(folder: PathLike, run: int | None = None) -> Iterator[StoredGame]:
    """Read the games of a tournament or a league, and check each against its stored scores.

    Args:
        folder: A tournament's or a league's folder. Nothing in it is changed.
        run: An earlier set of entrants whose games are wanted, counted from 1. The default is the
            latest set.

    Yields:
        Each game that counts in the results, in order. It has its `number`, the agents' `names` and
            any `faults` by seat, and the finished `Game` as `game`. Its method `decisions()` yields
            the view and the action of each move that the agents made.

    Raises:
        FileError: If the folder holds no such run, or a game does not give its stored scores.
    """
    with open_results(folder, run) as store:
        for deal in store.counted_deals():
            rotations = len(deal.outcomes)
            for number in range(deal.first_game, deal.first_game + rotations):
                game = store.game(number)
                yield StoredGame(number, list(game.names), game, game.faults)
