"""Users' names, made safe to print and short enough to draw."""

import os
import re
import unicodedata
from collections.abc import Sequence

from fivecrowns_env._util.passwords import without_passwords

# Python calls these unprintable, but emoji and some scripts are spelled with them.
_JOINERS = re.compile("[\u200c\u200d\U000e0020-\U000e007f]")


def _is_harmless(each: str) -> bool:
    return each.isprintable() or unicodedata.category(each) == "Zs" or bool(_JOINERS.match(each))


def printable(text: str) -> str:
    """With control characters spelled out, so that a name cannot steer a terminal."""
    return "".join(each if _is_harmless(each) else ascii(each)[1:-1] for each in text)


def _shortened(name: str, others: Sequence[str], limit: int) -> str:
    if len(name) <= limit:
        return name
    shared = (os.path.commonprefix([name, other]) for other in others)  # noqa: RUF071
    parting = max(map(len, shared), default=0)
    head = limit // 3
    if parting < head or parting >= len(name) - (limit - head - 1):
        return f"{name[:head]}…{name[head + 1 - limit :]}"
    start = max(0, parting - head)
    return f"…{name[start : start + limit - 2]}…" if start else f"{name[: limit - 1]}…"


def short_names(names: Sequence[str], limit: int) -> list[str]:
    """Each name cut around the place where it parts from the most similar one. All differ."""
    short = [_shortened(name, [other for other in names if other != name], limit) for name in names]
    return distinct_names(short)


def safe_text(text: str) -> str:
    """A name or a cause that may be shown and stored."""
    return printable(without_passwords(text))


def distinct_names(wanted: Sequence[str]) -> list[str]:
    """The names, made safe, with `#2` and so on after each repeat."""
    names: list[str] = []
    wanted = list(map(safe_text, wanted))
    for base in wanted:
        name, copy = base, 1
        while name in names or (copy > 1 and name in wanted):
            copy += 1
            name = f"{base}#{copy}"
        names.append(name)
    return names


def cell_text(text: str) -> str:
    """So that a spreadsheet does not run it as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
