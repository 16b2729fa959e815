"""`cmd:` bots: a program in any language, speaking the JSON lines of docs/bots.md."""

import contextlib
import json
import os
import re
import time
from pathlib import Path
from typing import Any

from fivecrowns_env._util import platforms
from fivecrowns_env._util.checks import brief
from fivecrowns_env.actions import ACTION_NAMES, action
from fivecrowns_env.agents.listening import Ending, Relay
from fivecrowns_env.agents.outside import bot_clock
from fivecrowns_env.agents.outside.faults import (
    BotFault,
    Demands,
    Limits,
    OutsideBot,
    Stage,
    shortages_as_ours,
)
from fivecrowns_env.agents.outside.processes.bot_process import BotProcess
from fivecrowns_env.agents.outside.workspace import Workspace
from fivecrowns_env.errors import AgentError, FiveCrownsError
from fivecrowns_env.view import View

PROTOCOL_VERSION = 1
_SLOW_SECONDS = 0.02  # a quicker move cannot have used much more memory or disk
_VIEW_FIELDS = (
    *("players", "seat", "round", "wild", "phase", "hand", "drawn", "discards", "known"),
    *("restocked", "stock_size", "totals", "went_out"),
)
_RESULT_FIELDS = ("wild", "hands", "scores", "went_out", "tie_break")


def view_fields(view: View) -> dict[str, Any]:
    """A view as plain JSON values."""
    return {name: getattr(view, name) for name in _VIEW_FIELDS} | {
        "rules": view.rules.to_dict(),
        "history": [event._asdict() for event in view.history],
        "legal_actions": [ACTION_NAMES[number] for number in view.legal_actions],
    }


def ending_fields(ending: Ending) -> dict[str, Any]:
    """An ending as plain JSON values, with its result's fields beside the others."""
    return (
        {name: getattr(ending, name) for name in ("seat", "round", "totals", "winners")}
        | {name: getattr(ending.result, name) for name in _RESULT_FIELDS}
        | {"history": [event._asdict() for event in ending.history]}
    )


class ProcessBot(OutsideBot, Relay):
    """A bot in a process, which starts when it is first wanted."""

    def __init__(
        self, command: list[str] | None, limits: Limits | None, workspace: Workspace | None
    ) -> None:
        super().__init__(limits)
        self._command, self._workspace = command, workspace or Workspace(os.getcwd())
        self._process: BotProcess | None = None
        self._new_game_seed: int | None = 0
        self._compile_seconds = 0.0
        self.listens = True  # for all that we know, until it has started

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_process": None}

    def reset(self, seed: int) -> None:
        self._new_game_seed = seed

    def start(self) -> BotProcess:
        if self._process is None:
            began = bot_clock.nanoseconds()
            try:
                self._process = BotProcess(self._command, self._workspace, self.note)
            except OSError as error:
                raise BotFault("exit", f"cannot run it: {error.strerror}") from error
            with self.closing_on_failure():
                try:
                    greeted = bot_clock.seconds() - self._compile_seconds
                    self._greet(self._process)
                    took = bot_clock.seconds() - self._compile_seconds - greeted
                    self.demands |= Demands(startup_seconds=took)
                    self._process.check_usage()
                except BotFault as fault:
                    raise fault.during(Stage.START_UP) from None
            self.startup_nanoseconds += bot_clock.nanoseconds() - began
        return self._process

    def act(self, view: View) -> int:
        process = self.start()
        try:
            if self._new_game_seed is not None:
                self._open_game(process)
            began = time.perf_counter()
            chosen = self._ask(process, view)
            if time.perf_counter() - began > _SLOW_SECONDS:
                process.check_usage()
            return chosen
        except BaseException:  # `closing_on_failure` is too slow for every move
            self.close()
            raise

    def round_over(self, ending: Ending) -> None:
        self._hear("round_over", ending)

    def game_over(self, ending: Ending) -> None:
        self._hear("game_over", ending)

    def _hear(self, news: str, ending: Ending) -> None:
        """Wait until the bot has finished with it, or a failure would fall on a later game."""
        with shortages_as_ours(), self.closing_on_failure():
            process = self.start()
            if not self.listens:
                return
            if self._new_game_seed is not None:  # a round can end before a seat's first move
                self._open_game(process)
            try:
                self._tell(process, news, ending)
            except BotFault as fault:
                raise fault.during(Stage[news.upper()]) from None

    def _open_game(self, process: BotProcess) -> None:
        seed, self._new_game_seed = self._new_game_seed or 0, None
        self._send_seed(process, seed)

    def catch_up(self) -> None:
        if self._process:
            self._process.log.catch_up()

    def take_demands(self) -> Demands:
        if self._process:
            self.demands |= Demands(megabytes=self._process.peak_megabytes())
        return super().take_demands()

    def close(self) -> None:
        if self._process is not None:
            self.take_demands()
            self._process.stop()
            self._process = None

    def _greet(self, process: BotProcess) -> None:
        raise NotImplementedError

    def _send_seed(self, process: BotProcess, seed: int) -> None:
        raise NotImplementedError

    def _ask(self, process: BotProcess, view: View) -> int:
        raise NotImplementedError

    def _tell(self, process: BotProcess, news: str, ending: Ending) -> None:
        raise NotImplementedError


class ProgramAgent(ProcessBot):
    """The command is split as a shell would split it, but no shell runs."""

    def __init__(
        self, command: str, limits: Limits | None = None, workspace: Workspace | None = None
    ) -> None:
        try:
            words = platforms.split_command(command)
        except ValueError as error:
            raise AgentError(f"cannot read the command {brief(command)}: {error}") from None
        if not words:
            raise AgentError("cmd: needs a program, as in cmd:./my-bot")
        workspace, program = workspace or Workspace(os.getcwd()), os.path.expanduser(words[0])
        if os.path.dirname(program):
            program = os.path.join(workspace.folder, program)
        if not (found := platforms.find_program(program)):
            reason = (
                "it is not executable" if os.path.isfile(program) else "there is no such program"
            )
            hint = (
                f" Try cmd:./{words[0]}" if os.path.isfile(words[0]) and program == words[0] else ""
            )
            raise AgentError(f"cannot run {words[0]}: {reason}.{hint}")
        with contextlib.suppress(OSError), open(found, "rb") as file:
            if re.fullmatch(rb"#!.*\r\n", file.readline(500)) and not platforms.WINDOWS:
                raise AgentError(
                    f"cannot run {words[0]}: it has Windows line ends. Save it with LF."
                )
        if workspace.is_copied and Path(found).is_relative_to(workspace.folder):
            found = f"./{os.path.relpath(found, workspace.folder)}"
        super().__init__([found, *words[1:]], limits, workspace)

    @staticmethod
    def _send(process: BotProcess, **message: Any) -> None:
        process.send(json.dumps(message).encode() + b"\n")

    def _greet(self, process: BotProcess) -> None:
        self._send(process, type="hello", protocol=PROTOCOL_VERSION)
        greeting = process.receive(["protocol"], self.limits.startup_seconds)
        if (version := greeting["protocol"]) != PROTOCOL_VERSION:
            raise BotFault(
                "bad reply", f"it speaks protocol {brief(version)}, not {PROTOCOL_VERSION}"
            )
        self.listens = greeting.get("listens") is True

    def _send_seed(self, process: BotProcess, seed: int) -> None:
        self._send(process, type="new_game", seed=seed)

    def _tell(self, process: BotProcess, news: str, ending: Ending) -> None:
        seconds = self.limits.move_seconds
        self._send(process, type=news, seconds=seconds, ending=ending_fields(ending))
        process.receive(["heard"], seconds)

    def _ask(self, process: BotProcess, view: View) -> int:
        seconds = self.limits.move_seconds
        self._send(process, type="act", seconds=seconds, view=view_fields(view))
        reply = process.receive(["action"], seconds)["action"]
        try:
            return reply if type(reply) is int else action(reply)
        except FiveCrownsError as error:
            raise BotFault("bad reply", str(error)) from None
