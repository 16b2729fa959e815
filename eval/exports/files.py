"""Turn stored games into data: a `.csv` of seats, or an `.npz` of decisions."""

import csv
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fivecrowns_env._util.checks import brief, one_of
from fivecrowns_env._util.files import PathLike, replacing
from fivecrowns_env._util.names import cell_text
from fivecrowns_env.encodings.registry import DEFAULT_ENCODING, encoding_named
from fivecrowns_env.errors import FileError, FiveCrownsError
from fivecrowns_env.eval.exports.decisions import write_decisions
from fivecrowns_env.eval.runs.outcomes import margins, win_shares
from fivecrowns_env.eval.runs.schedule import Schedule
from fivecrowns_env.eval.runs.storage.opening import open_results
from fivecrowns_env.eval.runs.storage.store import StoredDeal

_REPORT_FILES = {f"{n}.csv" for n in ("standings", "head_to_head", "rounds", "seats", "history")}


def export(
    folder: PathLike,
    out: PathLike,
    *,
    encoding: str | None = None,
    agent: str | Sequence[str] | None = None,
    run: int | None = None,
) -> int:
    """Write a tournament's or a league's games to `out`, and return the number of rows.

    `agent` keeps the rows of one name, or of several. `encoding` is for an `.npz`.
    """
    folder, out = Path(os.path.expanduser(folder)), Path(os.path.expanduser(out))
    kind = out.suffix.lower()
    if kind not in (".csv", ".npz"):
        raise FiveCrownsError(
            f"the file must end in .csv, for a row for each seat of each game, or in .npz, for a "
            f"row for each decision, not {brief(out.name)}"
        )
    if kind == ".csv" and encoding is not None:
        raise FiveCrownsError("a .csv has no observations, so an encoding is only for an .npz")
    if out.is_dir():
        raise FileError(f"cannot write {out}: it is a folder")
    if out.name.lower() in _REPORT_FILES and out.resolve().parent == folder.resolve():
        raise FileError(f"{out} is part of that folder's own report. Choose another name.")
    layout = encoding_named(DEFAULT_ENCODING if encoding is None else encoding)
    with open_results(folder, run) as store:
        names = store.schedule.names
        asked = [agent] if isinstance(agent, str) else agent or names
        wanted = np.zeros(len(names), bool)
        wanted[[names.index(one_of("agent", name, names)) for name in asked]] = True
        deals = (deal for deal in store.counted_deals() if _is_wanted(deal, wanted).any())
        if (first := next(deals, None)) is None:
            raise FileError(f"{folder} holds no games{' of that agent' if agent else ''} yet")
        arguments = itertools.chain([first], deals), store.schedule, wanted
        with replacing(out) as partial:
            if kind == ".csv":
                return _write_seats(partial, *arguments)
            return write_decisions(partial, *arguments, layout, folder)


def _is_wanted(deal: StoredDeal, wanted: np.ndarray) -> np.ndarray:
    return wanted[deal.outcomes["entrant"]] & deal.outcomes["counts"]


def _seat_rows(deal: StoredDeal, names: list[str], wanted: np.ndarray) -> Iterator[list[Any]]:
    outcomes = deal.outcomes
    faults = {(fault.rotation, fault.seat): fault.kind for fault in deal.faults}
    luck = outcomes["luck"]["margin"] if deal.has_luck else np.full(outcomes["entrant"].shape, "")
    rounds = outcomes["scores"].transpose(0, 2, 1)
    went_out = (outcomes["went_out"][..., None] == np.arange(len(outcomes))).sum(axis=1)
    columns = rounds.sum(axis=2), margins(outcomes), win_shares(outcomes), luck, went_out
    figures = [column.tolist() for column in (*columns, outcomes["timed_moves"])]
    for rotation, seat in np.argwhere(_is_wanted(deal, wanted)).tolist():
        place = (
            deal.first_game + rotation,
            deal.deal,
            seat,
            names[outcomes["entrant"][rotation, seat]],
        )
        own = (figure[rotation][seat] for figure in figures)
        yield [*place, *own, faults.get((rotation, seat), ""), *rounds[rotation, seat].tolist()]


def _write_seats(
    path: Path, deals: Iterable[StoredDeal], schedule: Schedule, wanted: np.ndarray
) -> int:
    names, count = list(map(cell_text, schedule.names)), 0
    figures = "points", "margin", "win", "luck", "went_out", "moves"
    rounds = (f"round_{number}" for number, _ in enumerate(schedule.rules.rounds, 1))
    # The byte-order mark tells Excel that it is UTF-8.
    with open(path, "w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(["game", "deal", "seat", "agent", *figures, "fault", *rounds])
        for deal in deals:
            rows = list(_seat_rows(deal, names, wanted))
            writer.writerows(rows)
            count += len(rows)
    return count
