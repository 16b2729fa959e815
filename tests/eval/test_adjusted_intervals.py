"""Coverage, ranks and error rates with luck and fresh deals, on made-up games of known worth."""

from collections import Counter

import numpy as np
import pytest
from fivecrowns_env._util.running import RunningMoments

from fivecrowns_env.eval import schedule
from fivecrowns_env.eval.runs.outcomes import luck_type, outcome_type, with_luck
from fivecrowns_env.eval.stats.intervals import Estimate, adjusted_rate_interval
from fivecrowns_env.eval.stats.sequential import SequentialTest
from fivecrowns_env.eval.stats.statistics import Statistics


def standings(random, skills, players, deals, style="round-robin"):
    """By entrant, with its rank. Points are skill, the seat, luck that is measured, and noise."""
    lineups = schedule.lineups(len(skills), players, style)
    seated = np.array(lineups)[:, schedule.seatings(players, range(deals))].swapaxes(0, 1)
    seated = seated.reshape(deals, -1, players)
    outcomes = np.zeros(seated.shape[:2], outcome_type(players, 1))
    cards, noise = random.normal(0, 30, seated.shape), random.normal(0, 10, seated.shape)
    outcomes["entrant"] = seated
    outcomes["scores"][:, :, 0] = 900 - np.array(skills)[seated] - cards - noise + range(players)
    luck = np.zeros(outcomes.shape, luck_type(players))
    luck["margin"] = (cards - cards.mean(axis=2, keepdims=True)) * players / (players - 1)
    games = with_luck(outcomes, luck)
    options = {"by_rating": style == "gauntlet", "fault_cost": 1000, "fresh_lineups": lineups}
    figures = Statistics(lambda: [games], len(skills), **options)
    return {each: figures.standing(r, []) | {"rank": r} for r, each in enumerate(figures.order)}


def holds(row, key, truth):
    return row[f"{key}_ci"][0] <= truth <= row[f"{key}_ci"][1]


@pytest.mark.parametrize("deals", [2, 3])
def test_fresh_intervals_rest_on_every_line_up_however_unlike_they_are(deals):
    random, skills, covered, widths = np.random.default_rng(0), [0, 0, 90, -90, 300, -300], [], []
    clear = 0
    for _ in range(150):
        rows = standings(random, skills, 3, deals)
        covered += [holds(rows[a], key, 0) for a in (0, 1) for key in ("margin", "adjusted_margin")]
        widths.append(np.ptp(rows[0]["adjusted_margin_ci"]))
        clear += min(rows[0], rows[1], key=lambda row: row["rank"])["clear_of_next"]
        assert rows[2]["clear_of_next"]
    exact = 2 * 1.96 * 10 * np.sqrt(1.5 / (10 * 3 * deals))
    assert 0.92 <= np.mean(covered) <= 0.985 and np.median(widths) < 1.25 * exact
    assert clear / 150 <= 0.08


@pytest.mark.parametrize("deals", [1, 3])
def test_fresh_deals_give_equal_agents_intervals_even_from_one_deal(deals):
    random, covered = np.random.default_rng(1), Counter()
    for _ in range(40):
        for row in standings(random, [0] * 7, 3, deals).values():
            for key, truth in (("adjusted_margin", 0), ("win_rate", 1 / 3), ("rating", 0)):
                covered[key] += holds(row, key, truth) / 280
    assert all(0.91 <= share <= 0.995 for share in covered.values()), covered


def test_a_gauntlets_first_agent_is_not_ranked_up_for_its_weak_opponents():
    rows = standings(np.random.default_rng(2), [0, 20, -300, -20], 2, 30, "gauntlet")
    assert list(rows) == [1, 0, 3, 2] and rows[0]["adjusted_margin"] > rows[1]["adjusted_margin"]
    assert [row["clear_of_next"] for row in rows.values()] == [True, True, True, None]


def estimate(values):
    moments = RunningMoments()
    moments.add(values)
    return Estimate.of(moments)


@pytest.mark.parametrize("rate", [0.02, 0.5, 0.97, 1])
@pytest.mark.parametrize("deals", [2, 8, 60])
@pytest.mark.parametrize(("explained", "noise"), [(0.7, 0.1), (0, 0.01)])
def test_an_adjusted_rate_is_covered_near_its_ends_and_in_tiny_samples(
    rate, deals, explained, noise
):
    random, covered = np.random.default_rng(3), []
    for _ in range(300):
        wins = random.binomial(2, rate, deals) / 2
        adjusted = estimate(wins - explained * (wins - rate) + random.normal(0, noise, deals))
        low, high = adjusted_rate_interval(adjusted, estimate(wins))
        assert low <= adjusted.mean <= high
        covered.append(low <= rate <= high)
    assert np.mean(covered) >= 0.92


def verdict(margins, lucks):
    test = SequentialTest(5, 0.05, 0.05)
    return next(v for v in map(test.add, margins, lucks) if v is not None), test.margins.count


@pytest.mark.parametrize("truth", [0, 5])
@pytest.mark.parametrize("share_that_differ", [1, 0.05])
def test_the_sequential_test_keeps_its_error_rates_without_luck(truth, share_that_differ):
    random, wrong = np.random.default_rng(4), []
    for _ in range(200):
        differs = random.random(3000) < share_that_differ
        lucks = random.normal(0, 27, 3000) * differs
        margins = random.normal(truth / share_that_differ, 12, 3000) * differs + lucks
        wrong.append(verdict(margins.tolist(), lucks.tolist())[0] != np.sign(truth))
    assert np.mean(wrong) <= 0.06


def test_the_imagined_deal_shrinks_with_the_real_ones():
    lucks = np.resize([30.0, -30.0], 100)
    assert verdict(4 + lucks, lucks)[1] < 0.7 * verdict([4] * 100, [0] * 100)[1]
