import itertools
from collections import Counter

import numpy as np
import pytest
from helpers import blank_games, schedule_of, set_faults
from scipy import optimize, stats

from fivecrowns_env.eval.runs.outcomes import outcome_type, win_shares
from fivecrowns_env.eval.runs.schedule import every_lineup
from fivecrowns_env.eval.stats.answers import Finding
from fivecrowns_env.eval.stats.intervals import Estimate, rate_interval
from fivecrowns_env.eval.stats.json_form import to_json
from fivecrowns_env.eval.stats.ratings import Ratings
from fivecrowns_env.eval.stats.sequential import SequentialTest
from fivecrowns_env.eval.stats.statistics import Statistics


@pytest.mark.parametrize("players", range(2, 9))
def test_seats_and_neighbours_are_balanced(players):
    seatings = schedule_of(players, players, 1).seatings(0, range(2 * (players - 1)))
    assert (np.sort(seatings, axis=1) == np.arange(players)[:, None]).all()
    tables = seatings.reshape(-1, players)
    neighbours = Counter(zip(tables.ravel(), np.roll(tables, -1, axis=1).ravel(), strict=True))
    assert set(neighbours) == set(itertools.permutations(range(players), 2))
    assert len(set(neighbours.values())) == 1


def test_line_ups():
    assert every_lineup(3, 2) == [(0, 1), (0, 2), (1, 2)]
    assert every_lineup(4, 3, hosts=1) == [(0, 1, 2), (0, 1, 3), (0, 2, 3)]


def test_a_mean_interval_is_students():
    values = np.random.default_rng(0).normal(5, 3, 50)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert Estimate.of(np.append(values, np.nan)).interval() == pytest.approx(expected)


def test_a_rate_interval_is_wilsons_for_single_games_and_never_certain():
    wilson = stats.binomtest(700, 1000).proportion_ci(method="wilson")
    assert rate_interval(0.7, 0.21, 1000) == pytest.approx(wilson, abs=1e-4)
    assert rate_interval(1.0, 0.0, 10) == pytest.approx(stats.binomtest(10, 10).proportion_ci())


def test_ratings_maximise_the_likelihood():
    wins = np.array([[0, 30, 45], [20, 0, 33.5], [5, 16.5, 0]])

    def surprise(logits):
        return ((wins + 0.5) * np.logaddexp(0, logits[None, :] - logits[:, None])).sum()

    best = optimize.minimize(surprise, np.zeros(3)).x
    assert Ratings(wins).elo == pytest.approx((best - best.mean()) * 400 / np.log(10), abs=0.01)


def synthetic(random, deals, players):
    """Equal agents whose luck lasts a whole deal, the hardest case for an interval."""
    outcomes = blank_games(schedule_of(players, players, deals))
    seated = outcomes["entrant"]
    form = np.take_along_axis(random.normal(0, 30, (deals, 1, players)), seated, axis=2)
    outcomes["scores"][:, :, 0] = 500 + form + random.normal(0, 10, seated.shape)
    return outcomes


@pytest.mark.parametrize("players", [2, 7])
def test_intervals_cover_the_truth_when_games_on_a_deal_go_together(players):
    random, covered = np.random.default_rng(1), Counter()
    for _ in range(300):
        outcomes = synthetic(random, 60, players)
        statistics = Statistics(
            schedule_of(players, players, 60), lambda o=outcomes: [o], 0, adjusted=False
        )
        row = to_json(statistics.figures(0))
        for key, truth in (("win_rate", 1 / players), ("margin", 0), ("rating", 0)):
            covered[key] += row[f"{key}_ci"][0] <= truth <= row[f"{key}_ci"][1]
    assert all(0.91 <= count / 300 <= 0.99 for count in covered.values()), covered


def test_figures_do_not_depend_on_the_order_of_games():
    outcomes = synthetic(np.random.default_rng(2), 40, 4)
    orders = [outcomes], [outcomes[:9:-1, ::-1], outcomes[9::-1]]
    first, second = (
        Statistics(schedule_of(4, 4, 40), lambda o=o: o, 0, adjusted=False).figures(0)
        for o in orders
    )
    assert first.rating.interval == pytest.approx(second.rating.interval)


def test_a_tie_splits_the_win_and_a_fault_is_placed_last():
    outcomes = np.zeros(3, outcome_type(3, 1))
    outcomes["scores"] = [5, 5, 9]
    outcomes["winners"], outcomes["faulted"] = [0b011, 0b010, 0b011], [0, 0, 0b011]
    assert win_shares(outcomes).tolist() == [[0.5, 0.5, 0], [0, 1, 0], [0, 0, 1]]


@pytest.mark.parametrize(
    ("truth", "right"), [(0, Finding.LEVEL), (5, Finding.AHEAD), (-5, Finding.BEHIND)]
)
@pytest.mark.parametrize("share_that_differ", [1, 0.05])
def test_the_sequential_test_keeps_its_error_rates(truth, right, share_that_differ):
    random, verdicts = np.random.default_rng(3), []
    for _ in range(300):
        test = SequentialTest(5, 0.05, 0.05)
        margins = random.normal(truth / share_that_differ, 30, 3000) * (
            random.random(3000) < share_that_differ
        )
        verdicts.append(next(v for v in map(test.add, margins) if v is not Finding.UNCLEAR))
    assert np.mean(np.array(verdicts) != right) <= 0.06


def test_a_bots_rounds_leave_out_the_games_in_which_random_played_for_it():
    games = blank_games(schedule := schedule_of(2, 2, 6, rounds=(3, 4)))
    failed = (games["entrant"] == 0) & (np.arange(6) < 2)[:, None, None]
    set_faults(games, failed)
    games["scores"] = np.where(failed, 90, 5)[:, :, None, :]
    statistics = Statistics(schedule, lambda: [games], 10, adjusted=False)
    assert [figures.mean_points.value for figures in statistics.rounds(0)] == [5, 5]
    assert statistics.figures(0).mean_points.value > 60
