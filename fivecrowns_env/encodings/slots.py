"""A table of named slots, which the compiled writer, users and the manual all read."""

from collections import namedtuple
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np


class Slot(NamedTuple):
    """One named part of an observation, which is `observation[..., start:stop]`.

    Attributes:
        start: The index of the part's first number.
        stop: The index after the part's last number.
        description: What the numbers mean.
        row: The layout of each row if the part is a table of rows, and otherwise None.
    """

    start: int
    stop: int
    description: str
    row: "Slots | None" = None


class Slots(Mapping[str, Slot]):
    """The layout of an observation, as a mapping from each part's name to its `Slot`.

    Args:
        **parts: The parts, which are laid end to end in the order given. A description alone makes
            a part of one number. `(count, description)` makes a part of `count` numbers, and
            `(count, description, row)` makes a table of `count` rows that each have the layout
            `row`.

    Attributes:
        size (int): The number of slots in all the parts together.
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
        """List where each part starts, in a form that compiled code reads as constants.

        Returns:
            A named tuple with the index of each part's first number, under the part's name.
        """
        kind = namedtuple("Offsets", self._slots)  # type: ignore[misc]
        return kind(*(slot.start for slot in self.values()))

    def split(self, values: np.ndarray) -> dict[str, Any]:
        """Split the last axis of an array into the named parts. Nothing is copied.

        Args:
            values: An array of shape (..., size).

        Returns:
            Each part by its name. A part of one number has the shape (...), and a longer part has
                the shape (..., count). A table of rows is a dictionary of the row's own parts, each
                with a further axis for the rows.
        """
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
