"""What the others probably hold, from hands that are sampled by how well they explain the moves."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fivecrowns_env._core.gifts import total_gains
from fivecrowns_env._core.partners import SUIT_PARTNERS, partnership
from fivecrowns_env._core.state import LOGGED_TURNS
from fivecrowns_env.beliefs import likely_hands
from fivecrowns_env.cards import RANK_CODES, Card
from fivecrowns_env.coach.counting import rivals
from fivecrowns_env.coach.pairs import plain_cards
from fivecrowns_env.coach.wording import listed
from fivecrowns_env.view import View

_DEALS = 200
_LIKELY, _MOST_NAMED = 0.3, 3


class Gift(NamedTuple):
    """What a discard would do for the next player, over the hands that they may hold.

    Attributes:
        melds: The chance that it leaves them fewer plain cards loose.
        saves: The points that it saves them, on average.
    """

    melds: float
    saves: float


@functools.lru_cache(maxsize=64)  # a few views for each thread
def _likely_hands(view: View) -> np.ndarray:
    return likely_hands(view, _DEALS)


def is_too_long_to_read(view: View) -> bool:
    """Say whether the round has outrun the log of turns, after which a reading is slow and partial.

    Only players who never go out make such rounds, and a review of them would take minutes.
    """
    return view._field("turns") > LOGGED_TURNS


def gift_of(view: View, card: Card) -> Gift:
    """Estimate what the next player would gain by taking a card that the view's seat holds."""
    hands = np.ascontiguousarray(_likely_hands(view)[:, rivals(view)[0]])
    melds, saves = total_gains(hands, card.number, view.wild, view._packed)
    return Gift(melds / _DEALS, saves / _DEALS)


def _collections(view: View, seat: int) -> Iterator[tuple[float, str]]:
    """Yield the chance and the name of each book or run that a seat may have begun."""
    hands = _likely_hands(view)[:, seat]
    plain = plain_cards(list(dict.fromkeys(view.rules.pack())), view.wild)
    for rank, code in enumerate(RANK_CODES, 1):
        of_rank = [card.number for card in plain if card.rank == rank]
        yield (hands[:, of_rank].sum(axis=1) > 1).mean(), f"two or more {code}s"
    for taken in dict.fromkeys(plain_cards(view.known[seat], view.wild)):
        near = [
            card.number
            for card in plain
            if partnership(taken.number, card.number, view._packed[0]) == SUIT_PARTNERS
        ]
        meld = "a flush" if view.rules.flush else "a run"
        yield hands[:, near].any(axis=1).mean(), f"part of {meld} with [{taken}]"


def collecting(view: View, seat: int) -> str:
    """Say what another seat is probably collecting, in words that follow its name."""
    known = view.known[seat]
    if len(known) == view.wild:
        return f"holds {listed(known)}."
    likeliest = sorted(_collections(view, seat), reverse=True)[:_MOST_NAMED]
    named = [f"{name} ({chance:.0%})" for chance, name in likeliest if chance >= _LIKELY]
    guess = f"may have {', '.join(named)}" if named else "shows no sign of any one meld"
    return f"took {listed(known)}, and {guess}." if known else f"{guess}."
