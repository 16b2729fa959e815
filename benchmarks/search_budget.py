"""Plot strength against search budget, and give simulations a second beside OpenSpiel's ISMCTS.

Whole games are too noisy to separate budgets: half a point needs 10,000 deals. So each close call
of some games is put to the search at each budget. Its choice is then valued by play-outs that the
search never saw, and the gains over the base player's own choice are summed for a game.

    python benchmarks/search_budget.py docs/search-budget.png
"""

import sys
import time

import numpy as np
import peers
from matplotlib.figure import Figure

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents._core.simulation import simulate_deals
from fivecrowns_env.agents._core.tree import NODE
from fivecrowns_env.agents.search import priors

BUDGETS = (1, 32, 128, 1024)
GAMES, JUDGING_DEALS, FIRST_SEED = 72, 150, 3 * 10**9
BASES = {"mcts": "expert", "champion": "ppo"}


def played_out_leads(root: priors.Root, seed: int) -> dict[int, float]:
    actions, results = root.actions[: root.candidates], np.empty((JUDGING_DEALS, root.candidates))
    trees, params = np.zeros((1, 1024), NODE), root.params._replace(value_weight=0.0)
    simulate_deals(
        0, len(results), root.position, seed, actions, trees, root.networks, params, results
    )
    return dict(zip(actions.tolist(), (results - results[:, :1]).mean(axis=0), strict=True))


def measure(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Points gained in each seat's game at each budget, and the mean seconds a move."""
    agents = [make_agent(f"{name}:simulations={budget}") for budget in BUDGETS]
    gains, seconds, moves = np.zeros((GAMES, 2, len(BUDGETS))), np.zeros(len(BUDGETS)), 0
    for number in range(GAMES):
        game = fc.Game(seed=FIRST_SEED + number)
        while not game.over:
            view, moves = game.view(), moves + 1
            root = agents[0]._root(view)
            leads = played_out_leads(root, moves) if root.candidates > 1 else {}
            for place, agent in enumerate(agents):
                began = time.process_time()
                action = agent.act(view)
                seconds[place] += time.process_time() - began
                gains[number, view.seat, place] += leads.get(action, 0.0)
            game.apply(int(root.actions[0]))
    return gains.reshape(-1, len(BUDGETS)), seconds / moves


def half_width(samples: np.ndarray) -> np.ndarray:
    return 1.98 * samples.std(axis=0, ddof=1) / len(samples) ** 0.5


def simulations_a_second(name: str) -> float:
    agent, view = make_agent(f"{name}:simulations=500"), fc.Game({"rounds": [10]}).view()
    return peers.rate(lambda: sum(move.visits for move in agent.analyse(view)))


if __name__ == "__main__":
    figure = Figure(figsize=(6.5, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, base in BASES.items():
        print(f"{name}: {simulations_a_second(name):,.0f} simulations/s, from a ten-card deal")
        gains, seconds = measure(name)
        means, errors = gains.mean(axis=0), half_width(gains)
        for row in zip(BUDGETS, means, errors, seconds * 1000, strict=True):
            print(
                "  {:5} simulations: {:+.2f} +-{:.2f} points a game, {:.1f} ms a move".format(*row)
            )
        step = gains[:, -1] - gains[:, -2]
        print(f"  the last step, on the same calls: {step.mean():+.2f} +-{half_width(step):.2f}")
        axes.errorbar(BUDGETS, means, errors, fmt="o-", capsize=3, label=f"{name}, over {base}")
    axes.set(xscale="log", xlabel="simulations a move, at most", ylabel="points gained a game")
    axes.set_xticks(BUDGETS, map(str, BUDGETS))
    axes.legend()
    figure.savefig(sys.argv[1], dpi=110)
    print("OpenSpiel ISMCTS simulations/s:", peers.open_spiel_simulations())
