"""A game with real cards. It is the sum of its steps, so undoing one is playing the others."""

import dataclasses
import inspect

from fivecrowns_env._util.files import PathLike
from fivecrowns_env._util.names import distinct_names
from fivecrowns_env.app.companion.record import MOST_STEPS, Record, Seating, Step, read_record
from fivecrowns_env.app.companion.score_pad import ScorePad
from fivecrowns_env.cards import Card
from fivecrowns_env.errors import CardError, FileError, FiveCrownsError, IllegalAction
from fivecrowns_env.real_round import RealRound
from fivecrowns_env.results import RoundResult
from fivecrowns_env.rules import Rules, check_supply, checked_players
from fivecrowns_env.scoring import score
from fivecrowns_env.view import View

# The steps that each phase takes. The first is what a tap on a card means.
STEPS = {
    "deal": ("deal", "put_back", "stop"),
    "turn_up": ("turn_up", "put_back", "stop"),
    "own_draw": ("draw", "take", "go_out", "stop"),
    "own_discard": ("discard", "declare", "stop"),
    "rival_draw": ("discard", "take", "go_out", "stop"),
    "rival_discard": ("discard", "stop"),
    "show": ("show", "done"),
    "count": ("show", "done"),
    "scores": ("score", "count", "go_out", "next_round"),
    "over": (),
}


class RealGame:
    def __init__(self, seating: Seating) -> None:
        self.seating, self.seat, self.rules = seating, seating.seat, Rules.from_dict(seating.rules)
        self.players = checked_players(self.rules, len(seating.names))
        self.names = distinct_names(
            [name.strip() or f"Player {number}" for number, name in enumerate(seating.names, 1)]
        )
        self._replay([])

    @classmethod
    def load(cls, path: PathLike) -> "RealGame":
        record = read_record(path)
        try:
            (game := cls(record.seating))._replay(record.steps)
        except FiveCrownsError as error:
            raise FileError(f"{path}: {error}") from None
        return game

    def save(self, path: PathLike) -> None:
        Record(seating=self.seating, steps=self.steps).save(path)

    def enter(self, step: Step) -> None:
        """Take a step, or raise and change nothing."""
        if len(self.steps) >= MOST_STEPS:
            raise FiveCrownsError(f"a game holds at most {MOST_STEPS:,} steps")
        try:
            self._apply(step)
        except FiveCrownsError:
            self._replay(self.steps)
            raise
        typed = {(each.kind, each.round, each.seat) for each in self.steps[-2:]}
        if step.kind == "score" and len(self.steps) > 1 and len(typed) == 1:
            del self.steps[-2]  # a score comes a digit at a time, and is undone at once

    def undo(self) -> None:
        self._replay(self.steps[:-1])

    def view(self) -> View | None:
        return self._round.view(self.pad.results) if self._round else None

    @property
    def phase(self) -> str:
        if self.pad.over:
            return "over"
        if self.showing is not None:
            return "count" if self._is_counting else "show"
        if self._is_stopped or self.seat not in self.pad.playing:
            return "scores"
        if self._round is None:
            return "deal" if len(self.cards) < self.pad.wild else "turn_up"
        if self._round.over:
            return "scores"
        view = self._round.view()
        return f"{'own' if view.player == self.seat else 'rival'}_{view.phase}"

    @property
    def may_go_out(self) -> int | None:
        """The rival whose discard, just entered, may have put it out."""
        moves = (step.kind for step in reversed(self.steps) if step.kind != "score")
        return self._round.may_lay_down if self._round and next(moves) == "discard" else None

    @property
    def hands(self) -> dict[int, tuple[Card, ...]]:
        """The cards to score: those that were tapped in, or else a whole hand that was followed."""
        if not (self._round and self._round.over):
            return self._counted
        view = self._round.view()
        seen = dict(enumerate(view.known)) | {view.seat: view.hand}
        return {seat: hand for seat, hand in seen.items() if len(hand) == view.wild} | self._counted

    @property
    def scores(self) -> dict[int, int | None]:
        """What the cards of the round in play cost each seat."""
        view, wild = self.view(), self.pad.wild
        points = {view.went_out: 0} if view and view.went_out is not None else {}
        points |= {seat: score(hand, wild, self.rules).points for seat, hand in self.hands.items()}
        return {seat: self._typed.get(seat, points.get(seat)) for seat in self.pad.playing}

    @property
    def penalties(self) -> tuple[int, ...]:
        """For false declarations. They come on top of the scores."""
        return view._penalties if (view := self.view()) else (0,) * self.players

    def _replay(self, steps: list[Step]) -> None:
        self.steps: list[Step] = []
        self.pad = ScorePad(self.rules, self.players, self.seating.dealer)
        self._open_round()
        for step in steps:
            self._apply(step)

    def _open_round(self) -> None:
        self.cards: list[Card] = []  # those being tapped in: the user's deal, or a hand shown
        self.showing: int | None = None  # whose hand that is
        self._round: RealRound | None = None
        self._is_stopped = self._is_counting = False
        self._typed: dict[int, int | None] = {}
        self._counted: dict[int, tuple[Card, ...]] = {}
        self._first_step = len(self.steps)

    def _apply(self, step: Step) -> None:
        corrects = step.kind == "score" and (step.round or 0) < len(self.pad.results)
        if not (corrects or step.kind in STEPS[self.phase]):
            raise IllegalAction(f"this is not the moment for {step.kind!r}")
        fields = step.model_dump(exclude={"kind"}, exclude_none=True)
        method = getattr(self, f"_{step.kind}")
        try:
            inspect.signature(method).bind(**fields)
        except TypeError as error:
            raise IllegalAction(f"{step.kind!r}: {error}") from None
        if step.card is not None:
            fields["card"] = Card(step.card)
        method(**fields)
        self.steps.append(step)

    @property
    def _followed(self) -> RealRound:
        assert self._round
        return self._round

    def _deal(self, card: Card) -> None:
        self.cards.append(card)
        check_supply(self.cards, self.rules, self.players)

    def _put_back(self, card: Card) -> None:
        if card not in self.cards:
            raise CardError(f"your hand holds no {card}")
        self.cards.remove(card)

    def _turn_up(self, card: Card) -> None:
        assert self.seat is not None
        table = self.rules, self.players, self.pad.playing, len(self.pad.results)
        self._round = RealRound(*table, self.seat, self.cards, card)

    def _draw(self, card: Card) -> None:
        self._followed.draw(card)

    def _take(self) -> None:
        self._followed.take()

    def _discard(self, card: Card) -> None:
        if self.phase == "rival_draw":  # so that a rival's usual turn is one tap
            self._followed.draw()
        self._followed.discard(card)

    def _declare(self, card: Card) -> None:
        self._followed.discard(card, declaring=True)

    def _go_out(self) -> None:
        if (seat := self.may_go_out) is None:
            raise IllegalAction("only another player who has just discarded can go out")
        self.cards, self.showing = [], seat
        self._lay_down()

    def _lay_down(self) -> None:
        self._followed.lay_down(self.cards)
        view = self._followed.view()
        is_moot = self._followed.over and self.rules.declare == "auto"
        if is_moot or len(view.known[self.showing or 0]) == view.wild:
            self._done()

    def _show(self, card: Card) -> None:
        self._deal(card)
        if not self._is_counting:
            self._lay_down()
        elif len(self.cards) == self.pad.wild:
            self._done()

    def _stop(self) -> None:
        self._is_stopped = True

    def _count(self, seat: int) -> None:
        self._check_plays(seat, len(self.pad.results))
        self.cards, self.showing, self._is_counting = [], seat, True

    def _done(self) -> None:
        if self._is_counting and self.showing is not None:
            self._counted[self.showing] = tuple(sorted(self.cards, key=lambda card: card.number))
            self._typed.pop(self.showing, None)
        self.showing, self._is_counting = None, False

    def _score(self, round: int, seat: int, points: int | None = None) -> None:
        pad = self.pad
        self._check_plays(seat, round)
        if round == len(pad.results):
            self._typed[seat] = points
            return
        if points is None:
            raise IllegalAction("a finished round needs a score")
        orders, scores = pad.orders_of_play(), list(pad.results[round].scores)
        scores[seat] = points
        pad.results[round] = dataclasses.replace(pad.results[round], scores=tuple(scores))
        is_begun = any(step.kind != "score" for step in self.steps[self._first_step + 1 :])
        played = len(pad.results) + (is_begun or bool(self._typed))
        if pad.orders_of_play()[:played] != orders[:played]:
            raise IllegalAction("that changes who plays off the tie, so undo the tie-break first")

    def _check_plays(self, seat: int, round: int) -> None:
        if round > len(self.pad.results) or seat not in self.pad.orders_of_play()[round]:
            raise IllegalAction(f"seat {seat} has no part in round {round + 1}")

    def _next_round(self) -> None:
        pad, view, scores, seats = self.pad, self.view(), self.scores, range(self.players)
        if missing := [self.names[seat] for seat in seats if scores.get(seat, 0) is None]:
            raise IllegalAction(f"a score is missing for {', '.join(missing)}")
        whole = {seat: hand for seat, hand in self.hands.items() if len(hand) == pad.wild}
        hands = tuple(whole.get(seat, ()) for seat in seats)
        points = tuple((scores.get(seat) or 0) + each for seat, each in enumerate(self.penalties))
        went_out = view.went_out if view else None
        pad.results.append(
            RoundResult(self.rules, pad.wild, hands, points, went_out, pad.is_tie_break)
        )
        self._open_round()
