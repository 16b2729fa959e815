"""A game with real cards. It is the sum of its steps, so undoing one is playing the others."""

import dataclasses

from fivecrowns_env._util.files import PathLike
from fivecrowns_env._util.names import distinct_names
from fivecrowns_env.app.companion.followed_round import FollowedRound, Setting
from fivecrowns_env.app.companion.record import MOST_STEPS, Part, Record, Seating, Step, read_record
from fivecrowns_env.app.companion.score_pad import ScorePad
from fivecrowns_env.app.companion.stepping import Deed, take_step
from fivecrowns_env.cards import Card
from fivecrowns_env.errors import CardError, FileError, FiveCrownsError, IllegalAction
from fivecrowns_env.results import RoundResult
from fivecrowns_env.rules import Rules, check_supply, checked_players
from fivecrowns_env.scoring import Layout, score
from fivecrowns_env.view import View

# The steps that each phase takes. The first is what a tap on a card means.
STEPS = {
    "deal": ("deal", "put_back", "stop"),
    "turn_up": ("turn_up", "put_back", "stop"),
    "own_top": ("my_turn", "go_out", "stop"),
    "own_draw": ("draw", "take", "go_out", "my_turn", "stop"),
    "own_discard": ("discard", "declare", "stop"),
    "rival_draw": ("discard", "take", "miss", "go_out", "my_turn", "stop"),
    "rival_discard": ("discard", "my_turn", "stop"),
    "show": ("show", "done", "my_turn"),
    "scores": ("score", "hand", "go_out", "my_turn", "next_round"),
    "over": (),
}
SCORING = ("score", "hand", "amend", "next_round")  # these name their round, and may come late
_GAME_STEPS = (*SCORING, "correct", "my_turn", "stop")


class RealGame:
    """A game that is followed from one seat, or only scored.

    Attributes:
        steps: What has been entered, in order.
        undone: The steps that can be redone, with the next one last.
        deeds: What each of `steps` did, and then each of those that can be redone.
        pad: The finished rounds.
        followed: The round in play, or None if the user has no seat in it.
    """

    def __init__(self, seating: Seating) -> None:
        self.seating, self.seat, self.rules = seating, seating.seat, Rules.from_dict(seating.rules)
        self.players = checked_players(self.rules, len(seating.names))
        if seating.round >= len(self.rules.rounds):
            raise FiveCrownsError(f"this game has no round {seating.round + 1}")
        self.names = distinct_names(
            [name.strip() or f"Player {number}" for number, name in enumerate(seating.names, 1)]
        )
        self.followed: FollowedRound | None = None
        self.undone: list[Step] = []
        self.deeds: list[Deed] = []
        self._replay([])

    @classmethod
    def load(cls, path: PathLike) -> "RealGame":
        """Open a game's file, or raise `FileError`."""
        record = read_record(path)
        try:
            game = cls(record.seating)
            game.deeds = game._replay([*record.steps, *reversed(record.undone)])
            if record.undone:
                game._replay(record.steps)
        except FiveCrownsError as error:
            raise FileError(f"{path}: {error}") from None
        game.undone = list(record.undone)
        return game

    def save(self, path: PathLike) -> None:
        """Write the game's file."""
        Record(seating=self.seating, steps=self.steps, undone=self.undone).save(path)

    def enter(self, step: Step) -> None:
        """Take a step, or raise `FiveCrownsError` and change nothing."""
        if len(self.steps) >= MOST_STEPS:
            raise FiveCrownsError(f"a game holds at most {MOST_STEPS:,} steps")
        if step.kind == "next_round" and (step.round or 0) < len(self.pad.results):
            return  # another phone has just done that
        if step.kind == "hand":
            self.counted_layout(step)
        followed = self.followed
        entries, showing = (followed.entries.copy(), followed.showing) if followed else (None, None)
        try:
            deed = self._apply(step)
        except FiveCrownsError:
            if followed and entries:  # a refused move leaves the round unfit for use
                self.followed = followed.played_again(entries)
                self.followed.showing = showing
            raise
        earlier_deeds = self.deeds[: len(self.steps) - 1]  # without those that could be redone
        self.deeds = [*earlier_deeds, deed]
        self.undone = []

    def undo(self) -> None:
        """Take back the latest step, if there is one."""
        if self.steps:
            self.undone.append(self.steps[-1])
            self._replay(self.steps[:-1])

    def redo(self) -> None:
        """Take the step that was undone last, if there is one."""
        if self.undone:
            self._apply(self.undone.pop())

    def view(self) -> View | None:
        """Return the user's view, once the round's first discard has been entered."""
        if self.followed and self.followed.real:
            return self.followed.real.view(self.pad.results)
        return None

    @property
    def phase(self) -> str:
        """The key in `STEPS` of what is to be entered next."""
        if self.pad.over:
            return "over"
        if self.followed is None:
            return "scores"
        phase = self.followed.phase
        is_scored = phase == "ended" or (self._is_stopped and phase != "show")
        return "scores" if is_scored else phase

    @property
    def own_moves(self) -> list[tuple[View, int]]:
        """The user's view and action at each move so far, but for those of tie-breaks."""
        rounds = [*self._earlier_rounds, self.followed]
        moves = [move for each in rounds if each for move in each.own_moves]
        return [(view, action) for view, action in moves if view.round < len(self.rules.rounds)]

    @property
    def may_go_out(self) -> int | None:
        """The rival whose discard, just entered, may have put it out."""
        followed = self.followed
        if not (followed and followed.real and followed.entries.turns):
            return None
        return None if followed.entries.turns[-1].lays_down else followed.real.may_lay_down

    @property
    def hands(self) -> dict[int, tuple[Card, ...]]:
        """The cards to score: those that were counted, or else a whole hand that was followed."""
        view, followed = self.view(), self.followed
        seen: dict[int, tuple[Card, ...]] = {}
        if followed and self.phase == "scores":
            if view and followed.phase == "ended":
                seen = dict(enumerate(view.known))
            seen[followed.setting.seat] = view.hand if view else tuple(followed.entries.dealt)
        whole = {seat: hand for seat, hand in seen.items() if len(hand) == self.pad.wild}
        return whole | self._counted

    @property
    def is_own_score_assumed(self) -> bool:
        """Whether the user's score is that of a hand which was not followed to the round's end."""
        if self.followed is None or self.followed.phase == "ended":
            return False
        is_given = self.seat in self._typed or self.seat in self._counted
        return self.seat in self.hands and not is_given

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
        view = self.view()
        return view._penalties if view else (0,) * self.players

    def penalties_in(self, round: int) -> tuple[int, ...]:
        """Give each seat's points for false declarations in a finished round."""
        return self._earlier_penalties.get(round, (0,) * self.players)

    def counted_layout(self, step: Step) -> Layout:
        """Lay out the cards of a `hand` step, or raise `CardError` if its seat cannot hold them."""
        hand = [Card(card) for card in step.cards or ()]
        if step.round is not None and step.round < len(self.pad.results):  # closed meanwhile
            wild, hands = self.pad.results[step.round].wild, {}
        else:
            wild, hands = self.pad.wild, self.hands
        if len(hand) > wild:
            raise CardError(f"a hand has only {wild} cards in this round")
        check_supply(hand, self.rules, self.players)
        elsewhere = [card for other, held in hands.items() if other != step.seat for card in held]
        pack = self.rules.pack(self.players)
        for card in hand:
            if hand.count(card) + elsewhere.count(card) > pack.count(card):
                raise CardError(f"there is no other {card}, beside those in the other hands")
        return score(hand, wild, self.rules)

    def _replay(self, steps: list[Step]) -> list[Deed]:
        seating = self.seating
        self.steps: list[Step] = []
        self.pad = ScorePad(
            self.rules, self.players, seating.dealer, seating.round, seating.totals or ()
        )
        self._earlier_rounds: list[FollowedRound | None] = []
        self._earlier_penalties: dict[int, tuple[int, ...]] = {}
        self._open_round()
        return [self._apply(step) for step in steps]

    def _open_round(self) -> None:
        pad = self.pad
        self.followed = None
        if self.seat is not None and self.seat in pad.playing and not pad.over:
            table = self.rules, self.players, pad.playing, len(pad.results)
            self.followed = FollowedRound(Setting(*table, self.seat, pad.wild))
        self._is_stopped = False
        self._typed: dict[int, int | None] = {}
        self._counted: dict[int, tuple[Card, ...]] = {}

    def _apply(self, step: Step) -> Deed:
        is_late = step.kind in SCORING and (step.round or 0) < len(self.pad.results)
        if not (is_late or step.kind == "correct" or step.kind in STEPS[self.phase]):
            raise IllegalAction(f"this is not the moment for {step.kind!r}")
        if step.kind not in (*SCORING, "correct", "stop", "deal", "put_back", "turn_up"):
            self._require_begun_round()
        deed = take_step(self if step.kind in _GAME_STEPS else self.followed, step)
        self.steps.append(step)
        return deed

    def _require_begun_round(self) -> FollowedRound:
        if not (self.followed and self.followed.real):
            raise IllegalAction("no cards have been entered in this round")
        return self.followed

    def _correct(
        self,
        part: Part,
        turn: int | None = None,
        place: int | None = None,
        card: Card | None = None,
    ) -> Deed:
        if self.followed is None:
            raise IllegalAction("no round is being followed")
        entries = self.followed.entries.corrected(part, turn, place, card)
        self.followed = self.followed.played_again(entries)
        where = "the deal" if turn is None else f"turn {turn + 1}"
        naming = f", naming [{card}]" if card else ""
        return Deed(None, f"a correction to {where}{naming}")

    def _my_turn(self, card: Card) -> Deed:
        followed = self._require_begun_round()
        if followed.phase == "own_discard":
            self._is_stopped = False  # the user's own discard must be entered first
            return Deed(None, "the return to the round")
        self.followed, self._is_stopped = followed.at_own_turn(card), False
        return Deed(None, f"the jump to your turn, with [{card}] on top")

    def _stop(self) -> Deed:
        self._is_stopped = True
        return Deed(None, "the jump to the scores")

    def _hand(self, round: int, seat: int, cards: list[Card]) -> Deed:
        self._check_plays(seat, round)
        if not cards:
            raise CardError("a count needs at least one card")
        if round < len(self.pad.results):
            points = score(cards, self.pad.results[round].wild, self.rules).points
            return self._score(round, seat, points)
        self._counted[seat] = tuple(sorted(cards, key=lambda card: card.number))
        self._typed.pop(seat, None)
        return Deed(seat, f"scored {self.scores[seat]} in round {round + 1}")

    def _score(self, round: int, seat: int, points: int | None = None) -> Deed:
        self._check_plays(seat, round)
        if round < len(self.pad.results):  # another phone closed the round meanwhile
            penalty = self.penalties_in(round)[seat]
            return self._amend(round, seat, None if points is None else points + penalty)
        self._typed[seat] = points
        if points is None:
            return Deed(seat, f"had no score in round {round + 1}")
        return Deed(seat, f"scored {points} in round {round + 1}")

    def _amend(self, round: int, seat: int, points: int | None = None) -> Deed:
        """Change a finished round's score, which includes any penalty."""
        pad = self.pad
        self._check_plays(seat, round)
        if points is None:
            raise IllegalAction("a finished round needs a score")
        orders, result = pad.orders_of_play(), pad.results[round]
        before, scores = result.scores[seat], list(result.scores)
        scores[seat] = points
        pad.results[round] = dataclasses.replace(result, scores=tuple(scores))
        is_dealt = self.followed is not None and bool(self.followed.entries.dealt)
        is_begun = is_dealt or self._is_stopped or bool(self._typed or self._counted)
        played = len(pad.results)
        if is_begun:
            played += 1
        if pad.orders_of_play()[:played] != orders[:played]:
            pad.results[round] = result
            raise IllegalAction("that changes who plays off the tie, so undo the tie-break first")
        if not is_begun:
            self._open_round()
        return Deed(seat, f"scored {points}, and not {before}, in round {round + 1}")

    def _check_plays(self, seat: int, round: int) -> None:
        is_on_the_sheet = self.seating.round - 1 <= round <= len(self.pad.results)
        if not is_on_the_sheet or seat not in self.pad.orders_of_play()[round]:
            raise IllegalAction(f"seat {seat} has no part in round {round + 1}")

    def _next_round(self, round: int) -> Deed:
        pad, view, scores, seats = self.pad, self.view(), self.scores, range(self.players)
        if round != len(pad.results):
            raise IllegalAction(f"round {round + 1} is not in play")
        missing = [self.names[seat] for seat in seats if scores.get(seat, 0) is None]
        if missing:
            raise IllegalAction(f"a score is missing for {', '.join(missing)}")
        whole = {seat: hand for seat, hand in self.hands.items() if len(hand) == pad.wild}
        hands = tuple(whole.get(seat, ()) for seat in seats)
        points = tuple((scores.get(seat) or 0) + each for seat, each in enumerate(self.penalties))
        went_out = view.went_out if view else None
        self._earlier_penalties[round] = self.penalties
        self._earlier_rounds.append(self.followed)
        pad.results.append(
            RoundResult(self.rules, pad.wild, hands, points, went_out, pad.is_tie_break)
        )
        self._open_round()
        return Deed(None, f"the end of round {round + 1}")
