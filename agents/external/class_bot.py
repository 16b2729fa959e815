"""A user's Python class in a process of its own, where it cannot take a tournament down."""

import pickle
import sys
import time
from typing import Any

from fivecrowns_env.agents.external.bot_process import BotProcess
from fivecrowns_env.agents.external.faults import BotFault, Limits, too_slow
from fivecrowns_env.agents.external.program import ProcessBot
from fivecrowns_env.view import View

_COMPILE_SECONDS = 600.0  # for one move, in all


class ClassBot(ProcessBot):
    """`class_server` is the other end. Requests are pickled; replies, being the bot's, are not."""

    def __init__(self, spec: str, limits: Limits | None = None, folder: str | None = None) -> None:
        # -P: the user's folder must not shadow the libraries.
        command = [sys.executable, "-P", "-u", "-m", "fivecrowns_env.agents.class_server", spec]
        super().__init__(command, limits, folder)

    def _greet(self, process: BotProcess) -> None:
        process.send(pickle.dumps([path for path in sys.path if path]))
        self._await(process, "loading", _COMPILE_SECONDS)
        self._await(process, "ready", self.limits.startup_seconds)

    def _ask(self, process: BotProcess, view: View, new_game_seed: int | None) -> int:
        if new_game_seed is not None:
            began = time.perf_counter_ns()
            process.send(pickle.dumps(new_game_seed))
            self._await(process, "ready", self.limits.startup_seconds)
            self.startup_nanoseconds += time.perf_counter_ns() - began
        process.send(pickle.dumps(view))
        return self._await(process, "action", self.limits.move_seconds)

    def _await(self, process: BotProcess, key: str, seconds: float) -> Any:
        """Wait for a reply, with the clock stopped while numba compiles."""
        left, compiling_left = seconds, _COMPILE_SECONDS
        while True:
            began = time.monotonic()
            try:
                reply = process.receive([key, "fault", "compiling"], left)
            except BotFault as fault:
                raise too_slow(seconds) if fault.kind == "timeout" else fault from None
            if "fault" in reply:
                raise BotFault(*reply["fault"])
            if key in reply:
                return reply[key]
            paused = time.monotonic()
            process.receive(["compiled"], compiling_left)
            pause = time.monotonic() - paused
            left, compiling_left = left - (paused - began), compiling_left - pause
            if key == "action":
                self.startup_nanoseconds += int(pause * 1e9)
