"""The tree of a round's public moves, as the engine plays them."""

import functools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from fivecrowns_env._core.state import DRAW, MAX_HAND, NO_CARD, NOBODY, TABLE, TAKE
from fivecrowns_env.cards import ALL_CARDS
from fivecrowns_env.exact._core.turns import play_turns
from fivecrowns_env.exact.hands import NONE, Hands, gather
from fivecrowns_env.exact.size import check_exact
from fivecrowns_env.game import Game
from fivecrowns_env.results import Event
from fivecrowns_env.rules import Rules, packed_rules
from fivecrowns_env.view import View

if TYPE_CHECKING:
    from scipy import sparse

PICKS = 2  # `DRAW` is 0 and `TAKE` is 1, so they index an axis
_Result = TypeVar("_Result")


def table_rows(tables: np.ndarray, rows: slice | np.ndarray) -> np.ndarray:
    """Pick some tables with all their bytes. NumPy would skip the padding, which views compare."""
    return tables.view(f"V{TABLE.itemsize}")[rows].view(TABLE)


class Origin(NamedTuple):
    """The moves by which the nodes of some `Turns` follow from the turns before.

    Attributes:
        parent: The turns before.
        nodes: `[node]`: the parent's node.
        picks: `[node]`: how its mover picked a card up.
        discards: `[node]`: the kind that its mover threw.
        groups: `[node]`: the row of `hand_groups` that says what its mover may now hold.
        hand_groups: `[group, hand]`: flags. While play goes on, the one group is all the hands
            that do not go out. Before a last turn, each hand that goes out is shown, and so is a
            group of its own.
    """

    parent: "Turns"
    nodes: np.ndarray
    picks: np.ndarray
    discards: np.ndarray
    groups: np.ndarray
    hand_groups: np.ndarray


class Turns:
    """Nodes that are walked together, because they have one first discard, depth and mover.

    Args:
        hands: The round's hands.
        packed: The packed rules.
        tables: `[node]`: the engine's table at each node, with stand-ins for the hidden cards.
        origin: How the nodes follow from earlier turns, or None at the start of the round.

    Attributes:
        mover: The seat to move.
        tops: `[node]`: the kind on top of the pile.
        piles: `[node, pick, kind]`: the cards in the pile after each way of picking up.
        ends: `[hand]`: whether the round ends when the mover is left with that hand.
        is_final: Whether the round ends whatever the mover does.
        children: The turns that may come next.
    """

    def __init__(
        self, hands: Hands, packed: np.ndarray, tables: np.ndarray, origin: Origin | None
    ) -> None:
        self.hands = hands
        self.packed = packed
        self.tables = tables
        self.origin = origin
        self.mover = int(tables["seat"][0])
        nodes = np.arange(len(tables))
        self.tops = hands.kind_of[tables["discards"][nodes, tables["discard_size"] - 1]]
        pile = tables["discard_counts"][:, hands.cards].astype(np.int64)
        self.piles = np.stack([pile, pile], axis=1)
        self.piles[nodes, TAKE, self.tops] -= 1

        self.ends, goes_out = self._try_every_hand()
        self.is_final = bool(self.ends.all())
        going_on = ~self.ends & ~goes_out
        shown_hands = np.eye(len(goes_out), dtype=bool)[~self.ends & goes_out]
        candidates = (self._next_turns(groups) for groups in (going_on[None], shown_hands))
        self.children = [turns for turns in candidates if turns is not None]

    def __len__(self) -> int:
        return len(self.tables)

    def _played(
        self, nodes: np.ndarray, picks: np.ndarray, discards: np.ndarray, kept_hands: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Have the engine play a turn for each row. Return the tables, and which rounds end."""
        cards = self.hands.cards[discards]
        full_hands = np.sort(np.column_stack([self.hands.hand_cards[kept_hands], cards]))
        tables = table_rows(self.tables, nodes)
        ends = np.empty(len(nodes), bool)
        play_turns(tables, picks, full_hands, cards, ends, self.packed)
        return tables, ends

    def _try_every_hand(self) -> tuple[np.ndarray, np.ndarray]:
        """Ask the engine, for each hand that is kept, whether the round ends and someone is out."""
        every_hand = np.arange(len(self.hands.points))
        firsts = np.zeros_like(every_hand)  # the node, the pick and the discard make no difference
        tables, ends = self._played(firsts, firsts, firsts, every_hand)
        return ends, tables["went_out"] != NOBODY

    def _next_turns(self, hand_groups: np.ndarray) -> "Turns | None":
        """Build the turns that follow when the mover keeps a hand from one of these groups."""
        if not hand_groups.any():
            return None
        shape = (len(self), PICKS, len(self.hands.cards), len(hand_groups))
        nodes, picks, discards, groups = np.indices(shape).reshape(len(shape), -1)
        stand_ins = hand_groups.argmax(axis=1)[groups]
        tables, _ = self._played(nodes, picks, discards, stand_ins)
        shown = tables["discard_counts"][:, self.hands.cards].astype(np.int64)
        for seat in range(2):
            shown += _known_cards(self.hands, tables, seat)
        fits_the_pack = (shown <= self.hands.copies).all(axis=1)
        fits_the_hand = tables["known_size"][:, self.mover] <= self.hands.hand_cards.shape[1]
        rows = np.flatnonzero(fits_the_pack & fits_the_hand)
        if not len(rows):
            return None
        origin = Origin(self, nodes[rows], picks[rows], discards[rows], groups[rows], hand_groups)
        return Turns(self.hands, self.packed, table_rows(tables, rows), origin)

    def with_descendants(self) -> Iterator["Turns"]:
        """Yield these turns and all that can follow them, each before its children."""
        yield self
        for child in self.children:
            yield from child.with_descendants()

    def pick_up(self, drawing: np.ndarray, taking: np.ndarray) -> np.ndarray:
        """Carry the mover's weights from the hands to the full hands.

        Args:
            drawing: `[node, hand]`: the weight that draws from the stock.
            taking: `[node, hand]`: the weight that takes the top discard.

        Returns:
            `[node, pick, full hand]`: the weights.
        """
        after_drawing = drawing @ self.hands.drawing
        after_taking = gather(taking, self.hands.without_card[self.tops])
        return np.stack([after_drawing, after_taking], axis=1)

    def possible_hands(self) -> tuple[np.ndarray, np.ndarray]:
        """Say what the mover can hold, beside the pile and the other seat's known cards.

        Returns:
            Flags by `[node, hand]`, and by `[node, pick, full hand]`.
        """
        rivals_cards = _known_cards(self.hands, self.tables, 1 - self.mover)
        spare = self.hands.copies - self.piles - rivals_cards[:, None]  # [node, pick, kind]
        hands = (self.hands.hand_counts <= spare[:, DRAW, None]).all(axis=-1)
        full_hands = (self.hands.full_counts <= spare[:, :, None]).all(axis=-1)
        return hands, full_hands

    def count_decisions(self) -> int:
        """Count the different hands and full hands that the mover may have at these nodes."""
        hands, full_hands = self.possible_hands()
        own_cards = _known_cards(self.hands, self.tables, self.mover)
        hands &= (self.hands.hand_counts >= own_cards[:, None]).all(axis=-1)
        has_moved = self.tables["turns"][0] >= 2
        if has_moved:
            hands &= self.hands.points > 0
        full_hands &= self.pick_up(hands, hands) > 0
        return int(hands.sum() + full_hands.sum())

    @functools.cached_property
    def rows_by_pile(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each different pile, with the rows of a flattened `[node, pick]` array that have it."""
        flat_piles = self.piles.reshape(len(self) * PICKS, -1)
        piles, numbers = np.unique(flat_piles, axis=0, return_inverse=True)
        return [(pile, np.flatnonzero(numbers == number)) for number, pile in enumerate(piles)]

    @functools.cached_property
    def adding_up(self) -> "sparse.csr_array":
        """The matrix that adds up `[node]` rows into the parent's flat `[node, pick, kind]`."""
        from scipy import sparse  # slow to import, and every bot's process loads this module

        assert self.origin is not None
        parent, nodes, picks, discards, _, _ = self.origin
        shape = (len(parent), PICKS, len(self.hands.cards))
        moves = np.ravel_multi_index((nodes, picks, discards), shape)
        entries = (np.ones(len(self)), (moves, np.arange(len(self))))
        return sparse.csr_array(entries, shape=(np.prod(shape), len(self)))

    @functools.cached_property
    def node_after(self) -> np.ndarray:
        """`[parent's node, pick, kind, group]`: the node that follows, or `NONE`."""
        assert self.origin is not None
        parent, nodes, picks, discards, groups, hand_groups = self.origin
        found = np.full((len(parent), PICKS, len(self.hands.cards), len(hand_groups)), NONE)
        found[nodes, picks, discards, groups] = np.arange(len(self))
        return found

    @functools.cached_property
    def histories(self) -> np.ndarray:
        """`[node]`: objects, each of which is the tuple of the public moves that lead there."""
        histories = np.empty(len(self), object)
        if self.origin is None:
            histories.fill(())
            return histories
        parent, nodes, picks, discards, _, _ = self.origin
        throws = [Event(parent.mover, "discard", ALL_CARDS[card]) for card in self.hands.cards]
        for node, earlier in enumerate(parent.histories_with_picks[nodes, picks]):
            histories[node] = (*earlier, throws[discards[node]])
        return histories

    @functools.cached_property
    def histories_with_picks(self) -> np.ndarray:
        """`[node, pick]`: the same, once the mover has picked a card up."""
        draw = Event(self.mover, "draw", None)
        takes = [Event(self.mover, "take", ALL_CARDS[card]) for card in self.hands.cards]
        histories = np.empty((len(self), PICKS), object)
        for node, earlier in enumerate(self.histories):
            histories[node, DRAW] = (*earlier, draw)
            histories[node, TAKE] = (*earlier, takes[self.tops[node]])
        return histories


def _known_cards(hands: Hands, tables: np.ndarray, seat: int) -> np.ndarray:
    """Count, by `[node, kind]`, the cards that everyone knows a seat to hold."""
    is_known = np.arange(MAX_HAND) < tables["known_size"][:, seat, None]
    return hands.count_kinds(np.where(is_known, tables["known"][:, seat], NO_CARD))


class PublicTree:
    """All the public moves of one small round at two seats.

    Args:
        rules: The game's rules.

    Attributes:
        hands: The round's hands.
        roots: The first turn for each kind of first discard. Everyone sees that card, so each
            root begins a game of its own.

    Raises:
        NotExact: The game cannot be solved exactly.
    """

    def __init__(self, rules: Rules) -> None:
        check_exact(rules)
        self.rules = rules
        self.hands = Hands(rules)
        self.roots = [self._root(card) for card in self.hands.cards.tolist()]

    def _root(self, first_discard: int) -> Turns:
        """Deal any two hands and this first discard, and build the tree from there."""
        others = list(self.rules.pack(2))
        others.remove(ALL_CARDS[first_discard])
        stack = [*others[: 2 * self.rules.rounds[0]], ALL_CARDS[first_discard]]
        game = Game(self.rules, 2, seed=0, stack=stack)
        return Turns(self.hands, packed_rules(self.rules, 2), game._table, origin=None)

    def all_turns(self) -> list[Turns]:
        """List all the tree's turns. Stored strategies rest on this order."""
        return [turns for root in self.roots for turns in root.with_descendants()]

    @functools.cached_property
    def decisions(self) -> int:
        """The number of different pairs of a public history and the mover's hand."""
        return sum(turns.count_decisions() for turns in self.all_turns())

    def for_each_root(
        self,
        work: Callable[[Turns], _Result],
        threads: int,
        on_stop: Callable[[], None] = lambda: None,
    ) -> list[_Result]:
        """Do some work on the game of each first discard, on several threads.

        Args:
            work: Takes a root.
            threads: The number of threads.
            on_stop: Is called before the threads are waited for, so that long work can end early.

        Returns:
            What the work gave for each root.
        """
        # BLAS's own threads gain nothing here, and spin against whatever else needs the cores.
        with threadpool_limits(1, "blas"):
            if threads == 1:
                return [work(root) for root in self.roots]
            pool = ThreadPoolExecutor(threads)
            try:
                return list(pool.map(work, self.roots))
            finally:
                on_stop()
                pool.shutdown(cancel_futures=True)

    def locate(self, view: View) -> tuple[Turns, int]:
        """Find the turn that is being played in a view.

        Args:
            view: The view of the seat to move, in a game with this tree's rules.

        Returns:
            The turns, and the node among them.

        Raises:
            LookupError: The view's history is not one of this game's, as when it is cut short.
        """
        history = view.history
        if len(history) // 2 != view._table["turns"][0]:
            raise LookupError("the view lacks some of the round's moves")
        first_discard = _first_offer(view) if history else view.discards[0].number
        turns = self.roots[self.hands.kind_of[first_discard]]
        node = 0
        for pick_event, discard_event in zip(history[::2], history[1::2], strict=False):
            pick = DRAW if pick_event.kind == "draw" else TAKE
            assert discard_event.card is not None
            kind = self.hands.kind_of[discard_event.card.number]
            is_latest_turn = turns.tables["turns"][0] + 1 == len(history) // 2
            if is_latest_turn and view.went_out is not None:
                turns = turns.children[-1]
                group = self._group_of_shown_hand(turns, view)
            else:
                turns = turns.children[0]
                group = 0
            node = int(turns.node_after[node, pick, kind, group])
            if node == NONE:
                raise LookupError("the view's moves cannot all be played from this pack")
        return turns, node

    def _group_of_shown_hand(self, last_turns: Turns, view: View) -> int:
        """Find which of the groups before a last turn holds the hand that went out in a view."""
        assert last_turns.origin is not None and view.went_out is not None
        hand = self.hands.number_of([card.number for card in view.known[view.went_out]])
        return int(last_turns.origin.hand_groups[:, hand].argmax())


def _first_offer(view: View) -> int:
    """Return the number of the card that lay on the pile at the round's first turn."""
    return int(view._table["turn_offered"][0, 0]) - 1  # the log counts cards from 1
