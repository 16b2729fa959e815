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
    history: tuple[Event, ...]  # every public move of this round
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
        """Counted from 0. Tie-break rounds count on from the last ordinary one."""
        return self._field("round")

    @property
    def wild(self) -> int:
        """The wild rank, which is also the number of cards dealt."""
        return self._field("wild")

    @property
    def player(self) -> int:
        """The seat to move."""
        return self._field("seat")

    @property
    def over(self) -> bool:
        return self._field("over")

    @property
    def phase(self) -> str:
        """What the seat to move does next: `"draw"` or `"discard"`."""
        return "draw" if self._field("drawn") == NO_CARD else "discard"

    @property
    def hand(self) -> tuple[Card, ...]:
        """The seat's cards, in order of number."""
        size = self._field("hand_size")[self.seat]
        return cards_from(self._table["hands"][0, self.seat, :size].tolist())

    @property
    def hand_sizes(self) -> tuple[int, ...]:
        return tuple(self._field("hand_size")[: self.players])

    @property
    def drawn(self) -> Card | None:
        """The card that this seat has just picked up."""
        card = self._field("drawn")
        return ALL_CARDS[card] if card != NO_CARD and self.player == self.seat else None

    @property
    def discards(self) -> tuple[Card, ...]:
        """The discard pile, top last."""
        return cards_from(self._field("discards")[: self._field("discard_size")])

    @property
    def known(self) -> tuple[tuple[Card, ...], ...]:
        """For each seat, the cards that everyone knows it holds."""
        rows, sizes = self._field("known"), self._field("known_size")
        return tuple(cards_from(rows[seat][: sizes[seat]]) for seat in range(self.players))

    @property
    def restocked(self) -> tuple[Card, ...]:
        """The cards that the round's latest reshuffle put into the stock, in order of number."""
        return cards_from(np.repeat(np.arange(len(ALL_CARDS)), self._field("restocked")).tolist())

    @property
    def unseen(self) -> tuple[Card, ...]:
        """The cards that are in the stock or hidden in another hand, in order of number."""
        copies = np.empty(len(ALL_CARDS), np.int8)
        count_unseen(self._table[0], self.seat, copies, self._packed[0])
        return cards_from(np.repeat(np.arange(len(ALL_CARDS)), copies).tolist())

    @property
    def stock_size(self) -> int:
        return self._field("stock_size")

    @property
    def totals(self) -> tuple[int, ...]:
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
        """The actions that the seat may play, which are none while it waits."""
        return tuple(self._mask().nonzero()[0].tolist())

    def _mask(self) -> np.ndarray:
        mask = np.empty(self.rules.action_count, np.int8)
        fill_mask(self._table, self.seat, mask, self._packed)
        return mask
