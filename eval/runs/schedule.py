"""Who sits where, and with which cards. Every line-up plays in every rotation of the seats."""

import functools
import hmac
import itertools
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fivecrowns_env._seeds import deal_seed
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.rules import Rules

MAX_LINEUPS = 100_000
Lineup = tuple[int, ...]  # of entrants' numbers, in rising order


def every_lineup(entrants: int, players: int, hosts: int = 0) -> list[Lineup]:
    """Each set of entrants that can share a table. The first `hosts` sit at all of them."""
    others, free = range(hosts, entrants), players - hosts
    if (count := math.comb(len(others), free)) > MAX_LINEUPS:
        raise FiveCrownsError(
            f"{entrants} agents make {count:,} line-ups of {players}; the limit is {MAX_LINEUPS:,}"
        )
    return [(*range(hosts), *chosen) for chosen in itertools.combinations(others, free)]


@functools.cache
def _circles(players: int) -> np.ndarray:
    """Orders around the table in which everyone sits just left of everyone else equally often.

    This is Walecki's construction: one stays put while a zigzag through the rest turns.
    """
    rest = players - 1
    zigzag = [(step + 1) // 2 * (1 if step % 2 else -1) for step in range(rest)]
    paths = [[1 + (place + turn) % rest for place in zigzag] for turn in range(rest)]
    return np.array([[0, *path[::way]] for path in paths for way in (1, -1)])


@dataclass(frozen=True)
class Schedule:
    """Games are numbered from 0: by deal, then line-up, then rotation."""

    rules: Rules
    entrants: Sequence[Entrant]
    lineups: Sequence[Lineup]
    deals: int
    seed: int = 0
    fresh: bool = False  # whether each game has cards of its own
    key: bytes = field(default=b"", repr=False)  # a league's, in the place of a seed
    withdrawn: Mapping[int, str] = field(default_factory=dict)  # the cause, by entrant
    screening: Sequence[tuple[int, int]] = ()  # the deals and line-ups that decided those
    independent: bool = False  # whether a line-up's games are the same whoever else has entered

    @property
    def players(self) -> int:
        return len(self.lineups[0])

    @property
    def names(self) -> list[str]:
        return [entrant.name for entrant in self.entrants]

    def game_number(self, deal: int, lineup: int, rotation: int = 0) -> int:
        return (deal * len(self.lineups) + lineup) * self.players + rotation

    def place_of(self, game: int) -> tuple[int, int, int]:
        """The reverse of `game_number`."""
        table, rotation = divmod(game, self.players)
        return *divmod(table, len(self.lineups)), rotation

    def _hash(self, lineup: int, about: Any) -> bytes:
        members = (self.entrants[each] for each in self.lineups[lineup])
        message = json.dumps(
            [[(each.slot, each.version, each.own_limit) for each in members], about]
        )
        return hmac.digest(self.key, message.encode(), "sha256")

    def _retries(self, lineup: int) -> list[int]:
        return [self.entrants[each].retries for each in self.lineups[lineup]]

    def label(self, lineup: int) -> bytes:
        """The same in every run for the same entrants with the same cards, and for no others."""
        retries = self._retries(lineup)
        numbering = [lineup, len(self.lineups)] if self.fresh and not self.key else None
        return self._hash(lineup, [retries, numbering] if any(retries) or numbering else None)

    def _seed(self, lineup: int, deal: int, rotation: int) -> int:
        if self.key:  # a bot that plays again gets other cards, since a report shows some
            game, retries = deal * self.players + rotation, self._retries(lineup)
            return (
                int.from_bytes(self._hash(lineup, [game, retries] if any(retries) else game)[:8])
                >> 1
            )
        return deal_seed(
            self.seed, self.game_number(deal, lineup, rotation) if self.fresh else deal
        )

    def seeds(self, lineup: int, deals: Sequence[int]) -> np.ndarray:
        """`[deal, rotation]`: the seeds of a line-up's games."""
        turns = range(self.players if self.fresh else 1)
        seeds = np.array([[self._seed(lineup, deal, turn) for turn in turns] for deal in deals])
        return seeds.repeat(self.players // len(turns), axis=1)

    def seatings(self, lineup: int, deals: Sequence[int]) -> np.ndarray:
        """`[deal, rotation, seat]`: the place in the line-up of whoever sits there.

        Each pass through the circles starts from a shuffle, so the entrants' order decides nothing.
        """
        seats, circles = np.arange(self.players), _circles(self.players)
        passes, steps = np.divmod(deals, len(circles))
        orders = circles[steps]
        for each in np.unique(passes).tolist() if self.players > 2 else ():
            seed = self._seed(lineup, each * len(circles), 0)
            members = () if self.independent else self.lineups[lineup]
            shuffled = np.random.default_rng([seed, *members]).permutation(seats[1:])
            orders[passes == each] = np.append(0, shuffled)[orders[passes == each]]
        return orders[:, (seats - seats[:, None]) % self.players]

    @functools.cached_property
    def is_withdrawn(self) -> np.ndarray:
        return np.isin(np.arange(len(self.entrants)), list(self.withdrawn))

    @functools.cached_property
    def playing(self) -> np.ndarray:
        """Whether each line-up plays.

        One with a withdrawn bot does so only for a member that has no other, and `random` stands
        in.
        """
        members = np.array(self.lineups)
        active = ~self.is_withdrawn[members]
        whole = active.all(axis=1)
        stranded = active & ~np.isin(members, members[whole])
        return whole | (stranded.any(axis=1) & (active.sum(axis=1) > 1))

    @functools.cached_property
    def _is_ranked(self) -> np.ndarray:
        seated = np.isin(np.arange(len(self.entrants)), np.array(self.lineups)[self.playing])
        return seated & ~self.is_withdrawn

    def counts(self, deals: np.ndarray, lineups: np.ndarray, seated: np.ndarray) -> np.ndarray:
        """Whether each of `seated[table, rotation, seat]` has that game in its figures.

        A withdrawn bot's games count for it alone, and for anyone who is left with no others.
        """
        if not self.withdrawn:
            return np.ones(seated.shape, bool)
        screening = [self.game_number(*each) for each in self.screening]
        screened = np.isin((deals * len(self.lineups) + lineups) * self.players, screening)
        return np.where(self._is_ranked[seated].T, self.playing[lineups], screened).T
