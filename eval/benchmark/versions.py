"""Keep all the rows of an agent's score on one version of that agent."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches.evidence import VersionInDoubt
from fivecrowns_env.eval.runs.matches.versions import (
    check_files_beside,
    has_changed_unseen,
    retire_versions,
)
from fivecrowns_env.eval.runs.run import open_run
from fivecrowns_env.eval.runs.storage.database import DATABASE
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.tournament import TournamentSettings


class AgentsRow(NamedTuple):
    """One row of one agent.

    Attributes:
        tournament: The settings of the row's tournament.
        entrant: The agent as that tournament enters it, with its identity.
    """

    tournament: TournamentSettings
    entrant: Entrant

    @property
    def is_stored(self) -> bool:
        """Whether the row has a folder with a database."""
        return self.tournament.out is not None and Path(self.tournament.out, DATABASE).exists()


def settle_version(rows: Sequence[AgentsRow]) -> None:
    """Before any row is played, make a change that is found or declared in one row hold in all.

    Args:
        rows: All the rows of one agent.

    Raises:
        FileError: There is no telling whether the agent has changed, and the user has not said.
    """
    with contextlib.ExitStack() as open_runs:
        row_by_store = {}
        for row in rows:
            if row.is_stored and (row.entrant.can_fault or row.tournament.changed_bot):
                run = open_runs.enter_context(open_run(row.tournament, Watcher()))
                row_by_store[run.store] = row
        if _has_changed_in_any(row_by_store):
            retire_versions({store: row.entrant for store, row in row_by_store.items()})


def _has_changed_in_any(row_by_store: Mapping[Store, AgentsRow]) -> bool:
    """Say whether any row shows that the agent has changed. If none does, raise a row's doubt."""
    doubt = None
    for store, row in row_by_store.items():
        try:
            if has_changed_unseen(store, row.entrant, row.tournament):
                return True
        except VersionInDoubt as error:
            doubt = error
    if doubt is not None:
        raise doubt
    return False


def check_unchanged_since(row: AgentsRow) -> None:
    """Refuse a lone bot that has changed with the files beside it since it played a row.

    Args:
        row: A row that this run has finished, with the entrant as it played.

    Raises:
        FileError: Files have changed, and the bot makes other moves or has no moves to tell by.
    """
    if not row.is_stored:
        return
    with open_run(row.tournament, Watcher()) as run:
        run.store.look_at_run(None)
        check_files_beside(run.store, [row.entrant], [row.entrant])
