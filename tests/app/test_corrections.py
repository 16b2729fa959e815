"""Slips, missed cards and corrections in a followed round, against the engine's own game."""

import random
from collections import Counter

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from real_table import assert_same, entries
from test_real_game import RESHUFFLING, enter, player, start

import fivecrowns_env as fc
from fivecrowns_env.app.companion.record import Step
from fivecrowns_env.eval import advise

RULES = [
    {"rounds": [5, 7]},
    {"preset": "three-thirteen", "rounds": [4, 6]},
    {"declare": "manual", "rounds": [4, 5], "max_turns": 5},
    RESHUFFLING,
]


def correct(real, part, card=None, **where):
    real.enter(Step(kind="correct", part=part, card=card, **where))
    return real


class SlipperyUser:
    """Enters a game with a slip now and then, and corrects each slip some steps later."""

    def __init__(self, real, seed):
        self.real, self.dice, self.slips = real, random.Random(seed), Counter()
        self.correction, self.wait, self.wrong_for, self.own_throws = None, 0, {}, {}

    def mend(self):
        if self.correction:
            self.real.enter(Step(kind="correct", **self.correction))
        for turn, card in self.own_throws.items():
            # Where the hand also has a twin of the wrong card, only the user knows which one went.
            if self.real.followed.entries.turns[turn].thrown != card:
                correct(self.real, "thrown", card, turn=turn)
        self.correction, self.wrong_for, self.own_throws = None, {}, {}

    def enter(self, entry):
        self.wait -= 1
        if self.wait <= 0 or entry["kind"] not in ("deal", "turn_up", "draw", "take", "discard"):
            self.mend()
        if not self.correction and self.dice.random() < 0.25 and self.slip(entry):
            self.wait = self.dice.randint(1, 12)
            return
        turns = self.real.followed.entries.turns if self.real.followed else []
        if self.correction and (self.real.phase == "scores" or self.is_out_too_soon(turns)):
            self.mend()
        if self.real.phase == "own_discard" and entry["card"] not in self.real.view().hand:
            # The page shows the wrong card in that place, and the user taps it without looking.
            self.own_throws[len(turns) - 1] = entry["card"]
            entry = entry | {"card": self.wrong_for[entry["card"]]}
        try:
            self.real.enter(Step(**entry))
        except fc.FiveCrownsError:  # the slip stands in the way, so the user notices it
            self.mend()
            self.real.enter(Step(**entry))

    def is_out_too_soon(self, turns):
        return bool(turns) and self.real.view().went_out == self.real.seat

    def slip(self, entry):
        """Enter a wrong card, or none. Return False if the page refuses it."""
        real, kind, card = self.real, entry["kind"], entry.get("card")
        if kind not in ("deal", "turn_up", "draw", "discard") or real.phase == "own_discard":
            return False
        wrong = str(self.dice.choice(real.rules.pack(real.players)))
        if kind in ("turn_up", "discard") and self.dice.random() < 0.3:
            wrong = None
        try:
            real.enter(Step(kind=kind, card=wrong))
        except fc.FiveCrownsError:
            return False
        so_far = real.followed.entries
        self.correction = {"card": card} | {
            "deal": {"part": "dealt", "place": max(0, len(so_far.dealt) - 1)},
            "turn_up": {"part": "turned_up"},
            "draw": {"part": "draw", "turn": len(so_far.turns) - 1},
            "discard": {"part": "thrown", "turn": len(so_far.turns) - 1},
        }[kind]
        self.wrong_for = {card: wrong} if wrong else {}
        self.slips[kind] += 1
        return True


@settings(max_examples=100)
@given(st.sampled_from(RULES), st.integers(2, 4), st.integers(0, 10**6))
def test_slips_and_their_corrections_end_in_the_view_of_a_clean_entry(rules, players, seed):
    game, seat = fc.Game(rules, players, seed), seed % players
    clean, user = start(rules, players, seat), SlipperyUser(start(rules, players, seat), seed)
    for entry in entries(game, seat, player(seed)):
        if isinstance(entry, dict):
            clean.enter(Step(**entry))
            user.enter(entry)
            if not user.correction:
                assert (user.real.phase, user.real.view()) == (clean.phase, clean.view())
        elif not user.correction:
            assert_same(user.real.view(), entry)
    assert user.slips and (user.real.phase, tuple(user.real.pad.totals)) == ("over", game.totals)


def test_a_draw_and_a_take_are_corrected_into_each_other():
    first = "deal 4S 8H KD, turn_up 9C"
    clean = enter(start(players=3), f"{first}, take, discard KD, take, discard 5S, discard 6T")
    messy = enter(start(players=3), f"{first}, draw 7D, discard KD, discard 5S, take, discard 6T")
    for turn, part in enumerate(("take", "take", "draw")):
        correct(messy, part, turn=turn)
    assert messy.view() == clean.view()


def test_a_later_throw_of_the_wrong_card_is_corrected_with_it():
    real = enter(start(), "deal 4S 8H KD, turn_up 9C, draw QH, discard QH, discard 5S")
    assert correct(real, "draw", "QD", turn=0).view().discards == ("9C", "QD", "5S")


def test_a_correction_that_cannot_be_is_refused_with_its_turn():
    real = enter(start(), "deal 4S 8H KD, turn_up 9C, draw QH, discard QH, discard 9C")
    before = real.view()
    with pytest.raises(fc.CardError, match="does not fit turn 2: every 9C"):
        correct(real, "dealt", "9C", place=0)
    assert real.view() == before


def test_going_out_is_added_and_taken_back_later():
    real = enter(start(players=3), "deal 4S 8H KD, turn_up 9C, draw QH, discard QH, discard 5S 6S")
    assert correct(real, "lay_down", turn=1).view().went_out == 1
    assert (correct(real, "lay_down", turn=1).view().went_out, real.phase) == (None, "own_draw")


@settings(max_examples=60)
@given(st.sampled_from(RULES), st.integers(2, 4), st.integers(0, 10**6))
@example(RESHUFFLING, 4, 0)  # the real reshuffle comes later than the companion's
def test_after_missed_turns_the_view_claims_nothing_false_and_is_advised(rules, players, seed):
    rules = rules | {"rounds": rules["rounds"][:1]}
    game, seat, dice = fc.Game(rules, players, seed), seed % players, random.Random(seed)
    real, is_away = start(rules, players, seat), False
    for entry in entries(game, seat, player(seed)):
        if game.over or game.view().went_out is not None or any(game.view()._penalties):
            break
        if isinstance(entry, dict):
            is_away |= real.phase.startswith("rival") and dice.random() < 0.3
            if not is_away:
                real.enter(Step(**entry))
            continue
        if is_away:
            real.enter(Step(kind="my_turn", card=str(entry.discards[-1])))
        view, is_away = real.view(), False
        assert (real.phase, view.hand) == (f"own_{entry.phase}", entry.hand)
        assert entry.phase == "discard" or view.discards[-1] == entry.discards[-1]
        for other in range(players):
            assert Counter(view.known[other]) <= Counter(game.view(other).hand)
        sample = view.sample(seed, informed=True)
        hands = [card for other in range(players) for card in sample.view(other).hand]
        assert len(hands) + len(view.discards) + view.stock_size == len(game.rules.pack(players))
        assert Counter([*hands, *view.discards]) <= Counter(game.rules.pack(players))
        if not entry.restocked:
            assert Counter(view.discards) <= Counter(entry.discards)
        assert advise(view, search=False)[0].action in entry.legal_actions


def test_an_unseen_discard_may_be_a_card_that_was_taken():
    real = enter(start(), "deal 4S 8H KD, turn_up 9C, draw QH, discard QH, take, discard 5S")
    assert real.view().known[1] == ("QH",)
    assert enter(real, "draw 3C, discard 3C, miss").view().known[1] == ()


def test_my_turn_gets_back_in_step_after_a_wrong_card_put_the_user_out():
    real = enter(start(), "deal 4S 4H KD, turn_up 9C, draw 4D, discard KD, my_turn 5S")
    view = real.view()
    assert (real.phase, view.hand, view.discards[-1]) == ("own_draw", ("4S", "4H", "4D"), "5S")


def test_an_unseen_card_is_counted_among_the_unseen_ones():
    real = enter(start(players=4), "deal 4S 8H KD, turn_up 9C, draw QH, discard QH, discard, take")
    view = enter(real, "discard 5S, discard 6T").view()
    assert (view.discards, view.known[2]) == (("9C", "QH", "5S", "6T"), ())
    assert "JK" not in view.discards and view.unseen.count("JK") == 6


@pytest.mark.parametrize(
    "so_far",
    [
        "",
        "draw QH, discard QH",
        "draw QH, discard QH, take",
        "draw QH, discard QH, discard 5S, discard 6S",
        "draw QH, discard QH, discard JD, discard JD, draw 3C, discard 3C",
        "draw QH, discard QH, miss, miss",
        "draw QH, discard QH, discard 5S, go_out",
        "draw QH, discard QH, discard 5S, go_out, done, discard 6S, draw 3C, discard 3C",
        "draw QH, discard QH, stop",
    ],
)
def test_my_turn_always_gets_back_in_step(so_far):
    real = enter(start(players=3), ", ".join(filter(None, ["deal 4S 8H KD, turn_up 9C", so_far])))
    view = enter(real, "my_turn JD").view()
    assert (real.phase, view.hand, view.discards[-1]) == ("own_draw", ("4S", "8H", "KD"), "JD")
