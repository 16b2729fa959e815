"""The `history-v2` encoding: `history-v1`, followed by the rules in force."""

import numpy as np

from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import JOKER, KING, Array, PackedRules, Table, card_of, card_points
from fivecrowns_env.encodings import history
from fivecrowns_env.encodings.base import Encoding
from fivecrowns_env.encodings.history import write_history
from fivecrowns_env.encodings.slots import Slots

RULE_SLOTS = Slots(
    suits="The number of suits.",
    lowest_rank="The lowest rank in the pack, with 1 for an ace.",
    decks="The copies of each plain card.",
    jokers="The jokers in the whole pack.",
    flush="1 if any cards of one suit make a meld.",
    max_wilds="The most wilds in one meld, or 14 for any number.",
    all_wild="1 if a meld may be all wilds.",
    last_turn="1 if the others get a last turn after someone goes out.",
    manual="1 if a player must declare to go out.",
    breaks_ties="1 if a tied game goes on.",
    wild_points="What a card of the wild rank costs in this round, up to 255.",
    joker_points="What a joker costs, up to 255.",
    court_points=(3, "What a jack, a queen and a king cost, up to 255."),
    false_declare_points="What a false declaration costs, up to 255.",
    max_turns="The most turns for each player in a round, up to 255.",
)
SLOTS = history.SLOTS + RULE_SLOTS
AT, SIZE = SLOTS.offsets(), SLOTS.size


@compiled
def write_history_with_rules(table: Table, seat: int, out: Array, rules: PackedRules) -> int:
    write_history(table, seat, out, rules)
    out[AT.suits], out[AT.lowest_rank] = rules.suits, rules.lowest_rank
    out[AT.decks] = rules.copies[card_of(rules.lowest_rank, 0)]
    out[AT.jokers] = rules.copies[JOKER]
    out[AT.flush], out[AT.max_wilds] = rules.flush, rules.max_wilds
    out[AT.all_wild], out[AT.last_turn] = rules.all_wild, rules.last_turn
    out[AT.manual], out[AT.breaks_ties] = rules.manual, rules.tie_break
    out[AT.wild_points] = min(255, card_points(card_of(table.wild, 0), table.wild, rules))
    out[AT.joker_points] = min(255, rules.joker_points)
    for court in range(3):
        out[AT.court_points + court] = min(255, rules.rank_points[KING - 2 + court])
    out[AT.false_declare_points] = min(255, rules.false_declare_points)
    out[AT.max_turns] = min(255, rules.max_turns)
    return SIZE


ENCODING = Encoding("history-v2", SLOTS, write_history_with_rules, np.uint8)
