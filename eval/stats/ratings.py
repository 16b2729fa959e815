"""Ratings on the Elo scale: a Bradley-Terry fit to who finished above whom."""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy import special
from scipy.sparse import csgraph

from fivecrowns_env.eval.stats.intervals import Estimate, Interval
from fivecrowns_env.eval.stats.means import Means, pair_keys, sum_by_key

ELO_PER_LOGIT = 400 / math.log(10)
_PRIOR = 0.5  # one drawn game between each pair that met keeps an unbeaten agent finite
# Rarer wins than this are too few to place an agent, and its error would move everyone's rating.
_RARE_SHARE = 0.05


class Rating(NamedTuple):
    elo: float
    interval: Interval
    bound: Literal["lower", "upper"] | None  # the only end of the interval that the games support


class Ratings:
    """`wins[a, b]` counts the times that a finished above b, with a tie as a half for each.

    The agents in `centre` have a mean of 0. Pairs in one game are not independent, nor are games
    on one deal. So the errors are a sandwich estimate, from how far each whole deal pulls the
    fit: pass every deal to `add_deals`. With fresh deals, `members` lists the line-ups, and each
    one's part of a deal pulls by itself.
    """

    def __init__(self, wins: np.ndarray, members: np.ndarray | None = None) -> None:
        self._members = np.arange(len(wins))[None] if members is None else members
        self._fewest_strata = int(np.bincount(self._members.ravel()).min())
        self._meetings = wins + wins.T
        prior = _PRIOR * (self._meetings > 0)
        counts = wins + prior
        groups = csgraph.connected_components(self._meetings)[1]
        rated = self._rated = groups == np.bincount(groups).argmax()  # nothing places the others
        among, logits = np.ix_(rated, rated), np.zeros(len(wins))
        logits[rated] = _fitted_logits(counts[among])
        self.centre = rated.copy()
        self.centre[rated] = _centre(wins[among], logits[rated])
        self.elo = (logits - logits[self.centre].mean()) * ELO_PER_LOGIT
        self._lopsided_pair = rated.sum() == 2 and _often_beats(wins[among]).sum() < 2
        self._expected = special.expit(logits[:, None] - logits[None, :])
        information = (counts + counts.T) * self._expected * self._expected.T
        self._response = np.linalg.pinv(_laplacian(information), hermitian=True) * ELO_PER_LOGIT
        # The prior's own games vary too. Without them, winning everything would look certain.
        self._spread = _laplacian(prior**2 * (self._expected**2 + self._expected.T**2))
        self._pulls = np.zeros_like(self._spread)
        self._scores = Means(self._members, (len(wins),))  # wins against the centre
        self._deals = 0

    def add_deals(self, wins: np.ndarray) -> None:
        """Take the `[a, b]` counts of each deal and stratum, by place among its members."""
        pairs = pair_keys(self._members, len(self.elo))
        wins = wins.reshape(-1, *pairs.shape)
        meetings = wins + wins.swapaxes(2, 3)
        pulls = (wins - meetings * self._expected.ravel()[pairs]).sum(axis=3)
        products = np.einsum("dsa,dsb->sab", pulls, pulls)
        self._pulls += sum_by_key(pairs, products, self._pulls.shape)
        central = self.centre[self._members][:, None, :]
        self._scores.add(
            *(np.concatenate((each * central).sum(axis=3)) for each in (wins, meetings))
        )
        self._deals += len(wins)

    def rating(self, agent: int) -> Rating:
        if not (self._rated[agent] and self._meetings[agent].any()):
            return Rating(math.nan, [None, None], None)
        elo = float(self.elo[agent])
        low, high = self._interval(np.eye(len(self.elo))[agent] - self.centre / self.centre.sum())
        if low is None or high is None or (self.centre[agent] and not self._lopsided_pair):
            return Rating(elo, [low, high], None)
        # With few or no wins, the fit's own error means little. The score's interval still holds.
        if not (share := self._scores.of(agent)).samples:
            return Rating(elo, [low, high], None)
        score, (least, most) = share.rate, share.rate_interval()
        assert least is not None and most is not None
        if score > 0:
            low = min(elo, self._performance(agent, least))
        if score < 1:
            high = max(elo, self._performance(agent, most))
        return Rating(elo, [low, high], "upper" if score == 0 else "lower" if score == 1 else None)

    def _interval(self, weights: np.ndarray) -> Interval:
        """For a weighted sum of the ratings."""
        (strata, places), response = self._members.shape, self._response @ weights
        samples, fewest = (self._deals * each for each in (strata, self._fewest_strata))
        fitted = (len(self.elo) - 1) / (places - 1)  # the samples that the fit itself uses up
        pulls = self._pulls * samples / max(1, samples - fitted)
        variance = max(0.0, response @ (pulls + self._spread) @ response)
        return Estimate(float(weights @ self.elo), variance * fewest, fewest, fewest - 1).interval()

    def _performance(self, agent: int, score: float) -> float:
        """The rating at which the agent would get this share of wins against the centre."""
        if self._lopsided_pair:  # each is half of the gap from 0
            return float(special.logit(score)) * ELO_PER_LOGIT / 2
        games = self._meetings[agent] * self.centre
        from scipy import optimize  # slow to import

        def excess(elo: float) -> float:
            return games @ special.expit((elo - self.elo) / ELO_PER_LOGIT) / games.sum() - score

        return optimize.brentq(excess, -1e6, 1e6)


def _fitted_logits(wins: np.ndarray) -> np.ndarray:
    """By Newton's method. `choix` gives the same, but takes longer to import than a short run."""
    logits, meetings = np.zeros(len(wins)), wins + wins.T
    for _ in range(1000):
        expected = special.expit(logits[:, None] - logits[None, :])
        information = _laplacian(meetings * expected * expected.T) + 1  # which pins the mean
        step = np.linalg.solve(information, (wins - meetings * expected).sum(axis=1))
        logits += step / max(1.0, np.ptp(step))
        if np.ptp(step) < 1e-9:
            break
    return logits


def _often_beats(wins: np.ndarray) -> np.ndarray:
    return (wins > 0) & (wins >= _RARE_SHARE * (wins + wins.T))


def _centre(wins: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """A mask of the strongest group whose members both win and lose among themselves.

    Gaps within such a group are well measured, and gaps between groups are not. With no group,
    it is one agent that met all the others, or both agents if there are only two.
    """
    if len(wins) == 2:
        return np.ones(2, bool)
    beats = _often_beats(wins)
    groups = csgraph.connected_components(beats, connection="strong")[1]
    has_company = np.bincount(groups)[groups] > 1
    wins_and_loses = beats.any(axis=0) & beats.any(axis=1)
    opponents = (wins + wins.T > 0).sum(axis=1)
    return groups == groups[np.lexsort((logits, opponents, wins_and_loses, has_company))[-1]]


def _laplacian(weights: np.ndarray) -> np.ndarray:
    return np.diag(weights.sum(axis=1)) - weights
