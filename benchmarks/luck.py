"""What the critic saves, what it costs, and the strength of one agent at a table of another.

python benchmarks/luck.py FIRST SECOND DEALS [PLAYERS] [PRESET]...

Both agents must be compiled. The first takes each seat of every deal in turn.
"""

import sys
import time

import numpy as np

from fivecrowns_env import Rules
from fivecrowns_env._seeds import deal_seed
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.networks.critic import luck_of_games, shipped_critic
from fivecrowns_env.play.matches import play_matches

SEED = 3031  # which no fitting or tuning used


def with_interval(by_deal: np.ndarray) -> str:
    return f"{by_deal.mean():.2f} ±{1.96 * by_deal.std(ddof=1) / len(by_deal) ** 0.5:.2f}"


def measure(specs: list[str], deals: int, players: int, rules: Rules) -> str:
    seeds = np.repeat([deal_seed(SEED, deal) for deal in range(deals)], players)
    seated, critic = np.tile(1 - np.eye(players, dtype=int), (deals, 1)), shipped_critic(rules)
    games, actions = play_matches(list(map(make_agent, specs)), rules, seeds, seated, seated)
    luck_of_games(critic, rules, players, seeds[:0], b"", seeds[:0])  # compiles
    began = time.process_time()
    luck = luck_of_games(critic, rules, players, seeds, actions, games.moves.sum(axis=1))
    cost = (time.process_time() - began) / len(seeds)

    def by_deal(by_seat: np.ndarray) -> np.ndarray:
        return by_seat[seated == 0].reshape(deals, players).mean(axis=1)

    totals = games.scores.sum(axis=1)
    won = games.winners[:, None] >> np.arange(players) & 1
    margins = by_deal((totals.sum(axis=1, keepdims=True) - players * totals) / (players - 1))
    wins, lucky = by_deal(won / won.sum(axis=1, keepdims=True)), by_deal(luck.margin.sum(axis=1))
    first, second = (
        games.nanoseconds[seated == side].sum() / games.moves[seated == side].sum() / 1e3
        for side in (0, 1)
    )
    return (
        f"adjusted margin {with_interval(margins - lucky)}, mean luck {with_interval(lucky)}; "
        f"{margins.var() / (margins - lucky).var():.1f} times fewer games for the margin, "
        f"{wins.var() / (wins - by_deal(luck.win)).var():.1f} for the win rate; "
        f"{cost * 1e3:.1f} ms to adjust a game; {first:.1f} and {second:.1f} µs a move"
    )


if __name__ == "__main__":
    deals, players = int(sys.argv[3]), int(sys.argv[4]) if len(sys.argv) > 4 else 2
    for preset in sys.argv[5:] or ["five-crowns"]:
        result = measure(sys.argv[1:3], deals, players, Rules.preset(preset))
        print(
            f"{' against '.join(sys.argv[1:3])}, {preset}, {players} players: {result}", flush=True
        )
