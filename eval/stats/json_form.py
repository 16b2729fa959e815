"""Turn typed results into the JSON that commands print and store.

A result is a dataclass or a named tuple, and each field becomes a key. A dataclass can change
that for one field with `field(metadata=...)` and one of the marks below.
"""

import dataclasses
import enum
from collections.abc import Iterator, Mapping
from typing import Any

from fivecrowns_env.eval.stats.figures import Figure
from fivecrowns_env.rules import Rules

INLINE = {"inline": True}  # the field's own keys go into its parent, and None gives no keys
OPTIONAL = {"optional": True}  # the key is left out when the value is None
HIDDEN = {"hidden": True}  # the field is only for our own code


def under_key(key: str) -> dict[str, str]:
    """Make the mark for a field whose key in JSON differs from the field's name.

    Args:
        key: The key to use.

    Returns:
        The field's metadata.
    """
    return {"key": key}


class JsonResult:
    """A base for the dataclass that holds a command's whole result."""

    def to_json(self) -> dict[str, Any]:
        """Return the result as `--json` prints it."""
        return to_json(self)


def to_json(result: object) -> dict[str, Any]:
    """Turn a typed result into plain dictionaries, lists, strings and numbers.

    Args:
        result: A dataclass or a named tuple, which may hold others to any depth.

    Returns:
        A key for each field, in the fields' order. A `Figure` gives two keys: its value under the
        field's name, and its interval under that name with `_ci` added.
    """
    document: dict[str, Any] = {}
    for name, value, marks in _fields_of(result):
        key = marks.get("key", name)
        if "hidden" in marks:
            continue
        if value is None and ("optional" in marks or "inline" in marks):
            continue
        if "inline" in marks:
            document.update(_json_value(value))
        elif isinstance(value, Figure):
            document[key] = value.value
            document[f"{key}_ci"] = value.interval
        else:
            document[key] = _json_value(value)
    return document


def _fields_of(result: Any) -> Iterator[tuple[str, Any, Mapping[str, Any]]]:
    """Yield the name, the value and the marks of each field of a dataclass or a named tuple."""
    if dataclasses.is_dataclass(result):
        for field in dataclasses.fields(result):
            yield field.name, getattr(result, field.name), field.metadata
    else:
        for name, value in result._asdict().items():
            yield name, value, {}


def _json_value(value: Any) -> Any:
    """Turn one field's value into JSON's types, along with all that the value holds."""
    if isinstance(value, Rules):
        return value.to_dict()
    if isinstance(value, enum.Enum):
        return value.value
    if dataclasses.is_dataclass(value) or hasattr(value, "_asdict"):
        return to_json(value)
    if isinstance(value, Mapping):
        return {key: _json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_json_value(item) for item in value]
    return value
