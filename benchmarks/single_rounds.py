"""The one public setting for this game: one round, moving first against three greedy players.

python benchmarks/single_rounds.py [SPEC]...
"""

import sys

import numpy as np

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent

ROUNDS, FIRST_SEED = 1000, 5 * 10**9


def points(spec: str, cards: int) -> np.ndarray:
    agents = [make_agent(spec), *[make_agent("greedy")] * 3]
    rules, scores = fc.Rules.preset("five-crowns", rounds=[cards]), []
    for seed in range(FIRST_SEED, FIRST_SEED + ROUNDS):
        game = fc.Game(rules, 4, seed)
        while not game.over:
            game.apply(agents[game.player].act(game.view()))
        scores.append(game.totals[0])
    return np.array(scores)


def with_interval(values: np.ndarray) -> str:
    return f"{values.mean():.1f} ±{1.96 * values.std(ddof=1) / len(values) ** 0.5:.1f}"


if __name__ == "__main__":
    print("agent: % of rounds ended on zero, and mean points, for 3, 4 and 5 cards")
    for spec in sys.argv[1:] or ["random", "greedy", "expert", "ppo", "master"]:
        rows = [points(spec, cards) for cards in (3, 4, 5)]
        cells = [with_interval(100.0 * (row == 0)) for row in rows] + list(map(with_interval, rows))
        print(f"| `{spec}` |", " | ".join(cells), "|", flush=True)
