"""Each agent's standing in every table that a folder has had."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.stats.figures import UNKNOWN, Figure
from fivecrowns_env.eval.stats.json_form import INLINE
from fivecrowns_env.eval.stats.result_types import HistoryRow

_BotVersion = tuple[str, str | None]  # a bot's name and its identity


@dataclass(frozen=True)
class PastStanding:
    """One agent's standing in one of a folder's tables.

    Attributes:
        run: The table's place in the history, counted from 0.
        time: When the table was made.
        row: The agent's rank and figure in the table.
    """

    run: int
    time: str
    row: HistoryRow = field(metadata=INLINE)


@dataclass(frozen=True)
class History:
    """All the tables that a folder has had.

    Attributes:
        tables: The number of tables.
        by_name: Each agent's standings, oldest first. Agents that have left are here too.
    """

    tables: int
    by_name: Mapping[str, Sequence[PastStanding]]

    def of(self, name: str) -> Sequence[PastStanding]:
        """Find one agent's standings.

        Args:
            name: The agent's name.

        Returns:
            The standings, oldest first. There are none for a name that was never in a table.
        """
        return self.by_name.get(name, [])


def read_history(store: Store) -> History:
    """Read the tables that a run's folder has had so far.

    Args:
        store: The run's store.

    Returns:
        The history, in which no withdrawn bot has a rank.
    """
    withdrawn_versions = {
        (past.entrant.name, past.entrant.shown_identity)
        for past in store.past_entrants()
        if past.was_withdrawn
    }
    tables = store.history()
    by_name = defaultdict(list)
    for run, table in enumerate(tables):
        rows = [_history_row(fields) for fields in table["standings"]]
        for row in _with_withdrawn_unranked(rows, withdrawn_versions):
            by_name[row.name].append(PastStanding(run, table["time"], row))
    return History(len(tables), dict(by_name))


def _history_row(fields: Mapping[str, Any]) -> HistoryRow:
    """Turn one row of a stored table from JSON into its type."""
    return HistoryRow(
        rank=fields["rank"],
        of=fields["of"],
        name=fields["name"],
        identity=fields["identity"],
        games=fields["games"],
        faults=fields["faults"],
        ranked_by=fields["ranked_by"],
        figure=Figure(fields["figure"], *fields["figure_ci"]),
    )


def _with_withdrawn_unranked(
    rows: Sequence[HistoryRow], withdrawn_versions: set[_BotVersion]
) -> list[HistoryRow]:
    """Take the rank and figure from a table's withdrawn bots, which older releases ranked last.

    A stored row does not say that its bot was withdrawn. We know such a row by a version that was
    withdrawn at some time, and that had faulted in most of its games when the table was made.
    """
    unranked_names = set()
    for row in rows:
        mostly_faulted = 2 * row.faults > row.games
        was_withdrawn = (row.name, row.identity) in withdrawn_versions and mostly_faulted
        if row.rank is None or was_withdrawn:
            unranked_names.add(row.name)
    ranked_count = len(rows) - len(unranked_names)
    corrected_rows = []
    for row in rows:
        if row.name in unranked_names:
            row = dataclasses.replace(row, rank=None, figure=UNKNOWN)
        corrected_rows.append(dataclasses.replace(row, of=ranked_count))
    return corrected_rows
