"""The solver's time for a dealt hand of each size, beside the tests' plain scorer."""

import sys
from pathlib import Path

import numpy as np
import peers

import fivecrowns_env as fc
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.solver import NO_BOUND, best_discard, score_cards
from fivecrowns_env.cards import cards_from
from fivecrowns_env.rules import packed_rules

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import reference


@compiled
def solve_all(hands: np.ndarray, wild: int, discarding: bool, packed: np.ndarray) -> int:
    total = 0
    for hand in hands:
        if discarding:
            total += best_discard(hand, len(hand), wild, packed[0])[1]
        else:
            total += score_cards(hand, len(hand), wild, NO_BOUND, packed[0])
    return total


def microseconds(wild: int, rules: fc.Rules) -> list[float]:
    pack = np.tile(np.array([card.number for card in rules.pack()], np.int8), (20_000, 1))
    shuffled, packed = np.random.default_rng(wild).permuted(pack, axis=1), packed_rules(rules, None)
    hands, drawn = np.sort(shuffled[:, :wild]), np.sort(shuffled[:, : wild + 1])
    few = [cards_from(hand) for hand in hands[:20].tolist()]
    works = [
        lambda: (solve_all(hands, wild, False, packed), len(hands))[1],
        lambda: (solve_all(drawn, wild, True, packed), len(hands))[1],
        lambda: len([fc.score(hand, wild, rules) for hand in few]),
        lambda: len([reference.score(hand, wild, rules) for hand in few]),
    ]
    return [1e6 / peers.rate(work, 0.1) for work in works]


if __name__ == "__main__":
    print("cards; microseconds for score, best discard, fc.score, plain scorer; ratio")
    for cards in range(3, 14):
        score, discard, public, plain = microseconds(cards, fc.Rules())
        print(f"{cards} {score:.2f} {discard:.2f} {public:.0f} {plain:.0f} {plain / score:,.0f}")
