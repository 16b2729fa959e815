import numpy as np
import pytest
import reference
from helpers import PRESETS, dealt, play, positions

import fivecrowns_env as fc
from fivecrowns_env.cards import ALL_CARDS


def plane(*cards):
    return np.bincount([fc.Card(card).number for card in cards], minlength=66)


def rows_of(view):
    rows = fc.observe(view)[468:].reshape(14, 28)
    return {ALL_CARDS[round(row[27] * 64)]: row for row in rows if row[0]}


def test_raw_slots_are_as_documented():
    game = dealt("4S 4S KD", "5S 9H QD", "6S 10H JD", then="JS 6C 7T", rounds=[3, 4])
    play(game, "draw, discard KD, take, discard 9H, take, discard JD")
    raw = fc.observe(game.view(), "raw-v1")
    planes = [
        plane("4S", "4S", "6C"),
        plane("JD"),
        plane("JS", "JD"),
        plane("KD"),
        plane("9H"),
        plane("9H"),
    ]
    assert raw.shape == (448,)
    assert np.array_equal(raw[:396], np.concatenate(planes))
    assert raw[396:407].tolist() == [1] + [0] * 10
    assert raw[407:416] == pytest.approx([1, 0, 0, 3 / 8, 0.1, 0, 0.1, 1.05, 0])
    assert raw[416:] == pytest.approx(
        [0, 0, 0, 1, 0, 1 / 13, 0, 9 / 13, 0, 1 / 13, 0, 11 / 13] + [0] * 20
    )
    assert np.array_equal(fc.observe(game.view())[:448], raw)


@pytest.mark.parametrize("house", [*({"preset": p} for p in PRESETS), {"court_points": [2, 1, 1]}])
def test_rows_hold_the_solvers_scores_and_an_honest_look_ahead(house):
    rules, exact, near_best = fc.Rules.from_dict(house | {"rounds": [3, 4, 7]}), 0, 0
    for step, game in enumerate(positions(fc.Game(rules, 3, seed=8), greediness=0.7)):
        view = game.view()
        cards = [*view.hand, *view.discards[-1:] * (view.phase == "draw")]
        scores, rows = reference.discard_scores(cards, view.wild, rules), rows_of(view)
        assert {card: round(row[4] * 25) for card, row in rows.items()} == scores
        if step % 3 or view.restocked:
            continue
        unseen = list(rules.pack(3))
        others = [card for seat in range(3) if seat != view.seat for card in view.known[seat]]
        for card in [*view.hand, *view.discards, *others]:
            unseen.remove(card)
        for card, row in rows.items():
            kept = cards.copy()
            kept.remove(card)
            after = {
                new: fc.best_discard([*kept, new], view.wild, rules)[1].points
                for new in set(unseen)
            }
            mean = np.mean([after[new] for new in unseen])
            assert row[7] * 25 >= mean - 1e-3
            if scores[card] <= min(scores.values()) + 9:
                near_best += 1
                exact += row[7] * 25 < mean + 1e-3
    assert exact >= 0.9 * near_best > 0


def test_released_encodings_never_change():
    total = np.zeros(860)
    for preset in PRESETS:
        for game in positions(fc.Game(fc.Rules.preset(preset, rounds=[3, 8, 13]), 3, seed=1)):
            total += fc.observe(game.view())
    assert total @ np.sqrt(np.arange(1, 861)) == pytest.approx(3134604.961, rel=1e-7)
