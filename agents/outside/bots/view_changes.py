"""Pass views to another process as changes, since pickling a whole view is slow.

Most views differ from the one before only in their table and a few new events. Such a *step* is
sent as bytes: the number of events, the seat, two bytes for each event, and the table. Any other
view's step comes after a pickled *context*, which carries the rest.
"""

import io
import pickle
from typing import Any, NamedTuple

import numpy as np

from fivecrowns_env._core.state import MAX_PLAYERS, TABLE
from fivecrowns_env.agents.outside.bots.class_requests import Method, Request
from fivecrowns_env.cards import ALL_CARDS, cards_from
from fivecrowns_env.results import Event, RoundResult
from fivecrowns_env.rules import Rules, packed_rules
from fivecrowns_env.view import View

STEP_STARTS_BELOW = pickle.PROTO[0]  # so a step's first byte tells it from a pickle
_MOVES = [
    ("draw", None),
    *((kind, card) for kind in ("take", "discard", "declare") for card in ALL_CARDS),
]
_EVENT_OF_CODE = {
    bytes([seat, number]): Event(seat, *move)
    for seat in range(MAX_PLAYERS)
    for number, move in enumerate(_MOVES)
}
_CODE_OF_EVENT = {event: code for code, event in _EVENT_OF_CODE.items()}
_TABLE_BYTES = TABLE.itemsize


class ViewContext(NamedTuple):
    """All of a view that a step does not carry.

    Attributes:
        new_rules: The view's rules, or None if they are those of the last view.
        players: The number of seats.
        event_codes: Two bytes for each event of the round so far.
        results_kept: How many of the last view's round results this view begins with.
        added_results: The view's further round results, as `_flatten_result` gives them.
    """

    new_rules: Rules | None
    players: int
    event_codes: list[bytes]
    results_kept: int
    added_results: list[tuple[Any, ...]]


def _flatten_result(result: RoundResult) -> tuple[Any, ...]:
    """Turn a round's result into plain numbers without its rules, which pickle much faster."""
    hands = [[card.number for card in hand] for hand in result.hands]
    return result.wild, hands, result.scores, result.went_out, result.tie_break


def _rebuild_result(rules: Rules, flattened: tuple[Any, ...]) -> RoundResult:
    """Make a round's result again from its rules and from what `_flatten_result` returned."""
    wild, hands, scores, went_out, tie_break = flattened
    return RoundResult(rules, wild, tuple(map(cards_from, hands)), scores, went_out, tie_break)


class _LastView:
    """What both ends remember of the last view that was passed."""

    def __init__(self) -> None:
        self._rules: Any = None  # until the first view
        self._players = 0
        self._history: tuple[Event, ...] = ()
        self._results: tuple[RoundResult, ...] = ()


class ViewWriter(_LastView):
    """The sending end, which turns each view into its change from the last."""

    def change_to(self, view: View) -> bytes:
        """Encode a view. The reader must be given every change, in order.

        Args:
            view: Any view, which need not be of the same game as the last.

        Returns:
            The view's step, after a pickled request with its context if a step is not enough.
        """
        history = view.history
        events_sent = len(self._history)
        new_events = history[events_sent:]
        needs_context = (
            view.round_results is not self._results
            or view.rules is not self._rules
            or view.players != self._players
            or history[:events_sent] != self._history
            or len(new_events) >= STEP_STARTS_BELOW
        )
        change = b""
        if needs_context:
            context = self._move_to_context_of(view)
            change = Request(Method.ACT, tuple(context)).to_bytes()  # a plain tuple pickles faster
            new_events = ()
        self._history = history
        change += b"%c%c" % (len(new_events), view.seat)
        for event in new_events:
            change += _CODE_OF_EVENT[event]
        return change + view._table.tobytes()

    def _move_to_context_of(self, view: View) -> ViewContext:
        """Return a view's context, without what the reader already has, and remember it as sent."""
        results = view.round_results
        results_kept = len(self._results)
        if results[:results_kept] != self._results:
            results_kept = 0
        context = ViewContext(
            new_rules=None if view.rules is self._rules else view.rules,
            players=view.players,
            event_codes=[_CODE_OF_EVENT[event] for event in view.history],
            results_kept=results_kept,
            added_results=[_flatten_result(result) for result in results[results_kept:]],
        )
        self._rules = view.rules
        self._players = view.players
        self._results = results
        return context


class ViewReader(_LastView):
    """The receiving end, which rebuilds the views that a `ViewWriter` encoded."""

    def take_context(self, fields: tuple[Any, ...]) -> None:
        """Adopt the rules, the history and the results to which the next step belongs.

        Args:
            fields: The fields of a `ViewContext`, from the request that came before the step.
        """
        context = ViewContext(*fields)
        if context.new_rules is not None:
            self._rules = context.new_rules
        self._players = context.players
        self._packed_rules = packed_rules(self._rules, self._players)
        self._history = tuple([_EVENT_OF_CODE[code] for code in context.event_codes])
        added = [_rebuild_result(self._rules, flattened) for flattened in context.added_results]
        self._results = (*self._results[: context.results_kept], *added)

    def read_step(self, stream: io.BufferedReader) -> View:
        """Read one step, and apply it to the last view.

        Args:
            stream: The pipe, whose next byte is the first of a step.

        Returns:
            A view that equals the one which the writer was given.
        """
        new_event_count, seat = stream.read(2)
        for _ in range(new_event_count):
            self._history += (_EVENT_OF_CODE[stream.read(2)],)
        table = np.frombuffer(bytearray(stream.read(_TABLE_BYTES)), TABLE, 1)
        return View._around(
            self._rules,
            self._players,
            seat,
            self._history,
            self._results,
            table,
            self._packed_rules,
        )
