"""What a `ClassBot` asks of the process that hosts a user's class.

The first message is a pickled `LoadRequest`. Each later one is a pickled `Request`, except that a
request for a move is a view in the short form of `view_changes`. Replies are lines of JSON and
never pickles, because the bot could have written them.

A notebook's process announces each `statement`, and waits for `GO_AHEAD` before it runs that. It
replies `failed` to one that raises, and `cells_run` after the last.
"""

import enum
import pickle
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from fivecrowns_env.agents.outside.loading.cells import NotebookRun
from fivecrowns_env.rules import Rules

GO_AHEAD = b"\n"


class LoadRequest(NamedTuple):
    """The class that a new process is to load.

    Attributes:
        source: The path of a Python file or a notebook, or a module's dotted name.
        class_name: The class that the spec names, or an empty string to find the only one.
        options: The constructor's keyword arguments.
        import_path: The caller's folders, in which the bot may look for modules after its own.
        rules: The rules that the agent must be able to play, or None if none are to be checked.
        is_survey: Whether only to import the source, and reply with what `survey_of` finds in it.
        notebook: The terms on which the source's cells run, if it is a notebook.
    """

    source: str
    class_name: str
    options: dict[str, Any]
    import_path: list[str]
    rules: Rules | None = None
    is_survey: bool = False
    notebook: NotebookRun = NotebookRun()


class Method(enum.StrEnum):
    """What a request wants. The comments name its argument, and the key of its reply."""

    RESET = "reset"  # the game's seed; "ready"
    ROUND_OVER = "round_over"  # an `Ending`; "ready"
    GAME_OVER = "game_over"  # an `Ending`; "ready"
    SIGNATURE = "signature"  # nothing; "signature"
    ACT = "act"  # a `ViewContext`'s fields, and the view's step follows; "action"
    ACT_ROWS = "act_rows"  # a `BatchLayout`, and the arrays' bytes follow; "actions"
    MIXES = "mixes"  # nothing; "mixes"
    REMEMBERS = "remembers"  # nothing; "remembers"
    ANSWERS = "answers"  # `Positions`; any number of "working" and "piece", and then "answered"


class Request(NamedTuple):
    """One call on the hosted agent.

    Attributes:
        method: What is wanted.
        argument: What that method takes.
    """

    method: Method
    argument: Any = None

    def to_bytes(self) -> bytes:
        """Return the request as a pickle of a plain tuple, which is quicker than one of a class."""
        return pickle.dumps((self.method.value, self.argument))

    @classmethod
    def read(cls, stream: BinaryIO) -> "Request":
        """Read from a pipe the next request, which `to_bytes` encoded."""
        method_name, argument = pickle.load(stream)
        return cls(Method(method_name), argument)


class BatchLayout(NamedTuple):
    """Describes the arrays of a batch, whose bytes are sent raw since a pickle would copy them.

    Attributes:
        shapes: The shapes of the observations, the masks and the rows.
        dtypes: The types of those three arrays.
        is_in_shared_file: Whether the bytes lie in the file that both processes share. Otherwise
            they follow the request down the pipe.
    """

    shapes: list[tuple[int, ...]]
    dtypes: list[np.dtype]
    is_in_shared_file: bool


def bytes_of(array: np.ndarray) -> memoryview:
    """Return an array's bytes, which are the array's own memory if it is contiguous."""
    return array.ravel().view(np.uint8).data
