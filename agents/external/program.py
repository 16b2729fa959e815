"""`cmd:` bots: a program in any language, speaking the JSON lines of docs/bots.md."""

import json
import os
from typing import Any

from fivecrowns_env._util import platforms
from fivecrowns_env._util.checks import brief
from fivecrowns_env.actions import ACTION_NAMES, action
from fivecrowns_env.agents.external import bot_clock
from fivecrowns_env.agents.external.bot_process import BotProcess
from fivecrowns_env.agents.external.faults import BotFault, Limits, OutsideBot
from fivecrowns_env.errors import AgentError, FiveCrownsError
from fivecrowns_env.view import View

PROTOCOL_VERSION = 1
_VIEW_FIELDS = (
    *("players", "seat", "round", "wild", "phase", "hand", "drawn", "discards", "known"),
    *("restocked", "stock_size", "totals", "went_out"),
)


def view_fields(view: View) -> dict[str, Any]:
    """A view as plain JSON values."""
    return {name: getattr(view, name) for name in _VIEW_FIELDS} | {
        "rules": view.rules.to_dict(),
        "history": [event._asdict() for event in view.history],
        "legal_actions": [ACTION_NAMES[number] for number in view.legal_actions],
    }


class ProcessBot(OutsideBot):
    """A bot in a process, which starts when its first move is wanted."""

    def __init__(self, command: list[str], limits: Limits | None, folder: str | None) -> None:
        super().__init__(limits)
        self._command, self._folder = command, folder or os.getcwd()
        self._process: BotProcess | None = None
        self._new_game_seed: int | None = 0

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_process": None}

    def reset(self, seed: int) -> None:
        self._new_game_seed = seed

    def start(self) -> BotProcess:
        if self._process is None:
            began = bot_clock.nanoseconds()
            try:
                self._process = BotProcess(self._command, self._folder, self.note)
            except OSError as error:
                raise BotFault("exit", f"cannot run {self._command[0]}: {error.strerror}") from None
            with self.closing_on_failure():
                try:
                    self._greet(self._process)
                except BotFault as fault:
                    raise BotFault(fault.kind, f"at start-up: {fault.cause}") from None
            self.startup_nanoseconds += bot_clock.nanoseconds() - began
        return self._process

    def act(self, view: View) -> int:
        process, seed = self.start(), self._new_game_seed
        self._new_game_seed = None
        try:
            return self._ask(process, view, seed)
        except BaseException:  # `closing_on_failure` is too slow for every move
            self.close()
            raise

    def close(self) -> None:
        if self._process is not None:
            self._process.stop()
            self._process = None

    def _greet(self, process: BotProcess) -> None:
        raise NotImplementedError

    def _ask(self, process: BotProcess, view: View, new_game_seed: int | None) -> int:
        raise NotImplementedError


class ProgramAgent(ProcessBot):
    """The command is split as a shell would split it, but no shell runs."""

    def __init__(
        self, command: str, limits: Limits | None = None, folder: str | None = None
    ) -> None:
        try:
            words = platforms.split_command(command)
        except ValueError as error:
            raise AgentError(f"cannot read the command {brief(command)}: {error}") from None
        if not words:
            raise AgentError("cmd: needs a program, as in cmd:./my-bot")
        program = os.path.expanduser(words[0])
        if os.path.dirname(program):
            program = os.path.join(folder or os.getcwd(), program)
        if not (found := platforms.find_program(program)):
            reason = (
                "it is not executable" if os.path.isfile(program) else "there is no such program"
            )
            hint = (
                f" Try cmd:./{words[0]}" if os.path.isfile(words[0]) and program == words[0] else ""
            )
            raise AgentError(f"cannot run {words[0]}: {reason}.{hint}")
        super().__init__([found, *words[1:]], limits, folder)

    @staticmethod
    def _send(process: BotProcess, **message: Any) -> None:
        process.send(json.dumps(message).encode() + b"\n")

    def _greet(self, process: BotProcess) -> None:
        self._send(process, type="hello", protocol=PROTOCOL_VERSION)
        version = process.receive(["protocol"], self.limits.startup_seconds)["protocol"]
        if version != PROTOCOL_VERSION:
            raise BotFault(
                "bad reply", f"it speaks protocol {brief(version)}, not {PROTOCOL_VERSION}"
            )

    def _ask(self, process: BotProcess, view: View, new_game_seed: int | None) -> int:
        if new_game_seed is not None:
            self._send(process, type="new_game", seed=new_game_seed)
        seconds = self.limits.move_seconds
        self._send(process, type="act", seconds=seconds, view=view_fields(view))
        reply = process.receive(["action"], seconds)["action"]
        try:
            return reply if type(reply) is int else action(reply)
        except FiveCrownsError as error:
            raise BotFault("bad reply", str(error)) from None
