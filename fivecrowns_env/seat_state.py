"""The facts that one seat knows. `view.View` adds what can be done with them."""

from typing import Any, NoReturn, Self

import numpy as np

from fivecrowns_env._core.engine import fill_mask
from fivecrowns_env._core.knowledge import count_unseen
from fivecrowns_env._core.state import NO_CARD, NOBODY
from fivecrowns_env._table_bytes import FIRST_TABLE_LAYOUT, TABLE_LAYOUT, table_from
from fivecrowns_env.cards import ALL_CARDS, Card, cards_from
from fivecrowns_env.results import Event, RoundResult
from fivecrowns_env.rules import Rules, packed_rules


class _Fields:
    __slots__ = ("_packed", "_table", "history", "players", "round_results", "rules", "seat")


class SeatState(_Fields):
    """An immutable snapshot of one seat's knowledge.

    It holds a copy of the table from which the hidden cards and the seed were erased.
    """

    __slots__ = ()

    rules: Rules
    players: int
    seat: int
    history: tuple[Event, ...]
    round_results: tuple[RoundResult, ...]
    _table: np.ndarray
    _packed: np.ndarray

    def __init__(
        self,
        rules: Rules,
        players: int,
        seat: int,
        history: tuple[Event, ...],
        round_results: tuple[RoundResult, ...],
        content: bytes,
        layout: str = FIRST_TABLE_LAYOUT,
    ) -> None:
        fill = object.__setattr__
        fill(self, "rules", rules)
        fill(self, "players", players)
        fill(self, "seat", seat)
        fill(self, "history", history)
        fill(self, "round_results", round_results)
        fill(self, "_table", table_from(content, layout, history))
        fill(self, "_packed", packed_rules(rules, players))

    @classmethod
    def _around(
        cls,
        rules: Rules,
        players: int,
        seat: int,
        history: tuple[Event, ...],
        round_results: tuple[RoundResult, ...],
        table: np.ndarray,
        packed: np.ndarray,
    ) -> Self:
        """Make one quickly, for every move. It keeps the table, which must have no secrets."""
        made: Any = _Fields()
        made.rules, made.players, made.seat = rules, players, seat
        made.history, made.round_results = history, round_results
        made._table, made._packed = table, packed
        made.__class__ = cls  # which freezes it
        return made

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a view cannot be changed")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("a view cannot be changed")

    def _parts(self) -> tuple[Any, ...]:
        content = self._table.tobytes()
        return self.rules, self.players, self.seat, self.history, self.round_results, content

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (*self._parts(), TABLE_LAYOUT)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SeatState) and self._parts() == other._parts()

    def __hash__(self) -> int:
        return hash(self._parts())

    def __repr__(self) -> str:
        return f"<View of seat {self.seat}, round {self.round}: {' '.join(self.hand)}>"

    def _field(self, name: str) -> Any:
        return self._table[name][0].tolist()

    @property
    def round(self) -> int:
        """The number of the present round, counted from 0.

        Tie-break rounds count on from the last ordinary round.
        """
        return self._field("round")

    @property
    def wild(self) -> int:
        """The wild rank, which is also the number of cards dealt."""
        return self._field("wild")

    @property
    def player(self) -> int:
        """The number of the seat that is to move, which need not be this view's `seat`."""
        return self._field("seat")

    @property
    def over(self) -> bool:
        """Whether the game has ended."""
        return self._field("over")

    @property
    def phase(self) -> str:
        """What the seat to move does next: `"draw"` or `"discard"`."""
        return "draw" if self._field("drawn") == NO_CARD else "discard"

    @property
    def hand(self) -> tuple[Card, ...]:
        """This seat's cards, sorted by `Card.number`, with any card that it has just picked up."""
        size = self._field("hand_size")[self.seat]
        return cards_from(self._table["hands"][0, self.seat, :size].tolist())

    @property
    def hand_sizes(self) -> tuple[int, ...]:
        """The number of cards that each seat holds."""
        return tuple(self._field("hand_size")[: self.players])

    @property
    def drawn(self) -> Card | None:
        """The card that this seat has just drawn or taken, or None unless it is to discard."""
        card = self._field("drawn")
        return ALL_CARDS[card] if card != NO_CARD and self.player == self.seat else None

    @property
    def discards(self) -> tuple[Card, ...]:
        """The discard pile, with its top card last."""
        return cards_from(self._field("discards")[: self._field("discard_size")])

    @property
    def known(self) -> tuple[tuple[Card, ...], ...]:
        """For each seat, the cards that everyone knows that seat holds.

        A card becomes known when a seat takes it from the pile, or shows its hand by going out or
        by a false declaration.
        """
        rows, sizes = self._field("known"), self._field("known_size")
        return tuple(cards_from(rows[seat][: sizes[seat]]) for seat in range(self.players))

    @property
    def restocked(self) -> tuple[Card, ...]:
        """The cards that the round's latest reshuffle put into the stock, sorted by number.

        The tuple is empty if the round has had no reshuffle. Cards that were drawn since the
        reshuffle are still listed.
        """
        return cards_from(np.repeat(np.arange(len(ALL_CARDS)), self._field("restocked")).tolist())

    @property
    def unseen(self) -> tuple[Card, ...]:
        """The cards that are in the stock or hidden in another hand, sorted by number."""
        copies = np.empty(len(ALL_CARDS), np.int8)
        count_unseen(self._table[0], self.seat, copies, self._packed[0])
        return cards_from(np.repeat(np.arange(len(ALL_CARDS)), copies).tolist())

    @property
    def stock_size(self) -> int:
        """The number of cards in the stock, which is the face-down cards that seats draw from."""
        return self._field("stock_size")

    @property
    def totals(self) -> tuple[int, ...]:
        """Each seat's points from the finished rounds."""
        return tuple(self._field("totals")[: self.players])

    @property
    def _penalties(self) -> tuple[int, ...]:
        """What each seat's false declarations have cost in this round."""
        return tuple(self._field("penalties")[: self.players])

    @property
    def went_out(self) -> int | None:
        """The seat that has gone out in this round, or None."""
        seat = self._field("went_out")
        return None if seat == NOBODY else seat

    @property
    def legal_actions(self) -> tuple[int, ...]:
        """The numbers of the actions that this seat may play, in rising order.

        The tuple is empty if another seat is to move or the game is over.
        """
        return tuple(self._mask().nonzero()[0].tolist())

    def _mask(self) -> np.ndarray:
        mask = np.empty(self.rules.action_count, np.int8)
        fill_mask(self._table, self.seat, mask, self._packed)
        return mask
