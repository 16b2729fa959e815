"""How long each agent thinks, and the searches' speed on two threads and beside OpenSpiel's.

python benchmarks/search.py [SPEC]...

Each spec plays whole games against `master`, and each call of its `act` is timed from Python.
With no specs, the program counts the searches' simulations a second.
"""

import sys
import time

from peers import open_spiel_simulations, rate

import fivecrowns_env as fc
from fivecrowns_env.agents import Agent, make_agent

GAMES = 8


def thinking_seconds(agent: Agent, seed: int) -> float:
    """Play one game against `master`, and return the time that the agent's moves took."""
    master = make_agent("master")
    game = fc.Game(seed=seed)
    seconds = 0.0
    while not game.over:
        view = game.view()
        if view.seat == 0:
            began = time.perf_counter()
            action = agent.act(view)
            seconds += time.perf_counter() - began
        else:
            action = master.act(view)
        game.apply(action)
    return seconds


def print_thinking_time(spec: str) -> None:
    """Print the mean time that an agent thinks in a game."""
    agent = make_agent(spec)
    thinking_seconds(agent, GAMES)  # compiles
    seconds = sum(thinking_seconds(agent, seed) for seed in range(GAMES))
    print(f"{spec}: {1000 * seconds / GAMES:,.2f} ms a game", flush=True)


def simulations_a_second(spec: str) -> float:
    """From the first move of a round of ten cards, which is the size of a hand in gin rummy."""
    agent, view = make_agent(spec), fc.Game({"rounds": [10]}).view()
    return rate(lambda: sum(move.visits for move in agent.analyse(view)))


def print_simulation_speeds() -> None:
    """Print each search's simulations a second, beside those of OpenSpiel's C++ search."""
    peer = open_spiel_simulations()["C++"]
    for name in ("mcts", "champion"):
        one = simulations_a_second(f"{name}:simulations=1024,threads=1")
        two = simulations_a_second(f"{name}:simulations=1024,threads=2")
        print(
            f"{name}: {one:,.0f} simulations a second, {one / peer:.1f} times OpenSpiel's, "
            f"and {two / one:.2f} times as many on two threads"
        )


if __name__ == "__main__":
    for spec in sys.argv[1:]:
        print_thinking_time(spec)
    if not sys.argv[1:]:
        print_simulation_speeds()
