"""The process that a user's class runs in. `bots.class_bot` is the other end."""

import importlib
import io
import json
import os
import pickle
import random
import signal
import sys
import traceback
from pathlib import Path
from typing import Any

import numpy as np
from numba.core import event

from fivecrowns_env._util import platforms
from fivecrowns_env.actions import checked_action
from fivecrowns_env.agents.base import reset_agent
from fivecrowns_env.agents.batched import BatchedAgent, has_batches, is_batched, own_object
from fivecrowns_env.agents.listening import listens, tell
from fivecrowns_env.agents.outside.bots.view_changes import STEP_STARTS_BELOW, ViewReader
from fivecrowns_env.agents.outside.loading.user_classes import (
    describe_failure,
    import_file,
    make_from,
    module_name,
    options_of,
    place_in,
)
from fivecrowns_env.agents.outside.processes.bot_process import ACTION_LINES
from fivecrowns_env.agents.outside.processes.forked import SHARED_FILE
from fivecrowns_env.agents.outside.processes.spinning import spinner
from fivecrowns_env.agents.specs import is_file_name
from fivecrowns_env.errors import AgentError, IllegalAction

_COMPILERS = ("numba.core", "fivecrowns_env._core.compiler")


def _line(**reply: Any) -> bytes:
    return json.dumps(reply).encode() + b"\n"


class _Replies(event.Listener):
    """Also says when numba is compiling or loading code, which is off the bot's clock."""

    def __init__(self, file: int) -> None:
        self._file, self._depth, self._process = file, 0, os.getpid()

    def send(self, **reply: Any) -> None:
        self.write(_line(**reply))

    def write(self, line: bytes) -> None:
        while line and os.getpid() == self._process:  # and not in a pool that the bot forked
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
    compiling = any(frame.f_globals.get("__package__") in _COMPILERS for frame, _ in frames)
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
        shapes, is_shared = given
        given = [np.empty(shape, dtype) for shape, dtype in shapes]
        parts = [array.ravel().view(np.uint8).data for array in given]
        size = os.preadv(SHARED_FILE, parts, 0) if is_shared else sum(map(requests.readinto, parts))
        if size < sum(map(len, parts)):
            raise EOFError("the request was cut short")
    return method, given


def _answer(agent: Any, method: str, given: Any) -> bytes:
    try:
        if method == "reset":
            seed_generators(given)
            reset_agent(agent, given)
            return _line(ready=True)
        if method in ("round_over", "game_over"):
            tell(agent, method, given)
            return _line(ready=True)
        if method == "options":
            return _line(options=options_of(type(own_object(agent))))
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


def seed_generators(seed: int) -> None:
    """So that the same bot and seed give the same games, though it seeds nothing itself."""
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def _load(
    source: str, class_name: str, options: dict[str, Any], inherited: list[str]
) -> tuple[Any, list[str]]:
    """As `python` would start it in its folder."""
    sys.path[:] = dict.fromkeys([os.path.dirname(os.path.abspath(source)), *sys.path, *inherited])
    sys.argv[:] = [source]
    importlib.invalidate_caches()

    def load() -> Any:
        seed_generators(0)
        is_file = is_file_name(source)
        name = module_name(path := Path(source).absolute()) if is_file else source
        # What the bot pickled as a script names its classes in `__main__`.
        vars(sys.modules["__main__"])["__getattr__"] = lambda key: getattr(
            sys.modules.get(name), key
        )
        module = import_file(path, name) if is_file else importlib.import_module(source)
        seed_generators(0)  # it may have imported torch
        return module

    agent, classes = make_from(load, source, class_name, options)
    if has_batches(agent):
        agent = BatchedAgent(agent)
    return agent, classes


def serve() -> None:
    # The bot's own input is empty and its printing goes to the log, even from C.
    requests, replies = os.fdopen(os.dup(0), "rb"), _Replies(os.dup(1))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.dont_write_bytecode = True  # which would miss an edit made within the same second
    wanted = pickle.load(requests)
    replies.send(loading=True)
    event.register("numba:compiler_lock", replies)
    if hasattr(signal, "SIGUSR1"):
        signal.signal(
            signal.SIGUSR1, lambda _, at: replies.send(where=place_in(traceback.extract_stack(at)))
        )
    try:
        agent, classes = _load(*wanted)
    except AgentError as error:
        replies.send(**_failure(error, str(error)))
        return
    replies.send(classes=classes)
    replies.send(encoding=agent.encoding.name if is_batched(agent) else None)
    replies.send(listens=listens(agent))
    views = ViewReader()
    spin = spinner(platforms.waiter(requests)) if platforms.LINUX else bool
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
        spin()


if __name__ == "__main__":
    serve()
