"""Find the bots that fault in nearly every game, from the first games of the schedule.

It is a sequential test of a fault rate of 95% against 50%. Which games it looks at depends on the
schedule alone, so the verdict does not depend on the workers or on an interruption.
"""

from collections import Counter
from collections.abc import Callable

import numpy as np

from fivecrowns_env.eval.runs.outcomes import Fault
from fivecrowns_env.eval.runs.storage.store import Store

_SOUND_GAME = 4  # the faults that one game without any makes up for
_VERDICT = 8  # the balance at which a bot is withdrawn, or in credit is cleared


def screen(store: Store, play: Callable[[dict[int, int]], None]) -> None:
    """Withdraw them from the store's schedule. `play` takes a missing deal for some line-ups."""
    schedule = store.schedule
    undecided = {number for number, each in enumerate(schedule.entrants) if each.can_fault}
    undecided -= schedule.withdrawn.keys()
    next_deal, games = [0] * len(schedule.lineups), Counter[int]()
    faults: dict[int, list[Fault]] = {number: [] for number in undecided}
    screening: list[tuple[int, int]] = []
    while undecided:
        # Each bot plays at one table, or a hang would hold up all.
        due, waiting = {}, set(undecided)
        for lineup in sorted(
            np.flatnonzero(store.schedule.playing).tolist(), key=next_deal.__getitem__
        ):
            own = undecided.intersection(schedule.lineups[lineup])
            if own and own <= waiting and next_deal[lineup] < schedule.deals:
                waiting -= own
                due[lineup] = next_deal[lineup]
                next_deal[lineup] += 1
        if not due:
            return
        play({lineup: deal for lineup, deal in due.items() if not store.games_of(lineup, [deal])})
        withdrawn = dict(store.schedule.withdrawn)
        for lineup, deal in due.items():
            played = store.games_of(lineup, [deal])
            assert played is not None
            screening.append((deal, lineup))
            seated = store.renumbered(played.outcomes["entrant"], np.array([lineup]))[0]
            for number in undecided.intersection(schedule.lineups[lineup]):
                games[number] += schedule.players
                faults[number] += [f for f in played.faults if seated[f.rotation, f.seat] == number]
                count = len(faults[number])
                balance = count - _SOUND_GAME * (games[number] - count)
                if abs(balance) >= _VERDICT:
                    undecided.remove(number)
                if balance >= _VERDICT:
                    first = faults[number][0]
                    withdrawn[number] = (
                        f"it faulted in {count} of {games[number]} games "
                        f"({first.kind}: {first.cause})"
                    )
        if withdrawn != store.schedule.withdrawn:
            store.seat(withdrawn=withdrawn, screening=list(screening))
