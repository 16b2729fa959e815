"""How much of what playouts say about a move holds on the real hands.

python benchmarks/beliefs.py SECONDS SEED [GUESSES]

The master's first network plays itself. At each close decision, its candidates are played out on
two independent sets of sampled hands, and on the real hands, and the network's own gap is taken
from all three results. The product of the first two then estimates the variance of what playouts
say. Their product with the third estimates how much of that is true. GUESSES is the search's
option, so 0 measures blind deals.
"""

import sys
import time

import numpy as np

import fivecrowns_env as fc
from fivecrowns_env.agents._core.simulation import OUTCOME, WORKSPACE, simulate
from fivecrowns_env.agents._core.tree import NODE
from fivecrowns_env.agents.builtin.master import master_network
from fivecrowns_env.agents.networks.afterstates import AfterstateAgent
from fivecrowns_env.agents.networks.critic import shipped_critic
from fivecrowns_env.agents.search.mcts import ChampionAgent, margins_of

CLOSE, MOST_MOVES, SAMPLED_DEALS, REAL_DEALS = 1.5, 4, 14, 6
RULES = fc.Rules.preset("five-crowns")
FIRST_NETWORK = master_network(RULES).copy()
FIRST_NETWORK["refiner_window"] = 0
NO_TREE, WORKSPACES = np.zeros(0, NODE), np.zeros(1, WORKSPACE)


def real_margins(game: fc.Game, actions: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """`[deal, action]` margins on the real hands, with the stock shuffled for each deal."""
    table, outcomes = game._table.copy()[0], np.empty((REAL_DEALS, len(actions)), OUTCOME)
    arguments = NO_TREE, shipped_critic(RULES)[0], FIRST_NETWORK, WORKSPACES[0]
    for row in outcomes:
        random.shuffle(table["stock"][: table["stock_size"]])
        for action, outcome in zip(actions, row, strict=True):
            simulate(table, action, *arguments, outcome, game._packed[0])
    return margins_of(outcomes)


def products_of_game(seed: int, guesses: int) -> np.ndarray:
    """Sums over one game's close moves: what playouts say, what holds, and the number of moves."""
    game, master = fc.Game(RULES, seed=seed), AfterstateAgent(FIRST_NETWORK)
    random, sums = np.random.default_rng(seed), np.zeros(3)
    while not game.over:
        view = game.view()
        moves = master.analyse(view, thorough=True)
        close = [move for move in moves if move.value > moves[0].value - CLOSE][:MOST_MOVES]
        if view.went_out is None and len(close) > 1:
            actions = np.array([move.action for move in close])
            search = ChampionAgent(SAMPLED_DEALS * len(close), guesses=guesses)
            search.reset(int(random.integers(2**63)))
            sampled = [margins_of(search.try_actions(view, actions)) for _ in range(2)]
            errors = np.array(
                [each.mean(axis=0) for each in (*sampled, real_margins(game, actions, random))]
            )
            errors -= [move.value for move in close]
            first, second, real = errors[:, 1:] - errors[:, :1]
            sums += first @ second, (first + second) / 2 @ real, len(real)
        game.apply(moves[0].action)
    return sums


def ratio(tops: np.ndarray, bottoms: np.ndarray) -> str:
    """A ratio of sums over games, with its 95% interval."""
    value = tops.sum() / bottoms.sum()
    error = np.std(tops - value * bottoms) * len(tops) ** 0.5 / bottoms.sum()
    return f"{value:.3f} ±{1.96 * error:.3f}"


if __name__ == "__main__":
    seconds, seed, guesses = float(sys.argv[1]), int(sys.argv[2]), int([*sys.argv, 4][3])
    games = []
    while time.process_time() < seconds:
        games.append(products_of_game(seed * 10**6 + len(games), guesses))
    said, held, counts = np.array(games).T
    print(f"{len(games)} games, {counts.sum():,.0f} moves")
    print(f"playouts say {ratio(said, counts)}, and {ratio(held, counts)} holds on the real hands")
    print(f"that is a share of {ratio(held, said)}")
