"""The moves that a player weighs at one decision."""

from typing import Any, TypeAlias

from fivecrowns_env._core.engine import may_declare
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import DECLARE, DISCARD, MAX_HAND, PackedRules, Table, record

Choices: TypeAlias = Any

CHOICES = record(count="i8", action=("i8", MAX_HAND), logit=("f4", MAX_HAND))


@compiled
def throw(table: Table, card: int, goes_out: bool, rules: PackedRules) -> int:
    """The action that throws a card, and declares if that is both needed and true."""
    return (DECLARE if goes_out and may_declare(table, rules) else DISCARD) + card


@compiled
def add_choice(choices: Choices, action: int, logit: float) -> None:
    choices.action[choices.count], choices.logit[choices.count] = action, logit
    choices.count += 1


@compiled
def favourite(choices: Choices) -> int:
    """The place of the highest logit."""
    best = 0
    for index in range(1, choices.count):
        if choices.logit[index] > choices.logit[best]:
            best = index
    return best
