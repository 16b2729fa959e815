"""The whole position, for critics and belief losses. No agent can ask for it as an encoding."""

from typing import Any

from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import CARDS, MAX_PLAYERS, Array, PackedRules, Table
from fivecrowns_env.encodings import raw
from fivecrowns_env.encodings.base import Encoding
from fivecrowns_env.encodings.raw import write_raw
from fivecrowns_env.encodings.slots import Slots

_HIDDEN = Slots(
    hands=(
        MAX_PLAYERS,
        "A row for each seat, from yours leftwards, then zeros.",
        Slots(cards=(CARDS, "The copies of each card in its hand.")),
    ),
    stock=(CARDS, "The copies of each card in the stock."),
)
AT, HIDDEN_SIZE = _HIDDEN.offsets(), _HIDDEN.size


@compiled
def write_state(table: Table, seat: int, out: Array, rules: PackedRules) -> int:
    for slot in range(HIDDEN_SIZE):
        out[slot] = 0
    for place in range(rules.players):
        other = (seat + place) % rules.players
        for index in range(table.hand_size[other]):
            out[AT.hands + CARDS * place + table.hands[other, index]] += 1
    for index in range(table.stock_size):
        out[AT.stock + table.stock[index]] += 1
    return HIDDEN_SIZE + write_raw(table, seat, out[HIDDEN_SIZE:], rules)


STATE = Encoding("state-v1", _HIDDEN + raw.SLOTS, write_state)


def split_state(states: Any) -> dict[str, Any]:
    """Split a state, or a batch of them, into its named parts. Nothing is copied.

    A state is a whole position with its hidden cards, such as `BatchEnv.state` returns.

    Args:
        states: An array of shape (..., state_size).

    Returns:
        Each part by its name. `hands`, of shape (..., 8, 66), counts the copies of each card in
            each hand. Its rows follow the order of play from the seat whose state this is, and an
            empty seat has zeros. `stock`, of shape (..., 66), counts the copies in the stock. The
            other keys are the parts of `raw-v1`.

    Raises:
        FiveCrownsError: If the last axis does not have a state's size.
    """
    parts = STATE.split(states)
    return parts | {"hands": parts["hands"]["cards"]}
