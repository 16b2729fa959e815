"""The few games of each agent that are worth a look: its worst losses and its first faults."""

import heapq
from typing import NamedTuple

import numpy as np

from fivecrowns_env.eval.runs.outcomes import faulted, margins, win_shares
from fivecrowns_env.eval.stats.result_types import Loss

GAMES_SHOWN = 3  # of each agent's worst losses, and of its first faults


class FaultedSeat(NamedTuple):
    """Where a fault happened.

    Attributes:
        game: The game's number, counting from 0.
        seat: The seat that faulted.
    """

    game: int
    seat: int


class NotableGames:
    """Picks each entrant's notable games while a run is read.

    Args:
        entrants: The number of entrants.

    Attributes:
        worst_losses: For each entrant, its heaviest losses in games without a fault, worst first.
        first_faults: For each entrant, its earliest faults.
    """

    def __init__(self, entrants: int) -> None:
        self.worst_losses: list[list[Loss]] = [[] for _ in range(entrants)]
        self.first_faults: list[list[FaultedSeat]] = [[] for _ in range(entrants)]
        self._games_read = 0

    def add(self, outcomes: np.ndarray) -> None:
        """Take in the run's next games.

        Args:
            outcomes: `[deal, game]`: the games, in the order of their numbers.
        """
        games = outcomes.ravel()
        seat_margins = margins(games)  # [game, seat], as are the masks
        has_faulted = faulted(games)
        is_sound_game = ~has_faulted.any(axis=-1, keepdims=True)
        is_sound_loss = (win_shares(games) == 0) & is_sound_game
        for entrant in range(len(self.worst_losses)):
            is_own_seat = (games["entrant"] == entrant) & games["counts"]
            self._add_losses(entrant, is_own_seat & is_sound_loss, seat_margins)
            self._add_faults(entrant, is_own_seat & has_faulted)
        self._games_read += len(games)

    def _add_losses(self, entrant: int, is_loss: np.ndarray, seat_margins: np.ndarray) -> None:
        """Keep the worst of the entrant's earlier losses and of the marked `[game, seat]` ones."""
        games, seats = np.nonzero(is_loss)
        loss_margins = seat_margins[games, seats]
        worst = np.argsort(loss_margins, kind="stable")[:GAMES_SHOWN]
        new_losses = [
            Loss(game=self._games_read + int(games[index]), margin=float(loss_margins[index]))
            for index in worst
        ]
        self.worst_losses[entrant] = heapq.nsmallest(
            GAMES_SHOWN, self.worst_losses[entrant] + new_losses, key=lambda loss: loss.margin
        )

    def _add_faults(self, entrant: int, is_fault: np.ndarray) -> None:
        """Keep the earliest of the marked `[game, seat]` faults, until the entrant has enough."""
        faults = self.first_faults[entrant]
        still_wanted = GAMES_SHOWN - len(faults)
        for game, seat in np.argwhere(is_fault)[:still_wanted].tolist():
            faults.append(FaultedSeat(self._games_read + game, seat))
