"""The options that an agent takes. A user's class is asked in a process of its own."""

import inspect
import json
import os
import sys
from typing import Any, NamedTuple

from fivecrowns_env.agents.batched import own_object
from fivecrowns_env.agents.bots.bot_process import BotProcess
from fivecrowns_env.agents.bots.faults import BotFault
from fivecrowns_env.agents.bots.import_scope import callers_import_path
from fivecrowns_env.agents.specs import build_agent, parse_spec


class Option(NamedTuple):
    default: float | str | None = None  # None if it is neither a number nor text
    annotation: str = ""


class Signature(NamedTuple):
    options: dict[str, Option]
    complete: bool  # False if the agent may take others too


def _read_signature(spec: str) -> Signature:
    kind = type(own_object(build_agent(spec)))
    if parse_spec(spec).class_name not in ("", kind.__name__):  # a function made it
        return Signature({}, False)
    parameters = inspect.signature(kind).parameters.values()
    named = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    options = {
        p.name: Option(
            p.default if isinstance(p.default, int | float | str) else None, str(p.annotation)
        )
        for p in named
    }
    return Signature(options, all(p.kind != p.VAR_KEYWORD for p in parameters))


def signature_of(spec: str, seconds: float) -> Signature:
    """Of a built-in agent or a class. It is empty for a class that does not load here."""
    if parse_spec(spec).kind == "built-in":
        return _read_signature(spec)
    command = [sys.executable, "-P", "-u", "-m", __name__, spec, *callers_import_path()]
    process = BotProcess(command, os.getcwd(), lambda _: None)
    try:
        options, complete = process.receive(["fivecrowns_signature"], seconds).popitem()[1]
    except BotFault:
        return Signature({}, False)
    finally:
        process.stop()
    return Signature({name: Option(*each) for name, each in options.items()}, complete)


def _serve(spec: str, *import_path: str) -> None:
    replies: Any = os.fdopen(os.dup(1), "w")  # the bot's printing goes to standard error
    os.dup2(2, 1)
    del sys.argv[1:]
    sys.path += [path for path in import_path if path and path not in sys.path]
    print(json.dumps({"fivecrowns_signature": _read_signature(spec)}), file=replies, flush=True)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
