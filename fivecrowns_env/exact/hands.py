"""Every hand that a small pack allows, and the chance of each pair of them."""

import itertools
import math

import numpy as np

from fivecrowns_env._core.state import CARDS
from fivecrowns_env.cards import cards_from
from fivecrowns_env.rules import Rules, packed_rules
from fivecrowns_env.scoring import score

NONE = -1  # in the place of a hand that cannot exist; `gather` gives 0 for it


def gather(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Pick values along the last axis, with 0 wherever the place is `NONE`.

    Args:
        values: `[row, item]`.
        places: `[row, any]`, or `[1, any]` for the same places in every row.

    Returns:
        `[row, any]`: the chosen values.
    """
    return np.take_along_axis(values, places, axis=1) * (places != NONE)


def _all_hands(copies: np.ndarray, size: int) -> list[tuple[int, ...]]:
    """List the hands of one size, as sorted kinds, that a pack with these copies can deal."""
    hands = itertools.combinations_with_replacement(range(len(copies)), size)
    return [hand for hand in hands if all(hand.count(kind) <= copies[kind] for kind in hand)]


def _orders(counts: np.ndarray) -> int:
    """Count the different orders in which a hand with these copies of each kind can be dealt."""
    return math.factorial(counts.sum()) // math.prod(map(math.factorial, counts))


class Hands:
    """The hands of a two-player round, numbered, with how picking up and discarding link them.

    Args:
        rules: Rules with one round and a small pack.

    Attributes:
        cards: `[kind]`: each kind's card number.
        kind_of: `[card number]`: the reverse, with `NONE` for a card that is not in the pack.
        copies: `[kind]`: how many the pack holds.
        hand_cards: `[hand, place]`: each hand's sorted card numbers.
        full_cards: `[full hand, place]`: the same for the full hands.
        hand_counts: `[hand, kind]`: the copies that each hand holds.
        full_counts: `[full hand, kind]`: the same for the full hands.
        points: `[hand]`: the engine's score.
        orders: `[hand]`: the weight with which each hand starts the round.
        with_card: `[kind, hand]`: the full hand after picking that card up, or `NONE`.
        without_card: `[kind, full hand]`: the hand after throwing that card, or `NONE`.
        drawing: `[hand, full hand]`: 1 where some card makes the one into the other.
        slot_kinds: `[slot, full hand]`: the card thrown. Slot 0 leaves the fewest points.
        slot_hands: `[slot, full hand]`: the hand that is left.
        is_first_copy: `[slot, full hand]`: False for a slot that repeats the one before.
    """

    def __init__(self, rules: Rules) -> None:
        size = rules.rounds[0]
        all_copies = packed_rules(rules, 2)["copies"][0]
        self.cards = np.flatnonzero(all_copies)
        self.copies = all_copies[self.cards].astype(np.int64)
        self.kind_of = np.full(CARDS, NONE)
        self.kind_of[self.cards] = np.arange(len(self.cards))

        hands = _all_hands(self.copies, size)
        full_hands = _all_hands(self.copies, size + 1)
        self._hand_numbers = {hand: number for number, hand in enumerate(hands)}
        self._full_numbers = {hand: number for number, hand in enumerate(full_hands)}
        self.hand_cards = self.cards[np.array(hands)]
        self.full_cards = self.cards[np.array(full_hands)]
        self.hand_counts = self.count_kinds(self.hand_cards)
        self.full_counts = self.count_kinds(self.full_cards)
        layouts = (score(cards_from(cards), size, rules) for cards in self.hand_cards.tolist())
        self.points = np.array([layout.points for layout in layouts], float)
        self.orders = np.array([_orders(counts) for counts in self.hand_counts], float)
        self._link_hands(hands, len(full_hands))
        self._number_slots(np.array(full_hands))
        self._chances: dict[bytes, np.ndarray] = {}

    def _link_hands(self, hands: list[tuple[int, ...]], full_hands: int) -> None:
        """Note which full hand each hand becomes with each card."""
        kinds = len(self.cards)
        self.with_card = np.full((kinds, len(hands)), NONE)
        self.without_card = np.full((kinds, full_hands), NONE)
        self.drawing = np.zeros((len(hands), full_hands))
        for (number, hand), kind in itertools.product(enumerate(hands), range(kinds)):
            full_number = self._full_numbers.get(tuple(sorted((*hand, kind))))
            if full_number is not None:
                self.with_card[kind, number] = full_number
                self.without_card[kind, full_number] = number
                self.drawing[number, full_number] = 1

    def _number_slots(self, full_hands: np.ndarray) -> None:
        """Order the discards of `[full hand, place]` kinds by the points that they leave."""
        numbers = np.arange(len(full_hands))
        points_left = self.points[self.without_card[full_hands.T, numbers]]
        best_first = np.argsort(points_left, axis=0, kind="stable")
        self.slot_kinds = np.take_along_axis(full_hands.T, best_first, axis=0)
        self.slot_hands = self.without_card[self.slot_kinds, numbers]
        self.is_first_copy = np.ones(self.slot_kinds.shape, bool)
        self.is_first_copy[1:] = self.slot_kinds[1:] != self.slot_kinds[:-1]

    @property
    def fewest_points(self) -> np.ndarray:
        """`[full hand]`: the points that the best discard leaves."""
        return self.points[self.slot_hands[0]]

    def count_kinds(self, cards: np.ndarray) -> np.ndarray:
        """Turn `[row, place]` card numbers into `[row, kind]` counts. Others are passed over."""
        return (cards[:, :, None] == self.cards).sum(axis=1)

    def number_of(self, cards: list[int]) -> int:
        """Return the number of the hand, or of the full hand, with these sorted card numbers."""
        kinds = tuple(self.kind_of[cards].tolist())
        if kinds in self._hand_numbers:
            return self._hand_numbers[kinds]
        return self._full_numbers[kinds]

    def chances(self, pile: np.ndarray) -> np.ndarray:
        """Work out the chance that the pack gives two hands and a pile, in any one order.

        Args:
            pile: `[kind]`: the cards in the pile, once the mover has picked a card up.

        Returns:
            `[full hand, hand]`: the chance for the mover's full hand and the other seat's hand.
        """
        key = pile.tobytes()
        if key not in self._chances:
            self._chances[key] = self._work_out_chances(pile)
        return self._chances[key]

    def _work_out_chances(self, pile: np.ndarray) -> np.ndarray:
        """Count the ways to deal each kind's copies in turn, over the ways to deal any cards."""
        cards_dealt = self.full_cards.shape[1] + self.hand_cards.shape[1] + int(pile.sum())
        ways = np.ones((len(self.full_cards), len(self.hand_cards)))
        for kind, copies in enumerate(self.copies.tolist()):
            # These are floats, since a large hand can be dealt in more ways than 64 bits can count.
            ways_by_use = np.array(
                [float(math.perm(copies, used)) for used in range(cards_dealt + 1)]
            )
            used = self.full_counts[:, kind, None] + self.hand_counts[:, kind] + pile[kind]
            ways *= ways_by_use[used]
        return ways / float(math.perm(int(self.copies.sum()), cards_dealt))
