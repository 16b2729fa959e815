"""Each card's chance of being in each hand, as one seat can tell from the round's moves."""

import numpy as np

from fivecrowns_env._core.reading import count_hands
from fivecrowns_env._core.state import CARDS
from fivecrowns_env._util.checks import seed_word, whole_number
from fivecrowns_env.typical_player import typical_player
from fivecrowns_env.view import View, checked_view

MAX_SAMPLES = 10**6


def hand_chances(view: View, samples: int = 1000, seed: int = 0) -> np.ndarray:
    """Estimate how many copies of each card each seat holds.

    Args:
        view: What one seat knows.
        samples: How many deals of the hidden cards are averaged. They are like those of
            `view.sample(informed=True)`, but each is a small change of the one before.
        seed: Decides those deals.

    Returns:
        The expected copies, of shape (seats, 66), with a column for each `Card.number`. The seat's
        own cards and the known ones count in full, and each row adds up to the size of its hand.
    """
    view = checked_view(view)
    samples = whole_number("samples", samples, 1, MAX_SAMPLES)
    copies = np.zeros((view.players, CARDS))
    player = typical_player(view.rules)
    count_hands(player, view._table, view.seat, seed_word(seed), samples, copies, view._packed)
    return copies / samples
