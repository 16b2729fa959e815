"""What a search believes about its root moves."""

import numpy as np

_PLAYOUT_NOISE = 4.0
_NOISE_PRIOR_DEALS = 20


class RootPosterior:
    """Each move's lead over the first, as a normal prior updated by results on shared deals.

    A hundred simulations alone would often overrule a better prior by luck.

    Args:
        leads: Each move's lead by the prior, in points.
        spread: How far a true lead strays from that, as a standard deviation.
        usual_noise: The points between two moves on one deal, until the deals say otherwise.
        bias: How far the mean of any number of results still strays from a true lead.
    """

    def __init__(
        self,
        leads: np.ndarray,
        spread: float | np.ndarray,
        usual_noise: float = _PLAYOUT_NOISE,
        bias: float = 0.0,
    ) -> None:
        self.set_prior(leads, spread)
        self._usual_noise, self._bias = usual_noise, bias
        self.visits = np.zeros(len(leads), np.int64)
        self._sums, self._squares = np.zeros(len(leads)), np.zeros(len(leads))

    def set_prior(self, leads: np.ndarray, spread: float | np.ndarray) -> None:
        """Replace the prior, and keep the results."""
        self._prior, self._doubt = leads, spread**2

    def add(self, places: np.ndarray, results: np.ndarray) -> None:
        """Take `results[deal, move]` for the moves at `places`, which begin with 0."""
        differences = results - results[:, :1]
        self.visits[places] += len(results)
        self._sums[places] += differences.sum(axis=0)
        self._squares[places] += (differences**2).sum(axis=0)

    def trust(self) -> np.ndarray:
        """The weight of the results in each lead, from 0 to 1. The prior has the rest."""
        scatter = self._squares - self._sums**2 / np.maximum(self.visits, 1)
        usual_scatter = _NOISE_PRIOR_DEALS * self._usual_noise**2
        noise = (scatter + usual_scatter) / (self.visits + _NOISE_PRIOR_DEALS)
        return self.visits * self._doubt / (self.visits * (self._doubt + self._bias**2) + noise)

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
