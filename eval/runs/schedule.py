"""Who sits where, and with which cards. Every line-up plays in every rotation of the seats.

A *line-up* is a set of entrants that share a table, and is known by its place in the schedule's
list. A *table* is one line-up's games on one deal, with one game for each *rotation* of the seats.
"""

import functools
import hmac
import itertools
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from fivecrowns_env._seeds import deal_seed
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.rules import Rules

MAX_LINEUPS = 100_000
Lineup = tuple[int, ...]  # of entrants' numbers, in rising order


def every_lineup(entrants: int, players: int, hosts: int = 0) -> list[Lineup]:
    """List each set of entrants that can share a table.

    Args:
        entrants: The number of entrants.
        players: The number of seats.
        hosts: How many of the first entrants sit at every table, as in a gauntlet.

    Returns:
        The line-ups, in rising order.

    Raises:
        FiveCrownsError: There would be more than `MAX_LINEUPS`.
    """
    guests = range(hosts, entrants)
    free_seats = players - hosts
    count = math.comb(len(guests), free_seats)
    if count > MAX_LINEUPS:
        raise FiveCrownsError(
            f"{entrants} agents make {count:,} line-ups of {players}; the limit is {MAX_LINEUPS:,}"
        )
    return [(*range(hosts), *chosen) for chosen in itertools.combinations(guests, free_seats)]


def seed_from_digest(digest: bytes) -> int:
    """Make a seed from a hash.

    Args:
        digest: The hash, of at least eight bytes.

    Returns:
        The hash's first 63 bits, which fit a signed integer of 64 bits.
    """
    return int.from_bytes(digest[:8]) >> 1


@functools.cache
def _balanced_orders(players: int) -> np.ndarray:
    """Make `[order, seat]` seatings in which everyone sits just left of each other equally often.

    This is Walecki's construction. Member 0 stays put, while a zigzag through the others (0, 1,
    -1, 2, -2...) turns one step at a time. Each turn is taken forwards and backwards.
    """
    others = players - 1
    zigzag = [(step + 1) // 2 if step % 2 else -(step // 2) for step in range(others)]
    orders = []
    for turn in range(others):
        path = [1 + (offset + turn) % others for offset in zigzag]
        orders.append([0, *path])
        orders.append([0, *reversed(path)])
    return np.array(orders)


@dataclass(frozen=True)
class Schedule:
    """All the games of a run. They are numbered from 0: by deal, then line-up, then rotation.

    Attributes:
        rules: The rules of every game.
        entrants: Who plays. An entrant's number is its place in this list.
        lineups: The sets of entrants that share a table.
        deals: The number of deals that each line-up plays.
        seed: The number that decides the cards, unless there is a `key`.
        fresh: Whether each game has cards of its own. If not, all games of a deal share theirs.
        key: A league's secret, which decides the cards in the place of `seed`.
        withdrawn: Why each withdrawn entrant was withdrawn, by its number.
        screening: The deal and line-up of each table that those withdrawals were decided on.
        independent: Whether a line-up's games are the same whoever else has entered. Only its
            first member can then be withdrawn.
    """

    rules: Rules
    entrants: Sequence[Entrant]
    lineups: Sequence[Lineup]
    deals: int
    seed: int = 0
    fresh: bool = False
    key: bytes = field(default=b"", repr=False)
    withdrawn: Mapping[int, str] = field(default_factory=dict)
    screening: Sequence[tuple[int, int]] = ()
    independent: bool = False

    @classmethod
    def blank(cls, rules: Rules, **dealing: Any) -> Self:
        """Make a schedule that has no entrants yet, and only says how the cards are dealt.

        Args:
            rules: The rules of every game.
            **dealing: Any of the fields `seed`, `fresh`, `key` and `independent`.

        Returns:
            The schedule, which has no games.
        """
        return cls(rules, entrants=(), lineups=(), deals=0, **dealing)

    @property
    def players(self) -> int:
        """The number of seats, which is also the number of rotations."""
        return len(self.lineups[0])

    @property
    def names(self) -> list[str]:
        """The entrants' names, in the order of their numbers."""
        return [entrant.name for entrant in self.entrants]

    def game_number(self, deal: int, lineup: int, rotation: int = 0) -> int:
        """Number a game.

        Args:
            deal: The game's deal.
            lineup: The place of the game's line-up.
            rotation: The game's rotation of the seats.

        Returns:
            The game's number in the schedule.
        """
        return (deal * len(self.lineups) + lineup) * self.players + rotation

    def place_of(self, game: int) -> tuple[int, int, int]:
        """Reverse `game_number`.

        Args:
            game: A game's number in the schedule.

        Returns:
            The game's deal, line-up and rotation.
        """
        table, rotation = divmod(game, self.players)
        deal, lineup = divmod(table, len(self.lineups))
        return deal, lineup, rotation

    def _hash(self, lineup: int, detail: Any) -> bytes:
        """Hash who is in a line-up, together with any JSON detail, under the schedule's key."""
        members = [self.entrants[number] for number in self.lineups[lineup]]
        who = [(member.slot, member.version, member.own_limit) for member in members]
        return hmac.digest(self.key, json.dumps([who, detail]).encode(), "sha256")

    def _retries(self, lineup: int) -> list[int]:
        """List how often each member of a line-up has had to play all its games again."""
        return [self.entrants[number].retries for number in self.lineups[lineup]]

    def label(self, lineup: int) -> bytes:
        """Make the name that a line-up's games are stored under.

        Args:
            lineup: The line-up's place.

        Returns:
            A hash that is the same in every run for the same entrants with the same cards, and
            for no others.
        """
        retries = self._retries(lineup)
        if self.fresh and not self.key:  # the cards then depend on the games' numbers
            return self._hash(lineup, [retries, [lineup, len(self.lineups)]])
        if any(retries):
            return self._hash(lineup, [retries, None])
        return self._hash(lineup, None)

    def _seed(self, lineup: int, deal: int, rotation: int) -> int:
        """Give the seed of one game's cards."""
        if self.key:
            game = deal * self.players + rotation
            retries = self._retries(lineup)
            # A bot that plays again gets other cards, since its report has shown it some.
            detail = [game, retries] if any(retries) else game
            return seed_from_digest(self._hash(lineup, detail))
        if self.fresh:
            return deal_seed(self.seed, self.game_number(deal, lineup, rotation))
        return deal_seed(self.seed, deal)

    def seeds(self, lineup: int, deals: Sequence[int]) -> np.ndarray:
        """Give the seeds of a line-up's games.

        Args:
            lineup: The line-up's place.
            deals: The deals that are wanted.

        Returns:
            `[deal, rotation]`, each game's seed.
        """
        if self.fresh:
            rotations = range(self.players)
            return np.array(
                [[self._seed(lineup, deal, rotation) for rotation in rotations] for deal in deals]
            )
        shared_seeds = np.array([[self._seed(lineup, deal, 0)] for deal in deals])
        return shared_seeds.repeat(self.players, axis=1)

    def seatings(self, lineup: int, deals: Sequence[int]) -> np.ndarray:
        """Seat a line-up for each of its games.

        The deals cycle through orders that give everyone each neighbour equally often. Each cycle
        starts from a shuffle, so that the order in which the entrants were given decides nothing.

        Args:
            lineup: The line-up's index in `lineups`.
            deals: The deals that are wanted.

        Returns:
            `[deal, rotation, seat]`, the place in the line-up of whoever sits there.
        """
        balanced_orders = _balanced_orders(self.players)
        cycles, steps = np.divmod(deals, len(balanced_orders))
        orders = balanced_orders[steps]
        if self.players > 2:  # two players have only one order
            for cycle in np.unique(cycles).tolist():
                shuffle = self._shuffle(lineup, first_deal=cycle * len(balanced_orders))
                in_cycle = cycles == cycle
                orders[in_cycle] = shuffle[orders[in_cycle]]  # relabel the members by the shuffle
        # Rotation r moves everyone r seats on, so seat s has whoever began in seat s - r.
        seats = np.arange(self.players)
        rotations = np.array([np.roll(seats, rotation) for rotation in range(self.players)])
        return orders[:, rotations]

    def _shuffle(self, lineup: int, first_deal: int) -> np.ndarray:
        """Shuffle a line-up's places, apart from the first, for the cycle that starts at a deal."""
        entropy = [self._seed(lineup, first_deal, 0)]
        if not self.independent:  # the entrants' numbers depend on who else has entered
            entropy += self.lineups[lineup]
        others = np.random.default_rng(entropy).permutation(np.arange(1, self.players))
        return np.append(0, others)

    @functools.cached_property
    def is_withdrawn(self) -> np.ndarray:
        """`[entrant]`, whether each entrant is withdrawn."""
        return np.isin(np.arange(len(self.entrants)), list(self.withdrawn))

    @functools.cached_property
    def playing(self) -> np.ndarray:
        """`[lineup]`, whether each line-up plays.

        A line-up is whole if none of its members is withdrawn, and a whole line-up always plays.
        Any other plays only for the sake of a stranded member, which is in no whole line-up, and
        only if at least two of its members are left. `random` then stands in for the withdrawn.
        That depends on the other line-ups, so it never happens in an independent schedule.
        """
        members = np.array(self.lineups)
        is_active = ~self.is_withdrawn[members]
        is_whole = is_active.all(axis=1)
        if self.independent:
            return is_whole
        is_stranded = is_active & ~np.isin(members, members[is_whole])
        needs_stand_in = is_stranded.any(axis=1) & (is_active.sum(axis=1) > 1)
        return is_whole | needs_stand_in

    @functools.cached_property
    def _is_ranked(self) -> np.ndarray:
        """`[entrant]`, whether each entrant is not withdrawn and has a line-up that plays."""
        playing_members = np.array(self.lineups)[self.playing]
        has_lineup = np.isin(np.arange(len(self.entrants)), playing_members)
        return has_lineup & ~self.is_withdrawn

    def counts(self, deals: np.ndarray, lineups: np.ndarray, seated: np.ndarray) -> np.ndarray:
        """Say for which seats each game counts.

        A ranked entrant counts the games of the line-ups that play. A withdrawn bot, and anyone
        who is left with no line-up, counts only the games that decided the withdrawals.

        Args:
            deals: `[table]`, each table's deal.
            lineups: `[table]`, each table's line-up.
            seated: `[table, rotation, seat]`, the entrants' numbers.

        Returns:
            `[table, rotation, seat]`, whether that seat's entrant has the game in its figures.
        """
        if not self.withdrawn:
            return np.ones(seated.shape, bool)
        width = len(self.lineups)
        screening_tables = [deal * width + lineup for deal, lineup in self.screening]
        was_screening = np.isin(deals * width + lineups, screening_tables)
        is_playing = self.playing[lineups]
        return np.where(
            self._is_ranked[seated], is_playing[:, None, None], was_screening[:, None, None]
        )
