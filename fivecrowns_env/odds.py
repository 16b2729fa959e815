"""The odds of a deal, for each size of hand."""

import dataclasses
from math import comb

from fivecrowns_env._core.odds import count_three_card_melds, simulate_first_turns
from fivecrowns_env._util.checks import seed_word, whole_number
from fivecrowns_env.rules import RulesLike, as_rules, packed_rules

DEFAULT_DEALS = 200_000


@dataclasses.dataclass(frozen=True)
class RoundOdds:
    """The first player's chances at a table of two. Figures on wilds are exact."""

    cards: int
    pack: int
    wilds_in_pack: int
    mean_wilds: float
    at_least_one_wild: float
    dealt_complete: float
    dealt_complete_is_exact: bool
    out_after_drawing: float
    out_from_either_pile: float


def round_odds(rules: RulesLike, deals: int = DEFAULT_DEALS, seed: int = 0) -> list[RoundOdds]:
    """A row for each size of hand in the rules. What is not exact comes from `deals` deals."""
    rules, deals = as_rules(rules), whole_number("deals", deals, 1, 10**9)
    pack = rules.pack(2)
    rows = []
    for cards in sorted(set(rules.rounds)):
        packed = packed_rules(dataclasses.replace(rules, rounds=(cards,)), 2)
        wilds, hands = sum(card.is_wild(cards) for card in pack), comb(len(pack), cards)
        complete, from_stock, from_either = simulate_first_turns(deals, seed_word(seed), packed)
        exact = cards == 3
        rows.append(
            RoundOdds(
                cards=cards,
                pack=len(pack),
                wilds_in_pack=wilds,
                mean_wilds=cards * wilds / len(pack),
                at_least_one_wild=1 - comb(len(pack) - wilds, cards) / hands,
                dealt_complete=count_three_card_melds(packed) / hands
                if exact
                else complete / deals,
                dealt_complete_is_exact=exact,
                out_after_drawing=from_stock / deals,
                out_from_either_pile=from_either / deals,
            )
        )
    return rows
