"""Follow a notebook's cells from outside its process, to find those that must be left out.

Only a watcher outside can see a cell hang in C or kill its process. And what a failed statement had
already done cannot be undone, so the bot is built only by a start in which nothing has failed.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from fivecrowns_env._util.names import safe_text
from fivecrowns_env.agents.outside.bots.class_requests import GO_AHEAD
from fivecrowns_env.agents.outside.faults import BotFault, FaultKind, too_slow
from fivecrowns_env.agents.outside.loading.left_out_cells import LeftOutCell, Statement, merged
from fivecrowns_env.agents.outside.processes.bot_process import BotProcess

# These four are multiples of the start-up limit.
_QUICK = 0.05  # what a statement may take even when the cells' time is up
_ALL_CELLS = 2  # which those quick statements can never bring the cells beyond
_LATER_START = 3  # for all the cells, so that no later start fails by a hair
_WHOLE_SEARCH = 10  # after which no further start is tried

_MOST_LATER_TRIES = 5  # for cells that fail by chance, such as a test on an unseeded game
_MOST_FAILURES_A_START = 200
_MOST_CHARACTERS = 200  # of a text that the notebook's process sends
_MEASURED_SECONDS = 0.02  # a quicker statement cannot have used much more memory or disk
_KEYS = ("statement", "failed", "cells_run")

# Waits some seconds for a reply with one of the keys, and raises `BotFault` if none comes.
AwaitReply = Callable[[Sequence[str], float], dict[str, Any]]


def _announced(message: object) -> LeftOutCell:
    """Read which statement is about to run, as the record that would leave it out."""
    match message:
        case [int(number), str(first_line), int(line), int(column)]:
            first_line = safe_text(first_line[:_MOST_CHARACTERS])
            return LeftOutCell(number, first_line, "", (Statement(line, column),))
    raise BotFault(FaultKind.BAD_REPLY, "it did not say which statement it had reached")


class CellSupervisor:
    """Times a notebook's statements in each of its starts, and keeps those that are left out.

    The cells share the start-up limit, and a statement that is running when that is up is too slow.
    Each such statement shortens the time of the later ones, so that the search soon ends.

    Args:
        limit_seconds: The bot's start-up limit.

    Attributes:
        left_out: The cells that the next start skips.
        is_settled: Whether `left_out` is final, so that a statement that fails now fails the start.
    """

    def __init__(self, limit_seconds: float) -> None:
        self.left_out: tuple[LeftOutCell, ...] = ()
        self.is_settled = False
        self._limit = limit_seconds
        self._too_slow: list[LeftOutCell] = []
        self._may_start_again = False

    def leave_out(self, cells: Iterable[LeftOutCell]) -> None:
        """Add cells to those that every later start skips."""
        self.left_out = merged([*self.left_out, *cells])

    def should_start_again(self, tries: int, seconds: float) -> bool:
        """Say whether another start may succeed where the last has failed.

        Args:
            tries: How many starts in a row have failed.
            seconds: How long those starts took together.
        """
        may_start_again = self._may_start_again
        self._may_start_again = False
        if self.is_settled and tries >= _MOST_LATER_TRIES:
            return False
        return may_start_again and seconds < _WHOLE_SEARCH * self._limit

    def follow(
        self, process: BotProcess, await_reply: AwaitReply, clock: Callable[[], float]
    ) -> None:
        """Let a new process run its cells, one statement at a time. A clean run settles them.

        Args:
            process: The process, which is about to open the notebook.
            await_reply: The function that waits for the process's replies.
            clock: The bot's clock, in seconds.

        Raises:
            BotFault: If this start cannot give the bot. `should_start_again` says if another may.
        """
        failures: list[str] = []
        reply = await_reply(_KEYS, self._limit)
        began = clock()
        while "cells_run" not in reply:
            statement = _announced(reply.get("statement"))
            statement_began = clock()
            allowance = self._allowance(statement, spent=statement_began - began)
            try:
                reply = self._run_statement(process, await_reply, allowance)
                seconds = clock() - statement_began
                if seconds > _MEASURED_SECONDS:
                    process.check_usage()
            except BotFault as fault:
                self._blame_for_fault(statement, fault)
                raise
            if "failed" in reply:
                failures.append(safe_text(str(reply["failed"])[:_MOST_CHARACTERS]))
                self._blame(statement, failures[-1])
                # Going on finds many failures in one start, but must not cost later cells time.
                was_quick = seconds < _QUICK * self._limit
                if self.is_settled or not was_quick or len(failures) >= _MOST_FAILURES_A_START:
                    break
                reply = await_reply(_KEYS, self._limit)
        if failures:
            raise BotFault(FaultKind.CRASH, failures[0])
        self.is_settled = True

    def _allowance(self, statement: LeftOutCell, spent: float) -> float:
        """Return the seconds that a statement may take, when those before it took `spent`."""
        if self.is_settled:
            return _LATER_START * self._limit - spent
        place = (statement.number, statement.statements)
        earlier_slow = sum((slow.number, slow.statements) < place for slow in self._too_slow)
        share = (self._limit - spent) / (1 + earlier_slow)
        quick = _QUICK * (_ALL_CELLS * self._limit - spent)
        return max(share, quick)

    def _run_statement(
        self, process: BotProcess, await_reply: AwaitReply, seconds: float
    ) -> dict[str, Any]:
        """Let the announced statement run for some seconds, and return the reply that ends it."""
        if seconds <= 0:
            raise too_slow(self._limit)
        process.send(GO_AHEAD)
        return await_reply(_KEYS, seconds)

    def _blame_for_fault(self, statement: LeftOutCell, fault: BotFault) -> None:
        """Blame a statement for running out of time, or for the end of its process."""
        if fault.kind is not FaultKind.TIMEOUT:
            self._blame(statement, fault.detail)
        elif not self.is_settled:
            self._too_slow.append(statement)
            self._blame(statement, f"it took too long. All the cells share {self._limit:g} s")

    def _blame(self, statement: LeftOutCell, why: str) -> None:
        """Ask for another start, which is without this statement unless the cells are settled."""
        self._may_start_again = True
        if not self.is_settled:
            self.leave_out([statement._replace(why=why)])
