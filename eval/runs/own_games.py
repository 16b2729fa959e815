"""One entrant's first games, for looking at how the entrant plays."""

import itertools
from collections.abc import Iterable, Iterator

from fivecrowns_env.coach.mistakes import Mistakes, SeatedGame, find_mistakes
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.runs.storage.store import Store

REPORTED_GAMES = 10  # enough to order the kinds of mistake, and quick for a large field
_DEALS_TRIED_FOR_A_GAME = 4  # so that a rival's faults do not leave too few games


def sound_games(store: Store, entrant: int, most: int) -> Iterator[SeatedGame]:
    """Find an entrant's first games in which nobody faulted, each from a different deal.

    Args:
        store: The run's games.
        entrant: The entrant's number in the store's schedule.
        most: The largest number of games that is wanted.

    Returns:
        The games with the entrant's seat in each, earliest first. They are read as they are needed.
    """
    name = store.schedule.names[entrant]
    numbers = store.first_games_of_deals(entrant, most * _DEALS_TRIED_FOR_A_GAME)
    return itertools.islice(without_faults(store, numbers, name), most)


def without_faults(store: Store, numbers: Iterable[int], name: str) -> Iterator[SeatedGame]:
    """Yield those of the numbered games in which nobody faulted, with the named entrant's seat."""
    for number in numbers:
        try:
            game = store.game(number)
        except FileError:  # one damaged game must not cost the whole report
            continue
        if not game.faults:
            yield SeatedGame(number, game, game.names.index(name))


def reported_mistakes(store: Store, name: str, threads: int | None) -> Mistakes:
    """Find the mistakes that a report shows for an entrant, from its first few deals.

    Args:
        store: The run's games.
        name: The entrant's name.
        threads: How many games to judge at once, or None for one on every core.

    Returns:
        What the entrant gave up against `master`'s choices.
    """
    entrant = store.schedule.names.index(name)
    return find_mistakes(sound_games(store, entrant, REPORTED_GAMES), threads)
