"""`cmd:` bots: a program in any language, speaking the JSON lines of docs/programs.md."""

import json
import os
from pathlib import Path
from typing import Any

from fivecrowns_env._util import platforms
from fivecrowns_env._util.checks import brief
from fivecrowns_env.actions import ACTION_NAMES, action
from fivecrowns_env.agents.listening import Ending
from fivecrowns_env.agents.outside.bots.process_bot import ProcessBot
from fivecrowns_env.agents.outside.diagnosis import CannotMakeAgent, Diagnosis, Reason
from fivecrowns_env.agents.outside.faults import BotFault, FaultKind
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.agents.outside.processes.bot_process import BotProcess
from fivecrowns_env.agents.outside.workspace import Workspace
from fivecrowns_env.errors import AgentError, FiveCrownsError
from fivecrowns_env.view import View

PROTOCOL_VERSION = 1


def view_fields(view: View) -> dict[str, Any]:
    """Return a view as the JSON object that a program gets with each request for a move."""
    return {
        "players": view.players,
        "seat": view.seat,
        "round": view.round,
        "wild": view.wild,
        "phase": view.phase,
        "hand": view.hand,
        "drawn": view.drawn,
        "discards": view.discards,
        "known": view.known,
        "restocked": view.restocked,
        "stock_size": view.stock_size,
        "totals": view.totals,
        "went_out": view.went_out,
        "rules": view.rules.to_dict(),
        "history": [event._asdict() for event in view.history],
        "legal_actions": [ACTION_NAMES[number] for number in view.legal_actions],
    }


def ending_fields(ending: Ending) -> dict[str, Any]:
    """Return the end of a round or a game as the JSON object that a listening program gets."""
    return {
        "seat": ending.seat,
        "round": ending.round,
        "totals": ending.totals,
        "winners": ending.winners,
        "wild": ending.result.wild,
        "hands": ending.result.hands,
        "scores": ending.result.scores,
        "went_out": ending.result.went_out,
        "tie_break": ending.result.tie_break,
        "history": [event._asdict() for event in ending.history],
    }


def _find_program(name: str, folder: str) -> str:
    """Find the file that the first word of a command names.

    Args:
        name: A program on PATH, or a path.
        folder: The folder that a relative path starts from.

    Returns:
        The program's absolute path.

    Raises:
        CannotMakeAgent: If the program is missing or is not executable.
    """
    program = os.path.expanduser(name)
    is_path = os.path.dirname(program) != ""
    if is_path:
        program = os.path.join(folder, program)
    found = platforms.find_program(program)
    if found is not None:
        return found
    if not os.path.isfile(program):
        detail = f"cannot run {name}: there is no such program."
        raise CannotMakeAgent(detail, Diagnosis(Reason.MISSING_FILE))
    detail = f"cannot run {name}: it is not executable."
    if not is_path:  # a bare name is looked for only on PATH
        detail += f" Try cmd:./{name}"
    raise CannotMakeAgent(detail, Diagnosis(Reason.NOT_EXECUTABLE))


def _has_windows_shebang(path: str) -> bool:
    """Say whether a script's `#!` line ends in CR LF, which hides its interpreter from Unix."""
    try:
        with open(path, "rb") as file:
            first_line = file.readline(500)
    except OSError:
        return False
    return first_line.startswith(b"#!") and first_line.endswith(b"\r\n")


def _runnable_command(command: str, workspace: Workspace) -> list[str]:
    """Split a command into words, and replace the first by the path of its program.

    Raises:
        AgentError: If the command cannot be read, or names no program that can be run.
    """
    try:
        words = platforms.split_command(command)
    except ValueError as error:
        raise AgentError(f"cannot read the command {brief(command)}: {error}") from None
    if not words:
        raise AgentError("cmd: needs a program, as in cmd:./my-bot")
    name, *arguments = words
    program = _find_program(name, workspace.folder)
    if not platforms.WINDOWS and _has_windows_shebang(program):
        raise AgentError(f"cannot run {name}: it has Windows line ends. Save it with LF.")
    if workspace.is_copied and Path(program).is_relative_to(workspace.folder):
        program = f"./{os.path.relpath(program, workspace.folder)}"  # each process runs its copy
    return [program, *arguments]


def _send(process: BotProcess, **message: Any) -> None:
    """Queue one line for a program: a JSON object with the given keys and values."""
    process.send(json.dumps(message).encode() + b"\n")


class ProgramAgent(ProcessBot):
    """A bot that is a program, which reads requests and writes replies as lines of JSON.

    Args:
        command: The command line. It is split as a shell would split it, but no shell runs.
        limits: The bot's time limits, or None for the default ones.
        workspace: Where the program runs, or None for the current folder with the user's rights.

    Raises:
        AgentError: If the command cannot be read, or names no program that can be run.
    """

    def __init__(
        self, command: str, limits: Limits | None = None, workspace: Workspace | None = None
    ) -> None:
        workspace = workspace or Workspace(os.getcwd())
        super().__init__(_runnable_command(command, workspace), limits, workspace)

    def _greet(self, process: BotProcess) -> None:
        """Say hello, check the program's version of the protocol, and learn whether it listens."""
        _send(process, type="hello", protocol=PROTOCOL_VERSION)
        greeting = process.receive(["protocol"], self.limits.startup_seconds)
        version = greeting["protocol"]
        if version != PROTOCOL_VERSION:
            detail = f"it speaks protocol {brief(version)}, not {PROTOCOL_VERSION}"
            raise BotFault(FaultKind.BAD_REPLY, detail)
        self.listens = greeting.get("listens") is True

    def _send_seed(self, process: BotProcess, seed: int) -> None:
        """Tell the program that a new game begins. The protocol has no reply to this."""
        _send(process, type="new_game", seed=seed)

    def _tell(self, process: BotProcess, news: str, ending: Ending) -> None:
        """Send the program a "round_over" or "game_over", and give it a move's time to confirm."""
        seconds = self.limits.move_seconds
        _send(process, type=news, seconds=seconds, ending=ending_fields(ending))
        process.receive(["heard"], seconds)

    def _ask(self, process: BotProcess, view: View) -> int:
        """Send the program a view, and return its action, which it may give by number or name."""
        seconds = self.limits.move_seconds
        _send(process, type="act", seconds=seconds, view=view_fields(view))
        choice = process.receive(["action"], seconds)["action"]
        if type(choice) is int:  # unlike isinstance, this refuses true and false
            return choice
        try:
            return action(choice)
        except FiveCrownsError as error:
            raise BotFault(FaultKind.BAD_REPLY, str(error)) from None
