"""The process that a user's class runs in. `external.class_bot` is the other end."""

import io
import json
import os
import pickle
import sys
import traceback
from typing import Any

import numpy as np
from numba.core import event

from fivecrowns_env.actions import checked_action
from fivecrowns_env.agents.base import reset_agent
from fivecrowns_env.agents.batched import is_batched
from fivecrowns_env.agents.bots.bot_process import ACTION_LINES
from fivecrowns_env.agents.bots.file_trace import FileTrace
from fivecrowns_env.agents.bots.user_classes import describe_failure
from fivecrowns_env.agents.bots.view_changes import STEP_STARTS_BELOW, ViewReader
from fivecrowns_env.agents.listening import listens
from fivecrowns_env.agents.specs import as_agent, build_agent
from fivecrowns_env.errors import AgentError, IllegalAction


def _line(**reply: Any) -> bytes:
    return json.dumps(reply).encode() + b"\n"


class _Replies(event.Listener):
    """Also says when numba is compiling or loading code, which is off the bot's clock."""

    def __init__(self, file: int) -> None:
        self._file, self._depth = file, 0

    def send(self, **reply: Any) -> None:
        self.write(_line(**reply))

    def write(self, line: bytes) -> None:
        while line:
            line = line[os.write(self._file, line) :]

    def on_start(self, _: object) -> None:
        self._depth += 1
        if self._depth == 1:
            self.send(compiling=True)

    def on_end(self, _: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            self.send(compiled=True)


def _failure(error: BaseException, cause: str) -> dict[str, Any]:
    """A crash, unless the machine let the compiler down, as by a full disk."""
    original = error.__cause__ or error
    frames = traceback.walk_tb(original.__traceback__)
    compiling = any(frame.f_globals.get("__package__") == "numba.core" for frame, _ in frames)
    if compiling and isinstance(original, OSError | MemoryError):
        return {"trouble": f"while compiling, {describe_failure(original)[:500]}"}
    return {"fault": ["crash", cause[:500]]}


def _read_pickled(requests: io.BufferedReader, views: ViewReader) -> tuple[str, Any]:
    """The method that is wanted, and what to give it."""
    method, given = pickle.load(requests)
    if method == "context":
        views.take_context(given)
        return "act", views.read_step(requests)
    if method == "act_rows":
        given = [np.empty(shape, dtype) for shape, dtype in given]
        for array in given:
            if requests.readinto(array.ravel().view(np.uint8)) < array.nbytes:
                raise EOFError("the request was cut short")
    return method, given


def _answer(agent: Any, method: str, given: Any) -> bytes:
    try:
        if method == "reset":
            reset_agent(agent, given)
            return _line(ready=True)
        if method in ("round_over", "game_over"):
            getattr(agent, method)(given)
            return _line(ready=True)
        if method == "act_rows":
            return _line(actions=agent.act_rows(*given).tolist())
        chosen = agent.act(given)
    except Exception as error:
        traceback.print_exc()
        return _line(**_failure(error, describe_failure(error)))
    try:
        return ACTION_LINES[checked_action(chosen)]
    except IllegalAction as error:
        return _line(fault=["illegal move", str(error)])


def serve(spec: str) -> None:
    # The bot's own input is empty and its printing goes to the log, even from C.
    requests, replies = os.fdopen(os.dup(0), "rb"), _Replies(os.dup(1))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.path += [path for path in pickle.load(requests) if path not in sys.path]
    replies.send(loading=True)
    event.register("numba:compiler_lock", replies)
    trace = FileTrace()
    try:
        agent: Any = as_agent(build_agent(spec))
    except AgentError as error:
        replies.send(**_failure(error, str(error)))
        return
    for heading, paths in trace.finish().items():
        for path in paths:  # one by one, because a reply's length is limited
            replies.send(traced=[heading, path])
    replies.send(traced=None)
    replies.send(encoding=agent.encoding.name if is_batched(agent) else None)
    replies.send(listens=listens(agent))
    views = ViewReader()
    while ahead := requests.peek(1):
        try:
            if ahead[0] < STEP_STARTS_BELOW:
                method, given = "act", views.read_step(requests)
            else:
                method, given = _read_pickled(requests, views)
        except Exception as error:
            replies.send(trouble=f"while reading a request, {describe_failure(error)[:500]}")
            return
        replies.write(_answer(agent, method, given))


if __name__ == "__main__":
    serve(sys.argv.pop())
