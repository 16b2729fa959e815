"""What a person at a real table would enter, for a game that the engine deals."""

import dataclasses
from collections import Counter

import numpy as np

from fivecrowns_env.actions import action_card


def entries(game, seat, choose, counted=lambda seat: True):
    """Plays the game by `choose`. Yields each step, and the engine's view before each own move."""
    while not game.over:
        view = game.view(seat)
        if follows := bool(view.hand):
            yield from ({"kind": "deal", "card": str(card)} for card in view.hand)
            yield {"kind": "turn_up", "card": str(view.discards[-1])}
        while len(game.round_results) == view.round:
            if game.player == seat:
                yield game.view()
            steps = _move(game, seat, choose(game.view()))
            yield from steps * follows
        result = game.round_results[-1]
        for other, hand in enumerate(result.hands):
            if not hand or other == seat:
                continue
            if counted(other):
                yield {
                    "kind": "hand",
                    "round": view.round,
                    "seat": other,
                    "cards": [*map(str, hand)],
                }
            else:
                points = result.layouts[other].points
                yield {"kind": "score", "round": view.round, "seat": other, "points": points}
        yield {"kind": "next_round", "round": view.round}


def _move(game, seat, action):
    before = game.view()
    game.apply(action)
    if action == 1:
        return [{"kind": "take"}]
    if action == 0:
        return [{"kind": "draw", "card": str(game.view().drawn)}] * (before.seat == seat)
    card, declares = action_card(action), action >= 68
    if before.seat == seat:
        return [{"kind": "declare" if declares else "discard", "card": str(card)}]
    steps, ended = [{"kind": "discard", "card": str(card)}], game.round_results[before.round :]
    is_out = (ended[0] if ended else game.view()).went_out == before.seat
    if is_out or declares:
        steps.append({"kind": "go_out"})
        if not ended or game.rules.declare == "manual":
            known = Counter(before.known[before.seat]) - Counter([card])
            unknown = Counter(before.hand) - Counter([card]) - known
            steps += [{"kind": "show", "card": str(each)} for each in unknown.elements()]
    return steps


def assert_same(view, truth):
    """In every field, but for the finished hands that nobody entered."""
    expected, results = truth._table.copy(), []
    for own, real in zip(view.round_results, truth.round_results, strict=True):
        hands = tuple(
            hand if told else () for told, hand in zip(own.hands, real.hands, strict=True)
        )
        results.append(dataclasses.replace(real, hands=hands))
    for seat, hand in enumerate(results[-1].hands if results else ()):
        expected["last_hands"][0, seat] *= bool(hand)
    fields = expected.dtype.names
    assert [name for name in fields if not np.array_equal(view._table[name], expected[name])] == []
    assert view._parts()[:5] == (*truth._parts()[:4], tuple(results))
