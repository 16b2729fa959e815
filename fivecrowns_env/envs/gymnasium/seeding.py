"""Gymnasium's `np_random` and `np_random_seed`, as the source of an environment's deals."""

import secrets

import numpy as np
from gymnasium.utils import seeding

from fivecrowns_env._util.checks import checked_seed

_UNKNOWN = -1  # Gymnasium's seed for a generator that the user has set


class DealtByNpRandom:
    """Goes before Gymnasium's class, whose own first seed would be too large for a game."""

    _np_random: np.random.Generator | None = None
    _np_random_seed: int | None = None

    @property
    def np_random_seed(self) -> int:
        if self._np_random_seed is None:
            self._seed_generator(secrets.randbits(63))
        assert self._np_random_seed is not None
        return self._np_random_seed

    @property
    def np_random(self) -> np.random.Generator:
        if self._np_random is None:
            self._seed_generator(secrets.randbits(63))
        assert self._np_random is not None
        return self._np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random, self._np_random_seed = generator, _UNKNOWN

    def _seed_generator(self, seed: int) -> None:
        self._np_random, self._np_random_seed = seeding.np_random(seed)

    def _seed_to_deal(self, asked: int | None, *, started: bool) -> int | None:
        """The seed for `reset(seed=asked)`, or None for the successor of the last game's."""
        if asked is not None:
            self._seed_generator(checked_seed(asked))
            return self.np_random_seed
        if self.np_random_seed == _UNKNOWN:
            return int(self.np_random.integers(2**63))
        return None if started else self.np_random_seed
