"""The coach's reasons are true of their positions, and its figures add up to each gap."""

import functools
import itertools
import re
import runpy
from collections import Counter

import numpy as np
import pytest
import reference
from helpers import ROOT, dealt, play

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.app.coaching import advice_on
from fivecrowns_env.beliefs import likely_hands
from fivecrowns_env.cards import ALL_CARDS
from fivecrowns_env.coach.kinds import KINDS
from fivecrowns_env.coach.reasons import kind_of, reasons
from fivecrowns_env.coach.rival_hands import gift_of
from fivecrowns_env.eval import advise, review
from fivecrowns_env.game import steps

adds_up = runpy.run_path(ROOT / "benchmarks" / "coach.py")["adds_up"]

# Each kind, with a position, the better move, the move played, and words of the first reason.
POSITIONS = {
    "missed_take": ({"hand": "9H 9S 4C KD QC", "discards": "9D"}, "take", "draw", "[9S] [9H] [9D]"),
    "missed_pair": ({"hand": "4H 7S 9C KD QC", "discards": "4D"}, "take", "draw", "pair [4H] [4D]"),
    "missed_swap": ({"hand": "6H 8S 10C KD QC", "discards": "3T"}, "take", "draw", "from 49 to 39"),
    "bad_take": (
        {"hand": "4H 4S 8C 8D KD", "discards": "JT"},
        "draw",
        "take",
        "[JT] then stays loose",
    ),
    "took_for_pair": (
        {"hand": "4H 4S 8C JD KT", "discards": "9C"},
        "draw",
        "take",
        "open run [8C] [9C]",
    ),
    "small_meld": ({"hand": "4H 4S 4C 9D 9T", "discards": "4D"}, "draw", "take", "loose"),
    "threw_wild": ({"hand": "JK 4S 8C 10D QH KT"}, "discard KT", "discard JK", "[JK] is wild"),
    "missed_out": ({"hand": "4H 4S 4C 4D 4T KT"}, "discard KT", "discard 4T", "goes out"),
    "broke_meld": ({"hand": "4H 4S 4C 7D 9T KS"}, "discard KS", "discard 4C", "[4S] [4H] [4C]"),
    "spent_wilds": (
        {"hand": "JK 5S 4H 4S 7D KS"},
        "discard KS",
        "discard 4H",
        "[KS] spends the wilds",
    ),
    "broke_pair": (
        {"hand": "9H 10H 3C 6D QS KT"},
        "discard KT",
        "discard 10H",
        "open run [9H] [10H]",
    ),
    "weaker_pair": (
        {"hand": "9H 9S 6D 8D 3C 3T"},
        "discard 8D",
        "discard 9H",
        "gapped run [6D] [8D]",
    ),
    "kept_high_pair": (
        {"hand": "KH KS 3C 6D 8T 10C"},
        "discard KH",
        "discard 3C",
        "pair [KS] [KH]",
    ),
    "kept_points": ({"hand": "KH 10S 3C 6D 8T QC"}, "discard KH", "discard 3C", "10 points more"),
    "fed_opponent": (
        {"hand": "QH 10S 3C 6D 8T KC", "known": {1: "KS KD"}},
        "discard QH",
        "discard KC",
        "next player can use [KC]",
    ),
    "parting_gift": (
        {"hand": "7H 8H 9H 10H JH QH"},
        "discard QH",
        "discard 7H",
        "Taking [7H] would save",
    ),
    "last_turn": (
        {"hand": "KH KS 3C 6D 8T 10C", "went_out": 1},
        "discard KH",
        "discard 3C",
        "throwing [KH] leaves 40 points, and throwing [3C] leaves 50",
    ),
}


def position(**given):
    return fc.View.from_position(wild=5, **{"discards": "6C"} | given)


@pytest.mark.parametrize("kind", POSITIONS)
def test_a_kind_is_named_with_its_reason(kind):
    given, better, played, words = POSITIONS[kind]
    view, better, played = position(**given), fc.action(better), fc.action(played)
    assert kind_of(view, better, played) == kind
    assert words in next(reasons(view, better, played)).words


def test_the_manual_names_every_kind():
    manual = (ROOT / "docs" / "check.md").read_text(encoding="utf-8")
    assert [kind for kind in KINDS if f"`{kind}`" not in manual] == []


@functools.cache
def reviewed(preset, players):
    """The view and the entry of each mistake of some games, and each seat's whole review."""
    mistakes, seats = [], []
    for seed in range(3):
        game = fc.Game({"preset": preset, "rounds": [3, 5, 8]}, players, seed)
        agents = [make_agent(spec, seed) for spec in ("greedy", "random", "expert")]
        while not game.over:
            game.apply(agents[(game.player + seed) % 3].act(game.view()))
        views = [view for view, _, _ in steps(game)]
        for seat in review(game)["seats"]:
            seats.append(seat)
            mistakes += [(views[each["move"] - 1], each) for each in seat["mistakes"]]
    return mistakes, seats


TABLES = pytest.mark.parametrize(("preset", "players"), [("five-crowns", 2), ("three-thirteen", 3)])


@TABLES
def test_the_figures_shown_add_up_to_each_gap(preset, players):
    mistakes, seats = reviewed(preset, players)
    assert len(mistakes) > 20
    for _, mistake in mistakes:
        gap = mistake["gap"]
        assert adds_up(gap) and gap["points"] == round(mistake["loss"], 1)
        assert gap[gap["decided_by"]] == max(gap["own"], gap["rivals"], gap["opinion"])
    for seat in seats:
        assert seat["lost"] >= sum(each["loss"] for each in seat["mistakes"]) - 1e-9


@TABLES
def test_a_reason_names_only_the_positions_cards_and_counts_them_rightly(preset, players):
    pairs_checked = 0
    for view, mistake in reviewed(preset, players)[0]:
        for words in mistake["reasons"]:
            assert set(re.findall(r"\[(\w+)\]", words)) <= {*view.hand, *view.discards[-1:]}
            for meld in re.findall(r"(?:the meld|fits)((?: \[\w+\])+)", words):
                cards = [fc.Card(code) for code in re.findall(r"\w+", meld)]
                assert reference.score(cards, view.wild, view.rules) == 0
            named = re.search(r"(?:gives up|makes) (.*?), which (\d+) unseen", words)
            if named and not view.restocked:
                pairs = [
                    list(map(fc.Card, two)) for two in re.findall(r"\[(\w+)\] \[(\w+)\]", named[1])
                ]
                outs = [
                    card
                    for card in view.unseen
                    if not card.is_wild(view.wild)
                    and any(
                        reference.score([*two, card], view.wild, view.rules) == 0 for two in pairs
                    )
                ]
                assert len(outs) == int(named[2])
                pairs_checked += 1
    assert pairs_checked > 0


@TABLES
def test_nearly_every_mistake_has_a_reason(preset, players):
    mistakes = reviewed(preset, players)[0]
    assert np.mean([not mistake["reasons"] for _, mistake in mistakes]) < 0.05


@TABLES
def test_a_card_that_is_said_to_stay_loose_does(preset, players):
    claims = 0
    for view, mistake in reviewed(preset, players)[0]:
        said = re.match(r"The coach would throw \[(\w+)\] for it.*stays loose", mistake["why"])
        if said:
            others, top = list(view.hand), view.discards[-1]
            others.remove(said[1])
            with_it, alone, without_it = (
                reference.score(cards, view.wild, view.rules)
                for cards in ([*others, top], [top], others)
            )
            assert with_it == without_it + alone
            claims += 1
    assert claims > 0


def test_a_take_is_judged_beside_the_card_that_goes_for_it():
    view = fc.View.from_position(wild=7, hand="3S 4S 5S 9H 9D 9C 5D", discards="4D")
    first = next(reasons(view, fc.action("draw"), fc.action("take")))
    assert first.words.startswith("The coach would throw [5D] for it, and [4D] then stays loose.")


def test_going_out_is_no_reason_to_take_when_any_draw_goes_out_too():
    view = fc.View.from_position(wild=3, hand="3T 9C JC", discards="KC")
    assert list(reasons(view, fc.action("take"), fc.action("draw"))) == []


def test_a_wild_is_no_gift_if_nobody_moves_after_going_out():
    view = position(hand="7H 8H 9H 10H JH JK", rules={"last_turn": False})
    assert list(reasons(view, fc.action("discard 7H"), fc.action("discard JK"))) == []


def test_a_gift_is_what_the_likely_hands_gain_by_the_plain_scorer():
    view, gift = position(hand="QH 10S 3C 6D 8T KC", known={1: "KS"}), fc.Card("KC")
    melds, saves = [], []
    for copies in likely_hands(view, 200)[:, 1]:
        hand = [ALL_CARDS[number] for number in np.repeat(np.arange(66), copies)]
        choices = itertools.combinations([*hand, gift], len(hand))
        after = min(reference.score(list(kept), view.wild, view.rules) for kept in choices)
        saves.append(reference.score(hand, view.wild, view.rules) - after)
        melds.append(len(fc.best_discard([*hand, gift], 5)[1].loose) < len(fc.score(hand, 5).loose))
    assert gift_of(view, gift) == pytest.approx((np.mean(melds), np.mean(saves)), abs=0.02)


def test_no_reason_reads_the_hands_once_a_round_has_outrun_the_log_of_turns():
    game, turns_with_a_reading = fc.Game({"rounds": [3]}, seed=1), set()
    for turn in range(80):
        game.apply(fc.action("draw"))
        view = game.view()
        if turn >= 55:
            for better, worse in itertools.permutations(view.legal_actions, 2):
                for reason in reasons(view, better, worse):
                    if reason.kind in ("fed_opponent", "parting_gift"):
                        turns_with_a_reading.add(turn)
        game.apply(fc.action(f"discard {view.drawn}"))
    assert 60 <= max(turns_with_a_reading) <= 64


def test_a_forecast_is_how_the_round_really_ends():
    view = play(dealt("9H 10H 4C 6D", "5S 8C QD KT", then="7T JD"), "draw").view()
    best, master, endings = advise(view)[0], make_agent("master"), []
    for seed in range(1500):
        game = view.sample(seed)  # before any rival has moved, a blind deal is exact
        game.apply(best.action)
        while not game.over:
            game.apply(master.act(game.view()))
        endings.append([*game.totals, game.round_results[0].went_out == 0])
    own, rivals, out_first = np.mean(endings, axis=0)
    assert (best.forecast.own, best.forecast.rivals) == pytest.approx((own, rivals), abs=1.5)
    assert best.forecast.out_first == pytest.approx(out_first, abs=0.09)


def test_a_move_that_goes_out_is_forecast_to_leave_no_points():
    rules = {"declare": "manual"}
    view = fc.View.from_position(wild=3, hand="JC JT 3H 4H", discards="9D", rules=rules, players=3)
    best = advise(view)[0]
    assert fc.action_name(best.action) == "declare 4H" and best.visits
    assert best.forecast.own == pytest.approx(0, abs=1e-9)


def test_a_move_that_goes_out_is_forecast_to_keep_an_earlier_penalty():
    game = dealt("JC JT 4H", "5S 8C QD", then="9D 7T 6C 3H", declare="manual")
    view = play(game, "draw, declare 7T, draw, discard 6C, draw").view()
    best = advise(view)[0]
    assert fc.action_name(best.action) == "declare 4H" and best.visits
    assert best.forecast.own == pytest.approx(20)


def test_a_hint_explains_its_gaps_and_says_what_each_rival_collects():
    view = position(hand="4H 7S 9C KD QC", discards="4D", players=3, known={1: "8S 8H", 2: "JK"})
    for search in (False, True):
        advice = advice_on(view, search)
        best, other = advice["moves"]
        assert adds_up(other["gap"]) and "[4H] [4D]" in other["why"]
        assert other["gap"]["points"] == round(best["value"] - other["value"], 1)
        assert (other["gap"]["better"] is not None) == search
    first, second = (rival["words"] for rival in advice["rivals"])
    assert first.startswith("took [8S] [8H], and") and "two or more 8s (100%)" in first
    assert second == "took [JK], and shows no sign of any one meld."


def test_a_discard_that_goes_out_is_never_called_promising():
    view, kinds = position(hand="7H 8H 9H 10H JH QH"), Counter()
    for better, played in (("QH", "7H"), ("7H", "QH")):
        kinds[kind_of(view, fc.action(f"discard {better}"), fc.action(f"discard {played}"))] += 1
    assert set(kinds) == {"parting_gift", "judgement"}
