"""One entrant's first games, for looking at how it plays."""

from collections.abc import Iterator

from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.game import Game

REPORTED_GAMES = 10  # enough to order the kinds of mistake, and quick for a large field


def sound_games(store: Store, entrant: int, most: int) -> Iterator[tuple[int, Game, int]]:
    """Among its first games, those in which nobody faulted, with their numbers and its seat."""
    name = store.schedule.entrants[entrant].name
    for number in store.first_games(entrant, most):
        if not (game := store.game(number)).faults:
            yield number, game, game.names.index(name)
