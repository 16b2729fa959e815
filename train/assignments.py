"""Read settings that are written as KEY=VALUE."""

import contextlib
import tomllib
from collections.abc import Iterable
from typing import Any

from fivecrowns_env._util.checks import brief
from fivecrowns_env.errors import FiveCrownsError


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Each value is TOML, in which a bare word is text. A key's last value holds."""
    settings = {}
    for assignment in assignments:
        key, _, text = (part.strip() for part in assignment.partition("="))
        if not key or not text:
            raise FiveCrownsError(
                f"--set takes KEY=VALUE, such as tables=512, not {brief(assignment)}"
            )
        try:
            settings[key] = _value(text)
        except ValueError:
            raise FiveCrownsError(
                f"--set {key}: {brief(text)} is not a TOML value. Close each bracket and quote, "
                "and put quotes around a value that has spaces."
            ) from None
    return settings


def _value(text: str) -> Any:
    with contextlib.suppress(ValueError, RecursionError):
        (value,) = tomllib.loads(f"value = {text}").values()
        return value
    if text.startswith("[") and text.endswith("]") and "[" not in text[1:]:
        # A shell takes the quotes out of ["greedy","self"].
        return [_value(item.strip()) for item in text[1:-1].split(",") if item.strip()]
    if text[0] in "[{\"'":
        raise ValueError(text)
    return text
