"""Everything that the judge is told about a close call."""

from fivecrowns_env._core.intrinsics import scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.knowledge import left_of
from fivecrowns_env._core.state import (
    DRAW,
    KING,
    MAX_HAND,
    NO_CARD,
    Array,
    PackedRules,
    Table,
    rank_of,
    record,
)
from fivecrowns_env.agents._core.choices import CHOICES, Choices, favourite
from fivecrowns_env.agents._core.expert import ALL_IDEAS, rate_by_costs, weights_for
from fivecrowns_env.agents._core.foresight import ALL_SIGNS, foresee
from fivecrowns_env.agents._core.hand_sampling import turns_taken
from fivecrowns_env.agents._core.judge_features import right_of
from fivecrowns_env.agents._core.network import DEAL_SIZES, ROW_INPUTS
from fivecrowns_env.agents._core.simulation import SearchParams
from fivecrowns_env.encodings.features import (
    CARD_SCALE,
    ROW,
    ROW_SIZE,
    SUMMARY_SIZE,
)

_NEARNESS, _DEAL = 9, 10  # in the situation, after the summary of features-v1
SITUATION_SIZE = SUMMARY_SIZE + _DEAL + DEAL_SIZES
_POLICY_LEAD, _EXPERT_LEAD, _ROW = ALL_SIGNS, ALL_SIGNS + 1, ALL_SIGNS + 2
MOVE_SIZE = _ROW + ROW_INPUTS
_FURTHEST_BEHIND = 4.0  # points
_THROWN = record(cards=("i8", MAX_HAND))


@compiled
def _lead(choices: Choices, action: int) -> float:
    best, lead = choices.logit[favourite(choices)], -_FURTHEST_BEHIND
    for index in range(choices.count):
        if choices.action[index] == action:
            lead = max(lead, choices.logit[index] - best)
    return lead


@compiled
def _describe_situation(table: Table, out: Array, rules: PackedRules) -> None:
    left, right = left_of(table, table.seat, rules), right_of(table, table.seat, rules)
    out[0], out[1], out[2] = rules.flush, rules.last_turn, rules.lowest_rank == 1
    out[3] = rules.pack_size < 60
    out[4], out[5] = table.wild % 3 == 0, table.wild % 3 == 1  # 3, 6, 9 and 12 cards end soonest
    out[6] = turns_taken(table, left, rules) == 0
    out[7] = table.reshuffles > 0
    out[8] = KING if table.last_thrown[right] == NO_CARD else rank_of(table.last_thrown[right])
    out[_DEAL + table.wild - 3] = 1


@compiled
def _copy_row(card_features: Array, card: int, out: Array) -> None:
    for at in range(SUMMARY_SIZE, SUMMARY_SIZE + MAX_HAND * ROW_SIZE, ROW_SIZE):
        if card_features[at + ROW.present] and card_features[at + ROW.card] * CARD_SCALE == card:
            for slot in range(ROW_INPUTS):
                out[slot] = card_features[at + slot]


@compiled
def gather_evidence(
    position: tuple[Array, ...],
    seed: int,
    guesses: int,
    actions: Array,
    networks: Array,
    params: SearchParams,
    situation: Array,
    moves: Array,
) -> None:
    """Fill in `situation` and `moves[action]`, from zeros."""
    views, roots, packed = position
    view, root, rules, expert = views[0], roots[0], packed[0], scratch(CHOICES)
    for slot in range(SUMMARY_SIZE):
        situation[slot] = root.card_features.slots[slot]
    _describe_situation(view, situation[SUMMARY_SIZE:], rules)
    thrown = scratch(_THROWN).cards
    nearness = foresee(position, seed, guesses, actions, networks, params, thrown, moves)
    situation[SUMMARY_SIZE + _NEARNESS] = nearness
    rate_by_costs(view, root.lookahead, ALL_IDEAS, weights_for(rules), expert, rules)
    for row, action in enumerate(actions):
        moves[row, _POLICY_LEAD] = _lead(root.choices, action)
        moves[row, _EXPERT_LEAD] = _lead(expert, action)
        card = root.lookahead.offered if action == DRAW else thrown[row]
        _copy_row(root.card_features.slots, card, moves[row, _ROW:])
