"""Run a trained policy without torch. `train.networks.cards` is the same network in torch."""

from typing import Any, TypeAlias

from fivecrowns_env._core.intrinsics import scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.layers import weigh, weigh_active
from fivecrowns_env._core.lookahead import LOOKAHEAD, look_ahead, score_discards
from fivecrowns_env._core.simd import higher, load, store, total
from fivecrowns_env._core.state import DRAW, NO_CARD, TAKE, Array, PackedRules, Table, record
from fivecrowns_env.agents._core.choices import CHOICES, Choices, favourite, throw
from fivecrowns_env.encodings.features import (
    CARD_FEATURES_SIZE,
    CARD_SCALE,
    ROW,
    ROW_SIZE,
    SUMMARY_SIZE,
    write_card_features,
)

Network: TypeAlias = Any

ROW_INPUTS = ROW.card  # the number itself is only an address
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

CARD_FEATURES = record(slots=("f4", CARD_FEATURES_SIZE))
_ACTIVATIONS = record(wide=("f4", WIDE))


@compiled
def _score_rows(
    net: Network, wild: int, card_features: Array, first_head: int, choices: Choices
) -> None:
    """Give each row a logit from `first_head`, or from the draw head if it is the top discard."""
    wide = scratch(_ACTIVATIONS).wide
    shared = load(net.summary_bias, 0) + load(net.row_bias, 0)
    shared = shared + load(net.deal_weight, wild - 3) + load(net.deal_bias, 0)
    shared = weigh(shared, net.summary_weight, 0, card_features, 0, SUMMARY_SIZE)
    choices.count = 0
    for at in range(SUMMARY_SIZE, CARD_FEATURES_SIZE, ROW_SIZE):
        if not card_features[at + ROW.present]:
            break
        store(wide, 0, higher(weigh(shared, net.row_weight, 0, card_features, at, ROW_INPUTS), 0))
        narrow = higher(weigh_active(load(net.hidden_bias, 0), net.hidden_weight, wide), 0)
        head = DRAW_HEAD if card_features[at + ROW.offered] else first_head
        logit = net.heads_bias[head] + total(narrow * load(net.heads_weight, head))
        choices.logit[choices.count] = logit
        choices.count += 1


@compiled
def rate_choices(
    net: Network, table: Table, card_features: Array, choices: Choices, rules: PackedRules
) -> None:
    """Fill in the policy's moves and logits, from the mover's features."""
    drawing = table.drawn == NO_CARD
    _score_rows(net, table.wild, card_features, TAKE_HEAD if drawing else DISCARD_HEAD, choices)
    passing, taking = 0.0, -1e4
    for row in range(choices.count):
        at, logit = SUMMARY_SIZE + row * ROW_SIZE, choices.logit[row]
        if not drawing:
            card = int(card_features[at + ROW.card] * CARD_SCALE)
            choices.action[row] = throw(table, card, card_features[at + ROW.goes_out] > 0, rules)
        elif card_features[at + ROW.offered]:
            passing = logit
        else:
            taking = max(taking, logit)
    if drawing:
        choices.count = 2
        choices.action[0], choices.logit[0] = DRAW, passing
        choices.action[1], choices.logit[1] = TAKE, taking


@compiled
def network_choices(net: Network, table: Table, choices: Choices, rules: PackedRules) -> None:
    """Fill in the policy's moves and logits for the seat to move."""
    lookahead, card_features = scratch(LOOKAHEAD), scratch(CARD_FEATURES).slots
    score_discards(lookahead, table, table.seat, rules)
    look_ahead(lookahead, rules)
    write_card_features(table, table.seat, lookahead, card_features, rules)
    rate_choices(net, table, card_features, choices, rules)


@compiled
def network_action(net: Network, table: Table, rules: PackedRules) -> int:
    choices = scratch(CHOICES)
    network_choices(net, table, choices, rules)
    return choices.action[favourite(choices)]
