"""Running sums of the figures that describe a run, which is read one window of deals at a time.

Each class takes `members`, a `[stratum, member]` array of each stratum's entrants, and
`entrants`, their number in all. Each `Means` is read by entrant.
"""

import math

import numpy as np

from fivecrowns_env.eval.runs.outcomes import (
    adjusted_win_shares,
    faulted,
    leads,
    margins,
    win_shares,
)
from fivecrowns_env.eval.stats.intervals import Estimate
from fivecrowns_env.eval.stats.margins import filled_leads, seat_gaps, seat_margins
from fivecrowns_env.eval.stats.means import Means, pair_keys, sum_by_key
from fivecrowns_env.eval.stats.samples import Samples


def _sum_over_samples(
    keys: np.ndarray, by_sample: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    """Add up `[sample, ...]` values over the deals, and then by their `[stratum, ...]` keys."""
    by_stratum = by_sample.reshape(-1, *keys.shape).sum(axis=0)
    return sum_by_key(keys, by_stratum, shape)


class Counts:
    """How many games, faults, moves and capped rounds a run had.

    Attributes:
        games: `[entrant]`: the games that count for each entrant.
        faults: `[entrant]`: each entrant's faults in those games.
        capped_rounds: `[entrant]`: the rounds of those games that ran into `max_turns`.
        all_games: The games that count for anyone.
        all_moves: The moves of those games.
        all_capped_rounds: The rounds of those games that ran into `max_turns`.
    """

    def __init__(self, members: np.ndarray, entrants: int) -> None:
        self._members = members
        self.games = np.zeros(entrants, int)
        self.faults = np.zeros(entrants, int)
        self.capped_rounds = np.zeros(entrants, int)
        self.all_games = 0
        self.all_moves = 0
        self.all_capped_rounds = 0

    def add(self, samples: Samples) -> None:
        """Count one window of games.

        Args:
            samples: The window.
        """
        outcomes = samples.outcomes
        self.games += self._by_entrant(samples.games)
        self.faults += self._by_entrant(samples.total(faulted(outcomes)))
        self.capped_rounds += self._by_entrant(samples.total(outcomes["capped"][..., None]))
        counts_for_anyone = outcomes["counts"].any(axis=-1)
        self.all_games += int(counts_for_anyone.sum())
        self.all_moves += int(outcomes["moves"][counts_for_anyone].sum())
        self.all_capped_rounds += int(outcomes["capped"][counts_for_anyone].sum())

    def _by_entrant(self, by_member: np.ndarray) -> np.ndarray:
        """Add up `[sample, member]` counts into a whole number for each entrant."""
        return _sum_over_samples(self._members, by_member, self.games.shape).astype(int)


class PlayedMeans:
    """Each entrant's figures as played, in all and for each seat.

    Attributes:
        win_rate: The share of games won.
        points: The entrant's total in a game.
        margin: The other seats' mean total less the entrant's.
        seat_win_rate: The win rate, read by entrant and seat.
        seat_points: The points, read by entrant and seat.
        seat_margin: The margin, read by entrant and seat.
        seconds_per_move: The time of the moves that the entrant made itself.
    """

    def __init__(self, members: np.ndarray, entrants: int) -> None:
        self.win_rate = Means(members, (entrants,))
        self.points = Means(members, (entrants,))
        self.margin = Means(members, (entrants,))
        self.seat_win_rate = Means(members, (entrants,))
        self.seat_points = Means(members, (entrants,))
        self.seat_margin = Means(members, (entrants,))
        self.seconds_per_move = Means(members, (entrants,))

    def add(self, samples: Samples) -> None:
        """Add one window of games to every mean.

        Args:
            samples: The window.
        """
        outcomes = samples.outcomes
        wins = win_shares(outcomes)  # [sample, game, seat], as are the next two
        points = outcomes["scores"].sum(axis=2)
        margin = margins(outcomes)
        self.win_rate.add(samples.total(wins), samples.games)
        self.points.add(samples.total(points), samples.games)
        self.margin.add(samples.total(margin), samples.games)

        players = wins.shape[-1]
        games_in_a_seat = samples.games[..., None] / players  # the seats are rotated
        self.seat_win_rate.add(samples.total_by_seat(wins), games_in_a_seat)
        self.seat_points.add(samples.total_by_seat(points), games_in_a_seat)
        self.seat_margin.add(samples.total_by_seat(margin), games_in_a_seat)

        seconds = samples.total(outcomes["nanoseconds"] / 1e9)
        self.seconds_per_move.add(seconds, samples.total(outcomes["timed_moves"]))


class RoundMeans:
    """Each entrant's figures for each round, read by entrant and round.

    Games in which the entrant faulted are left out, since `random` then played its rounds.

    Attributes:
        points: The points that the entrant was left with.
        went_out_rate: How often the entrant went out first.
        zero_rate: How often the entrant scored nothing.
    """

    def __init__(self, members: np.ndarray, entrants: int) -> None:
        self.points = Means(members, (entrants,))
        self.went_out_rate = Means(members, (entrants,))
        self.zero_rate = Means(members, (entrants,))

    def add(self, samples: Samples) -> None:
        """Add one window of games to every mean.

        Args:
            samples: The window.
        """
        outcomes = samples.outcomes
        is_sound = ~faulted(outcomes)  # [sample, game, seat]
        sound_games = samples.total(is_sound)[..., None]
        scores = outcomes["scores"]  # [sample, game, round, seat], as is the next
        went_out = outcomes["went_out"][..., None] == np.arange(scores.shape[-1])
        for means, values in (
            (self.points, scores),
            (self.went_out_rate, went_out),
            (self.zero_rate, scores == 0),
        ):
            sound_values = np.where(is_sound[:, :, None, :], values, 0)
            means.add(samples.total_by_round(sound_values), sound_games)


class LuckMeans:
    """Each entrant's luck, and its win rate without that luck.

    Attributes:
        luck: The points of margin that the cards gave.
        adjusted_win_rate: The share of games won, less the share that the cards gave.
    """

    def __init__(self, members: np.ndarray, entrants: int) -> None:
        self.luck = Means(members, (entrants,))
        self.adjusted_win_rate = Means(members, (entrants,))

    def add(self, samples: Samples) -> None:
        """Add one window of games to both means.

        Args:
            samples: The window.
        """
        outcomes = samples.outcomes
        self.luck.add(samples.total(outcomes["luck"]["margin"]), samples.games)
        self.adjusted_win_rate.add(samples.total(adjusted_win_shares(outcomes)), samples.games)


class MarginMeans:
    """Each entrant's margin with faults, as `margins.py` defines it.

    Pass every window to `add`. If anyone faulted, then pass every window to `add_charges` too,
    which needs the mean leads of the whole run.

    Args:
        members: `[stratum, member]`: each stratum's entrants.
        entrants: The number of entrants.
        forfeit: The least that a fault costs, in points.
        adjusted: Whether to take the luck out.
    """

    def __init__(
        self, members: np.ndarray, entrants: int, forfeit: float, *, adjusted: bool
    ) -> None:
        self._members = members
        self._forfeit = forfeit
        self._adjusted = adjusted
        self._leads = Means(members, (entrants,))
        self._measured_games = np.zeros(entrants)
        self._charged_leads = Means(members, (entrants,))
        self._has_charges = False

    def add(self, samples: Samples) -> None:
        """Add one window's leads over the rivals that did not fault.

        Args:
            samples: The window.
        """
        seats = seat_margins(samples.outcomes, self._forfeit, adjusted=self._adjusted)
        measured_games = samples.total(seats.is_measured)
        self._leads.add(samples.total(seats.lead), measured_games)
        shape = self._measured_games.shape
        self._measured_games += _sum_over_samples(self._members, measured_games, shape)

    def add_charges(self, samples: Samples, games: np.ndarray) -> None:
        """Add one window's leads again, this time less the charges for faults.

        Args:
            samples: The window.
            games: `[entrant]`: each entrant's games in the whole run.
        """
        # An entrant with no measured game has no margin, so any finite numbers will do for it.
        mean_leads = np.nan_to_num([self._leads.of(entrant).mean for entrant in range(len(games))])
        measured_shares = np.maximum(self._measured_games, 1) / np.maximum(games, 1)

        seated = samples.outcomes["entrant"]
        seats = seat_margins(samples.outcomes, self._forfeit, adjusted=self._adjusted)
        seat_leads = filled_leads(
            leads=seats.lead,
            measured_games=seats.is_measured,
            games=np.ones(seated.shape),
            mean_lead=mean_leads[seated],
            measured_share=measured_shares[seated],
        )
        self._charged_leads.add(samples.total(seat_leads - seats.charge), samples.games)
        self._has_charges = True

    def of(self, entrant: int) -> Estimate:
        """Read one entrant's margin.

        Args:
            entrant: The entrant's number.

        Returns:
            The margin, whose mean is NaN if no game had a rival that did not fault.
        """
        lead = self._leads.of(entrant)
        if math.isnan(lead.mean) or not self._has_charges:
            return lead
        return self._charged_leads.of(entrant).resting_on(lead.samples)


class PairMeans:
    """Each pair's figures in the games that they shared, read by entrant and rival.

    Args:
        members: `[stratum, member]`: each stratum's entrants.
        entrants: The number of entrants.
        forfeit: The least that a fault costs, in points.
        adjusted: Whether luck was measured. If not, `adjusted_gap` stays empty.

    Attributes:
        wins: `[entrant, rival]`: how often the entrant finished above the rival. A tie is a half.
        score: Those wins as a share of the games.
        margin: The rival's total less the entrant's, as played.
        adjusted_gap: The same without the luck, and with each paying for its own faults.
    """

    def __init__(
        self, members: np.ndarray, entrants: int, forfeit: float, *, adjusted: bool
    ) -> None:
        self._pairs = pair_keys(members, entrants)
        self._forfeit = forfeit
        self._adjusted = adjusted
        self.wins = np.zeros((entrants, entrants))
        self.score = Means(self._pairs, self.wins.shape)
        self.margin = Means(self._pairs, self.wins.shape)
        self.adjusted_gap = Means(self._pairs, self.wins.shape)

    def add(self, samples: Samples) -> None:
        """Add one window of games to every figure.

        Args:
            samples: The window.
        """
        outcomes = samples.outcomes
        meetings = samples.pair_total(1)  # [sample, member, member], as is the next
        wins = samples.pair_wins()
        self.wins += _sum_over_samples(self._pairs, wins, self.wins.shape)
        self.score.add(wins, meetings)
        self.margin.add(samples.pair_total(leads(outcomes, adjusted=False)), meetings)
        if self._adjusted:
            gaps = seat_gaps(outcomes, self._forfeit, adjusted=True)
            self.adjusted_gap.add(samples.pair_total(gaps), meetings)
