"""Users' names, made safe to print and short enough to draw."""

import os
import re
import unicodedata
from collections.abc import Sequence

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
    return [
        each if short.count(each) == 1 else f"{each} ({number})"
        for number, each in enumerate(short, 1)
    ]
