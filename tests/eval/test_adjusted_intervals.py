"""Coverage and error rates with luck and fresh deals, on made-up games of known worth."""

from collections import Counter

import numpy as np
import pytest
from helpers import blank_games, schedule_of

from fivecrowns_env.eval.stats.answers import Finding
from fivecrowns_env.eval.stats.intervals import Estimate, adjusted_rate_interval
from fivecrowns_env.eval.stats.json_form import to_json
from fivecrowns_env.eval.stats.sequential import SequentialTest
from fivecrowns_env.eval.stats.statistics import Statistics


def standings(random, skills, players, deals):
    """By entrant. Points are skill, the seat, luck that is measured, and noise."""
    schedule = schedule_of(len(skills), players, deals, fresh=True)
    games = blank_games(schedule)
    seated = games["entrant"]
    cards, noise = random.normal(0, 30, seated.shape), random.normal(0, 10, seated.shape)
    games["scores"][:, :, 0] = 900 - np.array(skills)[seated] - cards - noise + range(players)
    games["luck"]["margin"] = (cards - cards.mean(axis=2, keepdims=True)) * players / (players - 1)
    figures = Statistics(schedule, lambda: [games], 1000, adjusted=True)
    return {each: to_json(figures.figures(each)) for each in range(len(skills))}


def holds(row, key, truth):
    return row[f"{key}_ci"][0] <= truth <= row[f"{key}_ci"][1]


@pytest.mark.parametrize("deals", [2, 3])
def test_fresh_intervals_rest_on_every_line_up_however_unlike_they_are(deals):
    random, skills, covered, widths = np.random.default_rng(0), [0, 0, 90, -90, 300, -300], [], []
    for _ in range(150):
        rows = standings(random, skills, 3, deals)
        covered += [holds(rows[a], key, 0) for a in (0, 1) for key in ("margin", "adjusted_margin")]
        widths.append(np.ptp(rows[0]["adjusted_margin_ci"]))
    exact = 2 * 1.96 * 10 * np.sqrt(1.5 / (10 * 3 * deals))
    assert 0.92 <= np.mean(covered) <= 0.985 and np.median(widths) < 1.25 * exact


@pytest.mark.parametrize("deals", [1, 3])
def test_fresh_deals_give_equal_agents_intervals_even_from_one_deal(deals):
    random, covered = np.random.default_rng(1), Counter()
    for _ in range(40):
        for row in standings(random, [0] * 7, 3, deals).values():
            for key, truth in (("adjusted_margin", 0), ("win_rate", 1 / 3), ("rating", 0)):
                covered[key] += holds(row, key, truth) / 280
    assert all(0.91 <= share <= 0.995 for share in covered.values()), covered


@pytest.mark.parametrize("rate", [0.02, 0.5, 0.97, 1])
@pytest.mark.parametrize("deals", [2, 8, 60])
@pytest.mark.parametrize(("explained", "noise"), [(0.7, 0.1), (0, 0.01)])
def test_an_adjusted_rate_is_covered_near_its_ends_and_in_tiny_samples(
    rate, deals, explained, noise
):
    random, covered = np.random.default_rng(3), []
    for _ in range(300):
        wins = random.binomial(2, rate, deals) / 2
        adjusted = Estimate.of(wins - explained * (wins - rate) + random.normal(0, noise, deals))
        low, high = adjusted_rate_interval(adjusted, Estimate.of(wins))
        assert low <= adjusted.mean <= high
        covered.append(low <= rate <= high)
    assert np.mean(covered) >= 0.92


def verdict(margins, lucks):
    test = SequentialTest(5, 0.05, 0.05)
    return next(v for v in map(test.add, margins, lucks) if v is not Finding.UNCLEAR), test.deals


@pytest.mark.parametrize(("truth", "right"), [(0, Finding.LEVEL), (5, Finding.AHEAD)])
@pytest.mark.parametrize("share_that_differ", [1, 0.05])
def test_the_sequential_test_keeps_its_error_rates_without_luck(truth, right, share_that_differ):
    random, wrong = np.random.default_rng(4), []
    for _ in range(200):
        differs = random.random(3000) < share_that_differ
        lucks = random.normal(0, 27, 3000) * differs
        margins = random.normal(truth / share_that_differ, 12, 3000) * differs + lucks
        wrong.append(verdict(margins.tolist(), lucks.tolist())[0] is not right)
    assert np.mean(wrong) <= 0.06


def test_the_imagined_deal_shrinks_with_the_real_ones():
    lucks = np.resize([30.0, -30.0], 100)
    assert verdict(4 + lucks, lucks)[1] < 0.7 * verdict([4] * 100, [0] * 100)[1]
