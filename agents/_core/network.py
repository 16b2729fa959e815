"""Run a trained policy without torch. `train.policy` is the same network, for learning."""

import math
from typing import Any, TypeAlias

from fivecrowns_env._core.features import (
    ADDED_SIZE,
    CARD_NUMBER,
    CARD_SCALE,
    GOES_OUT,
    MEAN_BEHIND,
    OFFERED,
    PRESENT,
    ROW_SIZE,
    SUMMARY_SIZE,
    write_added,
)
from fivecrowns_env._core.jit import compiled, inlined
from fivecrowns_env._core.machine import scratch
from fivecrowns_env._core.outlook import OUTLOOK, look_ahead, score_discards
from fivecrowns_env._core.state import DRAW, NO_CARD, TAKE, Array, PackedRules, Table, record
from fivecrowns_env._core.vectors import higher, load, store, total
from fivecrowns_env.agents._core.choices import CHOICES, Choices, favourite, throw

Network: TypeAlias = Any

ROW_INPUTS = CARD_NUMBER  # the number itself is only an address
WIDE, NARROW = 64, 32
DEAL_SIZES = 11
DISCARD_HEAD, TAKE_HEAD, DRAW_HEAD = range(3)
VALUE_INPUTS = SUMMARY_SIZE + 2 * ROW_INPUTS

LAYERS = {  # (inputs, outputs)
    "summary": (SUMMARY_SIZE, WIDE),
    "row": (ROW_INPUTS, WIDE),
    "hidden": (WIDE, NARROW),
    "heads": (NARROW, 3),
    "value_in": (VALUE_INPUTS, WIDE),
    "value_hidden": (WIDE, WIDE),
    "value_out": (WIDE, 1),
    # The size of the deal, one-hot: rounds of 3, 6, 9 and 12 cards play unlike their neighbours.
    "deal": (DEAL_SIZES, WIDE),
    "value_deal": (DEAL_SIZES, WIDE),
}
# Weights have a row for each input, so that a row is a vector; but these, for each output.
OUTPUT_LAYERS = ("heads", "value_out")
NETWORK = record(
    **{
        f"{name}_weight": ("f4", shape[::-1] if name in OUTPUT_LAYERS else shape)
        for name, shape in LAYERS.items()
    },
    **{f"{name}_bias": ("f4", shape[1:]) for name, shape in LAYERS.items()},
)

ADDED = record(slots=("f4", ADDED_SIZE))
_ACTIVATIONS = record(wide=("f4", WIDE))


@inlined
def _weigh(sums: Any, weights: Array, first: int, inputs: Array, at: int, count: int) -> Any:
    """Add `count` inputs from `at` on, each times its row of weights from `first` on."""
    for index in range(count):
        sums = sums + load(weights, first + index) * inputs[at + index]
    return sums


@compiled
def _score_rows(net: Network, wild: int, added: Array, first_head: int, choices: Choices) -> None:
    """Give each row a logit from `first_head`, or from the draw head if it is the top discard."""
    wide = scratch(_ACTIVATIONS).wide
    shared = load(net.summary_bias, 0) + load(net.row_bias, 0)
    shared = shared + load(net.deal_weight, wild - 3) + load(net.deal_bias, 0)
    shared = _weigh(shared, net.summary_weight, 0, added, 0, SUMMARY_SIZE)
    choices.count = 0
    for at in range(SUMMARY_SIZE, ADDED_SIZE, ROW_SIZE):
        if not added[at + PRESENT]:
            break
        store(wide, 0, higher(_weigh(shared, net.row_weight, 0, added, at, ROW_INPUTS), 0))
        narrow = higher(_weigh(load(net.hidden_bias, 0), net.hidden_weight, 0, wide, 0, WIDE), 0)
        head = DRAW_HEAD if added[at + OFFERED] else first_head
        logit = net.heads_bias[head] + total(narrow * load(net.heads_weight, head))
        choices.logit[choices.count] = logit
        choices.count += 1


@compiled
def rate_choices(
    net: Network, table: Table, added: Array, choices: Choices, rules: PackedRules
) -> None:
    """Fill in the policy's moves and logits, from the mover's features."""
    drawing = table.drawn == NO_CARD
    _score_rows(net, table.wild, added, TAKE_HEAD if drawing else DISCARD_HEAD, choices)
    passing, taking = 0.0, -1e4
    for row in range(choices.count):
        at, logit = SUMMARY_SIZE + row * ROW_SIZE, choices.logit[row]
        if not drawing:
            card = int(added[at + CARD_NUMBER] * CARD_SCALE)
            choices.action[row] = throw(table, card, added[at + GOES_OUT] > 0, rules)
        elif added[at + OFFERED]:
            passing = logit
        else:
            taking = max(taking, logit)
    if drawing:
        choices.count = 2
        choices.action[0], choices.logit[0] = DRAW, passing
        choices.action[1], choices.logit[1] = TAKE, taking


@compiled
def state_value(net: Network, wild: int, added: Array) -> float:
    """The reward that the mover can still expect, from the summary and two of the rows."""
    best, least, offered = SUMMARY_SIZE, math.inf, -1
    for at in range(SUMMARY_SIZE, ADDED_SIZE, ROW_SIZE):
        if added[at + OFFERED]:
            offered = at
        elif added[at + PRESENT] and added[at + MEAN_BEHIND] < least:
            best, least = at, added[at + MEAN_BEHIND]
    wide, weights = scratch(_ACTIVATIONS).wide, net.value_in_weight
    sums = _weigh(load(net.value_in_bias, 0), weights, 0, added, 0, SUMMARY_SIZE)
    sums = _weigh(sums, weights, SUMMARY_SIZE, added, best, ROW_INPUTS)
    sums = sums + load(net.value_deal_weight, wild - 3) + load(net.value_deal_bias, 0)
    if offered >= 0:
        sums = _weigh(sums, weights, SUMMARY_SIZE + ROW_INPUTS, added, offered, ROW_INPUTS)
    store(wide, 0, higher(sums, 0))
    sums = _weigh(load(net.value_hidden_bias, 0), net.value_hidden_weight, 0, wide, 0, WIDE)
    return net.value_out_bias[0] + total(higher(sums, 0) * load(net.value_out_weight, 0))


@compiled
def network_action(net: Network, table: Table, rules: PackedRules) -> int:
    outlook, added, choices = scratch(OUTLOOK), scratch(ADDED).slots, scratch(CHOICES)
    score_discards(outlook, table, table.seat, rules)
    look_ahead(outlook, rules)
    write_added(table, table.seat, outlook, added, rules)
    rate_choices(net, table, added, choices, rules)
    return choices.action[favourite(choices)]
