"""Show that a compile is under way, and that it moves."""

import contextlib
import sys
from collections.abc import Iterator

_ERASE_LINE = "\r" + " " * 70 + "\r"


class Display:
    """One line that is rewritten, on a terminal or in a notebook. Elsewhere it is silent."""

    def show(self, text: str) -> None:
        self._write(f"\r{text}")

    def clear(self) -> None:
        self._write(_ERASE_LINE)

    def _write(self, text: str) -> None:
        with contextlib.suppress(AttributeError, OSError, ValueError):  # it may be absent or closed
            if sys.stderr.isatty() or "ipykernel" in sys.modules:
                print(text, end="", file=sys.stderr, flush=True)


_displays = [Display()]
_text: str | None = None


def current() -> str | None:
    return _text


def report(functions: int | None) -> None:
    """Say how many functions are done, or None at the end."""
    global _text
    if functions is None:
        _text = None
        _displays[-1].clear()
        return
    text = f"Compiling, which happens only the first time. Functions done: {functions}"
    if text != _text:
        _text = text
        _displays[-1].show(text)


@contextlib.contextmanager
def shown_on(display: Display) -> Iterator[None]:
    _displays.append(display)
    try:
        yield
    finally:
        _displays.remove(display)
