"""Write a `.csv` with a row for each seat of each stored game."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from fivecrowns_env._util.names import cell_text
from fivecrowns_env.eval.runs.outcomes import margins, win_shares
from fivecrowns_env.eval.runs.schedule import Schedule
from fivecrowns_env.eval.runs.storage.store import StoredDeal

_COLUMNS = (
    *("game", "deal", "seat", "agent"),
    *("points", "margin", "win", "luck", "went_out", "moves", "fault"),
)


def write_seats(
    path: Path, deals: Iterable[StoredDeal], schedule: Schedule, is_wanted: np.ndarray
) -> int:
    """Write a CSV file with a row for each seat of each game, for the wanted entrants.

    Args:
        path: The file to write.
        deals: The stored games, which are read once and one deal at a time.
        schedule: The run's schedule, which gives the names and the rounds.
        is_wanted: `[entrant]`: whether the entrant gets rows.

    Returns:
        The number of rows, without the header.
    """
    names = [cell_text(name) for name in schedule.names]
    round_columns = [f"round_{number}" for number in range(1, len(schedule.rules.rounds) + 1)]
    row_count = 0
    # The byte-order mark tells Excel that the file is UTF-8.
    with open(path, "w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow([*_COLUMNS, *round_columns])
        for deal in deals:
            rows = list(_seat_rows(deal, names, is_wanted))
            writer.writerows(rows)
            row_count += len(rows)
    return row_count


def wanted_seats(deal: StoredDeal, is_wanted: np.ndarray) -> np.ndarray:
    """Find the seats of a deal's games that an export keeps.

    Args:
        deal: One line-up's games on one deal.
        is_wanted: `[entrant]`: whether the entrant gets rows.

    Returns:
        `[rotation, seat]`: whether a wanted entrant sat there, in a game that counts for it.
    """
    return is_wanted[deal.outcomes["entrant"]] & deal.outcomes["counts"]


def _seat_rows(
    deal: StoredDeal, names: Sequence[str], is_wanted: np.ndarray
) -> Iterator[list[str | float]]:
    """Yield a row for each wanted seat of a deal's games: `_COLUMNS`, then each round's points."""
    outcomes = deal.outcomes
    seats = np.arange(outcomes["entrant"].shape[1])
    # Each of these lists is indexed by rotation and then by seat.
    entrants = outcomes["entrant"].tolist()
    points_by_round = outcomes["scores"].transpose(0, 2, 1).tolist()
    margin = margins(outcomes).tolist()
    win_share = win_shares(outcomes).tolist()
    luck = outcomes["luck"]["margin"].tolist()
    rounds_out = (outcomes["went_out"][..., None] == seats).sum(axis=1).tolist()
    own_moves = outcomes["timed_moves"].tolist()
    fault_kinds = {(fault.rotation, fault.seat): fault.kind for fault in deal.faults}
    for rotation, seat in np.argwhere(wanted_seats(deal, is_wanted)).tolist():
        yield [
            deal.first_game + rotation,
            deal.deal,
            seat,
            names[entrants[rotation][seat]],
            sum(points_by_round[rotation][seat]),
            margin[rotation][seat],
            win_share[rotation][seat],
            luck[rotation][seat] if deal.has_luck else "",
            rounds_out[rotation][seat],
            own_moves[rotation][seat],
            fault_kinds.get((rotation, seat), ""),
            *points_by_round[rotation][seat],
        ]
