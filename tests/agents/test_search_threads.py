import tracemalloc

import numpy as np
import pytest
from helpers import play

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent

VIEW_RULES = fc.Rules.preset(rounds=[6])


@pytest.mark.parametrize("name", ["mcts", "champion"])
@pytest.mark.parametrize("simulations", [128, 1100])
def test_a_seed_and_a_budget_fix_the_search_whatever_the_threads(name, simulations):
    view = play(fc.Game(VIEW_RULES, 3), "draw").view()
    specs = (f"{name}:simulations={simulations},threads={count}" for count in (1, 2, 7, "all"))
    first, *others = (make_agent(spec, 5).analyse(view) for spec in specs)
    assert others == [first] * 3


def test_the_largest_search_fits_in_memory():
    view = play(fc.Game(VIEW_RULES, 3), "draw").view()
    make_agent("mcts").analyse(view)  # compiles
    agent = make_agent("mcts:simulations=100000000,threads=1024")
    tracemalloc.start()
    next(agent._stages(view, np.array(view.legal_actions), lambda: [0], 10**8, 0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300e6
