"""The process that a user's class runs in. `external.class_bot` is the other end."""

import json
import os
import pickle
import sys
import traceback
from typing import Any, TextIO

from numba.core import event

from fivecrowns_env.actions import checked_action
from fivecrowns_env.agents.base import Agent, reset_agent
from fivecrowns_env.agents.external.user_classes import describe_failure
from fivecrowns_env.agents.specs import build_agent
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


def _answer(agent: Agent, request: View | int) -> dict[str, Any]:
    try:
        if isinstance(request, int):
            reset_agent(agent, request)
            return {"ready": True}
        chosen = agent.act(request)
    except Exception as error:
        traceback.print_exc()
        return {"fault": ["crash", describe_failure(error)[:500]]}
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
    try:
        agent = build_agent(spec)
    except AgentError as error:
        replies.send(fault=["crash", str(error)[:500]])
        return
    replies.send(ready=True)
    while requests.peek(1):
        replies.send(**_answer(agent, pickle.load(requests)))


if __name__ == "__main__":
    serve(sys.argv.pop())
