"""`master` with a planted leak, for `exploit` to find.

fivecrowns exploit benchmarks/leaky_bot.py:LeakyBot
"""

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent


class LeakyBot:
    """It cannot resist a cheap card, so an opponent that throws one wastes its draw."""

    def __init__(self, bait: int = 4) -> None:
        """`bait` is the highest rank that it always takes. With 0, it plays as `master` does."""
        self._bait, self._master = bait, make_agent("master")

    def act(self, view: fc.View) -> int:
        if view.phase == "draw" and view.went_out is None:
            offered = view.discards[-1]
            if not offered.is_wild(view.wild) and offered.rank <= self._bait:
                return fc.action("take")
        return self._master.act(view)
