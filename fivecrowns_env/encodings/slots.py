"""A table of named slots, which the compiled writer, users and the manual all read."""

from collections import namedtuple
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np


class Slot(NamedTuple):
    """One named part of an observation: `observation[..., start:stop]`."""

    start: int
    stop: int
    description: str
    row: "Slots | None" = None  # the names within each row, if the part is a table of rows


class Slots(Mapping[str, Slot]):
    """Slots laid end to end, in the order given.

    Each is a description, for one number; `(count, description)`; or `(count, description, row)`.
    """

    def __init__(self, **parts: "str | tuple[int, str] | tuple[int, str, Slots]") -> None:
        self._slots: dict[str, Slot] = {}
        self.size = 0
        for name, part in parts.items():
            count, description, *rows = (1, part) if isinstance(part, str) else part
            row = rows[0] if rows else None
            stop = self.size + count * (row.size if row else 1)
            self._slots[name] = Slot(self.size, stop, description, row)
            self.size = stop

    def __getitem__(self, name: str) -> Slot:
        return self._slots[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._slots)

    def __len__(self) -> int:
        return len(self._slots)

    def __repr__(self) -> str:
        return f"<Slots: {', '.join(self)}>"

    def __add__(self, other: "Slots") -> "Slots":
        joined = Slots()
        joined._slots = self._slots | {
            name: slot._replace(start=slot.start + self.size, stop=slot.stop + self.size)
            for name, slot in other.items()
        }
        joined.size = self.size + other.size
        return joined

    def offsets(self) -> Any:
        """Where each slot starts, as a named tuple, which compiled code reads as constants."""
        kind = namedtuple("Offsets", self._slots)  # type: ignore[misc]
        return kind(*(slot.start for slot in self.values()))

    def split(self, values: np.ndarray) -> dict[str, Any]:
        """Name the parts of the last axis, without copying."""
        parts: dict[str, Any] = {}
        for name, (start, stop, _, row) in self.items():
            if row:
                rows = (stop - start) // row.size
                parts[name] = row.split(
                    values[..., start:stop].reshape(*values.shape[:-1], rows, row.size)
                )
            else:
                parts[name] = values[..., start] if stop == start + 1 else values[..., start:stop]
        return parts
