"""The process that a user's class runs in. `bots.class_bot` is the other end of its pipes.

On Linux, `fork_server` calls `serve` in a fork. Elsewhere this module is run as a program.
"""

import functools
import importlib
import io
import json
import os
import pickle
import signal
import sys
import time
import traceback
from types import FrameType, ModuleType
from typing import Any

import numpy as np
from numba.core import event

from fivecrowns_env._util import call_tally, platforms
from fivecrowns_env._util.checks import shortened
from fivecrowns_env.actions import checked_action
from fivecrowns_env.agents.answers import BadAnswer, answers_of, mixes_moves, states_a_memory
from fivecrowns_env.agents.base import check_agent
from fivecrowns_env.agents.batched import BatchedAgent, has_batches, is_batched, users_object
from fivecrowns_env.agents.listening import listens, tell
from fivecrowns_env.agents.outside.bots.answer_lines import SECONDS_BETWEEN_SIGNS, answers_to_pieces
from fivecrowns_env.agents.outside.bots.class_requests import (
    GO_AHEAD,
    BatchLayout,
    LoadRequest,
    Method,
    Request,
    bytes_of,
)
from fivecrowns_env.agents.outside.bots.view_changes import STEP_STARTS_BELOW, ViewReader
from fivecrowns_env.agents.outside.diagnosis import diagnose
from fivecrowns_env.agents.outside.loading.cells import Cell, CellWatcher
from fivecrowns_env.agents.outside.loading.constructor_options import signature_of_class
from fivecrowns_env.agents.outside.loading.fresh_start import SharedState, with_fresh_starts
from fivecrowns_env.agents.outside.loading.left_out_cells import Statement
from fivecrowns_env.agents.outside.loading.module_places import place_if_users
from fivecrowns_env.agents.outside.loading.notebooks import SHELL_MODULE, run_notebook
from fivecrowns_env.agents.outside.loading.own_files import is_own
from fivecrowns_env.agents.outside.loading.user_classes import (
    LoadedClass,
    checked_import,
    describe_failure,
    import_source,
    load_class,
    module_name,
    module_with_bot,
    place_in,
)
from fivecrowns_env.agents.outside.processes.bot_process import ACTION_LINES
from fivecrowns_env.agents.outside.processes.forked import SHARED_FILE
from fivecrowns_env.agents.outside.processes.spinning import spinner
from fivecrowns_env.agents.outside.servers.seeding import seed_generators, start_game
from fivecrowns_env.agents.outside.survey import survey_of
from fivecrowns_env.agents.specs import is_file_name, is_notebook
from fivecrowns_env.errors import AgentError, IllegalAction
from fivecrowns_env.exact.positions import Positions
from fivecrowns_env.view import View

_COMPILER_PACKAGES = ("numba.core", "fivecrowns_env._core.compiler")
_MOST_CHARACTERS = 500  # of a failure's description, since a very long reply is a fault itself
_MOST_TRACEBACK_CHARACTERS = 4000


def _json_line(**fields: Any) -> bytes:
    """Encode a reply as one line of JSON."""
    return json.dumps(fields).encode() + b"\n"


class _ReplyPipe:
    """The pipe on which this process replies."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._owner = os.getpid()

    def send(self, **fields: Any) -> None:
        """Write a reply with these fields."""
        self.write(_json_line(**fields))

    def write(self, line: bytes) -> None:
        """Write a whole encoded line, unless this is a child that the bot forked for a pool."""
        if os.getpid() != self._owner:
            return
        while line:
            written = os.write(self._descriptor, line)
            line = line[written:]


class _CompileReporter(event.Listener):
    """Says when numba starts and stops compiling or loading code, which is off the bot's clock."""

    def __init__(self, replies: _ReplyPipe) -> None:
        self._replies = replies
        self._depth = 0  # one compile can set off others

    def on_start(self, _: object) -> None:
        """Report that numba has begun to compile, unless it was compiling already."""
        self._depth += 1
        if self._depth == 1:
            self._replies.send(compiling=True)

    def on_end(self, _: object) -> None:
        """Report that numba has finished, once its outermost compile has ended."""
        self._depth -= 1
        if self._depth == 0:
            self._replies.send(compiled=True)


class _CellReporter(CellWatcher):
    """Tells the caller's `CellSupervisor` how a notebook's statements fare."""

    def __init__(self, requests: io.BufferedReader, replies: _ReplyPipe) -> None:
        self._requests = requests
        self._replies = replies

    def begins(self, cell: Cell, statement: Statement) -> None:
        """Announce a statement, and wait until the caller has begun to time it."""
        self._replies.send(statement=[cell.number, cell.first_line, *statement])
        self._requests.read(len(GO_AHEAD))

    def failed(self, error: BaseException) -> None:
        """Report the error of the last statement."""
        if isinstance(error, SyntaxError):  # its own text names the cell and the line
            why = f"{type(error).__name__}: {error}"
        else:
            why = describe_failure(error)
        self._replies.send(failed=why[:_MOST_CHARACTERS])

    def finished(self) -> None:
        """Report that the cells are over."""
        self._replies.send(cells_run=True)


def _take_over_pipes() -> tuple[io.BufferedReader, _ReplyPipe]:
    """Move the requests and replies off standard input and output, and return their new files.

    The bot's own input is then empty, and what it prints goes to its log, even from C.
    """
    requests = platforms.take_over_input()
    replies = _ReplyPipe(os.dup(1))
    os.dup2(2, 1)
    return requests, replies


def _tell_place_when_signalled(replies: _ReplyPipe) -> None:
    """Answer SIGUSR1 with the line that the bot has reached, so that a timeout can name it."""

    def tell_place(signal_number: int, frame: FrameType | None) -> None:
        replies.send(where=place_in(traceback.extract_stack(frame)))

    if hasattr(signal, "SIGUSR1"):  # Windows has none
        signal.signal(signal.SIGUSR1, tell_place)


def _bots_traceback(error: BaseException) -> str:
    """Format an error's traceback, without our own calls that led to the bot's code."""
    calls = error.__traceback__
    while calls is not None and not is_own(calls.tb_frame.f_code.co_filename):
        calls = calls.tb_next
    return "".join(traceback.format_exception(type(error), error, calls or error.__traceback__))


def _failure_reply(error: BaseException, description: str) -> bytes:
    """Encode the reply that reports an error in the bot's code.

    The error is the bot's `crash`, unless the machine let the compiler down, as by a full disk.
    That is `trouble`, which counts against no bot.
    """
    original = error.__cause__ or error
    frames = [frame for frame, _ in traceback.walk_tb(original.__traceback__)]
    packages = [frame.f_globals.get("__package__") for frame in frames]
    was_compiling = any(package in _COMPILER_PACKAGES for package in packages)
    if was_compiling and isinstance(original, OSError | MemoryError):
        return _trouble_reply("compiling", original)
    return _json_line(
        crash=shortened(description, _MOST_CHARACTERS),
        diagnosis=diagnose(error).to_json(),
        traceback=_bots_traceback(original)[-_MOST_TRACEBACK_CHARACTERS:],
    )


def _trouble_reply(activity: str, error: BaseException) -> bytes:
    """Encode the reply that reports an error in our own work, such as "reading a request"."""
    return _json_line(trouble=f"while {activity}, {describe_failure(error)[:_MOST_CHARACTERS]}")


def _import_as_script(request: LoadRequest) -> ModuleType:
    """Import the bot's module as `python` would run it in its folder, with seeded generators."""
    absolute_source = os.path.abspath(request.source)
    folders = [os.path.dirname(absolute_source), *sys.path, *request.import_path]
    sys.path[:] = dict.fromkeys(folders)
    sys.argv[:] = [request.source]
    sys.dont_write_bytecode = True  # bytecode would miss an edit made within the same second
    importlib.invalidate_caches()

    location = absolute_source if is_file_name(request.source) else request.source
    name = module_name(location)

    def attribute_of_bots_module(attribute: str) -> Any:
        return getattr(sys.modules.get(name), attribute)

    # What the bot pickled while it ran as a script names its classes in `__main__`.
    vars(sys.modules["__main__"])["__getattr__"] = attribute_of_bots_module
    seed_generators(0)
    if is_notebook(location):
        run_cells = functools.partial(run_notebook, run=request.notebook)
        notebook = import_source(location, name, run_cells)
        module = module_with_bot(notebook, request.class_name, request.notebook.watcher)
    else:
        module = import_source(location, name)
    seed_generators(0)  # for the constructor, since the import may have brought in torch
    return module


def _load(request: LoadRequest) -> LoadedClass:
    """Make the requested class into an agent that is ready to play in this process.

    Raises:
        AgentError: If the class cannot be loaded, or cannot play the request's rules.
    """
    loaded_before = set(sys.modules)
    agent, class_names = load_class(
        lambda: _import_as_script(request), request.source, request.class_name, request.options
    )
    if request.rules is not None:
        check_agent(agent, request.rules)
    if has_batches(agent):
        return LoadedClass(BatchedAgent(agent), class_names)
    new_modules = [
        module for name, module in sys.modules.copy().items() if name not in loaded_before
    ]
    bots_modules = [module for module in new_modules if place_if_users(module)]
    return LoadedClass(with_fresh_starts(agent, SharedState(), bots_modules), class_names)


def _read_batch(requests: io.BufferedReader, layout: BatchLayout) -> list[np.ndarray]:
    """Read a batch's observations, masks and rows, from the shared file or else from the pipe."""
    arrays = list(map(np.empty, layout.shapes, layout.dtypes))
    buffers = [bytes_of(array) for array in arrays]
    if layout.is_in_shared_file:
        bytes_read = os.preadv(SHARED_FILE, buffers, 0)
    else:
        bytes_read = sum(requests.readinto(buffer) for buffer in buffers)
    if bytes_read < sum(map(len, buffers)):
        raise EOFError("the request was cut short")
    return arrays


def _read_pickled_request(requests: io.BufferedReader, views: ViewReader) -> View | Request:
    """Read a pickled request and the bytes that follow it.

    Returns:
        The view, if one move is wanted. Otherwise the request, with any batch as its argument.
    """
    request = Request.read(requests)
    if request.method is Method.ACT:
        views.take_context(request.argument)
        return views.read_step(requests)
    if request.method is Method.ACT_ROWS:
        return Request(Method.ACT_ROWS, _read_batch(requests, request.argument))
    return request


def _move_reply(agent: Any, view: View) -> bytes:
    """Ask the agent for a move, and encode its action, or why its answer is no action."""
    answer = agent.act(view)
    try:
        return ACTION_LINES[checked_action(answer)]
    except IllegalAction as error:
        return _json_line(illegal=str(error))


def _answers_reply(agent: Any, positions: Positions, replies: _ReplyPipe) -> bytes:
    """Ask the agent about many positions, and encode its answers, or what is wrong with them."""
    last_sign = time.monotonic()

    def show_sign_of_life() -> None:
        nonlocal last_sign
        now = time.monotonic()
        if now - last_sign > SECONDS_BETWEEN_SIGNS:
            last_sign = now
            replies.send(working=True)

    try:
        answers = answers_of(agent, positions, show_sign_of_life)
    except BadAnswer as error:
        return _json_line(illegal=str(error))
    for piece in answers_to_pieces(answers, positions.masks):
        replies.send(piece=piece)
    return _json_line(answered=True, are_mixed=answers.ndim == 2)


def _reply_to(agent: Any, request: Request, replies: _ReplyPipe) -> bytes:
    """Do what any request but a single move asks of the agent, and encode the reply."""
    method, argument = request
    if method is Method.ACT_ROWS:
        return _json_line(actions=agent.act_rows(*argument).tolist())
    if method is Method.ANSWERS:
        return _answers_reply(agent, argument, replies)
    if method is Method.MIXES:
        return _json_line(mixes=mixes_moves(agent))
    if method is Method.REMEMBERS:
        return _json_line(remembers=states_a_memory(agent))
    if method is Method.SIGNATURE:
        return _json_line(signature=signature_of_class(users_object(agent).__class__))
    if method is Method.RESET:
        start_game(agent, argument)
    else:
        tell(agent, method.value, argument)
    return _json_line(ready=True)


def _answer_requests(agent: Any, requests: io.BufferedReader, replies: _ReplyPipe) -> None:
    """Answer one request after another, until the pipe is closed or cannot be understood."""
    views = ViewReader()
    spin_until_request = spinner(platforms.waiter(requests)) if platforms.LINUX else None
    while next_bytes := requests.peek(1):
        try:
            if next_bytes[0] < STEP_STARTS_BELOW:
                request: View | Request = views.read_step(requests)
            else:
                request = _read_pickled_request(requests, views)
        except Exception as error:
            replies.write(_trouble_reply("reading a request", error))
            return
        try:
            if isinstance(request, View):
                reply = _move_reply(agent, request)
            else:
                reply = _reply_to(agent, request, replies)
        except Exception as error:
            traceback.print_exc()
            reply = _failure_reply(error, describe_failure(error))
        replies.write(reply)
        if spin_until_request is not None:
            spin_until_request()


def _batch_encoding(agent: Any) -> str | None:
    """Return the name of the encoding in which to send batches, or None to send single views."""
    if is_batched(agent):
        return agent.encoding.name
    return None


def serve() -> None:
    """Load the class that the first request names, and answer requests until there are no more.

    Requests come on standard input, and replies go to standard output.
    """
    call_tally.connect()
    requests, replies = _take_over_pipes()
    load_request: LoadRequest = pickle.load(requests)
    if is_notebook(load_request.source):
        importlib.import_module(SHELL_MODULE)  # off the bot's clock, and before its folder counts
        notebook = load_request.notebook._replace(watcher=_CellReporter(requests, replies))
        load_request = load_request._replace(notebook=notebook)
    replies.send(loading=True)  # from here on, a failure may be the bot's
    event.register("numba:compiler_lock", _CompileReporter(replies))
    _tell_place_when_signalled(replies)
    try:
        if load_request.is_survey:
            module = checked_import(lambda: _import_as_script(load_request), load_request.source)
            replies.send(survey=survey_of(module))
            requests.peek(1)  # the caller checks this process's usage, and then ends it
            return
        agent, class_names = _load(load_request)
    except AgentError as error:
        replies.write(_failure_reply(error, str(error)))
        return
    replies.send(classes=class_names)
    replies.send(encoding=_batch_encoding(agent))
    replies.send(listens=listens(agent))
    _answer_requests(agent, requests, replies)


if __name__ == "__main__":
    serve()
