"""The search tree: a node for each information set of the searcher, in a flat hash table.

A node's key is a hash of all that the searcher has seen since the root, so deals that look the same
to it share a node.
"""

import math
from typing import Any, TypeAlias

from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import Array, record
from fivecrowns_env.agents._core.choices import Choices, favourite

Node: TypeAlias = Any

BRANCHES = 3
_PROBES = 16
_WIDENING = 24  # visits before a node tries its second move; four times that for its third
# How many simulations a move's prior is worth. Below the root they share no deals, so are noisy.
_PRIOR_VISITS = 600.0
_EXPLORATION = 0.25  # points

NODE = record(
    key="i8",  # 0 while the slot is free
    visits="i4",
    count="i4",
    action=("i2", BRANCHES),  # best prior first
    prior=("f4", BRANCHES),  # points behind the first
    tries=("i4", BRANCHES),
    total=("f4", BRANCHES),
)


@compiled
def find_slot(tree: Array, key: int) -> int:
    """The slot that holds the key, or a free one for it, or -1 if the table is crowded there."""
    for probe in range(_PROBES):
        slot = ((key >> 8) + probe) & (len(tree) - 1)
        if tree[slot].key == key or tree[slot].key == 0:
            return slot
    return -1


@compiled
def expand(node: Node, key: int, choices: Choices) -> None:
    """Keep the best few of the choices, whose logits are in points. This uses them up."""
    node.key, node.count = key, min(choices.count, BRANCHES)
    best = choices.logit[favourite(choices)]
    for branch in range(node.count):
        place = favourite(choices)
        node.action[branch], node.prior[branch] = choices.action[place], choices.logit[place] - best
        choices.logit[place] = -math.inf


@compiled
def select(node: Node) -> int:
    """An upper confidence bound, on values that are shrunk towards the priors."""
    total = 0.0
    for branch in range(node.count):
        total += node.total[branch]
    mean = total / max(1, node.visits)
    chosen, highest = 0, -math.inf
    for branch in range(node.count):
        if node.visits < _WIDENING * branch**2:
            break
        tries = node.tries[branch]
        lead = node.total[branch] - mean * tries + node.prior[branch] * _PRIOR_VISITS
        bonus = _EXPLORATION * math.sqrt(math.log1p(node.visits) / (1 + tries))
        if lead / (tries + _PRIOR_VISITS) + bonus > highest:
            chosen, highest = branch, lead / (tries + _PRIOR_VISITS) + bonus
    return chosen


@compiled
def back_up(node: Node, branch: int, value: float) -> None:
    node.visits += 1
    node.tries[branch] += 1
    node.total[branch] += value
