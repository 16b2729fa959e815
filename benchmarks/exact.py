"""The exact solver beside independent truth, and tournaments' margins beside the exact solver.

python benchmarks/exact.py [openspiel] [brute-force] [margins] [speed]

With no arguments it runs all four parts, which takes a few minutes. It needs OpenSpiel.
"""

import itertools
import sys
import time
from collections.abc import Callable
from pathlib import Path

import pyspiel

from fivecrowns_env import Rules
from fivecrowns_env.agents import make_agent
from fivecrowns_env.eval.exploiting.strategies import strategy_for
from fivecrowns_env.exact.response import best_response
from fivecrowns_env.exact.tree import PublicTree

sys.path.append(str(Path(__file__).parent.parent / "tests" / "exact"))
import brute_force
import small_games
from margin_errors import measure_margins
from open_spiel_peer import open_spiel_exploitabilities
from small_games import small

# OpenSpiel takes about a minute on this. One more rank makes over twenty times the histories.
OPEN_SPIEL_GAME = small(ranks=[4, 6])
BRUTE_FORCE_GAMES = [
    small(ranks=[4, 7]),
    small(ranks=[3, 6], last_turn=True),
    small(suits=2, ranks=[4, 5], flush=True),
    small(ranks=[5, 6], jokers=2, max_wilds=1, all_wild=False, rounds=[4], last_turn=True),
]
MARGIN_GAMES = [Rules.preset("tiny"), small(last_turn=True)]
MARGIN_AGENTS = ["expert", "greedy", "random"]
MARGIN_DEALS = 40_000


def against_open_spiel() -> None:
    """Print our exploitability and OpenSpiel's, for a random policy and a deterministic one."""
    rules = OPEN_SPIEL_GAME
    tree = PublicTree(rules)
    policies = {
        "random": brute_force.uniform,
        "greedy": brute_force.policy_of(make_agent("greedy")),
    }
    began = time.process_time()
    peers = open_spiel_exploitabilities(rules, policies.values())
    print(f"{rules.changes()} took OpenSpiel {time.process_time() - began:.0f} CPU seconds")
    for spec, peer in zip(policies, peers, strict=True):
        ours = best_response(strategy_for(spec, tree)).exploitability
        print(f"  {spec}: OpenSpiel {peer:.9f}, ours {ours:.9f}")


def against_brute_force() -> None:
    """Print best responses' margins by both methods, on games that are too slow for the tests."""
    for rules in BRUTE_FORCE_GAMES:
        truth = brute_force.BruteForce(rules)
        strategy = small_games.strategy_for(rules, brute_force.quirky)
        print(rules.changes())
        for seat, ours in enumerate(best_response(strategy).margins):
            margin = truth.best_margin(brute_force.quirky, seat)
            print(f"  seat {seat}: brute force {margin:.9f}, ours {ours:.9f}")


def margins() -> None:
    """Print how far the margins of long tournaments lie from the true ones."""
    pairs = list(itertools.combinations(MARGIN_AGENTS, 2))
    matches = itertools.product(MARGIN_GAMES, pairs)
    for seed, (rules, (agent, rival)) in enumerate(matches):
        measures = measure_margins(rules, agent, rival, MARGIN_DEALS, seed)
        truth = measures["adjusted"].truth
        print(f"{rules.name} {rules.changes()}, {agent} against {rival}: truly {truth:.4f}")
        for kind in ("adjusted", "as played"):
            measure = measures[kind]
            print(
                f"  {kind} {measure.found:.4f}, with a standard error of {measure.error:.4f}: "
                f"{measure.errors_off:+.1f} errors off"
            )


def least_cpu_seconds(work: Callable[[], object], repeats: int) -> float:
    """Time some work several times, and return the least CPU time that it took."""
    seconds = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        seconds.append(time.process_time() - began)
    return min(seconds)


def speed() -> None:
    """Print the decisions a second of best responses in both seats to a ready table, on one core.

    A decision is an information state. OpenSpiel builds its tree in each call, so the time to
    build ours counts too.
    """
    leduc = pyspiel.load_game("leduc_poker")
    policy = pyspiel.UniformRandomPolicy(leduc)
    leduc_decisions = len(policy.policy_table())
    leduc_seconds = least_cpu_seconds(lambda: pyspiel.exploitability(leduc, policy), 20)
    tree = PublicTree(Rules.preset("tiny"))
    strategy = strategy_for("random", tree)
    tiny_seconds = least_cpu_seconds(lambda: PublicTree(tree.rules), 3)
    tiny_seconds += least_cpu_seconds(lambda: best_response(strategy, threads=1), 3)
    peer_speed = leduc_decisions / leduc_seconds
    our_speed = tree.decisions / tiny_seconds
    print(f"leduc_poker: {leduc_decisions:,} in {leduc_seconds:.4f} s, {peer_speed:,.0f} a second")
    print(f"tiny: {tree.decisions:,} in {tiny_seconds:.2f} s, {our_speed:,.0f} a second")
    print(f"{our_speed / peer_speed:.0f} times OpenSpiel's decisions a second")


PARTS = {
    "openspiel": against_open_spiel,
    "brute-force": against_brute_force,
    "margins": margins,
    "speed": speed,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
