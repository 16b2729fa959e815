"""Each card's chance of being in each hand, as one seat can tell from the round's moves."""

import numpy as np

from fivecrowns_env._core.reading import deal_hands
from fivecrowns_env._core.state import CARDS
from fivecrowns_env._util.checks import seed_word, whole_number
from fivecrowns_env.typical_player import typical_player
from fivecrowns_env.view import View, checked_view

MAX_SAMPLES = 100_000


def likely_hands(view: View, samples: int, seed: int = 0) -> np.ndarray:
    """Return `[deal, seat, card]` copies. Each deal is a small change of the one before."""
    copies = np.zeros((samples, view.players, CARDS), np.int8)
    deal_hands(typical_player(view.rules), view._table, view.seat, seed, copies, view._packed)
    return copies


def hand_chances(view: View, samples: int = 1000, seed: int = 0) -> np.ndarray:
    """Estimate how many copies of each card each seat holds, from the round's moves.

    Args:
        view: What one seat knows.
        samples: How many deals of the hidden cards are averaged, up to 100,000. They are like those
            of `view.sample(informed=True)`, but each is a small change of the one before.
        seed: Decides those deals.

    Returns:
        The expected copies, of shape (seats, 66), with a column for each `Card.number`. The seat's
            own cards and the known ones count in full, and each row adds up to the size of its
            hand.
    """
    view = checked_view(view)
    samples = whole_number("samples", samples, 1, MAX_SAMPLES)
    return likely_hands(view, samples, seed_word(seed)).mean(axis=0)
