"""A bot whose best option is known, for checking `tune`.

fivecrowns tune benchmarks/planted.py:Planted --param x=0:10 --minutes 2
fivecrowns tune benchmarks/planted.py:Planted --param idle=0:10 --minutes 2
"""

import random

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent

BEST_X = 7.0


class Planted:
    """`greedy`, but it moves at random more often as `x` strays from 7. `idle` does nothing."""

    def __init__(self, x: float = 2.0, idle: float = 5.0) -> None:
        self._greedy, self._slip_chance = make_agent("greedy"), 0.01 + 0.03 * abs(x - BEST_X)

    def reset(self, seed: int) -> None:
        self._dice = random.Random(seed)

    def act(self, view: fc.View) -> int:
        if self._dice.random() < self._slip_chance:
            return self._dice.choice(view.legal_actions)
        return self._greedy.act(view)
