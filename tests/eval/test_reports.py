"""What a tournament reports, checked against its games as the engine replays them."""

import csv
import itertools
import json
from collections import Counter

import numpy as np
import pytest
from helpers import with_names
from scipy import stats

from fivecrowns_env.eval import run_tournament
from fivecrowns_env.eval.runs.storage.opening import open_results

AGENTS = ["expert", "greedy", "random", "ppo"]
RULES = {"rounds": [3, 4], "tie_break": False}
DEALS = 8


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("gauntlet")
    run_tournament(
        agents=AGENTS, format="gauntlet", players=3, rules=RULES, deals=DEALS, workers=1, out=out
    )
    return out


@pytest.fixture(scope="module")
def results(folder):
    return json.loads((folder / "results.json").read_text())


@pytest.fixture(scope="module")
def games(folder, results):
    with open_results(folder) as store:
        return [with_names(store, number) for number in range(results["games"])]


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, quoting=csv.QUOTE_NONNUMERIC))


def seats_of(name, games):
    return [(game, names.index(name)) for game, names in games if name in names]


def gaps_between(agent, opponent, games):
    """How many more points the opponent took, in each game that both played."""
    return np.array(
        [
            game.totals[names.index(opponent)] - game.totals[names.index(agent)]
            for game, names in games
            if {agent, opponent} <= set(names)
        ]
    )


def test_a_gauntlet_seats_the_first_agent_against_every_set_of_the_others(games):
    tables = Counter(frozenset(names) for _, names in games)
    rivals = itertools.combinations(AGENTS[1:], 2)
    assert tables == {frozenset([AGENTS[0], *pair]): 3 * DEALS for pair in rivals}


def test_head_to_head_figures_are_those_of_the_games(folder, results, games):
    pairs, rows = results["head_to_head"], read_csv(folder / "head_to_head.csv")
    met = sorted((pair["agent"], pair["opponent"]) for pair in pairs)
    assert met == sorted(itertools.permutations(AGENTS, 2))
    assert any(0 in gaps_between(*pair, games) for pair in met)
    for pair, row in zip(pairs, rows, strict=True):
        gaps = gaps_between(pair["agent"], pair["opponent"], games)
        score = np.mean((gaps > 0) + 0.5 * (gaps == 0))
        expected = {"games": len(gaps), "score": score, "margin": gaps.mean()}
        expected |= {"agent": pair["agent"], "opponent": pair["opponent"]}
        for reported in (pair, row):
            assert {key: reported[key] for key in expected} == pytest.approx(expected)
        interval = stats.ttest_1samp(gaps.reshape(DEALS, -1).mean(axis=1), 0).confidence_interval()
        assert pair["margin_ci"] == pytest.approx(interval)
        assert (row["margin_low"], row["margin_high"]) == pytest.approx(interval)


def test_rounds_csv_holds_each_agents_own_rounds(folder, games):
    rows = read_csv(folder / "rounds.csv")
    listed = sorted((row["name"], row["cards"]) for row in rows)
    assert listed == sorted(itertools.product(AGENTS, RULES["rounds"]))
    for row in rows:
        index = RULES["rounds"].index(row["cards"])
        rounds = [(game.round_results[index], seat) for game, seat in seats_of(row["name"], games)]
        points = np.array([result.scores[seat] for result, seat in rounds])
        went_out = [result.went_out == seat for result, seat in rounds]
        assert (row["mean_points"], row["zero_rate"], row["went_out_rate"]) == pytest.approx(
            (points.mean(), np.mean(points == 0), np.mean(went_out))
        )


def test_each_agents_worst_loss_is_saved_with_the_names(folder, results, games):
    def margin(game, seat):
        return (sum(game.totals) - game.totals[seat]) / 2 - game.totals[seat]

    for agent in results["agents"]:
        worst = agent["worst_loss"]
        game, names = games[worst["game"]]
        lowest = min(margin(*seated) for seated in seats_of(agent["name"], games))
        assert worst["margin"] == margin(game, names.index(agent["name"])) == lowest
        record = json.loads((folder / "games" / f"game-{worst['game']}.json").read_text())
        assert (record["names"], record["totals"]) == (names, list(game.totals))
