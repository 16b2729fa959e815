"""A round with real cards, as one seat sees it.

The engine plays every move, on a table whose hidden cards are stand-ins. A card is put in its place
just as it comes to light, so the view is the one that the engine would give for the same game.

A discard that the seat missed stays a stand-in. The view then counts that card among the unseen
ones, as if it were in the stock, and leaves out whatever the engine noted about it.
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

_STAND_IN = state.JOKER  # it sorts last, so it can fill up a sorted hand
_LOG = ("turn_seat", "turn_offered", "turn_move", "turn_thrown")
_TRAIL = ("trail_size", "trail_drawn", "trail_seat", "trail_card")


class RealRound:
    """One round. A move that raises leaves the round unfit for use.

    Args:
        rules: The game's rules.
        players: The number of seats.
        playing: The seats in this round, beginning with the starter.
        number: The round's number, from 0.
        seat: The seat that follows the round.
        hand: The cards that the seat was dealt.
        turned_up: The first discard, or None if the seat missed it.
    """

    def __init__(
        self,
        rules: Rules,
        players: int,
        playing: Sequence[int],
        number: int,
        seat: int,
        hand: Sequence[Card],
        turned_up: Card | None,
    ) -> None:
        check_supply([*hand, turned_up] if turned_up else hand, rules, players)
        self._rules, self._players, self._seat = rules, players, seat
        self._packed = packed_rules(rules, players)
        # Under these, the engine does not look whether the stand-ins meld.
        self._blind = packed_rules(dataclasses.replace(rules, declare="manual"), players)
        self._history: list[Event] = []
        self._before_throw: tuple[np.ndarray, Card | None] | None = None
        self._is_seen = [turned_up is not None]  # for each card in the pile
        self._has_missed_a_card = turned_up is None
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
        top = turned_up.number if turned_up else _STAND_IN
        table["discards"][0] = top
        table["discard_size"] = table["discard_counts"][top] = 1
        self._hold(seat, hand)

    def view(self, earlier: Sequence[RoundResult] = ()) -> View:
        """Return the seat's view, in a game whose finished rounds are `earlier`."""
        public = self._public_table()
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

    @property
    def stock_size(self) -> int:
        """The cards in the real stock, without the missed discards that the view adds to them."""
        return int(self._table["stock_size"])

    @property
    def is_top_seen(self) -> bool:
        """Whether the seat knows the top discard."""
        return self._is_seen[-1:] == [True]

    @property
    def is_reshuffled(self) -> bool:
        """Whether the pile has been shuffled into a new stock in this round."""
        return bool(self._table["reshuffles"])

    def take(self) -> None:
        """The mover takes the top discard."""
        table, is_seen = self._table, self.is_top_seen
        if table["seat"] == self._seat and not is_seen:
            raise CardError("you took that discard, so it cannot be left unknown")
        before = self._tables.copy()
        self._play(state.TAKE, self._packed)
        self._is_seen.pop()
        if not is_seen:  # to the seat, that is just like a draw
            self._restore(before, "known", "known_size")
            self._rewrite_log(turn_offered=0, turn_move=state.DREW)
            self._history[-1] = self._history[-1]._replace(card=None)

    def draw(self, card: Card | None = None) -> None:
        """The mover draws from the stock. Only the seat's own draws have a card."""
        hand, table, before = self.view().hand, self._table, self._tables.copy()
        self._play(state.DRAW, self._packed)
        self._is_seen = self._is_seen[-table["discard_size"] :]  # a reshuffle leaves only the top
        if not self.is_top_seen:
            self._restore(before, "refused")
            self._rewrite_log(turn_offered=0)
        if card:
            self._hold(self._seat, [*hand, card])
            table["drawn"] = card.number
            if table["reshuffles"]:
                table["trail_card"][table["trail_size"] - 1] = card.number
            self._check_seen(card)

    def miss_pick_up(self) -> None:
        """A rival picks up a card unseen. It may be the top discard, which so becomes unknown."""
        self._forget_discard(self._table["discard_size"] - 1)
        self.draw()

    def discard(self, card: Card | None, declaring: bool = False) -> None:
        """The mover throws a card. A rival's is None if the seat missed it."""
        view = self.view()
        if view.player == self._seat:
            if card is None:
                raise CardError("your own discard cannot be left unknown")
            self._play((state.DECLARE if declaring else state.DISCARD) + card.number, self._packed)
            self._is_seen.append(True)
            return
        known = view.known[view.player]
        if card is None:  # any of the known cards may have gone
            known = ()
            self._forget_hand(view.player)
        if card not in known and len(known) > view.wild:
            raise CardError(f"that player is known to hold {' '.join(known)}, and not {card}")
        before = self._tables.copy()
        self._hold(view.player, known if card is None or card in known else [*known, card])
        self._throw(card, self._blind)
        if card:
            self._check_seen(card)
        self._before_throw = (before, card) if view.went_out is None else None

    def lay_down(self, shown: Sequence[Card]) -> None:
        """The latest discard went out, or declared. `shown` adds to that rival's known cards."""
        saved = self._before_throw
        if not saved:
            raise IllegalAction("only another player who has just discarded can go out")
        self._tables[:], card = saved
        self._history.pop()
        self._is_seen.pop()
        self.over, view, table = False, self.view(), self._table
        seat, is_manual = view.player, self._rules.declare == "manual"
        thrown = [card] if card else []
        kept = [*(Counter(view.known[seat]) - Counter(thrown)).elements(), *shown]
        if len(kept) > view.wild:
            raise CardError(f"a hand that is laid down has only {view.wild} cards")
        self._hold(seat, [*kept, *thrown])
        if len(kept) < view.wild:  # the engine cannot judge it, so it is taken on trust
            table["went_out"] = seat
        self._throw(card, self._packed, declaring=is_manual)
        table["hand_size"][seat] = len(kept)
        engine.show_hand(table, seat)
        table["hand_size"][seat] = view.wild
        for each in shown:
            self._check_seen(each)
        if table["went_out"] == state.NOBODY and not is_manual:
            loose = " ".join(score(kept, view.wild, self._rules).loose)
            raise CardError(f"nobody can go out with {loose} loose")
        self._before_throw = saved

    def _throw(self, card: Card | None, packed: np.ndarray, declaring: bool = False) -> None:
        """Play a rival's discard, which its hand on the table must hold."""
        before, seat = self._tables.copy(), int(self._table["seat"])
        self._play(state.DISCARD + (card.number if card else _STAND_IN), packed, declaring)
        self._is_seen.append(card is not None)
        if card is None:
            self._has_missed_a_card = True
            self._restore(before, "known", "known_size", "refused")
            self._table["last_thrown"][seat] = state.NO_CARD
            entry = min(before["turns"][0], state.LOGGED_TURNS - 1)
            for field in _LOG:
                self._table[field][entry] = 0
            self._history[-1] = self._history[-1]._replace(card=None)

    def _forget_discard(self, place: int) -> None:
        """Put a stand-in in the place of one card of the pile."""
        table = self._table
        table["discard_counts"][table["discards"][place]] -= 1
        table["discards"][place] = _STAND_IN
        table["discard_counts"][_STAND_IN] += 1
        self._is_seen[place], self._has_missed_a_card = False, True

    def _forget_hand(self, seat: int) -> None:
        """Forget a rival's known cards, and the turns in which it took them."""
        table = self._table
        table["known"][seat], table["known_size"][seat] = 0, 0
        its_turns = table["turn_seat"] == seat + 1  # the log counts seats from 1
        for field in _LOG:
            table[field][its_turns] = 0

    def _restore(self, before: np.ndarray, *fields: str) -> None:
        for field in fields:
            self._tables[field] = before[field]

    def _rewrite_log(self, **values: int) -> None:
        """Change the log's entry of the turn that has begun."""
        for field, value in values.items():
            self._table[field][min(self._table["turns"], state.LOGGED_TURNS - 1)] = value

    def _public_table(self) -> np.ndarray:
        """Return the table as the seat knows it, in an array of one."""
        public = np.zeros(1, state.TABLE)
        redact(self._tables, self._seat, public)
        if not self._has_missed_a_card:
            return public
        table = public[0]
        seen = table["discards"][: table["discard_size"]][np.array(self._is_seen, bool)]
        missed = table["discard_size"] - len(seen)
        table["discards"] = np.pad(seen, (0, state.MAX_PACK - len(seen)))
        table["discard_size"] -= missed
        table["discard_counts"][_STAND_IN] -= missed
        table["stock_size"] += missed
        if table["reshuffles"]:  # nobody knows what went into the stock, so start afresh from here
            for field in ("reshuffles", "restocked", *_TRAIL, *_LOG):
                table[field] = 0
        return public

    def _hold(self, seat: int, cards: Sequence[Card]) -> None:
        """Give a seat these cards, and stand-ins for the rest of its hand."""
        size, numbers = self._table["hand_size"][seat], sorted(card.number for card in cards)
        self._table["hands"][seat, :size] = numbers + [_STAND_IN] * (size - len(numbers))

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
        table, unseen = self._public_table()[0], np.zeros(state.CARDS, np.int8)
        count_unseen(table, self._seat, unseen, self._packed[0])
        if unseen[card.number] < 0 and self._has_missed_a_card and self.is_reshuffled:
            # A missed take counts as a draw, so the real reshuffle may have come later than ours.
            for place, is_seen in enumerate(self._is_seen[:-1]):
                if is_seen and self._table["discards"][place] == card.number:
                    self._forget_discard(place)
                    return
        if unseen[card.number] < 0:
            raise CardError(f"every {card} in the pack is already in a hand or in the pile")
        if not is_dealable(table, self._seat, unseen):
            raise CardError(f"{card} cannot be there, given the cards that were reshuffled")
