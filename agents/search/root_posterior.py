"""What a search believes about its root moves."""

import numpy as np

_USUAL_NOISE = 4.0  # points between two moves on one deal, until the deals say otherwise
_NOISE_PRIOR_DEALS = 20


class RootPosterior:
    """Each move's lead over the first, as a normal prior updated by results on shared deals.

    A hundred simulations alone would often overrule a better prior by luck.
    """

    def __init__(self, leads: np.ndarray, spread: float | np.ndarray) -> None:
        self._prior, self._doubt = leads, spread**2
        self.visits = np.zeros(len(leads), np.int64)
        self._sums, self._squares = np.zeros(len(leads)), np.zeros(len(leads))

    def add(self, places: np.ndarray, results: np.ndarray) -> None:
        """Take `results[deal, move]` for the moves at `places`, which begin with 0."""
        differences = results - results[:, :1]
        self.visits[places] += len(results)
        self._sums[places] += differences.sum(axis=0)
        self._squares[places] += (differences**2).sum(axis=0)

    def trust(self) -> np.ndarray:
        """The weight of the results in each lead, from 0 to 1. The prior has the rest."""
        scatter = self._squares - self._sums**2 / np.maximum(self.visits, 1)
        usual_scatter = _NOISE_PRIOR_DEALS * _USUAL_NOISE**2
        noise = (scatter + usual_scatter) / (self.visits + _NOISE_PRIOR_DEALS)
        return self.visits * self._doubt / (self.visits * self._doubt + noise)

    def believed(self) -> tuple[np.ndarray, np.ndarray]:
        """Each lead and its standard deviation."""
        trust, means = self.trust(), self._sums / np.maximum(self.visits, 1)
        return trust * means + (1 - trust) * self._prior, np.sqrt((1 - trust) * self._doubt)

    def contenders(self, deviations: float) -> np.ndarray:
        """The moves that may yet prove best, with the first as yardstick; none once it is clear."""
        leads, errors = self.believed()
        hopeful = leads + deviations * errors > leads.max()
        if hopeful.sum() < 2:
            return np.zeros(0, np.int64)
        hopeful[0] = True
        return np.flatnonzero(hopeful)
