"""The sizes of the graph networks, so that their files can be checked without torch.

`graph_network` is the network itself.
"""

import numpy as np

from fivecrowns_env._core.state import record
from fivecrowns_env.agents._core.card_graph import CARD_INPUTS, RELATIONS, TABLE_INPUTS

RULE_INPUTS, CARD_RULE_INPUTS = 11, 2
CARD_WIDTH, TABLE_WIDTH, MESSAGE_WIDTH = 40, 32, 12
DEPTH = 3

_AT_EACH_DEPTH = {
    "pool": (CARD_WIDTH + TABLE_WIDTH, TABLE_WIDTH),
    "tell": (TABLE_WIDTH, CARD_WIDTH),
    "send": (CARD_WIDTH, MESSAGE_WIDTH),
    "mix": (CARD_WIDTH + RELATIONS * MESSAGE_WIDTH, CARD_WIDTH),
}
LAYERS = {  # (inputs, outputs)
    "table": (TABLE_INPUTS, TABLE_WIDTH),
    "card": (CARD_INPUTS, CARD_WIDTH),
    "tell": _AT_EACH_DEPTH["tell"],
    **{f"{name}{depth}": size for depth in range(DEPTH) for name, size in _AT_EACH_DEPTH.items()},
    "pool": _AT_EACH_DEPTH["pool"],
    "heads": (CARD_WIDTH, 3),
    "value": (CARD_WIDTH + TABLE_WIDTH, 1),
}
# For history-v2, the table and each card also hear of the rules.
LAYERS_WITH_RULES = LAYERS | {
    "table": (TABLE_INPUTS + RULE_INPUTS, TABLE_WIDTH),
    "card": (CARD_INPUTS + CARD_RULE_INPUTS, CARD_WIDTH),
}
GRAPH_LAYERS = {"raw-v1": LAYERS, "history-v2": LAYERS_WITH_RULES}  # by encoding
GRAPH_NETWORKS = {
    encoding: record(
        **{f"{name}_weight": ("f4", size[::-1]) for name, size in layers.items()},
        **{f"{name}_bias": ("f4", size[1:]) for name, size in layers.items()},
    )
    for encoding, layers in GRAPH_LAYERS.items()
}


def encoding_of(weights: np.ndarray) -> str:
    return next(name for name, kind in GRAPH_NETWORKS.items() if kind == weights.dtype)
