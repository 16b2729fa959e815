"""The numbers in `rows.table`. One object may serve environments and tournaments at once."""

import threading
import weakref
from typing import Any

_in_use: "weakref.WeakSet[TableNumbers]" = weakref.WeakSet()
_lock = threading.Lock()


class TableNumbers:
    """A block of table numbers that nothing else uses with the same batched agent.

    The block is the lowest that is free, and is free again once this object is gone.

    Args:
        agent: The user's object, which keeps a memory for each table number.
        count: How many consecutive numbers to reserve.

    Attributes:
        first: The block's first number.
    """

    def __init__(self, agent: object, count: int) -> None:
        self._agent = agent
        self._count = count
        with _lock:
            self.first: int = _first_free_number(agent, count)
            _in_use.add(self)

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """Reserve the same numbers for a copy, since the copied agent's memory has those too."""
        vars(self).update(fields)
        with _lock:
            _in_use.add(self)


def _first_free_number(agent: object, count: int) -> int:
    """Find where the lowest `count` consecutive numbers begin that are unused with this agent."""
    taken = [(block.first, block._count) for block in _in_use if block._agent is agent]
    first_free = 0
    for start, length in sorted(taken):
        fits_before_block = first_free + count <= start
        if not fits_before_block:
            first_free = max(first_free, start + length)
    return first_free
