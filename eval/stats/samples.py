"""What each sample of games says about each entrant in it."""

import numpy as np
from numpy.typing import ArrayLike

from fivecrowns_env.eval.runs.outcomes import standings
from fivecrowns_env.eval.stats.means import pair_keys


def _sum_in_each_sample(keys: np.ndarray, values: ArrayLike, key_count: int) -> np.ndarray:
    """Add up values by their `[sample, ...]` keys, into a `[sample, key]` array."""
    sample_count = len(keys)
    keys_by_sample = keys.reshape(sample_count, -1).astype(np.int64)
    cells = keys_by_sample + key_count * np.arange(sample_count)[:, None]
    weights = np.broadcast_to(values, keys.shape)
    sums = np.bincount(cells.ravel(), weights.ravel(), minlength=sample_count * key_count)
    return sums.reshape(sample_count, key_count)


class Samples:
    """A window of games, cut into samples: the games of one stratum on one deal.

    A *member* is a position in the stratum's list of entrants.

    Args:
        outcomes: `[deal, game]`: the games.
        members: `[stratum, member]`: each stratum's entrants, in rising order.

    Attributes:
        outcomes: `[sample, game]`: the same games.
        games: `[sample, member]`: the number of games that count for each member.
    """

    def __init__(self, outcomes: np.ndarray, members: np.ndarray) -> None:
        strata, self._member_count = members.shape
        self.outcomes = outcomes.reshape(len(outcomes) * strata, -1)
        seated = self.outcomes["entrant"]  # [sample, game, seat]
        if strata == 1:
            self._seated_members = seated
        else:  # a stratum is a line-up, so a member is an entrant's rank among those at the table
            self._seated_members = seated.argsort(axis=-1).argsort(axis=-1)
        self.games = self.total(1)

    def total(self, by_seat: ArrayLike) -> np.ndarray:
        """Add up a value over the games that count for each member.

        Args:
            by_seat: `[sample, game, seat]`, or anything that broadcasts to that.

        Returns:
            `[sample, member]`: the sums.
        """
        counted_values = by_seat * self.outcomes["counts"]
        return _sum_in_each_sample(self._seated_members, counted_values, self._member_count)

    def total_by_round(self, by_round_and_seat: np.ndarray) -> np.ndarray:
        """Add up a value for each round apart, over the games that count for each member.

        Args:
            by_round_and_seat: `[sample, game, round, seat]`: the values.

        Returns:
            `[sample, member, round]`: the sums.
        """
        rounds = np.moveaxis(by_round_and_seat, 2, 0)
        return np.stack([self.total(by_seat) for by_seat in rounds], axis=2)

    def total_by_seat(self, by_seat: np.ndarray) -> np.ndarray:
        """Add up a value for each seat apart, over the games that count for each member.

        Args:
            by_seat: `[sample, game, seat]`: the values.

        Returns:
            `[sample, member, seat]`: the sums.
        """
        one_seat_masks = np.eye(by_seat.shape[-1])
        return np.stack([self.total(by_seat * mask) for mask in one_seat_masks], axis=2)

    def pair_total(self, by_seat_pair: ArrayLike) -> np.ndarray:
        """Add up a value over the games that count for both members of each pair.

        Args:
            by_seat_pair: `[sample, game, seat, rival]`, or anything that broadcasts to that.

        Returns:
            `[sample, member, member]`: the sums, which are 0 between a member and itself.
        """
        members = self._member_count
        counts = self.outcomes["counts"]
        counts_for_both = counts[..., :, None] & counts[..., None, :]
        pairs = pair_keys(self._seated_members, members)
        sums = _sum_in_each_sample(pairs, by_seat_pair * counts_for_both, members**2)
        return np.where(np.eye(members, dtype=bool), 0.0, sums.reshape(-1, members, members))

    def pair_wins(self) -> np.ndarray:
        """Count how often each member finished above each other one. A tie counts as a half.

        Returns:
            `[sample, member, member]`: the wins of the first member over the second.
        """
        finish = standings(self.outcomes)  # lower is better
        own_finish = finish[..., :, None]
        rivals_finish = finish[..., None, :]
        is_tie = own_finish == rivals_finish
        return self.pair_total(np.where(is_tie, 0.5, own_finish < rivals_finish))
