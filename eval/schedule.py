"""Who sits where, and with which cards. Every line-up plays in every rotation of the seats."""

import functools
import hmac
import itertools
import json
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fivecrowns_env._seeds import deal_seed
from fivecrowns_env.errors import FiveCrownsError

FORMATS = ("round-robin", "gauntlet")
MAX_LINEUPS = 100_000


def lineups(entrants: int, players: int, style: str) -> list[tuple[int, ...]]:
    """Each set of entrants that shares a table. A gauntlet seats the first one at all of them."""
    fixed = (0,) if style == "gauntlet" else ()
    others, free = range(len(fixed), entrants), players - len(fixed)
    if (count := math.comb(len(others), free)) > MAX_LINEUPS:
        raise FiveCrownsError(
            f"{entrants} agents make {count:,} line-ups of {players}; the limit is {MAX_LINEUPS:,}"
        )
    return [fixed + chosen for chosen in itertools.combinations(others, free)]


def waves(tables: Sequence[tuple[int, ...]], bots: Sequence[int], live: int) -> list[list[int]]:
    """The line-ups' numbers, in groups that each need at most `live` of the bots to be running.

    As in a block nested-loop join, some blocks of bots stay while the others pass one by one.
    """
    if len(bots) <= live:
        return [list(range(len(tables)))]
    places = {entrant: place for place, entrant in enumerate(bots)}
    block = max(1, (live - 2) // (len(tables[0]) - 1))  # two of them are passing: in and out
    groups = defaultdict(list)
    for number, table in enumerate(tables):
        own = [places[entrant] for entrant in table if entrant in places]
        groups[tuple(place // block for place in own[:-1]), tuple(own[-1:])].append(number)
    return [groups[key] for key in sorted(groups)]


@dataclass(frozen=True)
class Dealing:
    """Games are numbered from 0: by deal, then line-up, then rotation."""

    seed: int
    players: int
    lineups: int = 1
    fresh: bool = False  # each game has cards of its own

    def game_number(self, deal: int, lineup: int, rotation: int) -> int:
        return (deal * self.lineups + lineup) * self.players + rotation

    def seeds(self, lineup: int, deals: Sequence[int]) -> np.ndarray:
        """`[deal, rotation]`: the seeds of a line-up's games."""
        if not self.fresh:
            shared = np.array([deal_seed(self.seed, deal) for deal in deals], np.int64)
            return shared[:, None].repeat(self.players, axis=1)
        games = itertools.product(deals, [lineup], range(self.players))
        seeds = [deal_seed(self.seed, self.game_number(*game)) for game in games]
        return np.array(seeds, np.int64).reshape(-1, self.players)


@dataclass(frozen=True, kw_only=True)
class KeyedDealing(Dealing):
    """A league's deals: a keyed hash of who plays and of the game's number among their games."""

    key: bytes = field(repr=False)
    entries: Sequence[tuple[str, str, float | None]]  # the name, identity and own limit of each
    tables: Sequence[tuple[int, ...]]

    def _hash(self, lineup: int, game: int | None) -> bytes:
        message = json.dumps([[self.entries[each] for each in self.tables[lineup]], game])
        return hmac.digest(self.key, message.encode(), "sha256")

    def label(self, lineup: int) -> bytes:
        """The same in every run for the same entries under the same key, and for no others."""
        return self._hash(lineup, None)

    def seeds(self, lineup: int, deals: Sequence[int]) -> np.ndarray:
        games = (deal * self.players + turn for deal in deals for turn in range(self.players))
        seeds = [int.from_bytes(self._hash(lineup, game)[:8]) >> 1 for game in games]
        return np.array(seeds, np.int64).reshape(-1, self.players)


@functools.cache
def _circles(players: int) -> np.ndarray:
    """Orders around the table in which everyone sits just left of everyone else equally often.

    This is Walecki's construction: one stays put while a zigzag through the rest turns.
    """
    rest = players - 1
    zigzag = [(step + 1) // 2 * (1 if step % 2 else -1) for step in range(rest)]
    paths = [[1 + (place + turn) % rest for place in zigzag] for turn in range(rest)]
    return np.array([[0, *path[::way]] for path in paths for way in (1, -1)])


def seatings(players: int, deals: Sequence[int]) -> np.ndarray:
    """`[deal, rotation, seat]`: the place in the line-up of whoever sits there."""
    circles = _circles(players)
    turns = (np.arange(players)[None, :] - np.arange(players)[:, None]) % players
    return circles[np.asarray(deals) % len(circles)][:, turns]
