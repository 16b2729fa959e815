"""Choose how a bot's process starts: confined, as a fork of the warm server, or as our child."""

import os
import sys
import uuid
from collections.abc import Mapping

from fivecrowns_env._util import platforms
from fivecrowns_env.agents.outside.processes.confinement import (
    plain_environment,
    readable_paths,
    workspace_environment,
)
from fivecrowns_env.agents.outside.processes.forked import Forked, ForkInstructions
from fivecrowns_env.agents.outside.processes.spawned import Spawned
from fivecrowns_env.agents.outside.workspace import Confinement

_CLASS_SERVER = "fivecrowns_env.agents.outside.servers.class_server"


def _bot_environment(*, is_confined: bool) -> dict[str, str]:
    """Return the environment variables that a bot starts with. A confined bot gets none of ours."""
    environment = plain_environment() if is_confined else dict(os.environ)
    environment.setdefault("PYTHONHASHSEED", "0")  # the order of a set of cards rests on it
    # We read UTF-8, and Python's default for a pipe may not even hold a suit's symbol.
    environment["PYTHONIOENCODING"] = "utf-8:backslashreplace"
    return environment


def launch(
    command: list[str] | None,
    folder: str,
    confinement: Confinement | None,
    own_variables: Mapping[str, str],
) -> Forked | Spawned:
    """Start a bot's process.

    Args:
        command: The program and its arguments, or None to start the server that hosts a class.
        folder: The folder to start in.
        confinement: What the bot is allowed, or None to give it the user's own rights.
        own_variables: Environment variables for this process alone, which no server gets.

    Returns:
        The running process.

    Raises:
        OSError: If the process cannot be started.
        HarnessError: If the server that forks bots has failed.
    """
    mark = f"FIVECROWNS_BOT_{uuid.uuid4().hex.upper()}"  # a variable that its children inherit
    environment = _bot_environment(is_confined=confinement is not None)
    if confinement is not None:
        program = command[0] if command else None
        variables = {**workspace_environment(folder, confinement), **own_variables}
        instructions = ForkInstructions(
            command, folder, variables, readable_paths(program), confinement.network
        )
        return Forked(instructions, environment, mark, confinement.memory)
    if command is None and platforms.FORKS_BOTS:
        instructions = ForkInstructions(None, folder, {mark: "1", **own_variables})
        return Forked(instructions, environment, mark, memory=None)
    if command is None:
        # -P: the user's folder must not shadow the libraries.
        command = [sys.executable, "-P", "-u", "-m", _CLASS_SERVER]
    return Spawned(command, folder, {**environment, **own_variables}, mark)
