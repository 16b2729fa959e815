"""What a class and a program have in common as bots: each plays in a process of its own."""

import contextlib
import os
import time
from collections.abc import Iterator
from typing import Any

from fivecrowns_env.agents.listening import Ending, Relay
from fivecrowns_env.agents.outside import bot_clock
from fivecrowns_env.agents.outside.diagnosis import Reason, diagnose, diagnose_output
from fivecrowns_env.agents.outside.faults import BotFault, FaultKind, Stage, shortages_as_ours
from fivecrowns_env.agents.outside.outside_bot import Limits, OutsideBot, PeakUsage
from fivecrowns_env.agents.outside.processes.bot_process import BotProcess
from fivecrowns_env.agents.outside.workspace import Workspace
from fivecrowns_env.view import View

_SLOW_SECONDS = 0.02  # a quicker move cannot have used much more memory or disk


class ProcessBot(OutsideBot, Relay):
    """A bot in a process, which starts when it is first wanted and is stopped after any failure.

    A subclass supplies the protocol, in `_greet`, `_send_seed`, `_ask` and `_tell`.

    Args:
        command: The program and its arguments, or None to host a class.
        limits: The bot's time limits, or None for the default ones.
        workspace: Where the bot runs, or None for the current folder with the user's rights.

    Attributes:
        listens: Whether the bot wants to hear how rounds end, which is assumed until it starts.
    """

    def __init__(
        self, command: list[str] | None, limits: Limits | None, workspace: Workspace | None
    ) -> None:
        super().__init__(limits)
        self._command = command
        self._workspace = workspace or Workspace(os.getcwd())
        self._process: BotProcess | None = None
        self._unsent_seed: int | None = 0  # of a game that the process has not yet been told of
        self._excused_seconds = 0.0  # a subclass adds the time of Python's start and of numba
        self.listens = True

    def __getstate__(self) -> dict[str, Any]:
        """Leave the running process out of a pickle, so that the copy starts its own."""
        return vars(self) | {"_process": None}

    def reset(self, seed: int) -> None:
        """Begin a new game. The process is given the seed just before it is next needed."""
        self._unsent_seed = seed

    def start(self) -> BotProcess:
        """Start the bot's process and greet the bot, unless the process is running already.

        Returns:
            The running process.

        Raises:
            BotFault: If the bot cannot be run, or fails before it has answered the greeting.
            HarnessError: If the machine is too busy or too full to start the bot.
        """
        if self._process is not None:
            return self._process
        began = bot_clock.nanoseconds()
        self._process = process = self._launch()
        try:
            with self.closing_on_failure():
                self._greet_and_measure(process)
        except BotFault as fault:
            raise fault.during(Stage.START_UP) from None
        self.startup_nanoseconds += bot_clock.nanoseconds() - began
        return process

    def _launch(self) -> BotProcess:
        """Start a process for the bot. Failing to is a fault, unless the machine has run short."""
        try:
            with shortages_as_ours():
                return BotProcess(self._command, self._workspace, self.note)
        except OSError as error:
            detail = f"cannot run it: {error.strerror}"
            raise BotFault(FaultKind.EXIT, detail, diagnosis=diagnose(error)) from error

    def _greet_and_measure(self, process: BotProcess) -> None:
        """Greet a new process, record how long that took apart from compiling, and check limits."""
        began = bot_clock.seconds()
        excused_before = self._excused_seconds
        self._greet(process)
        excused = self._excused_seconds - excused_before
        self.demands |= PeakUsage(startup_seconds=bot_clock.seconds() - began - excused)
        process.check_usage()

    def act(self, view: View) -> int:
        """Ask the bot for its move, starting its process first if needed.

        Args:
            view: What the bot's seat can see.

        Returns:
            The number of the action that the bot chose, which may be illegal.

        Raises:
            BotFault: If the bot gives no move in time.
            HarnessError: If the machine was too busy or too full for the bot to give one.
        """
        process = self.start()
        try:
            if self._unsent_seed is not None:
                self._open_game(process)
            process.tally.resume()
            began = time.perf_counter()
            action = self._ask(process, view)
            if time.perf_counter() - began > _SLOW_SECONDS:
                process.check_usage()
            return action
        except BaseException as error:  # `closing_on_failure` is too slow for every move
            self._close_after(error)
            raise

    def round_over(self, ending: Ending) -> None:
        """Tell the bot how a round ended, if it listens. This raises as `act` does."""
        self._tell_if_listening("round_over", ending, Stage.ROUND_OVER)

    def game_over(self, ending: Ending) -> None:
        """Tell the bot how the game ended, if it listens. This raises as `act` does."""
        self._tell_if_listening("game_over", ending, Stage.GAME_OVER)

    def _tell_if_listening(self, news: str, ending: Ending, stage: Stage) -> None:
        """Tell the bot of an ending and wait until it is done, so no failure falls on a later game.

        Args:
            news: Which method of a listener this is for: "round_over" or "game_over".
            ending: How the round or the game ended.
            stage: The stage that a fault is said to have happened at.
        """
        with shortages_as_ours(), self.closing_on_failure():
            process = self.start()
            if not self.listens:
                return
            if self._unsent_seed is not None:  # a round can end before a seat's first move
                self._open_game(process)
            process.tally.pause()
            try:
                self._tell(process, news, ending)
            except BotFault as fault:
                raise fault.during(stage) from None

    def _open_game(self, process: BotProcess) -> None:
        """Give the process the seed that `reset` was last called with."""
        seed = self._unsent_seed or 0
        self._unsent_seed = None
        process.tally.pause()
        self._send_seed(process, seed)

    @contextlib.contextmanager
    def closing_on_failure(self) -> Iterator[None]:
        """Stop the bot if the block raises, so that a late reply cannot answer a later request.

        Raises:
            HarnessError: In place of a `BotFault` that a full disk or a lack of memory explains.
        """
        try:
            yield
        except BaseException as error:
            self._close_after(error)
            raise

    def _close_after(self, error: BaseException) -> None:
        """Stop the bot after an error, and raise `HarnessError` if a full machine explains that."""
        try:
            # Stopping frees the bot's memory and deletes its copy, so the measuring comes first.
            if isinstance(error, BotFault) and self._process is not None:
                self.catch_up()
                diagnoses = (error.diagnosis, diagnose_output(self.last_words()))
                says_no_space = any(diagnosis.reason is Reason.NO_SPACE for diagnosis in diagnoses)
                self._process.raise_if_machine_was_full(error, says_no_space=says_no_space)
        finally:
            self.close()

    def catch_up(self) -> None:
        """Add to the log all that the bot's process has printed so far."""
        if self._process is not None:
            self._process.log.catch_up()

    def _record_peak_memory(self) -> None:
        """Add the running process's peak memory to `demands`."""
        if self._process is not None:
            self.demands |= PeakUsage(megabytes=self._process.peak_megabytes())

    def peak_usage_so_far(self) -> PeakUsage:
        """Return a copy of the most time and memory that the bot has used so far."""
        self._record_peak_memory()
        return super().peak_usage_so_far()

    def agents_used(self) -> frozenset[str]:
        """Return the built-in agents that any of the bot's processes has called during a move."""
        if self._process is not None:
            self._used |= self._process.tally.names()
        return self._used

    def close(self) -> None:
        """Kill the bot's process and all that it started. It starts afresh when next needed."""
        if self._process is not None:
            self._record_peak_memory()
            self.agents_used()  # while the process's tally can still be read
            self._process.stop()
            self._process = None

    def _greet(self, process: BotProcess) -> None:
        """Exchange the opening messages with a new process, and set `listens`."""
        raise NotImplementedError

    def _send_seed(self, process: BotProcess, seed: int) -> None:
        """Tell the process that a new game begins, with the bot's seed for that game."""
        raise NotImplementedError

    def _ask(self, process: BotProcess, view: View) -> int:
        """Send the process a view, and return the number of the action that it replies with."""
        raise NotImplementedError

    def _tell(self, process: BotProcess, news: str, ending: Ending) -> None:
        """Send the process a "round_over" or "game_over", and wait until it has been heard."""
        raise NotImplementedError
