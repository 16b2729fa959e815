"""The games that a tournament or a league has stored, one at a time."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fivecrowns_env._util.files import PathLike
from fivecrowns_env.errors import FileError, IllegalAction
from fivecrowns_env.eval.tournament import open_results
from fivecrowns_env.game import Game
from fivecrowns_env.records import Faults
from fivecrowns_env.view import View


class StoredGame(NamedTuple):
    number: int
    names: Sequence[str]  # by seat
    game: Game
    faults: Faults

    def decisions(self) -> Iterator[tuple[View, int]]:
        """Each mover's view and action, except where `random` played on after a fault."""
        again = Game(self.game.rules, self.game.players, self.game._seed or 0)
        for move, action in enumerate(self.game.actions):
            fault = self.faults.get(again.player)
            if fault is None or move < fault.move:
                yield again.view(), action
            again.apply(action)


def stored_games(folder: PathLike) -> Iterator[StoredGame]:
    """Every game of a tournament's or a league's folder in order, replayed and checked."""
    with open_results(Path(os.path.expanduser(folder))) as store:
        for deal in store.stored_deals():
            for rotation in range(len(deal.outcomes)):
                number = deal.first_game + rotation
                try:
                    game, names, faults = store.named_game(number)
                except IllegalAction as error:
                    raise FileError(f"{folder} is damaged: in game {number}, {error}") from None
                yield StoredGame(number, names, game, faults)
