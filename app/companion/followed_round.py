"""One round with real cards, entered step by step, and played again after a correction."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from fivecrowns_env.actions import action
from fivecrowns_env.app.companion.entries import Entries, PickUp, Turn
from fivecrowns_env.app.companion.stepping import Deed, card_words
from fivecrowns_env.cards import Card
from fivecrowns_env.errors import CardError, FiveCrownsError, IllegalAction
from fivecrowns_env.real_round import RealRound
from fivecrowns_env.rules import Rules, check_supply
from fivecrowns_env.view import View


class Setting(NamedTuple):
    """What is settled before a round is dealt. `playing` begins with the starter."""

    rules: Rules
    players: int
    playing: Sequence[int]
    number: int
    seat: int
    wild: int


class FollowedRound:
    """The methods that are named after steps take them. One that raises leaves this unfit for use.

    Attributes:
        entries: What has been entered.
        real: The engine's round, once the first discard has been entered.
        showing: The rival whose laid-down cards are being entered, or None.
        own_moves: The user's view and action at each move that could be advised.
    """

    def __init__(self, setting: Setting) -> None:
        self.setting, self.entries = setting, Entries()
        self.real: RealRound | None = None
        self.showing: int | None = None
        self.own_moves: list[tuple[View, int]] = []

    @property
    def phase(self) -> str:
        """What is to be entered next, or `ended`."""
        if self.real is None:
            return "deal" if len(self.entries.dealt) < self.setting.wild else "turn_up"
        if self.showing is not None:
            return "show"
        if self.real.over:
            return "ended"
        view = self.real.view()
        if view.player != view.seat:
            return f"rival_{view.phase}"
        if view.phase == "draw" and not self.real.is_top_seen:
            return "own_top"
        return f"own_{view.phase}"

    def played_again(self, entries: Entries) -> "FollowedRound":
        """Return the round that corrected entries give.

        Raises:
            FiveCrownsError: If an entry no longer fits. The message says which.
        """
        fresh = FollowedRound(self.setting)
        for card in entries.dealt:
            fresh._deal(card)
        if entries.is_turned_up:
            fresh._turn_up(entries.turned_up)
        for number, turn in enumerate(entries.turns, 1):
            fresh._done()
            try:
                fresh._play_again(turn)
            except FiveCrownsError as error:
                raise type(error)(f"that does not fit turn {number}: {error}") from None
        was_laid_down = any(turn.lays_down for turn in self.entries.turns[-1:])
        if was_laid_down and self.showing is None:
            fresh._done()
        return fresh

    def at_own_turn(self, top: Card) -> "FollowedRound":
        """Return the round with the user to draw, and this card on top of the pile.

        Any turns until then were missed. If an earlier discard rules the card out, then that
        discard was entered wrongly, and becomes unknown. If no one discard is to blame, the round
        starts afresh from the user's present hand.

        Raises:
            CardError: If the user's own hand holds every copy of the card.
        """
        entries = self._up_to_own_turn(self.entries, top)
        for attempt in [entries, *self._with_a_discard_unknown(entries, top)]:
            with contextlib.suppress(CardError, IllegalAction):
                return self._in_step(attempt)
        fresh = Entries(dealt=list(self._real.view().hand), is_turned_up=True)
        return self.played_again(self._up_to_own_turn(fresh, top))

    def _up_to_own_turn(self, entries: Entries, top: Card) -> Entries:
        """Add missed turns until it is the user's, with this card as the latest discard."""
        entries, playing = entries.copy(), self.setting.playing
        turns = entries.turns
        if turns and not turns[-1].is_finished:
            turns[-1] = replace(turns[-1], is_finished=True)
        while (mover := playing[len(turns) % len(playing)]) != self.setting.seat:
            turns.append(Turn(mover, "missed", is_finished=True))
        if not turns:
            return entries.corrected("turned_up", None, None, top)
        return entries.corrected("thrown", len(turns) - 1, None, top)

    def _with_a_discard_unknown(self, entries: Entries, top: Card) -> list[Entries]:
        """List the entries with each earlier discard made unknown, the likeliest slip first."""
        if not entries.turns:
            return []
        latest_first = [
            (turn.thrown, entries.corrected("thrown", place, None, None))
            for place, turn in reversed(list(enumerate(entries.turns[:-1])))
            if turn.seat != self.setting.seat
        ]
        latest_first.append((entries.turned_up, entries.corrected("turned_up", None, None, None)))
        same_card = [attempt for card, attempt in latest_first if card == top]
        other_cards = [attempt for card, attempt in latest_first if card != top]
        return same_card + other_cards

    def _in_step(self, entries: Entries) -> "FollowedRound":
        """Play the entries again. A round that they would end cannot have had anyone go out."""
        try:
            fresh = self.played_again(entries)
            fresh._done()
            if fresh.phase != "ended":
                return fresh
        except IllegalAction:
            pass
        outs = [turn for turn in range(len(entries.turns)) if entries.turns[turn].lays_down]
        if not outs:
            raise IllegalAction("by the moves entered, the round ends before your turn comes")
        return self._in_step(entries.corrected("lay_down", outs[-1], None, None))

    @property
    def _real(self) -> RealRound:
        assert self.real
        return self.real

    def _play_again(self, turn: Turn) -> None:
        """Play a turn as it was entered, but with any card that a correction has since replaced."""
        is_own = turn.seat == self.setting.seat
        is_known = turn.pick_up == "take" or (turn.pick_up == "draw" and turn.picked_up)
        if is_own and not is_known:
            raise CardError("your own draw cannot be left unknown")
        self._begin(turn.pick_up, turn.picked_up if is_own else None)
        if not turn.is_finished:
            return
        held, thrown = self.entries.turns[-1].held, turn.thrown
        # The cards that corrections have put into this hand. One stands for a card that is gone.
        replacements = Counter(held) - Counter(turn.held)
        if is_own and thrown in turn.held and thrown not in held and replacements:
            thrown = next(iter(replacements))
        self._finish(thrown, declaring=is_own and turn.lays_down)
        if turn.lays_down and not is_own:
            self._go_out()
            for card in (Counter(turn.shown) - replacements).elements():
                self._show(card)

    def _begin(self, pick_up: PickUp, drawn: Card | None) -> None:
        real, before = self._real, self._real.view()
        if before.player == before.seat and real.is_top_seen and not real.over:
            self.own_moves.append((before, action(pick_up)))
        if pick_up == "take":
            real.take()
        elif pick_up == "draw":
            real.draw(drawn)
        else:
            real.miss_pick_up()
        view = real.view()
        held = view.hand if view.player == view.seat else view.known[view.player]
        picked_up = view.history[-1].card if pick_up == "take" else drawn
        self.entries.turns.append(Turn(view.player, pick_up, picked_up, held))

    def _finish(self, card: Card | None, declaring: bool = False) -> Deed:
        before = self._real.view()
        self._real.discard(card, declaring)
        if before.player == before.seat:
            verb = "declare" if declaring else "discard"
            self.own_moves.append((before, action(f"{verb} {card}")))
        turns = self.entries.turns
        turns[-1] = replace(turns[-1], is_finished=True, thrown=card, lays_down=declaring)
        return Deed(before.player, f"threw {card_words(card)}")

    def _deal(self, card: Card) -> Deed:
        self.entries.dealt.append(card)
        check_supply(self.entries.dealt, self.setting.rules, self.setting.players)
        return Deed(None, f"you were dealt [{card}]")

    def _put_back(self, card: Card) -> Deed:
        if card not in self.entries.dealt:
            raise CardError(f"your hand holds no {card}")
        self.entries.dealt.remove(card)
        return Deed(None, f"you were not dealt [{card}]")

    def _turn_up(self, card: Card | None = None) -> Deed:
        rules, players, playing, number, seat, _ = self.setting
        self.real = RealRound(rules, players, playing, number, seat, self.entries.dealt, card)
        self.entries.is_turned_up, self.entries.turned_up = True, card
        return Deed(None, f"{card_words(card)} was turned up")

    def _draw(self, card: Card) -> Deed:
        self._begin("draw", card)
        return Deed(self.setting.seat, f"drew [{card}]")

    def _take(self) -> Deed:
        self._begin("take", None)
        turn = self.entries.turns[-1]
        return Deed(turn.seat, f"took {card_words(turn.picked_up)}")

    def _discard(self, card: Card | None = None) -> Deed:
        if self.phase == "rival_draw":  # so that a rival's usual turn is one tap
            self._begin("draw", None)
        return self._finish(card)

    def _declare(self, card: Card) -> Deed:
        self._finish(card, declaring=True)
        return Deed(self.setting.seat, f"threw [{card}] and declared")

    def _miss(self) -> Deed:
        self._begin("missed", None)
        return Deed(self._finish(None).seat, "had a turn that you missed")

    def _go_out(self) -> Deed:
        self.showing = self._real.may_lay_down
        if self.showing is None:
            raise IllegalAction("only another player who has just discarded can go out")
        is_manual = self.setting.rules.declare == "manual"
        deed = Deed(self.showing, "declared" if is_manual else "went out")
        self._lay_down(())
        return deed

    def _show(self, card: Card) -> Deed:
        turn = self.entries.turns[-1]
        self._lay_down((*turn.shown, card))
        return Deed(turn.seat, f"laid down [{card}]")

    def _lay_down(self, shown: tuple[Card, ...]) -> None:
        turns = self.entries.turns
        self._real.lay_down(shown)
        turns[-1] = replace(turns[-1], lays_down=True, shown=shown)
        is_moot = self._real.over and self.setting.rules.declare == "auto"
        if is_moot or len(self._real.view().known[turns[-1].seat]) == self.setting.wild:
            self._done()

    def _done(self) -> Deed:
        self.showing = None
        return Deed(None, "the rest of the laid-down cards were skipped")
