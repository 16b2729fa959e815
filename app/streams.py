"""Standard output and standard error, made safe for odd names, full disks and closed pipes."""

import contextlib
import io
import os
import sys
from collections.abc import Iterator

from fivecrowns_env.errors import FileError


class ReaderLeft(FileError):
    """The program that read standard output has stopped, as `head` does once it has enough."""


class _Stream(io.TextIOWrapper):
    """Losing the results is an error. Losing a word of progress is no reason to stop a run."""

    holds_results = False
    failure: FileError | None = None

    def write(self, text: str) -> int:
        with self._checked():
            super().write(text)
        return len(text)

    def flush(self) -> None:
        with self._checked():
            super().flush()

    @contextlib.contextmanager
    def _checked(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            with open(os.devnull, "wb") as nowhere:  # or Python would try again as it exits
                os.dup2(nowhere.fileno(), self.fileno())
            if self.holds_results:
                kind = ReaderLeft if isinstance(error, BrokenPipeError) else FileError
                self.failure = kind(f"cannot write to standard output: {error.strerror}")
                raise self.failure from None


@contextlib.contextmanager
def guarded_streams() -> Iterator[None]:
    for name in ("stdout", "stderr"):
        old = getattr(sys, name)
        if type(old) is io.TextIOWrapper:
            old.flush()
            new = _Stream(
                old.buffer,
                old.encoding,
                "backslashreplace",  # a name may not fit the terminal's code
                line_buffering=old.line_buffering or old.write_through,
                write_through=old.write_through,
            )
            new.holds_results = name == "stdout"
            setattr(sys, name, new)
    try:
        yield
    finally:
        print(end="", flush=True)  # a full disk may show only now
        if failure := getattr(sys.stdout, "failure", None):  # a library may have swallowed it
            raise failure
