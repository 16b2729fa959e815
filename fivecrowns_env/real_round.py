"""A round with real cards, as one seat sees it.

The engine plays every move, on a table whose hidden cards are stand-ins. A card is put in its place
just as it comes to light, so the view is the one that the engine would give for the same game.
"""

import dataclasses
from collections import Counter
from collections.abc import Sequence

import numpy as np

from fivecrowns_env._core import engine, state
from fivecrowns_env._core.knowledge import count_unseen, redact
from fivecrowns_env.actions import action_card
from fivecrowns_env.cards import Card
from fivecrowns_env.errors import CardError, IllegalAction
from fivecrowns_env.game import why_illegal
from fivecrowns_env.reshuffles import is_dealable
from fivecrowns_env.results import Event, RoundResult, event_of
from fivecrowns_env.rules import Rules, check_supply, packed_rules
from fivecrowns_env.scoring import score
from fivecrowns_env.view import View


class RealRound:
    """`playing` begins with the starter. A move that raises leaves the round unfit for use."""

    def __init__(
        self,
        rules: Rules,
        players: int,
        playing: Sequence[int],
        number: int,
        seat: int,
        hand: Sequence[Card],
        turned_up: Card,
    ) -> None:
        check_supply([*hand, turned_up], rules, players)
        self._rules, self._players, self._seat = rules, players, seat
        self._packed = packed_rules(rules, players)
        # Under these, the engine does not look whether the stand-ins meld.
        self._blind = packed_rules(dataclasses.replace(rules, declare="manual"), players)
        self._history: list[Event] = []
        self._before_throw: tuple[np.ndarray, Card] | None = None
        self.over = False
        self._tables = np.zeros(1, state.TABLE)
        table = self._table = self._tables[0]
        table["round"], table["wild"] = number, len(hand)
        table["seat"] = table["starter"] = playing[0]
        table["playing"] = sum(1 << each for each in playing)
        table["drawn"] = table["last_thrown"] = state.NO_CARD
        table["went_out"] = state.NOBODY
        table["hand_size"][list(playing)] = len(hand)
        table["stock_size"] = len(rules.pack(players)) - len(playing) * len(hand) - 1
        table["discards"][0] = turned_up.number
        table["discard_size"] = table["discard_counts"][turned_up.number] = 1
        self._hold(seat, hand)

    def view(self, earlier: Sequence[RoundResult] = ()) -> View:
        public = np.zeros(1, state.TABLE)
        redact(self._tables, self._seat, public)
        table, players = public[0], self._players
        for result in earlier:
            table["totals"][:players] += np.array(result.scores) * (not result.tie_break)
        for last in earlier[-1:]:
            table["last_went_out"] = state.NOBODY if last.went_out is None else last.went_out
            table["last_scores"][:players] = last.scores
            for seat, hand in enumerate(last.hands):
                table["last_hands"][seat, : len(hand)] = [card.number for card in hand]
        history, results = tuple(self._history), tuple(earlier)
        return View._around(
            self._rules, players, self._seat, history, results, public, self._packed
        )

    @property
    def may_lay_down(self) -> int | None:
        """The rival who has just discarded, if it could have gone out by that."""
        return self._history[-1].seat if self._before_throw else None

    def take(self) -> None:
        self._play(state.TAKE, self._packed)

    def draw(self, card: Card | None = None) -> None:
        """Only the seat's own draws have a card."""
        hand, table = self.view().hand, self._table
        self._play(state.DRAW, self._packed)
        if card:
            self._hold(self._seat, [*hand, card])
            table["drawn"] = card.number
            if table["reshuffles"]:
                table["trail_card"][table["trail_size"] - 1] = card.number
            self._check_seen(card)

    def discard(self, card: Card, declaring: bool = False) -> None:
        view, before = self.view(), self._tables.copy()
        if view.player == self._seat:
            self._play((state.DECLARE if declaring else state.DISCARD) + card.number, self._packed)
            return
        known = view.known[view.player]
        if card not in known and len(known) > view.wild:
            raise CardError(f"that player is known to hold {' '.join(known)}, and not {card}")
        self._hold(view.player, known if card in known else [*known, card])
        self._play(state.DISCARD + card.number, self._blind)
        self._check_seen(card)
        self._before_throw = (before, card) if view.went_out is None else None

    def lay_down(self, shown: Sequence[Card]) -> None:
        """The latest discard went out, or declared. `shown` adds to that rival's known cards."""
        if not (saved := self._before_throw):
            raise IllegalAction("only another player who has just discarded can go out")
        self._tables[:], card = saved
        self._history.pop()
        self.over, view, table = False, self.view(), self._table
        seat, is_manual = view.player, self._rules.declare == "manual"
        kept = [*(Counter(view.known[seat]) - Counter([card])).elements(), *shown]
        self._hold(seat, [*kept, card])
        if len(kept) < view.wild:  # the engine cannot judge it, so it is taken on trust
            table["went_out"] = seat
        self._play(state.DISCARD + card.number, self._packed, declaring=is_manual)
        table["hand_size"][seat] = len(kept)
        engine.show_hand(table, seat)
        table["hand_size"][seat] = view.wild
        for each in shown:
            self._check_seen(each)
        if table["went_out"] == state.NOBODY and not is_manual:
            loose = " ".join(score(kept, view.wild, self._rules).loose)
            raise CardError(f"nobody can go out with {loose} loose")
        self._before_throw = saved

    def _hold(self, seat: int, cards: Sequence[Card]) -> None:
        """Jokers stand in for the rest of the hand, since they sort last."""
        size, numbers = self._table["hand_size"][seat], sorted(card.number for card in cards)
        self._table["hands"][seat, :size] = numbers + [state.JOKER] * (size - len(numbers))

    def _play(self, action: int, packed: np.ndarray, declaring: bool = False) -> None:
        table, seat = self._table, int(self._table["seat"])
        if self.over:
            raise IllegalAction("the round is over")
        if not engine.is_legal(table, action, self._packed[0]):
            raise IllegalAction(why_illegal(table, action, self._rules.declare == "manual"))
        if declaring:
            action = state.DECLARE + action_card(action).number
        self.over, self._before_throw = engine.advance(table, action, packed[0]), None
        self._history.append(event_of(seat, action, int(table["drawn"])))

    def _check_seen(self, card: Card) -> None:
        check_supply([card], self._rules, self._players)
        unseen = np.zeros(state.CARDS, np.int8)
        count_unseen(self._table, self._seat, unseen, self._packed[0])
        if unseen[card.number] < 0:
            raise CardError(f"every {card} in the pack is already in a hand or in the pile")
        if not is_dealable(self._table, self._seat, unseen):
            raise CardError(f"{card} cannot be there, given the cards that were reshuffled")
