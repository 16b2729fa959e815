"""A user's Python class in a process of its own, where it cannot take a tournament down."""

import dataclasses
import functools
import os
import pickle
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fivecrowns_env.agents.listening import Ending
from fivecrowns_env.agents.outside import bot_clock
from fivecrowns_env.agents.outside.bots.answer_lines import (
    SECONDS_BETWEEN_SIGNS,
    answers_from_pieces,
)
from fivecrowns_env.agents.outside.bots.cell_supervisor import CellSupervisor
from fivecrowns_env.agents.outside.bots.class_requests import (
    BatchLayout,
    LoadRequest,
    Method,
    Request,
    bytes_of,
)
from fivecrowns_env.agents.outside.bots.process_bot import ProcessBot
from fivecrowns_env.agents.outside.bots.view_changes import ViewWriter
from fivecrowns_env.agents.outside.diagnosis import Diagnosis
from fivecrowns_env.agents.outside.faults import (
    BotFault,
    FaultKind,
    server_failed,
    too_slow,
)
from fivecrowns_env.agents.outside.loading.cells import IN_CELL_VARIABLE, NotebookRun
from fivecrowns_env.agents.outside.loading.constructor_options import Signature
from fivecrowns_env.agents.outside.loading.import_scope import callers_import_path
from fivecrowns_env.agents.outside.loading.left_out_cells import LeftOutCell
from fivecrowns_env.agents.outside.outside_bot import Limits, PeakUsage
from fivecrowns_env.agents.outside.processes.bot_process import BotProcess
from fivecrowns_env.agents.outside.workspace import Workspace
from fivecrowns_env.agents.specs import is_notebook
from fivecrowns_env.encodings.base import Encoding
from fivecrowns_env.encodings.registry import ENCODINGS
from fivecrowns_env.errors import AgentError
from fivecrowns_env.exact.positions import Positions
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View

_COMPILE_SECONDS = 600.0  # that each process may spend compiling, off the clock
_SERVER_SECONDS = 600.0  # for our own code to start, which may first have to be compiled
_MOST_TRACEBACK_CHARACTERS = 4000
_FAILURE_KEYS = ("crash", "illegal", "trouble")
_MOVE_KEYS = ("action", "actions")


def _send_batch(process: BotProcess, arrays: list[np.ndarray]) -> None:
    """Ask for a batch of moves, passing the arrays through the shared file if there is one."""
    buffers = [bytes_of(array) for array in arrays]
    is_in_shared_file = False
    if process.shared:
        written = os.pwritev(process.shared.fileno(), buffers, 0)
        is_in_shared_file = written == sum(map(len, buffers))  # a limit on files can cut it short
    shapes = [array.shape for array in arrays]
    dtypes = [array.dtype for array in arrays]
    layout = BatchLayout(shapes, dtypes, is_in_shared_file)
    process.send(Request(Method.ACT_ROWS, layout).to_bytes())
    if not is_in_shared_file:
        for buffer in buffers:
            process.send(buffer)


class ClassBot(ProcessBot):
    """Plays a user's class in a process that runs `class_server`.

    Attributes:
        encoding: The encoding that the class's `act_batch` reads. It is None for a class that is
            asked for one move at a time, and until the process has started.
        classes: The name of the class that plays, and then those of any others that could have.
    """

    def __init__(
        self,
        source: str,
        class_name: str,
        options: dict[str, Any],
        limits: Limits | None,
        workspace: Workspace,
    ) -> None:
        """Describe the bot. Its process starts when it is first wanted.

        Args:
            source: The path of a Python file or a notebook, or a module's dotted name.
            class_name: The class that the spec names, or an empty string to find the only one.
            options: The constructor's keyword arguments.
            limits: The bot's time limits, or None for the defaults.
            workspace: Where the process runs, and whether it is confined.

        Raises:
            AgentError: If a notebook's cell asks for a notebook, which could go on for ever.
        """
        if is_notebook(source) and IN_CELL_VARIABLE in os.environ:
            raise AgentError("a notebook that is being loaded as a bot cannot load a notebook")
        super().__init__(None, limits, workspace)
        import_path = []
        if not workspace.confinement:
            import_path = [os.path.abspath(folder) for folder in callers_import_path()]
        self._request = LoadRequest(source, class_name, options, import_path)
        self._views = ViewWriter()
        self._compile_allowance = _COMPILE_SECONDS
        self.encoding: Encoding | None = None
        self.classes: list[str] = []
        self._survey: Any = None
        self._cells = CellSupervisor(self.limits.startup_seconds)

    @property
    def left_out_cells(self) -> Sequence[LeftOutCell]:
        """The cells that a notebook is run without. Its first start finds them."""
        return self._cells.left_out

    def leave_out(self, cells: Iterable[LeftOutCell], *, is_final: bool) -> None:
        """Skip the cells of a notebook that another process has found to fail.

        Args:
            cells: Those cells.
            is_final: Whether no more may be left out, because others play the bot as it is.
        """
        self._cells.leave_out(cells)
        self._cells.is_settled = is_final

    def start(self) -> BotProcess:
        """Start the bot's process, unless it is running. A notebook may need several starts.

        Returns:
            The running process.

        Raises:
            BotFault: If the class cannot be loaded.
            HarnessError: If the machine is too busy or too full to start the bot.
        """
        if self._process is not None:
            return self._process
        began = self._seconds_without_compiling()
        demands = dataclasses.replace(self.demands)
        tries = 0
        while True:
            try_began = bot_clock.nanoseconds()
            tries += 1
            try:
                return super().start()
            except BotFault:
                if not self._cells.should_start_again(
                    tries, self._seconds_without_compiling() - began
                ):
                    raise
            self.startup_nanoseconds += bot_clock.nanoseconds() - try_began
            self.demands = demands  # what a left-out cell has used is not the bot's

    def check_rules(self, rules: Rules) -> None:
        """Have each later process check these rules, since only a process holds the real agent.

        Args:
            rules: The rules to be played. An agent that cannot play them then fails to start.
        """
        self._request = self._request._replace(rules=rules)

    def act_rows(self, observations: np.ndarray, masks: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Ask the class for a move at each of many tables, within the time of one move.

        Args:
            observations: The tables in the class's encoding, of shape `[tables, features]`.
            masks: Which actions are legal, of shape `[tables, actions]`.
            rows: A record of the type `ROWS` for each table.

        Returns:
            An int64 action for each table, which need not be legal.

        Raises:
            BotFault: If the bot fails in any way. Its process is then stopped.
        """
        with self.closing_on_failure():
            process = self.start()
            self.place = None  # what the bot prints now belongs to no one game
            began = self._seconds_without_compiling()
            process.tally.resume()
            _send_batch(process, [observations, masks, rows])
            actions = np.array(self._await(process, "actions", self.limits.move_seconds))
            self.demands |= PeakUsage(move_seconds=self._seconds_without_compiling() - began)
            if actions.shape != rows.shape or actions.dtype != np.int64:
                raise BotFault(FaultKind.BAD_REPLY, "not one action for each row")
            process.check_usage()
            return actions

    def mixes_moves(self) -> bool:
        """Ask the process whether the class gives the probabilities of its moves.

        Raises:
            BotFault: If the bot fails in any way. Its process is then stopped.
        """
        return self._says_yes(Method.MIXES)

    def states_a_memory(self) -> bool:
        """Ask the process whether it plays a model that carries a state, or raise `BotFault`."""
        return self._says_yes(Method.REMEMBERS)

    def _says_yes(self, question: Method) -> bool:
        """Ask the process a question about its agent, whose reply has the question's name."""
        with self.closing_on_failure():
            process = self.start()
            process.send(Request(question).to_bytes())
            return self._await(process, question.value, self.limits.startup_seconds) is True

    def answers(self, positions: Positions) -> np.ndarray:
        """Ask the class about many positions. Each call of its methods has the time of one move.

        Args:
            positions: The positions, whose views or observations the class's process makes.

        Returns:
            What `answers_of` gives there: an action or a row of probabilities for each position.

        Raises:
            BotFault: If the bot fails in any way. Its process is then stopped.
        """
        with self.closing_on_failure():
            process = self.start()
            if self._unsent_seed is not None:
                self._open_game(process)
            self.place = None
            process.send(Request(Method.ANSWERS, positions).to_bytes())
            seconds = self.limits.move_seconds + SECONDS_BETWEEN_SIGNS
            pieces = []
            reply: dict[str, Any] = {}
            while "answered" not in reply:
                reply = self._await_reply(process, ["answered", "piece", "working"], seconds)
                if "piece" in reply:
                    pieces.append(reply["piece"])
            are_mixed = reply.get("are_mixed") is True
            return answers_from_pieces(pieces, positions.masks, are_mixed=are_mixed)

    def signature(self) -> Signature:
        """Ask the process which options the class's constructor takes.

        Raises:
            BotFault: If the class does not start.
        """
        process = self.start()
        process.send(Request(Method.SIGNATURE).to_bytes())
        return Signature.from_json(self._await(process, "signature", self.limits.startup_seconds))

    def survey(self) -> Any:
        """Import the source in a process, which calls no constructor and is then stopped.

        Returns:
            What `survey_of` found there, as JSON values that the bot could have forged.

        Raises:
            BotFault: If the source cannot be imported.
        """
        self.close()
        self._request = self._request._replace(is_survey=True)
        try:
            self.start()
        finally:
            self.close()
            self._request = self._request._replace(is_survey=False)
        return self._survey

    def _seconds_without_compiling(self) -> float:
        """Read a clock that has stood still whenever this bot was compiling, or not yet loading."""
        return bot_clock.seconds() - self._excused_seconds

    def _greet(self, process: BotProcess) -> None:
        """Have a new process load the class, and learn what kind of agent the class is."""
        self._views = ViewWriter()
        self._compile_allowance = _COMPILE_SECONDS
        notebook = NotebookRun(
            left_out=self._cells.left_out,
            is_confined=self._workspace.confinement is not None,
            is_in_copy=self._workspace.is_copied,
        )
        process.send(pickle.dumps(self._request._replace(notebook=notebook)))
        began = bot_clock.seconds()
        self._await_server(process)
        self._excused_seconds += bot_clock.seconds() - began  # a new Python's start is ours too
        if is_notebook(self._request.source):
            await_reply = functools.partial(self._await_reply, process)
            self._cells.follow(process, await_reply, self._seconds_without_compiling)
        seconds = self.limits.startup_seconds
        if self._request.is_survey:
            self._survey = self._await(process, "survey", seconds)
            return
        self.classes = self._await(process, "classes", seconds)
        self.encoding = ENCODINGS.get(self._await(process, "encoding", seconds))
        self.listens = self._await(process, "listens", seconds)

    def _await_server(self, process: BotProcess) -> None:
        """Wait until a new process is about to import the bot. No earlier failure is the bot's.

        Raises:
            HarnessError: If the process fails.
            BotFault: If the limits of the bot's confinement are too tight even for our own code.
        """
        try:
            self._await(process, "loading", _SERVER_SECONDS)
        except BotFault as fault:
            self.close()
            if fault.kind is FaultKind.OVER_LIMIT:
                raise
            raise server_failed(f"{fault.cause}. {self.last_words()}") from None

    def _send_seed(self, process: BotProcess, seed: int) -> None:
        """Start a new game in the process. The time counts as starting, and not as a move's."""
        began = bot_clock.nanoseconds()
        process.send(Request(Method.RESET, seed).to_bytes())
        self._await(process, "ready", self.limits.startup_seconds)
        self.startup_nanoseconds += bot_clock.nanoseconds() - began

    def _tell(self, process: BotProcess, news: str, ending: Ending) -> None:
        """Call the class's `round_over` or `game_over`, as `news` says, and wait for it."""
        process.send(Request(Method(news), ending).to_bytes())
        self._await(process, "ready", self.limits.move_seconds)

    def _ask(self, process: BotProcess, view: View) -> int:
        """Return the class's action for a view, by the quick way if the reply is soon and plain."""
        seconds = self.limits.move_seconds
        action = process.quick_action(self._views.change_to(view), seconds)
        if action is None:
            return self._await(process, "action", seconds)
        return action

    def _await(self, process: BotProcess, key: str, seconds: float) -> Any:
        """Wait for the reply that has `key`, as `_await_reply` does, and return its value."""
        return self._await_reply(process, [key], seconds)[key]

    def _await_reply(
        self, process: BotProcess, keys: Sequence[str], seconds: float
    ) -> dict[str, Any]:
        """Wait for a reply that has one of the keys, and return the reply.

        The bot has `seconds` for it, with the clock stopped while numba compiles.

        Raises:
            BotFault: If the bot reports a failure, exits or runs out of time.
        """
        deadline = self._seconds_without_compiling() + seconds
        while True:
            seconds_left = deadline - self._seconds_without_compiling()
            reply = self._receive(process, [*keys, "compiling"], seconds_left, seconds)
            if not reply.keys().isdisjoint(keys):
                return reply
            seconds_left = deadline - self._seconds_without_compiling()
            pause = self._await_compiler(process, seconds_left, seconds)
            if keys[0] in _MOVE_KEYS:  # the seat times this move, and leaves out time for starting
                self.startup_nanoseconds += int(pause * 1e9)

    def _await_compiler(self, process: BotProcess, seconds_left: float, limit: float) -> float:
        """Wait until the process has finished compiling, and return the seconds that are excused.

        We have only the process's word that it compiles. So once it has used up its allowance,
        compiling comes out of the `seconds_left` of its time `limit`, like any other work.
        """
        began = bot_clock.seconds()
        self._receive(process, ["compiled"], self._compile_allowance + seconds_left, limit)
        pause = min(bot_clock.seconds() - began, self._compile_allowance)
        self._compile_allowance -= pause
        self._excused_seconds += pause
        return pause

    def _receive(
        self, process: BotProcess, keys: list[str], seconds_left: float, limit: float
    ) -> dict[str, Any]:
        """Wait at most `seconds_left` for a reply that has one of the keys, and return the reply.

        Raises:
            BotFault: If the bot fails instead. A timeout names the whole `limit`, in seconds, and
                the line that the bot had reached.
        """
        try:
            reply = process.receive([*keys, *_FAILURE_KEYS], seconds_left)
        except BotFault as fault:
            if fault.kind is not FaultKind.TIMEOUT:
                raise
            detail = too_slow(limit).detail + process.line_reached()
            raise BotFault(FaultKind.TIMEOUT, detail) from None
        self._raise_if_failure(process, reply)
        return reply

    def _raise_if_failure(self, process: BotProcess, reply: dict[str, Any]) -> None:
        """Raise the failure that a reply reports, if it reports one.

        Raises:
            BotFault: For a crash or an illegal move.
            HarnessError: For trouble in our own code. A confined bot could forge that reply to stop
                a league, so from such a bot it counts as a crash.
        """
        if "trouble" in reply:
            if self._workspace.confinement:
                raise BotFault(FaultKind.CRASH, str(reply["trouble"]))
            raise server_failed(reply["trouble"])
        if "crash" in reply:
            process.check_usage()  # going over a limit may be what made it crash
            self.last_traceback = str(reply.get("traceback", ""))[-_MOST_TRACEBACK_CHARACTERS:]
            diagnosis = Diagnosis.from_json(reply.get("diagnosis"))
            raise BotFault(FaultKind.CRASH, str(reply["crash"]), diagnosis=diagnosis)
        if "illegal" in reply:
            process.check_usage()
            raise BotFault(FaultKind.ILLEGAL_MOVE, str(reply["illegal"]))
