"""The nearest peers' speeds. They are for benchmarks only: pip install open_spiel rlcard pgx"""

import contextlib
import random
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import psutil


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


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    """For this thread, and for every thread and process that it starts."""
    process = psutil.Process()
    cores = process.cpu_affinity()
    process.cpu_affinity(cores[-1:])
    try:
        yield
    finally:
        process.cpu_affinity(cores)


def open_spiel_steps(*, observations: bool) -> float:
    """Players' random moves a second in `gin_rummy`. Dealing is timed but is not a move."""
    import pyspiel
    from open_spiel.python.observation import make_observation

    game = pyspiel.load_game("gin_rummy")
    observation = make_observation(game)  # `observation_tensor` is slower, as it builds a list

    def play() -> int:
        state, moves = game.new_initial_state(), 0
        while not state.is_terminal():
            if not state.is_chance_node():
                moves += 1
                if observations:
                    observation.set_from(state, state.current_player())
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


def pgx_steps(tables: int = 1024) -> float:
    """Its nearest game to ours, in which players draw and discard to make melds."""
    import jax
    import jax.numpy as jnp
    import pgx
    from pgx.experimental import act_randomly, auto_reset

    env = pgx.make("sparrow_mahjong")
    step_all = jax.vmap(auto_reset(env.step, env.init))

    @jax.jit
    def step(state: Any, key: Any) -> tuple[Any, Any]:
        key, own, shared = jax.random.split(key, 3)
        actions = act_randomly(own, state.legal_action_mask).astype(jnp.int32)
        return step_all(state, actions, jax.random.split(shared, tables)), key

    key = jax.random.PRNGKey(0)
    carried = jax.vmap(env.init)(jax.random.split(key, tables)), key

    def play() -> int:
        nonlocal carried
        carried = jax.block_until_ready(step(*carried))
        return tables

    play()  # its first state has other types, so it compiles twice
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
