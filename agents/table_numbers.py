"""The numbers in `rows.table`. One object may serve environments and tournaments at once."""

import threading
import weakref
from typing import Any

_in_use: "weakref.WeakSet[TableNumbers]" = weakref.WeakSet()
_lock = threading.Lock()


class TableNumbers:
    """The lowest `count` numbers in a row that nothing else uses with this agent.

    They are free again once this object is gone.
    """

    def __init__(self, agent: object, count: int) -> None:
        self._agent, self.first, self._count = agent, 0, count
        with _lock:
            taken = [(each.first, each._count) for each in _in_use if each._agent is agent]
            for first, length in sorted(taken):
                if first < self.first + count:
                    self.first = max(self.first, first + length)
            _in_use.add(self)

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """A copy belongs to a copy of the agent, whose memory has the same numbers."""
        vars(self).update(fields)
        with _lock:
            _in_use.add(self)
