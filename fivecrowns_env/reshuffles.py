"""Whether the cards that were seen since a reshuffle can all have been where they were seen.

`_core/sampling.py` looks for such a deal until it finds one, so it must not get a table with none.
"""

from typing import Any

import numpy as np

from fivecrowns_env._core.state import CARDS, MAX_PLAYERS


def is_dealable(table: Any, seat: int, unseen: np.ndarray) -> bool:
    """A card that a rival showed was *old*, held at the reshuffle, or *fresh*, drawn since."""
    if not table["reshuffles"]:
        return True
    size = table["trail_size"]
    holders, cards = table["trail_seat"][:size], table["trail_card"][:size]
    drawn, is_own = table["trail_drawn"][:size] > 0, holders == seat
    shown = np.flatnonzero(~drawn & ~is_own)
    fresh = table["restocked"] - np.bincount(cards[drawn & is_own], minlength=CARDS)
    if (fresh < 0).any() or not len(shown):
        return bool((fresh >= 0).all())
    from scipy.optimize import milp  # slow to import

    # Each row bounds how many of some shown cards were fresh.
    by_card = cards[shown] == np.arange(CARDS)[:, None]
    by_holder = holders[shown] == np.arange(MAX_PLAYERS)[:, None]
    so_far = (holders[shown, None] == holders) & (shown[:, None] >= np.arange(size))
    draws = np.bincount(holders[drawn], minlength=MAX_PLAYERS)
    hidden = table["hand_size"] - table["known_size"]
    rows = [
        (by_card, fresh - unseen, fresh),  # each pool has only so many copies
        (by_holder, (draws - hidden) * (np.arange(MAX_PLAYERS) != seat), np.inf),
        (so_far[:, shown], 0, (so_far & drawn).sum(axis=1)),  # drawn before it is shown
    ]
    nothing = np.zeros(len(shown))
    return bool(milp(nothing, integrality=1, bounds=(0, 1), constraints=rows).success)
