"""Ratings and reports must not mislead."""

import csv

import choix
import numpy as np
import pytest
from helpers import cli

from fivecrowns_env.eval import run_tournament
from fivecrowns_env.eval.stats.ratings import ELO_PER_LOGIT, Ratings

SHORT = {"rounds": [3], "max_turns": 2}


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
    low, high = rating.elo.interval
    return (rating.bound == "upper" or low <= truth) and (rating.bound == "lower" or truth <= high)


@pytest.mark.parametrize("gauntlet", [False, True])
@pytest.mark.parametrize("others", [[-1300], [-3000], [3000], [-3000] * 4])
def test_ratings_sharpen_and_hold_the_truth_beside_agents_far_from_the_rest(others, gauntlet):
    random, truth = np.random.default_rng(0), [100, 0, -100, *others]
    few, many = (
        [rated(truth, n, random, gauntlet=gauntlet) for _ in range(40)] for n in (200, 3200)
    )
    widths = [np.median([np.ptp(run[0].elo.interval) for run in runs]) for runs in (few, many)]
    assert widths[0] / widths[1] == pytest.approx(4, rel=0.1)
    for agents in ([0, 1, 2], [3]):
        assert np.mean([holds(run[a], truth[a]) for run in few + many for a in agents]) > 0.9


def test_two_agents_share_their_bound():
    winner, loser = rated([3000, -3000], 100, np.random.default_rng(0))
    assert (winner.bound, loser.bound) == ("lower", "upper")
    least_share = 0.025 ** (1 / 100)
    half_gap = 200 * np.log10(least_share / (1 - least_share))
    assert (winner.elo.low, loser.elo.high) == pytest.approx((half_gap, -half_gap))


def test_reports_show_the_bound_and_the_house_rules(tmp_path):
    agents, rules = ["greedy", "greedy", "random"], {"rounds": [9, 10, 11], "jokers": 2}
    results = run_tournament(
        agents=agents, rules=rules, deals=10, luck=False, workers=1, seed=0, out=tmp_path
    )
    assert [agent["rating"] for agent in results["agents"][:2]] == pytest.approx([0, 0], abs=1e-6)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "five-crowns (jokers=2, rounds=[9, 10, 11]), 2 players" in page
    bound = f">at most {results['agents'][2]['rating_ci'][1]:.0f}<"
    assert bound in page
    with open(tmp_path / "standings.csv", encoding="utf-8-sig") as file:
        assert [row["rating_bound"] for row in csv.DictReader(file)] == ["", "", "upper"]


def test_the_table_is_printed_though_the_reports_fail(tmp_path):
    run_tournament(rules=SHORT, deals=1, workers=1, out=tmp_path)
    (tmp_path / "standings.csv").unlink()
    (tmp_path / "standings.csv").mkdir()
    (tmp_path / "rules.toml").write_text("rounds = [3]\nmax_turns = 2")
    flags = "--rules", tmp_path / "rules.toml", "--deals", 1, "--out", tmp_path
    run = cli("tournament", *flags, status=2)
    assert "points behind" in run.stdout and "standings.csv" in run.stderr


@pytest.mark.parametrize("seed", range(12))
def test_the_fit_is_the_one_that_choix_finds(seed):
    dice = np.random.default_rng(seed)
    logits = dice.normal(0, seed, 2 + seed)
    wins = dice.binomial(10 ** (seed % 6), 1 / (1 + np.exp(logits - logits[:, None]))) * 1.0
    np.fill_diagonal(wins, 0)
    counts = wins + 0.5 * (wins + wins.T > 0)
    theirs = choix.ilsr_pairwise_dense(counts, max_iter=100_000, tol=1e-10) * 400 / np.log(10)
    ours = Ratings(wins).elo
    np.testing.assert_allclose(ours - ours.mean(), theirs - theirs.mean(), atol=1e-3)
