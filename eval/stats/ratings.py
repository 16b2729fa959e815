"""Ratings on the Elo scale: a Bradley-Terry fit to who finished above whom."""

import math

import numpy as np

ELO_PER_LOGIT = 400 / math.log(10)
_PRIOR = 0.5  # one drawn game between each pair that met keeps an unbeaten agent finite


class Ratings:
    """`wins[a, b]` counts the times that a finished above b, with a tie as a half for each.

    Pairs in one game are not independent, nor are games on one deal. So the errors are a sandwich
    estimate, from how far each whole deal pulls the fit: pass every deal to `add_deals`.
    """

    def __init__(self, wins: np.ndarray) -> None:
        import choix  # slow to import

        prior = _PRIOR * (wins + wins.T > 0)
        counts = wins + prior
        logits = choix.ilsr_pairwise_dense(counts, max_iter=100_000, tol=1e-9)
        self.elo = (logits - logits.mean()) * ELO_PER_LOGIT
        self._expected = 1 / (1 + np.exp(logits[None, :] - logits[:, None]))
        information = (counts + counts.T) * self._expected * self._expected.T
        self._response = np.linalg.pinv(_laplacian(information), hermitian=True) * ELO_PER_LOGIT
        # The prior's own games vary too. Without them, winning everything would look certain.
        self._spread = _laplacian(prior**2 * (self._expected**2 + self._expected.T**2))
        self._pulls = np.zeros_like(self._spread)
        self._deals = 0

    def add_deals(self, wins: np.ndarray) -> None:
        """Take the `[deal, a, b]` counts of some deals."""
        pulls = (wins - (wins + wins.transpose(0, 2, 1)) * self._expected).sum(axis=2)
        self._pulls += pulls.T @ pulls
        self._deals += len(wins)

    def covariance(self) -> np.ndarray:
        pulls = self._pulls * self._deals / max(1, self._deals - 1)
        return self._response @ (pulls + self._spread) @ self._response


def _laplacian(weights: np.ndarray) -> np.ndarray:
    return np.diag(weights.sum(axis=1)) - weights
