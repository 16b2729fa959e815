"""In which order the line-ups' deals are played, so that few bots need to run at once."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from fivecrowns_env.eval.runs.schedule import Lineup

DealsDue = Callable[[int], Iterable[int]]  # gives the deals that a line-up is to play, in order
_PASSING_BOTS = 2  # besides the blocks that stay: one that comes in, and one that goes out


def waves(lineups: Sequence[Lineup], bots: Sequence[int], live: int) -> list[list[int]]:
    """Group the line-ups of a run on fresh deals, where each outside bot needs one process.

    As in a block nested-loop join, some blocks of bots stay while the others pass one by one.

    Args:
        lineups: The schedule's line-ups.
        bots: The numbers of the entrants that are outside bots.
        live: The most bots that may be running.

    Returns:
        The line-ups' places, in groups that each need at most `live` bots, in the order to play.
    """
    if len(bots) <= live:
        return [list(range(len(lineups)))]
    index_of_bot = {bot: index for index, bot in enumerate(bots)}
    staying_seats = len(lineups[0]) - 1
    block_size = max(1, (live - _PASSING_BOTS) // staying_seats)
    groups = defaultdict(list)
    for place, lineup in enumerate(lineups):
        indexes = [index_of_bot[entrant] for entrant in lineup if entrant in index_of_bot]
        staying_blocks = tuple(index // block_size for index in indexes[:-1])
        passing_bot = tuple(indexes[-1:])
        groups[staying_blocks, passing_bot].append(place)
    return [groups[key] for key in sorted(groups)]


def shared_waves(lineups: Sequence[Lineup], bots: Sequence[int], live: int) -> list[list[int]]:
    """Group the line-ups of a run on shared deals.

    No process may see a deal twice, so there a bot needs a process for each line-up and rotation.

    Args:
        lineups: The schedule's line-ups.
        bots: The numbers of the entrants that are outside bots.
        live: The most processes that may be running.

    Returns:
        The line-ups' places, in groups that each need at most `live` processes, unless a single
        line-up needs more.
    """
    bot_numbers = set(bots)
    groups: list[list[int]] = [[]]
    processes = 0
    for place, lineup in enumerate(lineups):
        rotations = len(lineup)
        needed = len(bot_numbers.intersection(lineup)) * rotations
        if processes and processes + needed > live:
            groups.append([])
            processes = 0
        groups[-1].append(place)
        processes += needed
    return groups


class DealQueue:
    """The deals that wait to be played. The line-up that is furthest behind goes next.

    Args:
        groups: The line-ups' places, in groups of which each begins when the last is handed out.
        deals_due: Gives the deals that a line-up is to play.
    """

    def __init__(self, groups: Iterable[Sequence[int]], deals_due: DealsDue) -> None:
        self._groups = iter(groups)
        self._deals_due = deals_due
        # Each item is a line-up's next deal, the line-up's place, and its later deals.
        self._heap: list[tuple[int, int, Iterator[int]]] = []

    def add(self, lineup: int, deals: Iterable[int]) -> None:
        """Queue some deals.

        Args:
            lineup: The place of the line-up that is to play them.
            deals: The deals, in order. There may be none.
        """
        later_deals = iter(deals)
        first_deal = next(later_deals, None)
        if first_deal is not None:
            heapq.heappush(self._heap, (first_deal, lineup, later_deals))

    def next_lineup(self) -> int | None:
        """Return the place of the line-up that goes next, or None if no deal is waiting."""
        while not self._heap:
            group = next(self._groups, None)
            if group is None:
                return None
            for lineup in group:
                self.add(lineup, self._deals_due(lineup))
        _, lineup, _ = self._heap[0]
        return lineup

    def take(self, most: int) -> list[int]:
        """Take the next deals of the line-up that `next_lineup` has just named.

        Args:
            most: The most deals to take.

        Returns:
            At least one deal, in order.
        """
        first_deal, lineup, later_deals = heapq.heappop(self._heap)
        deals = [first_deal, *itertools.islice(later_deals, most - 1)]
        self.add(lineup, later_deals)
        return deals
