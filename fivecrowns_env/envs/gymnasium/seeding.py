"""Gymnasium's `np_random` and `np_random_seed`, as the source of an environment's deals."""

import secrets

import numpy as np
from gymnasium.utils import seeding

from fivecrowns_env._util.checks import checked_seed

_UNKNOWN = -1  # Gymnasium's seed for a generator that the user has set


class DealtByNpRandom:
    """A mixin that goes before Gymnasium's class, whose first seed is too large for a game."""

    _np_random: np.random.Generator | None = None
    _np_random_seed: int | None = None

    @property
    def np_random_seed(self) -> int:
        """The seed that `reset` was last given, a random one if none, or -1 for a set generator."""
        if self._np_random_seed is None:
            self._seed_generator(secrets.randbits(63))
        assert self._np_random_seed is not None
        return self._np_random_seed

    @property
    def np_random(self) -> np.random.Generator:
        """Gymnasium's generator. If a user sets it, it decides the seed of each later game."""
        if self._np_random is None:
            self._seed_generator(secrets.randbits(63))
        assert self._np_random is not None
        return self._np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random = generator
        self._np_random_seed = _UNKNOWN

    def _seed_generator(self, seed: int) -> None:
        """Replace `np_random` with a new generator that has this seed."""
        self._np_random, self._np_random_seed = seeding.np_random(seed)

    def _seed_to_deal(self, asked: int | None, *, started: bool) -> int | None:
        """Decide which game a reset deals, and reseed `np_random` if the reset has a seed.

        Args:
            asked: The seed that `reset` was given, if any.
            started: Whether the environment has dealt a game before.

        Returns:
            The game's seed, or None if the environment is to go on from its last game's seed.
        """
        if asked is not None:
            self._seed_generator(checked_seed(asked))
            return self.np_random_seed
        if self.np_random_seed == _UNKNOWN:
            return int(self.np_random.integers(2**63))
        return None if started else self.np_random_seed
