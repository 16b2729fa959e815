"""Draw line-ups so that everyone plays, and meets everyone else, about equally often."""

import hmac
import itertools
import math
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.schedule import MAX_LINEUPS, Lineup
from fivecrowns_env.eval.runs.storage.store import Store

DEFAULT_LINEUPS = 24  # for each entry, at three seats or more
# In choosing a table's next member, one earlier meeting costs 1. These are set beside that.
_COST_OF_PLAYING_MOST = 0.9
_TIE_BREAK = 0.01


def league_lineups(
    store: Store,
    entrants: Sequence[Entrant],
    players: int,
    budget: int | None,
    newcomers: Collection[int | str] = (),
) -> list[Lineup]:
    """List the stored line-ups among a league's entrants, after drawing any that are lacking.

    Line-ups are drawn once and kept by name, so a bot that changes keeps its opponents.

    Args:
        store: The league's store, in which new line-ups are kept.
        entrants: Who is to play.
        players: The number of seats.
        budget: The number of line-ups for each entrant, or None for the default.
        newcomers: The slots of the entrants that are to get a whole budget of line-ups.

    Returns:
        The line-ups, by the entrants' places in `entrants`, in rising order.

    Raises:
        FiveCrownsError: There would be too many line-ups.
    """
    number_of_slot = {entrant.slot: number for number, entrant in enumerate(entrants)}
    drawn = [
        tuple(number_of_slot[slot] for slot in slots)
        for slots in store.drawn_lineups()
        if all(slot in number_of_slot for slot in slots)
    ]
    new = {number for slot, number in number_of_slot.items() if slot in newcomers}
    seed = int.from_bytes(hmac.digest(store.schedule.key, b"draw", "sha256"))
    further = further_lineups(len(entrants), players, budget, drawn, new, seed)
    store.add_drawn_lineups([entrants[number].slot for number in lineup] for lineup in further)
    return sorted(drawn + further)


def further_lineups(
    entrants: int,
    players: int,
    budget: int | None,
    drawn: Iterable[Lineup],
    new: Collection[int],
    seed: int,
) -> list[Lineup]:
    """Draw the line-ups that bring each new entrant up to the budget.

    Any other entrant is brought up to it only if it has under half, because its opponents left.

    Args:
        entrants: The number of entrants.
        players: The number of seats.
        budget: The number of line-ups for each entrant. None means all of them at two seats, and
            otherwise `DEFAULT_LINEUPS`.
        drawn: The line-ups so far.
        new: The numbers of the new entrants.
        seed: Decides the draw.

    Returns:
        The line-ups to add.

    Raises:
        FiveCrownsError: There would be more than `MAX_LINEUPS`.
    """
    possible = math.comb(entrants - 1, players - 1)  # for one entrant
    if budget is None:
        budget = possible if players == 2 else DEFAULT_LINEUPS
    budget = min(budget, possible)
    if budget * entrants > MAX_LINEUPS * players:
        raise FiveCrownsError(
            f"{entrants} entries with {budget:,} line-ups each make over {MAX_LINEUPS:,} line-ups"
        )
    draw = _Draw(entrants, players, set(drawn), seed)
    needy = [
        entrant
        for entrant in range(entrants)
        if entrant in new or draw.lineups_each[entrant] < budget / 2
    ]
    if budget == possible:
        return draw.every_missing_lineup(set(needy))
    return draw.fill_up(needy, budget)


class _Draw:
    """The line-ups that a field has so far, and how often each two of its entrants have met."""

    def __init__(self, entrants: int, players: int, drawn: set[Lineup], seed: int) -> None:
        self._entrants = entrants
        self._players = players
        self._dice = np.random.default_rng([seed, len(drawn)])
        self._lineups: set[Lineup] = set()
        self._meetings = np.zeros((entrants, entrants), int)
        for lineup in drawn:
            self._add(lineup)

    def _add(self, lineup: Lineup) -> None:
        """Count a line-up as drawn, and as a meeting of each two of its members."""
        self._lineups.add(lineup)
        self._meetings[np.ix_(lineup, lineup)] += 1

    @property
    def lineups_each(self) -> np.ndarray:
        """`[entrant]`, the number of each entrant's line-ups: its meetings with itself."""
        return self._meetings.diagonal()

    def every_missing_lineup(self, needy: set[int]) -> list[Lineup]:
        """List every line-up that has not been drawn, and has at least one of these entrants."""
        return [
            lineup
            for lineup in itertools.combinations(range(self._entrants), self._players)
            if lineup not in self._lineups and not needy.isdisjoint(lineup)
        ]

    def fill_up(self, needy: list[int], budget: int) -> list[Lineup]:
        """Draw new line-ups until each needy entrant has `budget` of them, and return those."""
        self._dice.shuffle(needy)
        added = []
        repeats = 0  # of line-ups that were drawn before, since the last new one
        while waiting := [entrant for entrant in needy if self.lineups_each[entrant] < budget]:
            neediest = min(waiting, key=lambda entrant: self.lineups_each[entrant])
            # After a repeat the dice get more say, or the same line-up would come for ever.
            lineup = self._table_around(neediest, randomness=_TIE_BREAK + repeats)
            if lineup in self._lineups:
                repeats += 1
            else:
                repeats = 0
                self._add(lineup)
                added.append(lineup)
        return added

    def _table_around(self, first_member: int, randomness: float) -> Lineup:
        """Fill a table seat by seat with whoever has met its members least, and then played least.

        Each candidate's cost also gets a random amount of up to `randomness`.
        """
        lineups_each = self.lineups_each
        spread = max(1, np.ptp(lineups_each))
        cost_of_playing = _COST_OF_PLAYING_MOST * (lineups_each - lineups_each.min()) / spread
        members = [first_member]
        while len(members) < self._players:
            cost = self._meetings[members].sum(axis=0) + cost_of_playing
            cost += self._dice.random(self._entrants) * randomness
            cost[members] = np.inf
            members.append(int(cost.argmin()))
        return tuple(sorted(members))
