"""The one margin, and what a fault costs.

Every game counts as it was played, and each fault is charged to the bot that made it. Leaving a
bot's faulted games out could help it, since it may fault just where it plays badly.

- A bot's *margin* is its mean lead over the rivals that did not fault, less its mean charge over
  all its games. So it cannot gain by its own fault, nor by beating `random` in a rival's place.
- A *gap* between two bots is their lead as played, with each paying its own charges.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fivecrowns_env.eval.runs.outcomes import faulted, leads, margins
from fivecrowns_env.eval.stats.intervals import Estimate


def charge_for(lead: np.ndarray, forfeit: float) -> np.ndarray:
    """Work out what a bot pays for a fault: the forfeit, and any lead that it had in that game.

    So a bot that faults loses the game by at least the forfeit, and no fault is free.

    Args:
        lead: The bot's lead in each of the games, as played, which is negative if it was behind.
        forfeit: The least that a fault costs, in points.

    Returns:
        The charge for each game, in points.
    """
    return forfeit + np.maximum(lead, 0)


def fault_charges(outcomes: np.ndarray, forfeit: float) -> np.ndarray:
    """Work out what each seat of each game pays for its own fault.

    Args:
        outcomes: An array of games, of any shape.
        forfeit: The least that a fault costs, in points.

    Returns:
        `[..., seat]`: the charge in points, which is 0 for a seat that did not fault.
    """
    return np.where(faulted(outcomes), charge_for(margins(outcomes), forfeit), 0.0)


def seat_gaps(outcomes: np.ndarray, forfeit: float, *, adjusted: bool) -> np.ndarray:
    """Work out the gap between each two seats: the lead as played, after both pay their charges.

    Args:
        outcomes: An array of games, of any shape.
        forfeit: The least that a fault costs, in points.
        adjusted: Whether to take the luck out.

    Returns:
        `[..., seat, rival]`: the points by which the seat is ahead of the rival.
    """
    charges = fault_charges(outcomes, forfeit)
    own_charge = charges[..., :, None]
    rivals_charge = charges[..., None, :]
    return leads(outcomes, adjusted=adjusted) - own_charge + rivals_charge


def gaps_by_game(
    outcomes: np.ndarray, entrant: int, forfeit: float, *, adjusted: bool
) -> np.ndarray:
    """Work out one entrant's mean gap to the other seats, in each game.

    Args:
        outcomes: An array of games, of any shape. The entrant has a seat in every one.
        entrant: The entrant's number.
        forfeit: The least that a fault costs, in points.
        adjusted: Whether to take the luck out.

    Returns:
        The points by which the entrant is ahead, in the shape of `outcomes`.
    """
    rivals = outcomes["entrant"].shape[-1] - 1
    mean_gaps = seat_gaps(outcomes, forfeit, adjusted=adjusted).sum(axis=-1) / rivals  # [..., seat]
    return mean_gaps.sum(axis=-1, where=outcomes["entrant"] == entrant)


class SeatMargins(NamedTuple):
    """The parts of the margin, for each seat of each game. All have the shape `[..., seat]`.

    Attributes:
        lead: The seat's mean lead as played over the rivals that did not fault, or 0 with none.
        is_measured: Whether the seat had such a rival.
        charge: What the seat pays for a fault of its own.
    """

    lead: np.ndarray
    is_measured: np.ndarray
    charge: np.ndarray


def seat_margins(outcomes: np.ndarray, forfeit: float, *, adjusted: bool) -> SeatMargins:
    """Work out what each seat of each game adds to its bot's margin.

    Args:
        outcomes: An array of games, of any shape.
        forfeit: The least that a fault costs, in points.
        adjusted: Whether to take the luck out.

    Returns:
        Each seat's lead and charge. Nothing but the charge depends on the seat's own fault.
    """
    players = outcomes["entrant"].shape[-1]
    is_sound = outcomes["counts"] & ~faulted(outcomes)  # [..., seat]
    is_sound_rival = is_sound[..., None, :] & ~np.eye(players, dtype=bool)  # [..., seat, rival]
    sound_rivals = is_sound_rival.sum(axis=-1)
    summed_leads = leads(outcomes, adjusted=adjusted).sum(axis=-1, where=is_sound_rival)
    return SeatMargins(
        lead=summed_leads / np.maximum(sound_rivals, 1),
        is_measured=sound_rivals > 0,
        charge=fault_charges(outcomes, forfeit),
    )


def filled_leads(
    leads: np.ndarray,
    measured_games: np.ndarray,
    games: np.ndarray,
    mean_lead: float | np.ndarray,
    measured_share: float | np.ndarray,
) -> np.ndarray:
    """Restate sums of leads over the measured games as sums over all games.

    Leads and charges are means over different games, but an interval needs one number for each
    sample. So each game gets the bot's mean lead, and each measured game adds its distance from
    that mean, scaled up to stand for the unmeasured games too. The mean and its error stay the
    same. Where every game is measured, the sums are returned unchanged.

    Args:
        leads: Each sample's sum of leads.
        measured_games: Each sample's number of games with a rival that did not fault.
        games: Each sample's number of games.
        mean_lead: The bot's mean lead in the whole run.
        measured_share: The share of the bot's games in the whole run that were measured.

    Returns:
        Each sample's restated sum.
    """
    games_stood_for = measured_games / measured_share
    return leads / measured_share + (games - games_stood_for) * mean_lead


@dataclass(frozen=True)
class MarginSums:
    """One bot's sums on each deal, from which its margin follows. All have the shape `[deal]`.

    Attributes:
        leads: The sum of its leads over rivals that did not fault.
        measured_games: The number of its games that had such a rival.
        charges: The sum of what it pays for its own faults.
        games: The number of its games.
        faults: The number of its faults.
    """

    leads: np.ndarray
    measured_games: np.ndarray
    charges: np.ndarray
    games: np.ndarray
    faults: np.ndarray

    @classmethod
    def joined(cls, parts: Iterable["MarginSums"]) -> "MarginSums":
        """Join the sums of several windows of deals.

        Args:
            parts: The sums of one bot, in the order of the deals.

        Returns:
            The sums of all those deals.
        """
        parts = list(parts)
        return cls(
            leads=np.concatenate([part.leads for part in parts]),
            measured_games=np.concatenate([part.measured_games for part in parts]),
            charges=np.concatenate([part.charges for part in parts]),
            games=np.concatenate([part.games for part in parts]),
            faults=np.concatenate([part.faults for part in parts]),
        )

    def by_deal(self) -> np.ndarray:
        """Give one value for each deal, so that two bots can be compared deal by deal.

        Returns:
            `[deal]`: values whose mean is the bot's margin. A deal that the bot did not play is
            NaN, and so is every deal if no game had a rival that did not fault.
        """
        all_measured = self.measured_games.sum()
        if all_measured == 0:
            return np.full(len(self.games), np.nan)
        mean_lead = self.leads.sum() / all_measured
        measured_share = all_measured / self.games.sum()
        leads = filled_leads(self.leads, self.measured_games, self.games, mean_lead, measured_share)
        totals = leads - self.charges
        was_played = self.games > 0
        margin = totals.sum() / self.games.sum()
        usual_games = self.games[was_played].mean()
        # A deal with more games than usual has more say in the margin.
        values = (totals + (usual_games - self.games) * margin) / usual_games
        return np.where(was_played, values, np.nan)

    def estimate(self) -> Estimate:
        """Estimate the bot's margin, as a tournament on the same games gives it.

        Returns:
            The margin in points a game. Its mean is NaN if no game had a rival that did not fault.
        """
        measured_deals = int(np.count_nonzero(self.measured_games))
        return Estimate.of(self.by_deal()).resting_on(measured_deals)


def margin_sums(
    outcomes: np.ndarray, is_own: np.ndarray, forfeit: float, *, adjusted: bool
) -> MarginSums:
    """Add up one bot's leads and charges on each deal.

    Args:
        outcomes: `[deal, game]`: the games.
        is_own: `[deal, game, seat]`: whether the bot had that seat.
        forfeit: The least that a fault costs, in points.
        adjusted: Whether to take the luck out.

    Returns:
        The sums over those of the bot's games that count.
    """
    seats = seat_margins(outcomes, forfeit, adjusted=adjusted)
    is_counted = is_own & outcomes["counts"]
    games_and_seats = (1, 2)
    return MarginSums(
        leads=seats.lead.sum(axis=games_and_seats, where=is_counted),
        measured_games=seats.is_measured.sum(axis=games_and_seats, where=is_counted),
        charges=seats.charge.sum(axis=games_and_seats, where=is_counted),
        games=is_counted.sum(axis=games_and_seats),
        faults=faulted(outcomes).sum(axis=games_and_seats, where=is_counted),
    )


def margin_of(
    windows: Iterable[np.ndarray], entrant: int, forfeit: float, *, adjusted: bool
) -> MarginSums:
    """Add up one entrant's leads and charges on each deal of a whole run.

    Args:
        windows: The run's `[deal, game]` arrays of games, in order.
        entrant: The entrant's number.
        forfeit: The least that a fault costs, in points.
        adjusted: Whether to take the luck out.

    Returns:
        The sums, whose `estimate()` is the entrant's margin.
    """
    return MarginSums.joined(
        margin_sums(outcomes, outcomes["entrant"] == entrant, forfeit, adjusted=adjusted)
        for outcomes in windows
    )
