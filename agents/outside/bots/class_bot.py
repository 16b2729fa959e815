"""A user's Python class in a process of its own, where it cannot take a tournament down."""

import os
import pickle
import time
from typing import Any

import numpy as np

from fivecrowns_env.agents.listening import Ending
from fivecrowns_env.agents.outside import bot_clock
from fivecrowns_env.agents.outside.bot_clock import TICK_SECONDS
from fivecrowns_env.agents.outside.bots.program import ProcessBot
from fivecrowns_env.agents.outside.bots.view_changes import ViewWriter
from fivecrowns_env.agents.outside.faults import BotFault, Demands, HarnessError, Limits, too_slow
from fivecrowns_env.agents.outside.loading.import_scope import callers_import_path
from fivecrowns_env.agents.outside.processes.bot_process import BotProcess
from fivecrowns_env.agents.outside.workspace import Workspace
from fivecrowns_env.encodings.base import Encoding
from fivecrowns_env.encodings.registry import ENCODINGS
from fivecrowns_env.view import View

_COMPILE_SECONDS = 600.0  # for one move, in all


def _send_arrays(process: BotProcess, *arrays: np.ndarray) -> None:
    """Their bytes go as they are, since a pickle would copy megabytes."""
    shapes, parts = (
        [(a.shape, a.dtype) for a in arrays],
        [a.ravel().view(np.uint8).data for a in arrays],
    )
    written = os.pwritev(process.shared.fileno(), parts, 0) if process.shared else None
    is_shared = written == sum(map(len, parts))  # a limit on files' sizes can cut it short
    process.send(pickle.dumps(("act_rows", (shapes, is_shared))))
    for part in [] if is_shared else parts:
        process.send(part)


class ClassBot(ProcessBot):
    """`class_server` is the other end. Requests are pickled; replies, being the bot's, are not."""

    def __init__(
        self,
        source: str,
        class_name: str,
        options: dict[str, Any],
        limits: Limits | None,
        workspace: Workspace,
    ) -> None:
        super().__init__(None, limits, workspace)
        inherited = (
            []
            if workspace.confinement
            else [os.path.abspath(each) for each in callers_import_path()]
        )
        self._request = source, class_name, options, inherited
        self.encoding: Encoding | None = None  # once it has started, if it has `act_batch`
        self.classes: list[str] = []  # the one that plays, and any others that could have
        self._views = ViewWriter()

    def _greet(self, process: BotProcess) -> None:
        self._views = ViewWriter()
        process.send(pickle.dumps(self._request))
        try:
            self._await(process, "loading", _COMPILE_SECONDS)
        except BotFault as fault:  # none of the bot's code has run yet
            self.close()
            if fault.kind == "over limit":
                raise
            raise HarnessError(
                f"the process that hosts a class failed: {fault.cause}. {self.last_words()}"
            ) from None
        self.classes = self._await(process, "classes", self.limits.startup_seconds)
        self.encoding = ENCODINGS.get(self._await(process, "encoding", self.limits.startup_seconds))
        self.listens = self._await(process, "listens", self.limits.startup_seconds)

    def act_rows(self, observations: np.ndarray, masks: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The whole call has the time of one move."""
        with self.closing_on_failure():
            process = self.start()
            self.place, began = None, bot_clock.seconds() - self._compile_seconds
            _send_arrays(process, observations, masks, rows)
            actions = np.array(self._await(process, "actions", self.limits.move_seconds))
            self.demands |= Demands(bot_clock.seconds() - self._compile_seconds - began)
            if actions.shape != rows.shape or actions.dtype != np.int64:
                raise BotFault("bad reply", "not one action for each row")
            process.check_usage()
            return actions

    def options(self) -> Any:
        """The constructor's named parameters, and whether it takes no others."""
        process = self.start()
        process.send(pickle.dumps(("options", None)))
        return self._await(process, "options", self.limits.startup_seconds)

    def _send_seed(self, process: BotProcess, seed: int) -> None:
        began = bot_clock.nanoseconds()
        process.send(pickle.dumps(("reset", seed)))
        self._await(process, "ready", self.limits.startup_seconds)
        self.startup_nanoseconds += bot_clock.nanoseconds() - began

    def _tell(self, process: BotProcess, news: str, ending: Ending) -> None:
        process.send(pickle.dumps((news, ending)))
        self._await(process, "ready", self.limits.move_seconds)

    def _ask(self, process: BotProcess, view: View) -> int:
        seconds, asked = self.limits.move_seconds, time.perf_counter()
        wait = seconds / 2 if seconds < 2 * TICK_SECONDS else TICK_SECONDS
        action = process.quick_action(self._views.change_to(view), wait)
        if action is None:
            return self._await(process, "action", seconds, min(time.perf_counter() - asked, wait))
        return action

    def _await(self, process: BotProcess, key: str, seconds: float, spent: float = 0) -> Any:
        """Wait for a reply, with the clock stopped while numba compiles."""
        left, compiling_left = seconds - spent, _COMPILE_SECONDS
        while True:
            began = bot_clock.seconds()
            try:
                reply = process.receive([key, "fault", "trouble", "compiling"], left)
            except BotFault as fault:
                if fault.kind != "timeout":
                    raise
                raise BotFault("timeout", too_slow(seconds).cause + process.whereabouts()) from None
            if "trouble" in reply and self._workspace.confinement:  # no entry may stop a league
                raise BotFault("crash", str(reply["trouble"]))
            if "trouble" in reply:
                raise HarnessError(f"the process that hosts a class failed: {reply['trouble']}")
            if "fault" in reply:
                process.check_usage()
                raise BotFault(*reply["fault"])
            if key in reply:
                return reply[key]
            paused = bot_clock.seconds()
            process.receive(["compiled"], compiling_left)
            pause = bot_clock.seconds() - paused
            self._compile_seconds += pause
            left, compiling_left = left - (paused - began), compiling_left - pause
            if key in ("action", "actions"):
                self.startup_nanoseconds += int(pause * 1e9)
