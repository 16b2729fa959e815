"""A move chosen at random, for the batched environment and for the `random` agent."""

from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.rng import random_below
from fivecrowns_env._core.state import DECLARE, DISCARD, NO_CARD, NOBODY, PackedRules, Table


@compiled
def random_action(table: Table, seed: int, index: int, rules: PackedRules) -> int:
    """One of the legal actions, each as likely as another."""
    if table.drawn == NO_CARD:
        return random_below(seed, index, 2)
    hand, size = table.hands[table.seat], table.hand_size[table.seat]
    twins = 2 if rules.manual and table.went_out == NOBODY else 1
    index <<= 16
    while True:
        pick = random_below(seed, index, size * twins)
        place = pick - size if pick >= size else pick
        if place == 0 or hand[place] != hand[place - 1]:  # identical cards are one action
            return (DECLARE if pick >= size else DISCARD) + hand[place]
        index += 1
