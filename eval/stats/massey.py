"""Margins that allow for who met whom, where only some line-ups play (Massey's least squares)."""

import numpy as np

from fivecrowns_env.eval.stats.intervals import Estimate


class FittedMargins:
    """Each entrant's margin in a full round robin, from `margins[lineup, place]`.

    A margin is taken to be an entrant's strength less the mean of its opponents'. The errors come
    from leaving out each line-up in turn (the jackknife), so they cover the draw of line-ups as
    well as the cards.
    """

    def __init__(self, members: np.ndarray, margins: np.ndarray, entrants: int) -> None:
        players = members.shape[1]
        contrast = (np.eye(players) - 1 / players) * players / (players - 1)
        pairs = members[:, :, None], members[:, None, :]
        normal, totals = np.zeros((entrants, entrants)), np.zeros(entrants)
        np.add.at(normal, pairs, contrast @ contrast)
        np.add.at(totals, members, margins @ contrast)
        inverse = np.linalg.pinv(normal, rcond=1e-9, hermitian=True)
        strengths = inverse @ totals
        leverage = contrast @ inverse[pairs] @ contrast
        # If some line-up alone links two groups, or none does, nothing measures the error.
        self._is_linked = (
            np.linalg.matrix_rank(normal, hermitian=True) == entrants - 1
            and np.linalg.eigvalsh(leverage).max() < 1 - 1e-6
        )
        residuals = margins - strengths[members] @ contrast
        left_out = np.linalg.pinv(np.eye(players) - leverage) @ residuals[..., None]
        pulls, spread = left_out[..., 0] @ contrast, np.zeros((entrants, entrants))
        np.add.at(spread, pairs, pulls[:, :, None] * pulls[:, None, :])
        scale = entrants / (entrants - 1)
        self.means = strengths * scale
        self._covariance = inverse @ spread @ inverse * scale**2
        self._lineups = np.bincount(members.ravel(), minlength=entrants)

    def _estimate(self, entrants: list[int], weights: list[int]) -> Estimate:
        count = int(self._lineups[entrants].min()) if self._is_linked else 1
        variance = max(0.0, weights @ self._covariance[np.ix_(entrants, entrants)] @ weights)
        mean = float(self.means[entrants] @ weights)
        return Estimate(mean, float(variance * count), count, count - 1)

    def of(self, entrant: int) -> Estimate:
        return self._estimate([entrant], [1])

    def lead(self, upper: int, lower: int) -> Estimate:
        return self._estimate([upper, lower], [1, -1])
