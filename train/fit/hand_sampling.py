"""Fit the weights by which a search judges its guesses at a hand, from games between agents.

Each real hand is set among guesses at it, and the weights are those that best pick it out.

    python -m fivecrowns_env.train.fit.hand_sampling five-crowns
"""

import sys

import numba
import numpy as np
from scipy import optimize, special

import fivecrowns_env as fc
from fivecrowns_env._core.intrinsics import scratch
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents._core import hand_sampling

GUESSES, GAMES, FIRST_SEED = 24, 240, 10**9


@numba.njit
def describe(tables: np.ndarray, seat: int, seed: int, packed: np.ndarray) -> np.ndarray:
    """The clues and score of the real hand, then of each guess."""
    table, rules, guess = tables[0], packed[0], scratch(hand_sampling.GUESS)
    rows = np.zeros((1 + GUESSES, hand_sampling.CLUES + 1))
    rows[0, -1] = hand_sampling.read_clues(table, seat, table.hands[seat], rows[0], rules)
    for row in range(1, len(rows)):
        hand_sampling.make_guess(table, seat, seed * 100 + row, guess, rules)
        rows[row, -1] = hand_sampling.read_clues(table, seat, guess.cards, rows[row], rules)
    return rows


def collect(preset: str) -> np.ndarray:
    agents = [make_agent(spec) for spec in ("ppo", "expert", "greedy")]
    cases: list[np.ndarray] = []
    for number in range(GAMES):
        game = fc.Game(preset, 2, FIRST_SEED + number)
        while not game.over:
            view = game.view()
            if view.phase == "draw" and view.history and view.went_out is None:
                cases.append(describe(game._table, 1 - view.seat, len(cases), game._packed))
            game.apply(agents[(number + view.seat) % 3].act(view))
    return np.array(cases)


def fit(cases: np.ndarray) -> np.ndarray:
    clues, scores = cases[..., :-1], cases[..., -1]

    def odds(weights: np.ndarray) -> np.ndarray:
        return clues @ weights - 30 * (scores == 0)

    def surprise(weights: np.ndarray) -> float:
        return -special.log_softmax(odds(weights), axis=1)[:, 0].mean()

    weights = optimize.minimize(surprise, np.zeros(hand_sampling.CLUES), tol=1e-4).x
    kept = special.softmax(odds(weights)[:, 1:], axis=1)
    print(f"nats to pick the truth: {surprise(0 * weights):.2f} by chance, {surprise(weights):.2f}")
    means = scores[:, 0].mean(), scores[:, 1:].mean(), (kept * scores[:, 1:]).sum(axis=1).mean()
    print("mean score: {:.1f} real, {:.1f} guessed, {:.1f} kept".format(*means))
    return weights


if __name__ == "__main__":
    print(tuple(fit(collect(sys.argv[1])).round(2).tolist()))
