"""Tune the expert's weights by play against greedy and itself, with SPSA.

python -m fivecrowns_env.train.fit.expert_weights five-crowns 400
"""

import dataclasses
import sys

import numpy as np

from fivecrowns_env import Rules
from fivecrowns_env._core.engine import advance, round_score, start_game
from fivecrowns_env._core.intrinsics import scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import TABLE
from fivecrowns_env.agents._core import expert
from fivecrowns_env.agents._core.greedy import greedy_action
from fivecrowns_env.rules import packed_rules

ROUNDS_A_STEP = 200  # of each size


@compiled
def margin(
    weights: expert.Weights, rival: expert.Weights, first_seed: int, packed: np.ndarray
) -> float:
    """The mean margin over single rounds: 3 in 4 against greedy, the rest against `rival`."""
    table, rules, total = scratch(TABLE), packed[0], 0
    for index in range(ROUNDS_A_STEP):
        start_game(table, first_seed + index, rules)
        seat, over = index % 2, False
        while not over:
            if table.seat != seat and index % 8 < 6:
                action = greedy_action(table, rules)
            else:
                chosen = weights if table.seat == seat else rival
                action = expert.weighed_action(table, expert.ALL_IDEAS, chosen, rules)
            over = advance(table, action, rules)
        total += round_score(table, 1 - seat, rules) - round_score(table, seat, rules)
    return total / ROUNDS_A_STEP


def tune(rules: Rules, steps: int) -> expert.Weights:
    tables = [packed_rules(dataclasses.replace(rules, rounds=(n,)), 2) for n in rules.rounds]
    weights = np.array(expert.WITH_FLUSHES if rules.flush else expert.WITH_RUNS)
    scale, random, path = 0.35 * np.abs(weights) + 0.1, np.random.default_rng(steps), []
    for _ in range(steps):
        nudge = scale * random.choice([-1, 1], len(weights))
        now, up, down = (expert.Weights(*weights + way * nudge) for way in (0, 1, -1))
        seed = int(random.integers(2**62))
        gain = sum(margin(up, now, seed, each) - margin(down, now, seed, each) for each in tables)
        weights = weights + 0.015 * np.clip(gain, -10, 10) * nudge
        path.append(weights)
    return expert.Weights(*np.mean(path[steps // 2 :], axis=0).round(2).tolist())


if __name__ == "__main__":
    print(tune(Rules.preset(sys.argv[1]), int(sys.argv[2])))
