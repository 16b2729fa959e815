"""Checks on what users pass in. Compiled code trusts its arguments, so they pass here first."""

import difflib
import reprlib
from collections.abc import Iterable

import numpy as np

from fivecrowns_env.errors import FiveCrownsError

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 80
_LONGEST_WORD = 80


def brief(value: object) -> str:
    """A value as a message shows it: quoted, escaped and short."""
    try:
        return _BRIEF.repr(value)
    except ValueError:
        return "a huge number"


def unknown(kind: str, name: object, choices: Iterable[str]) -> str:
    """The message for a wrong name, with the nearest right one."""
    names = list(choices)
    folded = {choice.lower(): choice for choice in names}
    nearest = difflib.get_close_matches(str(name)[:100].lower(), folded, n=1, cutoff=0.5)
    hint = f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
    listing = f"Choose from: {', '.join(names)}." if names else "There are none."
    return f"unknown {kind} {brief(name)}.{hint} {listing}"


def one_of(
    kind: str, name: object, choices: Iterable[str], error: type[Exception] = FiveCrownsError
) -> str:
    if not isinstance(name, str) or name not in choices:
        raise error(unknown(kind, name, choices))
    return name


def whole_number(
    name: str, value: object, low: int, high: int, error: type[Exception] = FiveCrownsError
) -> int:
    if type(value) is int and low <= value <= high:
        return value
    if isinstance(value, np.ndarray) and value.shape == ():
        value = value.item()
    is_whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if not is_whole or not low <= int(value) <= high:  # type: ignore[call-overload]
        raise error(f"{name} must be a whole number from {low} to {high}, not {brief(value)}")
    return int(value)  # type: ignore[call-overload]


def checked_seed(seed: object) -> int:
    return whole_number("seed", seed, 0, 2**64 - 1)


def seed_word(seed: object) -> int:
    """A checked seed as compiled code holds it: the same 64 bits, signed."""
    return (checked_seed(seed) + 2**63) % 2**64 - 2**63


def checked_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise FiveCrownsError(f"{name} must be True or False, not {brief(value)}")
    return bool(value)


def shortened(text: str, limit: int) -> str:
    """Cut a text down to `limit` characters, and not in a word unless that word is very long."""
    if len(text) <= limit:
        return text
    kept = text[: limit - len("...")]
    whole_words, space, last_word = kept.rpartition(" ")
    if space and len(last_word) < _LONGEST_WORD:
        kept = whole_words + space
    return kept + "..."
