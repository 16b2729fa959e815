"""The companion's game, against the engine's."""

import contextlib
import json
import random
from collections import Counter

import pytest
from helpers import SAMPLES
from real_table import assert_same, entries

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.app.companion.page_state import page_state
from fivecrowns_env.app.companion.real_game import SCORING, RealGame
from fivecrowns_env.app.companion.record import Part, Seating, Step

RESHUFFLING = {"preset": "three-thirteen-classic", "decks": 1, "rounds": [11, 12], "max_turns": 9}


def start(rules=(), players=2, seat=0, dealer=None, **joining):
    rules = fc.Rules.from_dict(dict(rules)).to_dict()
    dealer = players - 1 if dealer is None else dealer
    return RealGame(
        Seating(rules=rules, names=list("abcdefgh"[:players]), seat=seat, dealer=dealer, **joining)
    )


def enter(real, text):
    """Such as `deal 4H 5H, take`."""
    for kind, *cards in map(str.split, text.split(",")):
        for card in cards or [None]:
            real.enter(Step(kind=kind, card=card))
    return real


def write(real, *scores):
    for seat, points in enumerate(scores):
        if points is not None:
            real.enter(Step(kind="score", round=len(real.pad.results), seat=seat, points=points))
    real.enter(Step(kind="next_round", round=len(real.pad.results)))


def player(seed, care=0.8):
    dice, greedy = random.Random(seed), make_agent("greedy")
    return lambda view: (
        greedy.act(view) if dice.random() < care else dice.choice(view.legal_actions)
    )


@pytest.mark.parametrize(
    ("rules", "players", "wanted"),
    [
        ({"rounds": [3, 4, 7]}, 4, "last turn"),
        ({"preset": "three-thirteen", "rounds": [3, 5]}, 3, "turn"),
        ({"declare": "manual", "rounds": [3, 4], "max_turns": 4}, 3, "penalty"),
        ({"rounds": [3], "tie_break": True, "max_turns": 6}, 5, "tie-break"),
        (RESHUFFLING, 4, "reshuffle"),
    ],
)
def test_the_view_is_the_engines_at_every_move(rules, players, wanted):
    met = Counter()
    for seed in range(8):
        game, seat = fc.Game(rules, players, seed), seed % players
        real = start(rules, players, seat)
        for entry in entries(game, seat, player(seed), counted=lambda other: other != 1):
            if isinstance(entry, dict):
                real.enter(Step(**entry))
                continue
            assert_same(real.view(), entry)
            assert real.phase == f"own_{entry.phase}"
            met += Counter(
                {
                    "turn": 1,
                    "last turn": entry.went_out is not None,
                    "penalty": any(entry._penalties),
                    "tie-break": entry.round >= len(game.rules.rounds),
                    "reshuffle": bool(entry.restocked),
                }
            )
        assert real.phase == "over" and tuple(real.pad.totals) == game.totals
        assert tuple(sorted(real.pad.playing)) == game.winners
    assert met[wanted]


def test_with_every_hand_counted_the_views_are_equal_and_each_step_is_undone(tmp_path):
    rules, moments = {"rounds": [3, 4]}, []
    real = start(rules, 3, 1)
    for entry in entries(fc.Game(rules, 3, 2), 1, player(2)):
        if isinstance(entry, dict):
            moments.append((real.phase, real.view(), real.scores, real.pad.totals))
            real.enter(Step(**entry))
        else:
            real.save(tmp_path / "game.json")
            assert real.view() == entry == RealGame.load(tmp_path / "game.json").view()
    for moment in reversed(moments):
        real.undo()
        assert (real.phase, real.view(), real.scores, real.pad.totals) == moment
    real.save(tmp_path / "game.json")
    real = RealGame.load(tmp_path / "game.json")
    for moment in moments:
        assert (real.phase, real.view(), real.scores, real.pad.totals) == moment
        real.redo()
    assert real.phase == "over"


def test_whatever_is_tapped_after_a_reshuffle_the_hidden_cards_can_be_dealt():
    refused = dealt = 0
    for seed in range(6):
        dice, real = random.Random(seed), start(RESHUFFLING, 4)
        pack = list(real.rules.pack(4))
        for _ in range(150):
            view, phase = real.view(), real.phase
            if phase == "scores":
                break
            if view and view.restocked and phase.startswith("own"):
                game, dealt = view.sample(dealt), dealt + 1
                stock = game._table["stock"][0, : view.stock_size].tolist()
                held = [card.number for seat in range(4) for card in game.view(seat).hand]
                everything = stock + held + [card.number for card in view.discards]
                assert sorted(everything) == [card.number for card in pack]
                assert set(stock) <= {card.number for card in view.restocked}
            card = dice.choice(view.hand if phase == "own_discard" else pack)
            kind = {"deal": "deal", "turn_up": "turn_up", "own_draw": "draw"}.get(phase, "discard")
            if phase == "own_draw" and view.restocked and dice.random() < 0.7:
                card = dice.choice(view.restocked)
            try:
                real.enter(Step(kind=kind, card=str(card)))
            except fc.CardError as error:
                refused += "reshuffled" in str(error)
                assert (real.phase, real.view()) == (phase, view)
    assert refused > 3 and dealt > 5


def test_after_a_reshuffle_a_rival_throws_only_what_it_held_or_drew():
    real = start(RESHUFFLING | {"rounds": [12], "max_turns": 50}, 4)
    hand = "AS 3H 5D 7C 9S JH KD 2C 4S 6H 8D 10C"
    old = [card for card in real.rules.pack(4) if card not in f"{hand} QS QH QD KS KH".split()]
    enter(real, f"deal {hand}, turn_up QS, draw QH, discard QH QD KS KH")
    assert real.view().restocked == ("QS", "QH", "QD")

    def lap(throw):
        """Seat 1 takes the discard and throws another. The others throw theirs back."""
        enter(real, f"take, discard {real.view().discards[-1]}, take, discard {throw}")
        enter(real, f"take, discard {throw}, take, discard {throw}")

    with pytest.raises(fc.CardError, match="QS cannot be there"):
        lap("QS")
    for _ in range(3):
        real.undo()
    for card in old[:12]:
        lap(card)
    enter(real, f"take, discard {old[11]}")
    with pytest.raises(fc.CardError, match="cannot be there"):  # all that it held is gone
        enter(real, f"discard {old[12]}")
    assert enter(real, "discard QS").view().discards[-1] == "QS"


def test_a_card_that_cannot_be_there_is_refused_by_name():
    real = enter(start(), "deal KD KD 4C, turn_up 9H")
    for steps, cause in [
        ("draw KD", "every KD"),
        ("draw 2S", "2S is not in the five-crowns pack"),
        ("take, discard QS", "holds no QS"),
        ("discard 4C, discard 5S, go_out, show 6S 7S QH", "6S 7S QH loose"),
    ]:
        with pytest.raises(fc.FiveCrownsError, match=cause):
            enter(real, steps)
    assert (real.phase, real.followed.entries.turns[-1].shown) == ("show", ("6S", "7S"))
    view = enter(real, "done").view()
    assert (view.hand, view.went_out, view.known[1]) == (("9H", "KD", "KD"), 1, ("6S", "7S"))
    assert enter(real, "draw KS, discard 9H").scores == {0: 0, 1: 0}


@pytest.mark.slow
def test_any_step_at_any_moment_is_taken_or_refused_cleanly():
    dice, kinds = random.Random(0), Step.model_fields["kind"].annotation.__args__
    real, phases = start({"rounds": [3] * 50, "declare": "manual"}, 3), set()
    cards = ["4S", "5S", "6S", "7S", "8S", "9S", "JK", "x"]
    for _ in range(2500):
        kind = dice.choice(kinds)
        values = {"card": cards}
        if kind == "correct":
            values |= {"part": Part.__args__, "turn": [0, 1, 2, 5], "place": [0, 1, 4]}
        fields = {key: dice.choice(each) for key, each in values.items() if dice.random() < 0.7}
        if kind in SCORING:
            fields = {"round": max(0, len(real.pad.results) + dice.choice([-1, 0, 0, 0, 1]))}
        if kind in ("score", "amend", "hand"):
            score = {"cards": dice.sample(cards, 2)} if kind == "hand" else {"points": 5}
            fields |= score | {"seat": dice.choice([0, 1, 2, 9])}
        with contextlib.suppress(fc.FiveCrownsError):
            if kind != "stop" or real.phase == "rival_draw":
                real.enter(Step(kind=kind, **fields))
        phases.add(page_state(real)["phase"])
    assert phases >= {"own_discard", "own_top", "rival_draw", "scores", "show"}


def count(real, seat, cards):
    real.enter(Step(kind="hand", round=len(real.pad.results), seat=seat, cards=cards.split()))


def test_a_score_pad_alone_carries_the_dealer_the_wild_rank_and_corrections():
    real = start({"rounds": [3, 4], "tie_break": True}, 3, seat=None, dealer=1)
    assert (real.phase, real.pad.wild, real.pad.playing[-1]) == ("scores", 3, 1)
    with pytest.raises(fc.FiveCrownsError, match="missing for b, c"):
        write(real, 7)
    count(real, 1, "KD JK")
    write(real, None, None, 0)
    assert (real.pad.totals, real.pad.wild, real.pad.playing[-1]) == ([7, 63, 0], 4, 2)
    real.enter(Step(kind="amend", round=0, seat=1, points=60))
    assert real.pad.totals == [7, 60, 0]
    real.undo()
    assert real.deeds[-1] == (1, "scored 60, and not 63, in round 1")
    write(real, 0, 1, 7)
    assert (real.pad.totals, real.pad.wild, sorted(real.pad.playing)) == ([7, 64, 7], 6, [0, 2])
    write(real, 5, None, 0)
    with pytest.raises(fc.FiveCrownsError, match="undo the tie-break"):
        real.enter(Step(kind="amend", round=0, seat=0, points=1))
    assert (real.phase, real.pad.playing, real.pad.totals) == ("over", [2], [7, 64, 7])


def test_a_score_that_comes_after_its_round_was_closed_still_counts():
    real = start({"rounds": [3, 4, 5], "declare": "manual"})
    enter(real, "deal 4S 8H KD, turn_up 9C, take, declare KD, stop")
    write(real, None, 2)
    real.enter(Step(kind="next_round", round=0))
    real.enter(Step(kind="score", round=0, seat=0, points=25))
    assert (real.pad.totals, real.pad.wild) == ([25 + 20, 2], 4)


def test_score_now_keeps_the_users_hand_and_a_count_refuses_its_cards():
    real = enter(start(), "deal KD KD 4C, turn_up 9H, stop")
    assert real.scores == {0: 30, 1: None}
    with pytest.raises(fc.CardError, match="no other KD"):
        count(real, 1, "KD")


def test_score_now_keeps_a_hand_that_was_only_dealt_and_says_that_it_is_assumed():
    real = enter(start(), "deal KD KD 4C, stop")
    assert (real.scores[0], real.is_own_score_assumed) == (30, True)
    count(real, 0, "4C")
    assert (real.scores[0], real.is_own_score_assumed) == (4, False)


def test_a_late_count_has_its_own_rounds_wilds():
    real = start({"rounds": [5, 3]}, seat=None)
    write(real, 1, 2)
    step = Step(kind="hand", round=0, seat=0, cards=["5S"])
    real.enter(step)
    assert real.counted_layout(step).points == real.pad.totals[0] == 20


def test_a_game_is_joined_in_any_round():
    real = start(players=3, seat=0, dealer=1, round=4, totals=[10, 0, 31])
    assert (real.pad.wild, real.pad.playing) == (7, [2, 0, 1])
    enter(real, "deal 4S 5S 6S 9H 10H KD QC, turn_up 3C, discard JD")
    assert (real.view().round, real.view().totals, real.phase) == (4, (10, 0, 31), "own_draw")
    real.enter(Step(kind="amend", round=3, seat=1, points=8))
    write(enter(real, "stop"), 1, 2, 3)
    assert (real.pad.totals, real.pad.wild, real.pad.playing) == ([11, 10, 34], 8, [0, 1, 2])
    with pytest.raises(fc.FiveCrownsError, match="no round 12"):
        start(round=11, totals=[0, 0])


def test_the_first_format_opens():
    real = RealGame.load(SAMPLES / "companion-v1.json")
    assert (real.names, real.pad.totals) == (["Zoë", "b"], [20, 17])
    assert (real.view().hand, real.view().known[1]) == (("7S", "8S", "QH", "KC", "JK"), ("5D",))


def test_the_first_formats_counts_and_corrections_keep_their_scores(tmp_path):
    record = json.loads((SAMPLES / "companion-v1.json").read_text(encoding="utf-8"))
    record["seating"]["seat"] = None
    record["steps"] = [
        {"kind": "count", "seat": 0},
        {"kind": "done"},
        {"kind": "count", "seat": 1},
        *({"kind": "show", "card": card} for card in ("4S", "8H", "KD")),
        {"kind": "next_round"},
        {"kind": "score", "round": 0, "seat": 0, "points": 3},
        {"kind": "count", "seat": 1},
        {"kind": "show", "card": "QH"},
    ]
    (tmp_path / "old.json").write_text(json.dumps(record), encoding="utf-8")
    real = RealGame.load(tmp_path / "old.json")
    assert (real.pad.totals, real.scores) == ([3, 25], {0: None, 1: 12})

    record["steps"].insert(-2, {"kind": "score", "round": 1, "seat": 1, "points": 25})
    (tmp_path / "old.json").write_text(json.dumps(record), encoding="utf-8")
    assert RealGame.load(tmp_path / "old.json").scores == {0: None, 1: 25}


def test_the_second_format_opens():
    real = RealGame.load(SAMPLES / "companion-v2.json")
    kinds = {step.kind for step in [*real.steps, *real.undone]}
    assert kinds == set(Step.model_fields["kind"].annotation.__args__)
    assert (real.pad.totals, real.view().hand) == ([37, 32, 12], ("7S", "8S", "QH", "KC", "JK"))
