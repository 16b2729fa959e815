import re
from collections import Counter

import numpy as np
import pytest
import reference
from helpers import dealt, finished, named, play, positions

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.app.coaching import advice_on
from fivecrowns_env.coach.counting import turns_left
from fivecrowns_env.coach.facts import facts
from fivecrowns_env.coach.rating import Parts, Rating
from fivecrowns_env.coach.reasons import kind_of
from fivecrowns_env.coach.review import Verdict
from fivecrowns_env.eval import advise, luck, review
from fivecrowns_env.game import steps
from fivecrowns_env.results import SeatFault


def between(specs, seed, **rules):
    game, agents = fc.Game(rules, len(specs), seed), [make_agent(spec, seed) for spec in specs]
    while not game.over:
        game.apply(agents[game.player].act(game.view()))
    return game


def by_brute_force(view):
    """The points that each move of a last turn can expect, by the tests' own scorer."""

    def after(hand, card):
        kept = list(hand)
        kept.remove(card)
        return reference.score(kept, view.wild, view.rules)

    def best_with(card):
        hand = [*view.hand, card]
        return min(after(hand, thrown) for thrown in hand)

    if view.phase == "discard":
        return {f"discard {card}": after(view.hand, card) for card in view.hand}
    others = (held for seat, held in enumerate(view.known) if seat != view.seat)
    seen = Counter(sum(others, view.hand + view.discards))
    unseen = Counter(view.rules.pack(view.players)) - seen
    drawing = sum(best_with(card) * copies for card, copies in unseen.items()) / unseen.total()
    return {"draw": drawing, "take": best_with(view.discards[-1])}


@pytest.mark.parametrize(("preset", "players"), [("five-crowns", 2), ("three-thirteen-classic", 3)])
@pytest.mark.slow
def test_last_turns_are_advised_and_charged_as_a_count_gives(preset, players):
    charged = 0
    for seed in range(4):
        game, exact = fc.Game({"preset": preset, "rounds": [3, 4, 5]}, players, seed), {}
        for _ in positions(game, seed, 0.6):
            if (view := game.view()).went_out == (view.seat + 1) % players and not view.restocked:
                points = exact[len(game.actions) + 1] = by_brute_force(view)
                moves = advise(view)
                gaps = {fc.action_name(m.action): moves[0].value - m.value for m in moves}
                least = min(points.values())
                assert gaps == pytest.approx({key: each - least for key, each in points.items()})
                assert players > 2 or moves[0].value == pytest.approx(-least)
                assert not any(move.error for move in moves)
        stated = {m["move"]: m for seat in review(game)["seats"] for m in seat["mistakes"]}
        for move in stated.keys() & exact.keys():
            points, mistake, charged = exact[move], stated[move], charged + 1
            loss = points[mistake["played"]["action"]] - min(points.values())
            assert (mistake["loss"], mistake["uncertainty"]) == pytest.approx((loss, 0))
    assert charged >= 3


def test_stated_losses_order_the_agents_as_their_results_do():
    def lost(spec):
        games = (between([spec, "master"], seed, rounds=[5, 8]) for seed in range(6))
        return np.mean([review(game)["seats"][0]["lost"] for game in games])

    assert lost("greedy") > 2 * lost("expert") > 2 * lost("master") >= 0


def test_luck_and_play_add_up_to_the_result():
    game = between(["greedy", "expert", "master"], 1, rounds=[4, 6])
    for seat, own in enumerate(review(game, search=False)["seats"]):
        margin = (sum(game.totals) - game.totals[seat]) / 2 - game.totals[seat]
        assert own["luck"] + own["play"] == pytest.approx(margin) == own["margin"]
        assert [each["luck"] for each in own["rounds"]] == [row[seat] for row in luck(game)]


def test_a_move_is_judged_alike_whatever_the_hidden_cards_were():
    def verdict(rival, stock):
        game = dealt("JK 9H 10H KD 4C", rival, then=f"7C QS {stock}")
        return review(play(game, "draw, discard JK"))["seats"][0]["mistakes"]

    first = verdict("3S 3H 3D 8C 8T", "8S")
    assert first[0]["played"]["action"] == "discard JK"
    assert first == verdict("KS 6H 9D JC 4T", "6S")


@pytest.mark.parametrize(
    ("loss", "error", "is_mistake"), [(3, 1, True), (3, 2, False), (0.4, 0, False), (-3, 0, False)]
)
def test_a_loss_within_the_noise_is_no_mistake(loss, error, is_mistake):
    better, played = Rating(0, loss, 0, 0, Parts()), Rating(1, 0, 0, error, Parts())
    verdict = Verdict(0, 0, better, played, "bad_take")
    assert verdict.is_mistake == is_mistake


def test_a_bot_is_not_charged_for_the_moves_after_its_fault():
    game = between(["random", "greedy"], 2, rounds=[3, 4, 5])
    whole = review(game, search=False)["seats"][0]
    move = min(each["move"] for each in whole["mistakes"] if each["round"] > 1)
    recorded = named(game, ["a", "b"], {0: SeatFault(move - 1, "crash", "")})
    own, other = review(recorded, search=False)["seats"]
    assert all(each["move"] < move for each in own["mistakes"]) and own["lost"] < whole["lost"]
    assert len(own["rounds"]) < len(other["rounds"]) == 3
    assert (own["against_random"], other["against_random"]) == (False, True)


def test_declarations_are_advised_and_both_kinds_of_slip_are_charged():
    def ready(moves):
        return play(dealt("7S 7H 7D", "KS 4S 9H", then="QD KD", declare="manual"), moves)

    for search in (False, True):
        moves = {fc.action_name(m.action): m for m in advise(ready("draw").view(), search)}
        assert next(iter(moves)) == "declare KD"
        assert moves["discard KD"].value + 2 * moves["discard KD"].error < moves["declare KD"].value
    (missed,) = [
        m for m in review(ready("draw, discard KD"))["seats"][0]["mistakes"] if m["move"] == 2
    ]
    assert "only a declaration" in missed["played"]["facts"][0]
    false = review(ready("draw, declare 7S"))["seats"][0]["mistakes"][0]
    assert false["loss"] > 20 and "is false" in false["played"]["facts"][0]


def test_the_facts_are_those_of_the_position():
    view = fc.View.from_position(wild=3, hand="9H 10H 4C KD", discards="6D", known={1: "KS 5T"})
    risk, outs = facts(view, fc.action("discard KD"))
    assert risk == "Throwing [KD] ends this turn on 23 points at risk in [4C] [9H] [10H]."
    assert outs.endswith("20 of the 109 possible draws would put you out: [8H] [JH], any wild.")
    row = next(each for each in fc.rate_discards(view) if each.card == "KD")
    assert f"leaves {row.expected_points:.1f} on average" in outs
    capped = fc.View.from_position(wild=3, hand=view.hand, discards="6D", rules={"max_turns": 1})
    assert "turn limit" in facts(capped, fc.action("discard KD"))[1]
    pair = fc.View.from_position(wild=3, hand="9H 9S 4C", discards="9D")
    assert facts(pair, 0)[1].endswith("any wild, any 9.")
    assert "throwing [4C] melds all" in facts(pair, 1)[0]


def test_every_card_that_is_said_to_go_out_does():
    game, checked = fc.Game({"rounds": [4, 5, 6, 7]}, seed=3), 0
    for _ in positions(game, 0, 0.9):
        if (view := game.view()).phase == "draw":
            for card in re.findall(r"\[(\w+)\]", " ".join(facts(view, 0))):
                assert fc.best_discard([*view.hand, card], view.wild)[1].points == 0
                checked += 1
    assert checked > 5


def test_the_search_keeps_every_legal_move_and_narrows_the_doubt():
    view = fc.View.from_position(wild=5, hand="5S 9H 10H KD 3C QT", discards="4D KC")
    first, refined = (advice_on(view, search)["moves"] for search in (False, True))
    assert sorted(fc.action(move["action"]) for move in refined) == list(view.legal_actions)
    assert (np.diff([move["value"] for move in refined]) <= 0).all()
    assert 0 < refined[1]["error"] < first[1]["error"] / 2


def test_a_review_refuses_what_has_no_deal():
    with pytest.raises(fc.FiveCrownsError, match="no review"):
        review(finished(fc.Game({"rounds": [3]}).view().sample()))


def test_a_take_that_goes_out_is_no_mistake_where_a_draw_would_too():
    game = fc.Game({"rounds": [3]}, stack=["9H", "4C", "10H", "7D", "JH", "KS", "JH"])
    best, other = advise(game.view(), search=False)
    assert best.value - other.value < 2
    for move in ("take", "discard JH", "draw"):
        game.apply(fc.action(move))
    game.apply(game.view().legal_actions[0])
    assert review(game, search=False)["seats"][0]["mistakes"] == []


@pytest.mark.parametrize(("preset", "players"), [("five-crowns", 2), ("three-thirteen", 3)])
def test_the_turn_that_a_cap_makes_the_last_is_counted_exactly(preset, players):
    checked = Counter()
    for seed in range(10):
        game = fc.Game({"preset": preset, "rounds": [6], "max_turns": 2}, players, seed)
        for _ in positions(game, seed, 0.6):
            view = game.view()
            if view.went_out is not None or len(game.actions) < 4 * players - 2:
                continue
            points, advice = by_brute_force(view), advice_on(view, search=False)
            checked[view.phase, advice["basis"]] += 1
            if advice["basis"] != "exact":  # going out would give the others another turn
                assert view.rules.last_turn and advice["basis"] == "search"
                assert view.phase == "draw" or min(points.values()) == 0
                continue
            gaps = {m["action"]: advice["moves"][0]["value"] - m["value"] for m in advice["moves"]}
            assert gaps == pytest.approx({k: v - min(points.values()) for k, v in points.items()})
    assert checked["draw", "exact"] and checked["discard", "exact"]


def test_without_a_last_turn_every_seats_final_turn_of_a_capped_round_is_a_last_one():
    game = between(["greedy"] * 2, 17, rounds=[7], max_turns=2, last_turn=False)
    view, _, _ = list(steps(game))[5]
    assert view.went_out is None and turns_left(view) == 2
    assert kind_of(view, fc.action("discard 5T"), fc.action("discard 5C")) == "last_turn"
