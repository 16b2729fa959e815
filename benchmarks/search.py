"""How long the searches take, on one thread and on two, and beside OpenSpiel's.

python benchmarks/search.py [SPEC]...

Each spec plays whole games against `master`. A move counts as searched if it took a millisecond.
"""

import sys
import time

import numpy as np
from peers import open_spiel_simulations, rate

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent

GAMES, SEARCHED_SECONDS = 4, 1e-3


def seconds_of_moves(spec: str) -> np.ndarray:
    """The time by the clock of each move that the spec makes in whole games."""
    agents, seconds = [make_agent(spec), make_agent("master")], []
    agents[0].analyse(fc.Game().view())  # compiles
    for seed in range(GAMES):
        game = fc.Game(seed=seed)
        while not game.over:
            view, began = game.view(), time.perf_counter()
            action = agents[view.seat].act(view)
            if view.seat == 0:
                seconds.append(time.perf_counter() - began)
            game.apply(action)
    return np.array(seconds)


def simulations_a_second(spec: str) -> float:
    """From the first move of a round of ten cards, which is the size of a hand in gin rummy."""
    agent, view = make_agent(spec), fc.Game({"rounds": [10]}).view()
    return rate(lambda: sum(move.visits for move in agent.analyse(view)))


if __name__ == "__main__":
    for spec in sys.argv[1:] or ["mcts", "champion"]:
        seconds = seconds_of_moves(spec)
        searched = seconds[seconds > SEARCHED_SECONDS]
        print(
            f"{spec}: {searched.mean() * 1e3:.0f} ms a searched move, "
            f"{len(searched) / len(seconds):.0%} of moves, {seconds.sum() / GAMES:.2f} s a game"
        )
    if len(sys.argv) == 1:
        peer = open_spiel_simulations()["C++"]
        for name in ("mcts", "champion"):
            one, two = (
                simulations_a_second(f"{name}:simulations=1024,threads={threads}")
                for threads in (1, 2)
            )
            print(
                f"{name}: {one:,.0f} simulations a second, {one / peer:.1f} times OpenSpiel's, "
                f"and {two / one:.2f} times as many on two threads"
            )
