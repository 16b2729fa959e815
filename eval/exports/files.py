"""Turn stored games into data: a `.csv` of seats, or an `.npz` of decisions."""

import itertools
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fivecrowns_env._util.checks import brief, one_of
from fivecrowns_env._util.files import PathLike, replacing
from fivecrowns_env.encodings.registry import DEFAULT_ENCODING, encoding_named
from fivecrowns_env.errors import FileError, FiveCrownsError
from fivecrowns_env.eval.exports.decisions import DamagedGameError, write_decisions
from fivecrowns_env.eval.exports.seats import wanted_seats, write_seats
from fivecrowns_env.eval.runs.storage.opening import open_results

_REPORT_FILES = {"standings.csv", "head_to_head.csv", "rounds.csv", "seats.csv", "history.csv"}


def export(
    folder: PathLike,
    out: PathLike,
    *,
    encoding: str | None = None,
    agent: str | Sequence[str] | None = None,
    run: int | None = None,
) -> int:
    """Write a tournament's or a league's games to `out`, and return the number of rows.

    Args:
        folder: The run's folder.
        out: A `.csv` file, for a row for each seat of each game, or an `.npz` file, for a row for
            each decision. An existing file is replaced only once the new one is whole.
        encoding: The encoding of an `.npz` file's observations. The default is `features-v1`.
        agent: The name of the agent whose rows are wanted, or several names. The default is all.
        run: An earlier set of entrants whose games are wanted, counted from 1. The default is the
            latest set.

    Returns:
        The number of rows that were written.

    Raises:
        FiveCrownsError: If the file's ending, the encoding or an agent's name is unknown.
        FileError: If the folder is damaged or holds no such games, or `out` cannot be written.
    """
    folder = Path(os.path.expanduser(folder))
    out = Path(os.path.expanduser(out))
    _check_destination(out, folder)
    is_csv = out.suffix.lower() == ".csv"
    if is_csv and encoding is not None:
        raise FiveCrownsError("a .csv has no observations, so an encoding is only for an .npz")
    chosen_encoding = encoding_named(DEFAULT_ENCODING if encoding is None else encoding)
    with open_results(folder, run) as store:
        is_wanted = _wanted_entrants(agent, store.schedule.names)
        deals = (deal for deal in store.counted_deals() if wanted_seats(deal, is_wanted).any())
        first_deal = next(deals, None)
        if first_deal is None:
            games = "games of that agent" if agent else "games"
            raise FileError(f"{folder} holds no {games} yet")
        all_deals = itertools.chain([first_deal], deals)
        with replacing(out) as partial:
            if is_csv:
                return write_seats(partial, all_deals, store.schedule, is_wanted)
            try:
                return write_decisions(
                    partial, all_deals, store.schedule, is_wanted, chosen_encoding
                )
            except DamagedGameError as error:
                raise FileError(f"{folder} is damaged: {error}") from None


def _check_destination(out: Path, folder: Path) -> None:
    """Refuse to export to a file of an unknown kind, to a folder, or over the run's own report."""
    if out.suffix.lower() not in (".csv", ".npz"):
        raise FiveCrownsError(
            f"the file must end in .csv, for a row for each seat of each game, or in .npz, for a "
            f"row for each decision, not {brief(out.name)}"
        )
    if out.is_dir():
        raise FileError(f"cannot write {out}: it is a folder")
    if out.name.lower() in _REPORT_FILES and out.resolve().parent == folder.resolve():
        raise FileError(f"{out} is part of that folder's own report. Choose another name.")


def _wanted_entrants(agent: str | Sequence[str] | None, names: list[str]) -> np.ndarray:
    """Return, for each of `names`, whether `agent` asks for it. No agent at all asks for everyone.

    Raises:
        FiveCrownsError: If `agent` has a name that is not among `names`.
    """
    asked_names = [agent] if isinstance(agent, str) else agent
    is_wanted = np.zeros(len(names), bool)
    for name in asked_names or names:
        is_wanted[names.index(one_of("agent", name, names))] = True
    return is_wanted
