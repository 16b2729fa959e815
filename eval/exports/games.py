"""The games that a tournament or a league has stored, one at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fivecrowns_env._util.files import PathLike
from fivecrowns_env.eval.runs.storage.opening import open_results
from fivecrowns_env.game import Game
from fivecrowns_env.results import SeatFault
from fivecrowns_env.view import View


class StoredGame(NamedTuple):
    number: int
    names: Sequence[str]  # by seat
    game: Game
    faults: dict[int, SeatFault]  # by seat

    def decisions(self) -> Iterator[tuple[View, int]]:
        """Each mover's view and action, except where `random` played on after a fault."""
        again = Game(self.game.rules, self.game.players, self.game._seed or 0)
        for move, action in enumerate(self.game.actions):
            fault = self.faults.get(again.player)
            if fault is None or move < fault.move:
                yield again.view(), action
            again.apply(action)


def stored_games(folder: PathLike, run: int | None = None) -> Iterator[StoredGame]:
    """Every game that counts in a folder, in order, replayed and checked."""
    with open_results(folder, run) as store:
        for deal in store.counted_deals():
            for number in range(deal.first_game, deal.first_game + len(deal.outcomes)):
                game = store.game(number)
                yield StoredGame(number, list(game.names), game, game.faults)
