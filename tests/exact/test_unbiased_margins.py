"""Tournaments' margins, with and without the luck, beside the true margins of small games."""

import pytest
from margin_errors import measure_margins
from small_games import small

PLAIN = small(ranks=[3, 7])
LAST_TURN = small(ranks=[3, 7], last_turn=True)


@pytest.mark.parametrize(
    ("rules", "agent", "rival"),
    [
        (PLAIN, "greedy", "random"),
        (PLAIN, "expert", "greedy"),
        (LAST_TURN, "expert", "random"),
        (LAST_TURN, "expert", "greedy"),
    ],
)
def test_margins_are_unbiased(rules, agent, rival):
    measures = measure_margins(rules, agent, rival, deals=4000, seed=1)
    for kind, measure in measures.items():
        assert abs(measure.errors_off) < 3.5, (kind, measure)
    assert measures["adjusted"].error < 0.15, "too few deals to show a bias"
