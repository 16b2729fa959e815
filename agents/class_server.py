"""The process that a user's class runs in. `external.class_bot` is the other end."""

import json
import os
import pickle
import sys
import traceback
from typing import Any, TextIO

from numba.core import event

from fivecrowns_env.actions import checked_action
from fivecrowns_env.agents.base import reset_agent
from fivecrowns_env.agents.batched import is_batched
from fivecrowns_env.agents.external.file_trace import FileTrace
from fivecrowns_env.agents.external.user_classes import describe_failure
from fivecrowns_env.agents.specs import as_agent, build_agent
from fivecrowns_env.errors import AgentError, IllegalAction
from fivecrowns_env.view import View


class _Replies(event.Listener):
    """Also says when numba is compiling or loading code, which is off the bot's clock."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._depth = stream, 0

    def send(self, **reply: Any) -> None:
        print(json.dumps(reply), file=self._stream, flush=True)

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


def _answer(agent: Any, request: View | int | tuple[Any, ...]) -> dict[str, Any]:
    try:
        if isinstance(request, int):
            reset_agent(agent, request)
            return {"ready": True}
        if isinstance(request, tuple):
            return {"actions": agent.act_rows(*request).tolist()}
        chosen = agent.act(request)
    except Exception as error:
        traceback.print_exc()
        return _failure(error, describe_failure(error))
    try:
        return {"action": checked_action(chosen)}
    except IllegalAction as error:
        return {"fault": ["illegal move", str(error)]}


def serve(spec: str) -> None:
    # The bot's own input is empty and its printing goes to the log, even from C.
    requests, replies = os.fdopen(os.dup(0), "rb"), _Replies(os.fdopen(os.dup(1), "w"))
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
    while requests.peek(1):
        try:
            request = pickle.load(requests)
        except Exception as error:
            replies.send(trouble=f"while reading a request, {describe_failure(error)[:500]}")
            return
        replies.send(**_answer(agent, request))


if __name__ == "__main__":
    serve(sys.argv.pop())
