"""Which cards are partners: two that could share a meld of three. Ranks are bits in a mask."""

from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import KING, PackedRules, rank_of, suit_length, suit_of

STRANGERS, RANK_PARTNERS, SUIT_PARTNERS = range(3)
ALL_RANKS = (2 << KING) - 2
RUN_REACH = 2  # how far apart two cards of a run of three can be


@compiled
def adjacent_ranks(ranks: int) -> int:
    return ranks << 1 | ranks >> 1


@compiled
def ranks_in_reach(ranks: int) -> int:
    return adjacent_ranks(ranks) | ranks << RUN_REACH | ranks >> RUN_REACH


@compiled
def near_ranks(rank: int, rules: PackedRules) -> int:
    """The ranks of a card's own suit that are its partners."""
    if rules.flush:
        return ALL_RANKS & ~(1 << rank)
    if suit_length(rules) <= RUN_REACH:  # too few ranks for any run
        return 0
    return ranks_in_reach(1 << rank)


@compiled
def partnership(card: int, other: int, rules: PackedRules) -> int:
    """How two cards could meld, if neither is wild."""
    if rank_of(card) == rank_of(other):
        return RANK_PARTNERS
    if suit_of(card) == suit_of(other) and near_ranks(rank_of(card), rules) >> rank_of(other) & 1:
        return SUIT_PARTNERS
    return STRANGERS
