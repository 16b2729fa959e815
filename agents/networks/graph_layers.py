"""The sizes of the network for `raw-v1`, so that its files can be checked without torch.

`graph_network` is the network itself.
"""

from fivecrowns_env._core.state import record

RELATIONS = 4  # the same rank; and in the same suit, one lower, one higher and two away
CARD_INPUTS, TABLE_INPUTS = 29, 25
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
GRAPH_NETWORK = record(
    **{f"{name}_weight": ("f4", size[::-1]) for name, size in LAYERS.items()},
    **{f"{name}_bias": ("f4", size[1:]) for name, size in LAYERS.items()},
)
