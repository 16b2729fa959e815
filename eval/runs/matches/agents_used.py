"""Which built-in agents and shipped networks an entrant calls while it chooses its moves."""

import contextlib

from fivecrowns_env._seeds import entrant_seed
from fivecrowns_env.agents.outside.faults import BotLost
from fivecrowns_env.eval.runs.matches.recorded_games import (
    MOST_GAMES,
    RecordedGame,
    are_enough,
    record_of,
    repeats_game,
)
from fivecrowns_env.eval.runs.matches.seat_cache import new_seat
from fivecrowns_env.eval.runs.storage.store import Store


def agents_used(store: Store, entrant: int) -> tuple[str, ...]:
    """Name the built-in agents and shipped networks that an entrant called in a run's games.

    They are recorded as the games are played. If an older release played them all, the entrant
    repeats a few now, and the answer is stored.

    Args:
        store: The store of a run that is still open, so that its entrants can be started.
        entrant: The entrant's number in the store's schedule.

    Returns:
        Those of `call_tally.NAMES` that it called, in alphabetical order.

    Raises:
        HarnessError: The machine is too full or too busy for the entrant to repeat its games.
    """
    is_unrecorded = store.uses(entrant) is None
    if is_unrecorded and entrant not in store.schedule.withdrawn:
        with contextlib.suppress(BotLost):  # nothing is stored, so the next run tries again
            _record_by_repeating(store, entrant)
    return tuple(store.uses(entrant) or ())


def _record_by_repeating(store: Store, entrant: int) -> None:
    """Have an entrant play its first stored games again, and store what it calls meanwhile."""
    games: list[RecordedGame] = []
    for number in store.first_games(entrant, MOST_GAMES):
        games.append(_recorded_game(store, entrant, number))
        if are_enough(games):
            break
    if not games:
        return
    with contextlib.closing(new_seat(store.schedule.entrants[entrant])) as bot:
        for game in games:
            repeats_game(bot, store.schedule.rules, game)
        store.add_uses(entrant, bot.agents_used())


def _recorded_game(store: Store, entrant: int, number: int) -> RecordedGame:
    """Read one of an entrant's stored games, with the seed that the entrant was given in it."""
    schedule = store.schedule
    game = store.game(number)
    seat = game.names.index(schedule.names[entrant])
    if schedule.independent:
        _, lineup, _ = schedule.place_of(number)
        seeded_as = sorted(schedule.lineups[lineup]).index(entrant)
    else:
        seeded_as = store.entrant_number_when_played(number, seat)
    assert game._seed is not None  # a stored game is dealt from its seed
    return record_of(game, seat, entrant_seed(game._seed, seeded_as, seat))
