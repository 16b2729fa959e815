"""Ratings on the Elo scale: a Bradley-Terry fit to who finished above whom.

A *logit* is a rating in natural units: a gap of one logit makes a win e times as likely as a loss.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.sparse import csgraph

from fivecrowns_env.eval.stats.figures import UNKNOWN, Figure
from fivecrowns_env.eval.stats.fitting import laplacian
from fivecrowns_env.eval.stats.intervals import Estimate, rate_interval
from fivecrowns_env.eval.stats.means import Means, pair_keys, sum_by_key
from fivecrowns_env.eval.stats.result_types import RatingBound

ELO_PER_LOGIT = 400 / math.log(10)
_PRIOR_WINS = 0.5  # one drawn game between each pair that met keeps an unbeaten agent finite
# Rarer wins than this are too few to place an agent, and its error would move everyone's rating.
_RARE_SHARE = 0.05
_MOST_STEPS = 1000
_SETTLED = 1e-9  # logits


class Rating(NamedTuple):
    """One agent's rating.

    Attributes:
        elo: The rating with its interval, which is unknown if no games place the agent.
        bound: For an agent that always won or always lost, the only end of the interval that the
            games support. Otherwise None.
    """

    elo: Figure
    bound: RatingBound | None = None


class Ratings:
    """Every agent's rating, with errors from how far each whole deal pulls the fit.

    Pairs in one game are not independent, nor are games on one deal, so the errors are a sandwich
    estimate. Pass every deal to `add_deals` before asking for a `rating`.

    Args:
        wins: `[agent, rival]`: how often the agent finished above the rival, with a tie as a half.
        members: `[stratum, member]`: with fresh deals, the line-ups, each of which pulls the fit
            by itself. By default all the agents are one stratum.

    Attributes:
        elo: `[agent]`: the ratings.
        centre: `[agent]`: whether the agent is one of those whose mean rating is 0.
    """

    def __init__(self, wins: np.ndarray, members: np.ndarray | None = None) -> None:
        agents = len(wins)
        self._members = np.arange(agents)[None] if members is None else members
        self._meetings = wins + wins.T
        prior_wins = np.where(self._meetings > 0, _PRIOR_WINS, 0.0)
        self._is_rated = _largest_linked_group(self._meetings)  # nothing places the others
        rated_pairs = np.ix_(self._is_rated, self._is_rated)

        logits = np.zeros(agents)
        logits[self._is_rated] = _fitted_logits((wins + prior_wins)[rated_pairs])
        self.centre = np.zeros(agents, bool)
        self.centre[self._is_rated] = _centre(wins[rated_pairs], logits[self._is_rated])
        self.elo = (logits - logits[self.centre].mean()) * ELO_PER_LOGIT
        self._is_lopsided_pair = _is_lopsided_pair(wins[rated_pairs])

        self._win_chances = _win_chances(logits)
        information = _information(self._meetings + 2 * prior_wins, self._win_chances)
        # [agent, agent]: how far one more win than expected would move each rating.
        self._elo_per_win = np.linalg.pinv(information, hermitian=True) * ELO_PER_LOGIT
        # The prior's own games vary too. Without them, winning everything would look certain.
        squared_surprises = self._win_chances**2 + self._win_chances.T**2
        self._prior_covariance = laplacian(prior_wins**2 * squared_surprises)

        self._surprise_products = np.zeros((agents, agents))
        self._scores_against_centre = Means(self._members, (agents,))
        self._deals = 0

    def add_deals(self, wins: np.ndarray) -> None:
        """Take in some deals, to measure how much the wins vary from one deal to the next.

        Args:
            wins: `[sample, member, member]`: how often the first member finished above the
                second, for each deal and stratum, in that order.
        """
        agents = len(self.elo)
        pairs = pair_keys(self._members, agents)  # [stratum, member, member]
        wins = wins.reshape(-1, *pairs.shape)  # [deal, stratum, member, member]
        meetings = wins + wins.swapaxes(2, 3)
        expected_wins = meetings * self._win_chances.ravel()[pairs]
        surprises = (wins - expected_wins).sum(axis=3)  # [deal, stratum, member]
        products = np.einsum("dsa,dsb->sab", surprises, surprises)  # [stratum, member, member]
        self._surprise_products += sum_by_key(pairs, products, (agents, agents))

        rival_is_central = self.centre[self._members][:, None, :]  # [stratum, 1, member]
        central_wins = wins.sum(axis=3, where=rival_is_central)  # [deal, stratum, member]
        central_meetings = meetings.sum(axis=3, where=rival_is_central)
        self._scores_against_centre.add(
            np.concatenate(central_wins), np.concatenate(central_meetings)
        )
        self._deals += len(wins)

    def rating(self, agent: int) -> Rating:
        """Read one agent's rating.

        Args:
            agent: The agent's number.

        Returns:
            The rating, with its interval.
        """
        if not (self._is_rated[agent] and self._meetings[agent].any()):
            return Rating(UNKNOWN)
        elo = float(self.elo[agent])
        low, high = self._fitted_estimate(agent).interval()
        is_well_placed = self.centre[agent] and not self._is_lopsided_pair
        if low is None or high is None or is_well_placed:
            return Rating(Figure(elo, low, high))

        # With few or no wins, the fit's own error means little. The score's interval still holds.
        score = self._scores_against_centre.of(agent)
        if score.samples == 0:
            return Rating(Figure(elo, low, high))
        lowest_score, highest_score = rate_interval(score.rate, score.variance, score.samples)
        bound: RatingBound | None = None
        if score.rate > 0:
            low = min(elo, self._performance(agent, lowest_score))
        else:
            bound = "upper"
        if score.rate < 1:
            high = max(elo, self._performance(agent, highest_score))
        else:
            bound = "lower"
        return Rating(Figure(elo, low, high), bound)

    def _fitted_estimate(self, agent: int) -> Estimate:
        """Estimate the agent's rating less the centre's mean, with the sandwich variance."""
        agents = len(self.elo)
        strata, members_in_stratum = self._members.shape
        weights = np.eye(agents)[agent] - self.centre / self.centre.sum()
        elo_per_win = self._elo_per_win @ weights  # [agent]

        samples = self._deals * strata
        samples_used_by_fit = (agents - 1) / (members_in_stratum - 1)
        covariance = self._surprise_products * samples / max(1, samples - samples_used_by_fit)
        variance = max(0.0, elo_per_win @ (covariance + self._prior_covariance) @ elo_per_win)

        fewest_strata = int(np.bincount(self._members.ravel()).min())
        fewest_samples = self._deals * fewest_strata
        return Estimate(
            mean=float(weights @ self.elo),
            variance=variance * fewest_samples,
            samples=fewest_samples,
            freedom=fewest_samples - 1,
        )

    def _performance(self, agent: int, score: float) -> float:
        """Find the rating at which the agent would get this share of wins against the centre."""
        if self._is_lopsided_pair:  # each is half of the gap from 0
            return float(special.logit(score)) * ELO_PER_LOGIT / 2
        from scipy import optimize  # slow to import

        games = np.where(self.centre, self._meetings[agent], 0.0)

        def excess_score(elo: float) -> float:
            """Give the share of wins to expect at this rating, less the share that is sought."""
            win_chances = special.expit((elo - self.elo) / ELO_PER_LOGIT)
            return games @ win_chances / games.sum() - score

        return optimize.brentq(excess_score, -1e6, 1e6)


def _largest_linked_group(meetings: np.ndarray) -> np.ndarray:
    """Mark the agents of the largest group that is linked by `[agent, rival]` meetings."""
    _, groups = csgraph.connected_components(meetings)
    return groups == np.bincount(groups).argmax()


def _win_chances(logits: np.ndarray) -> np.ndarray:
    """Give the `[agent, rival]` chance that the agent finishes above the rival."""
    return special.expit(logits[:, None] - logits[None, :])


def _information(meetings: np.ndarray, win_chances: np.ndarray) -> np.ndarray:
    """Give Fisher's information about the logits, from two `[agent, rival]` arrays."""
    return laplacian(meetings * win_chances * win_chances.T)


def _fitted_logits(wins: np.ndarray) -> np.ndarray:
    """Find the logits that make the `[agent, rival]` wins likeliest, by Newton's method.

    `choix` gives the same, but takes longer to import than a short run takes to play.
    """
    meetings = wins + wins.T
    logits = np.zeros(len(wins))
    for _ in range(_MOST_STEPS):
        win_chances = _win_chances(logits)
        surprises = (wins - meetings * win_chances).sum(axis=1)
        # Only gaps are measured, and adding 1 to every cell pins the logits' mean.
        step = np.linalg.solve(_information(meetings, win_chances) + 1, surprises)
        step_size = np.ptp(step)
        logits += step / max(1.0, step_size)  # a longer step could overshoot
        if step_size < _SETTLED:
            break
    return logits


def _often_beats(wins: np.ndarray) -> np.ndarray:
    """Mark each `[agent, rival]` pair in which the agent's wins are more than rare."""
    meetings = wins + wins.T
    return (wins > 0) & (wins >= _RARE_SHARE * meetings)


def _is_lopsided_pair(wins: np.ndarray) -> bool:
    """Tell from `[agent, rival]` wins whether there are just two agents, and one rarely wins."""
    if len(wins) != 2:
        return False
    often_beats = _often_beats(wins)
    return not (often_beats[0, 1] and often_beats[1, 0])


def _centre(wins: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """Mark the strongest group of agents whose members both win and lose among themselves.

    Gaps within such a group are well measured, and gaps between groups are not. With no group,
    the centre is one agent that met all the others, or both agents if there are only two.
    """
    if len(wins) == 2:
        return np.ones(2, bool)
    often_beats = _often_beats(wins)
    _, groups = csgraph.connected_components(often_beats, connection="strong")
    has_company = np.bincount(groups)[groups] > 1
    wins_and_loses = often_beats.any(axis=0) & often_beats.any(axis=1)
    opponents = (wins + wins.T > 0).sum(axis=1)
    # The last key decides first.
    best_placed = np.lexsort((logits, opponents, wins_and_loses, has_company))[-1]
    return groups == groups[best_placed]
