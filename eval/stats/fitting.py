"""Fit one strength to each agent, by weighted least squares on the pairs' mean leads.

Nothing here knows who faulted, so a fault can change a bot's figure only by its charge. Every
array's first axis is the *fit*: fit 0 has all the games, and each later one lacks some.
"""

from typing import NamedTuple

import numpy as np

from fivecrowns_env.eval.stats.means import RatioSums

_IMAGINED_DEALS = 1  # of the median pair's variance, that each pair's own estimate gets
_DEALS_TO_SHOW_A_LOPSIDED_PAIR = 5  # with fewer, the intervals are too wide for it to matter
_NO_VARIANCE = 1e-6  # points squared


class Fit(NamedTuple):
    """The result of the least squares.

    Attributes:
        strengths: `[fit, agent]`: points a game, with a mean of 0 in each group of linked agents.
        group_weights: `[fit, agent, agent]`: for each agent, the weights that take the mean of its
            group. So two agents have the same row just if a chain of games links them.
    """

    strengths: np.ndarray
    group_weights: np.ndarray


def fit_strengths(pairs: RatioSums) -> Fit:
    """Find the strengths whose gaps best match each pair's mean lead.

    Args:
        pairs: `[fit, agent, rival]`: sums of the agent's lead over the rival, and of their games.

    Returns:
        The strengths, and which agents the games link.
    """
    mean_leads = pairs.totals / np.maximum(pairs.counts, 1)
    weights = _pair_weights(pairs, mean_leads)
    normal_matrix = laplacian(weights)
    inverse = np.linalg.pinv(normal_matrix, rcond=1e-11, hermitian=True)
    weighted_leads = (weights * mean_leads).sum(axis=-1, keepdims=True)  # [fit, agent, 1]
    identity = np.eye(weights.shape[-1])
    return Fit(
        strengths=(inverse @ weighted_leads)[..., 0],
        group_weights=identity - inverse @ normal_matrix,
    )


def laplacian(weights: np.ndarray) -> np.ndarray:
    """Make the Laplacian matrix of a weighted graph of agents.

    Args:
        weights: `[..., agent, rival]`: the weight of each pair, which is symmetric.

    Returns:
        `[..., agent, agent]`: each agent's total weight on the diagonal, less the weights.
    """
    total_weights = weights.sum(axis=-1, keepdims=True)
    return total_weights * np.eye(weights.shape[-1]) - weights


def _pair_weights(pairs: RatioSums, mean_leads: np.ndarray) -> np.ndarray:
    """Weigh each `[fit, agent, rival]` pair by its games, over the variance of one game.

    A lopsided pair is weighed as if its games varied by as much as its mean lead. That bounds how
    far one pair can pull the fit, as when a bot always crashes against one rival, which then beats
    `random` in the bot's place.
    """
    variances = _game_variances(pairs, mean_leads)
    has_enough_deals = pairs.samples[0] >= _DEALS_TO_SHOW_A_LOPSIDED_PAIR  # the same in every fit
    least_variances = np.where(has_enough_deals, mean_leads**2, 0.0)
    return pairs.counts / np.maximum(variances, least_variances)


def _game_variances(pairs: RatioSums, mean_leads: np.ndarray) -> np.ndarray:
    """Estimate the variance of the lead in one game, for each `[fit, agent, rival]` pair.

    Each is drawn slightly towards the median pair's, so that a few like results do not look
    precise.
    """
    samples_per_game = pairs.samples / np.maximum(pairs.counts, 1)
    squared_residuals = pairs.squared_residuals(mean_leads).clip(0) * samples_per_game
    freedom = np.maximum(pairs.samples - 1, 0)

    whole_run_variances = squared_residuals[0] / np.maximum(freedom[0], 1)
    measured_variances = whole_run_variances[whole_run_variances > _NO_VARIANCE]
    typical_variance = np.median(measured_variances) if measured_variances.size else 1.0
    return (squared_residuals + _IMAGINED_DEALS * typical_variance) / (freedom + _IMAGINED_DEALS)
