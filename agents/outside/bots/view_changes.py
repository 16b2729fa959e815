"""Pass views to another process as changes, since pickling a whole one is slow.

Most views differ from the one before only in their table and a few new events. Such a *step* is
sent as bytes: the number of events, the seat, two bytes for each event, and the table. Any other
view's step comes after a pickled *context*.
"""

import io
import pickle
from typing import Any

import numpy as np

from fivecrowns_env._core.state import MAX_PLAYERS, TABLE
from fivecrowns_env.cards import ALL_CARDS, cards_from
from fivecrowns_env.results import Event, RoundResult
from fivecrowns_env.rules import Rules, packed_rules
from fivecrowns_env.view import View

STEP_STARTS_BELOW = pickle.PROTO[0]  # so a step's first byte tells it from a pickle
_MOVES = [
    ("draw", None),
    *((kind, card) for kind in ("take", "discard", "declare") for card in ALL_CARDS),
]
_EVENTS = {
    bytes([seat, code]): Event(seat, *move)
    for seat in range(MAX_PLAYERS)
    for code, move in enumerate(_MOVES)
}
_CODES = {event: code for code, event in _EVENTS.items()}
_TABLE_BYTES = TABLE.itemsize


class _LastView:
    """What both ends remember."""

    def __init__(self) -> None:
        self._rules: Any = None
        self._players = 0
        self._history: tuple[Event, ...] = ()
        self._results: tuple[RoundResult, ...] = ()


class ViewWriter(_LastView):
    def change_to(self, view: View) -> bytes:
        """Any view may follow any other. The reader must get every change, in order."""
        history, kept = view.history, len(self._history)
        context, events = b"", history[kept:]
        if (
            view.round_results is not self._results
            or view.rules is not self._rules
            or view.players != self._players
            or history[:kept] != self._history
            or len(events) >= STEP_STARTS_BELOW
        ):
            context, events = self._context_of(view), ()
        self._history = history
        change = context + b"%c%c" % (len(events), view.seat)
        for event in events:
            change += _CODES[event]
        return change + view._table.tobytes()

    def _context_of(self, view: View) -> bytes:
        results, kept = view.round_results, len(self._results)
        if results[:kept] != self._results:
            kept = 0
        rules = None if view.rules is self._rules else view.rules
        events = [_CODES[event] for event in view.history]
        added = [_plain_result(result) for result in results[kept:]]
        self._rules, self._players, self._results = view.rules, view.players, results
        return pickle.dumps(("context", (rules, view.players, events, kept, added)))


class ViewReader(_LastView):
    def take_context(self, context: tuple[Any, ...]) -> None:
        rules, self._players, events, kept, added = context
        self._rules = rules or self._rules
        self._packed = packed_rules(self._rules, self._players)
        self._history = tuple([_EVENTS[code] for code in events])
        self._results = (*self._results[:kept], *[_result(self._rules, *each) for each in added])

    def read_step(self, stream: io.BufferedReader) -> View:
        events, seat = stream.read(2)
        while events:
            self._history += (_EVENTS[stream.read(2)],)
            events -= 1
        table = np.frombuffer(bytearray(stream.read(_TABLE_BYTES)), TABLE, 1)
        return View._around(
            self._rules, self._players, seat, self._history, self._results, table, self._packed
        )


def _plain_result(result: RoundResult) -> tuple[Any, ...]:
    hands = [[card.number for card in hand] for hand in result.hands]
    return result.wild, hands, result.scores, result.went_out, result.tie_break


def _result(rules: Rules, wild: int, hands: list[list[int]], *rest: Any) -> RoundResult:
    return RoundResult(rules, wild, tuple(map(cards_from, hands)), *rest)
