"""The nearest peers' speeds. They are for benchmarks only: pip install open_spiel rlcard"""

import random
import statistics
import time
from collections.abc import Callable


def rate(work: Callable[[], int], seconds: float = 1.0, repeats: int = 3) -> float:
    """The median of how many things a second `work` does. It returns how many it did."""
    work()
    rates = []
    for _ in range(repeats):
        done, began = 0, time.perf_counter()
        while (spent := time.perf_counter() - began) < seconds:
            done += work()
        rates.append(done / spent)
    return statistics.median(rates)


def open_spiel_steps(*, observations: bool) -> float:
    """Players' random moves a second in `gin_rummy`. Dealing is timed but is not a move."""
    import pyspiel

    game = pyspiel.load_game("gin_rummy")

    def play() -> int:
        state, moves = game.new_initial_state(), 0
        while not state.is_terminal():
            if not state.is_chance_node():
                moves += 1
                if observations:
                    state.observation_tensor()
            state.apply_action(random.choice(state.legal_actions()))  # its chance is uniform
        return moves

    return rate(play)


def rlcard_steps() -> float:
    import rlcard

    env = rlcard.make("gin-rummy", {"seed": 0})

    def play() -> int:
        (state, _), moves = env.reset(), 0
        while not env.is_over():
            state, _ = env.step(random.choice(list(state["legal_actions"])))
            moves += 1
        return moves

    return rate(play)


def open_spiel_simulations() -> dict[str, float]:
    """Simulations a second of its ISMCTS, with random roll-outs, early in `gin_rummy`."""
    import numpy as np
    import pyspiel
    from open_spiel.python.algorithms import ismcts, mcts

    game, simulations = pyspiel.load_game("gin_rummy"), 100
    state = game.new_initial_state()
    while state.is_chance_node():
        state.apply_action(random.choice(state.legal_actions()))
    native = pyspiel.ISMCTSBot(0, pyspiel.RandomRolloutEvaluator(1, 0), 2.0, simulations)
    evaluator = mcts.RandomRolloutEvaluator(1, np.random.RandomState(0))
    bots = {"C++": native, "Python": ismcts.ISMCTSBot(game, evaluator, 2.0, simulations)}
    return {name: rate(lambda b=bot: (b.step(state), simulations)[1]) for name, bot in bots.items()}
