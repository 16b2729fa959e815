"""Faults, ratings and ranks must not mislead."""

import csv

import numpy as np
import pytest
from helpers import cli

from fivecrowns_env import Game, Rules
from fivecrowns_env.actions import action
from fivecrowns_env.eval import compare, run_tournament, schedule
from fivecrowns_env.eval.report import formatting
from fivecrowns_env.eval.runs.outcomes import (
    Fault,
    Played,
    counted_margins,
    fault_cost,
    margins,
    outcome_type,
    win_shares,
)
from fivecrowns_env.eval.stats.ratings import ELO_PER_LOGIT, Ratings
from fivecrowns_env.eval.stats.statistics import Statistics

SHORT = {"rounds": [3], "max_turns": 2}


@pytest.mark.parametrize("players", [2, 3, 8])
def test_a_fault_never_helps_a_seat_whoever_else_faulted(players):
    random = np.random.default_rng(0)
    before = np.zeros(500, outcome_type(players, 1))
    before["scores"] = random.integers(0, 151, before["scores"].shape)
    before["faulted"] = random.integers(0, 2**players, 500) & ~1
    after = before.copy()
    after["faulted"] |= 1
    honest, crashed = counted_margins(before, 150), counted_margins(after, 150)
    assert (crashed[:, 0] == -150).all() and not win_shares(after)[:, 0].any()
    assert (crashed[:, 0] <= np.minimum(honest, margins(after))[:, 0]).all()
    assert (crashed[:, 1:] >= honest[:, 1:]).all()


def test_a_fault_costs_more_than_the_worst_play_under_house_rules():
    assert fault_cost(Rules()) == 88 * 50
    rules = Rules.preset(rounds=[13], declare="manual", false_declare_points=1000, max_turns=4)
    game = Game(rules)
    while not game.over:
        game.apply(action("draw"))
        game.apply(action(f"declare {game.view().drawn}"))
    assert 4000 < max(game.totals) < fault_cost(rules)


def compare_on(monkeypatch, players, faults):
    """The first agent has fewer points in each game, and `faults(deal)` lists who faults."""

    def play_deals(*_):
        for deal in range(1000):
            outcomes, who = table(np.array([[0] + [40] * (players - 1)])), faults(deal)
            outcomes["faulted"] = np.isin(outcomes["entrant"], who) @ (1 << np.arange(players))
            listed = [Fault(deal, 0, 0, 0, each, 0, "crash", "") for each in who] * players
            yield Played(0, [deal], outcomes, [], listed, {})

    monkeypatch.setattr("fivecrowns_env.eval.comparison.play_deals", play_deals)
    return compare("random", "random", rules=SHORT, players=players, smallest=100, luck=False)


@pytest.mark.parametrize("players", [2, 5])
def test_a_bot_that_always_faults_is_worse_whatever_its_points(monkeypatch, players):
    result = compare_on(monkeypatch, players, lambda _: [0])
    assert (result["verdict"], result["margin"], result["counted_margin"]) == ("worse", 40, -150)


@pytest.mark.parametrize("players", [2, 5])
@pytest.mark.parametrize(("every", "deals"), [(1, 20), (2, 200)])
def test_faults_that_cancel_give_no_verdict(monkeypatch, players, every, deals):
    result = compare_on(monkeypatch, players, lambda deal: [] if deal % every else range(players))
    assert (result["verdict"], result["deals"]) == ("undecided", deals)


def table(points):
    """Outcomes from `[deal, entrant]` points, which are the same in every rotation."""
    deals, players = points.shape
    outcomes = np.zeros((deals, players), outcome_type(players, 1))
    outcomes["entrant"] = seated = schedule.seatings(players, range(deals))
    outcomes["scores"][:, :, 0] = np.take_along_axis(points[:, None], seated, axis=2)
    return outcomes


def summed_up(outcomes):
    return Statistics(lambda: [outcomes], outcomes.shape[1], by_rating=False, fault_cost=1000)


def test_a_tie_in_wins_is_broken_against_the_bot_that_faulted():
    outcomes = table(np.array([[0, 10, 90]] * 4))
    outcomes["faulted"] = 1 << (outcomes["entrant"] == 1).argmax(axis=-1)
    assert summed_up(outcomes).order == [0, 2, 1]


def test_agents_that_never_win_are_told_apart_and_equal_ones_seldom():
    random = np.random.default_rng(0)

    def second_is_clear(means):
        points = random.normal(means, 30, (20, 3)).astype(int)
        return summed_up(table(points)).standing(1, [])["clear_of_next"]

    assert second_is_clear([0, 300, 400])
    assert np.mean([second_is_clear([0, 300, 300]) for _ in range(200)]) <= 0.06


def rated(elo, deals, random, *, gauntlet=False):
    """The ratings after one game a deal between each pair with these true ratings."""
    chance = 1 / (1 + np.exp(-np.subtract.outer(elo, elo) / ELO_PER_LOGIT))
    met = np.triu(np.ones_like(chance), 1)
    met[1:] *= not gauntlet
    won = met * (random.random((deals, *chance.shape)) < chance)
    wins = won + (met - won).transpose(0, 2, 1)
    ratings = Ratings(wins.sum(axis=0))
    ratings.add_deals(wins)
    return [ratings.rating(agent) for agent in range(len(elo))]


def holds(rating, truth):
    low, high = rating.interval
    return (rating.bound == "upper" or low <= truth) and (rating.bound == "lower" or truth <= high)


@pytest.mark.parametrize("gauntlet", [False, True])
@pytest.mark.parametrize("others", [[-1300], [-3000], [3000], [-3000] * 4])
def test_ratings_sharpen_and_hold_the_truth_beside_agents_far_from_the_rest(others, gauntlet):
    random, truth = np.random.default_rng(0), [100, 0, -100, *others]
    few, many = (
        [rated(truth, n, random, gauntlet=gauntlet) for _ in range(40)] for n in (200, 3200)
    )
    widths = [np.median([np.ptp(run[0].interval) for run in runs]) for runs in (few, many)]
    assert widths[0] / widths[1] == pytest.approx(4, rel=0.1)
    for agents in ([0, 1, 2], [3]):
        assert np.mean([holds(run[a], truth[a]) for run in few + many for a in agents]) > 0.9


def test_two_agents_share_their_bound():
    winner, loser = rated([3000, -3000], 100, np.random.default_rng(0))
    assert (winner.bound, loser.bound) == ("lower", "upper")
    least_share = 0.025 ** (1 / 100)
    half_gap = 200 * np.log10(least_share / (1 - least_share))
    assert (winner.interval[0], loser.interval[1]) == pytest.approx((half_gap, -half_gap))


def test_reports_show_the_bound_the_ranking_and_the_house_rules(tmp_path):
    agents, rules = ["greedy", "greedy", "random"], {"rounds": [9, 10, 11], "jokers": 2}
    results = run_tournament(
        agents=agents, rules=rules, deals=10, luck=False, workers=1, out=tmp_path
    )
    assert formatting.heading(results).startswith("five-crowns (jokers=2, rounds=[9, 10, 11]), ")
    assert [agent["rating"] for agent in results["agents"][:2]] == pytest.approx([0, 0], abs=1e-6)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    bound = f">at most {results['agents'][2]['rating_ci'][1]:.0f}<"
    assert page.count(bound) == 2 and "Ranked by win %" in page  # in the table and in the plot
    with open(tmp_path / "standings.csv", encoding="utf-8-sig") as file:
        assert [row["rating_bound"] for row in csv.DictReader(file)] == ["", "", "upper"]


def test_the_table_is_printed_though_the_reports_fail(tmp_path):
    run_tournament(rules=SHORT, deals=1, workers=1, out=tmp_path)
    (tmp_path / "standings.csv").unlink()
    (tmp_path / "standings.csv").mkdir()
    (tmp_path / "rules.toml").write_text("rounds = [3]\nmax_turns = 2")
    flags = "--rules", tmp_path / "rules.toml", "--deals", 1, "--out", tmp_path
    run = cli("tournament", *flags, status=2)
    assert "win %" in run.stdout and "standings.csv" in run.stderr
