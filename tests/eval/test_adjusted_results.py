"""Results without luck, and fresh deals, checked against the games as the engine replays them."""

import contextlib
import csv
import json
import re
import shutil
import sqlite3

import numpy as np
import pytest
from helpers import SAMPLES, cli, without_timing
from scipy import stats

import fivecrowns_env as fc
from fivecrowns_env.agents.networks.critic import critic_name, luck_of_games, shipped_critic
from fivecrowns_env.agents.outside.faults import HarnessError
from fivecrowns_env.eval import compare, luck, run_tournament
from fivecrowns_env.eval.runs.matches import luck as measuring
from fivecrowns_env.eval.runs.storage.opening import open_results
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.tournament import play_tournament, tournament_settings

SHORT = {"rules": {"rounds": [3, 4], "tie_break": False}, "workers": 1, "seed": 0}
FIELD = SHORT | {"agents": ["expert", "greedy", "random"], "deals": 4}
ADJUSTED = ["adjusted_margin", "adjusted_win_rate", "luck"]


def replayed(folder, results):
    with open_results(folder) as store:
        return [(game, game.names) for game in map(store.game, range(results["games"]))]


def figures_of(game):
    """Each seat's margin, luck, win and luck in wins."""
    totals, critic = np.array(game.totals), shipped_critic(game.rules)
    margin = (totals.sum() - totals) / (game.players - 1) - totals
    wins = np.isin(range(game.players), game.winners) / len(game.winners)
    played = [game._seed], bytes(game.actions), [len(game.actions)]
    terms = luck_of_games(critic, game.rules, game.players, *played)
    return np.stack([margin, np.sum(luck(game), axis=0), wins, terms.win[0]], axis=1)


@pytest.fixture
def measured(monkeypatch):
    """How many games each job measured."""
    counts = []

    def counting(critic, rules, players, seeds, *played):
        counts.append(len(seeds))
        return luck_of_games(critic, rules, players, seeds, *played)

    monkeypatch.setattr(measuring, "luck_of_games", counting)
    return counts


@pytest.mark.parametrize("fresh", [False, True])
def test_adjusted_figures_are_those_of_the_games(tmp_path, fresh):
    settings = FIELD | {"agents": [*FIELD["agents"], "greedy"], "players": 3}
    results = run_tournament(fresh_deals=fresh, out=tmp_path, **settings)
    games = [(names, figures_of(game)) for game, names in replayed(tmp_path, results)]
    assert results["critic"] == critic_name(shipped_critic(fc.Rules()))
    for agent in results["agents"]:
        seats = [(names.index(agent["name"]), f) for names, f in games if agent["name"] in names]
        margin, points, wins, lucky_wins = np.array([f[seat] for seat, f in seats]).T
        expected = np.mean([margin - points, wins - lucky_wins, points, margin], axis=1)
        assert [agent[key] for key in [*ADJUSTED, "margin"]] == pytest.approx(expected)
        tables = (margin - points).reshape(4, 3, 3).mean(axis=2)  # by deal and line-up
        parts = tables.var(axis=0, ddof=1) / 9 if fresh else tables.mean(axis=1).var(ddof=1)
        freedom = min(9, 5 * np.sum(parts) ** 2 / np.sum(parts**2) - 2)
        interval = stats.t.interval(0.95, freedom, expected[0], np.sqrt(np.sum(parts) / 4))
        assert agent["adjusted_margin_ci"] == pytest.approx(interval)
        for row in agent["seats"]:
            here = np.array([seat == row["seat"] for seat, _ in seats])
            assert [row["margin"], row["win_rate"]] == pytest.approx(
                [margin[here].mean(), wins[here].mean()]
            )
    for pair in results["head_to_head"]:
        both = pair["agent"], pair["opponent"]
        met = [f[list(map(names.index, both))] for names, f in games if set(both) <= set(names)]
        own, other = np.mean(met, axis=0)[:, :2] @ [1, -1]
        assert pair["adjusted_margin"] == pytest.approx((own - other) * 2 / 3)
    margins = [agent["adjusted_margin"] for agent in results["agents"]]
    with open(tmp_path / "standings.csv", encoding="utf-8-sig") as file:
        assert [float(row["adjusted_margin"]) for row in csv.DictReader(file)] == margins


def test_luck_changes_no_figure_as_played():
    adjusted, plain = (run_tournament(luck=each, **FIELD) for each in (True, False))
    assert (plain["critic"], plain["ranked_by"]) == (None, "fitted_margin")
    by_name = {agent["name"]: agent for agent in adjusted["agents"]}
    for agent in plain["agents"]:
        fitted = "fitted_margin", "behind_leader", "clear_of_next"
        agent = {key: value for key, value in agent.items() if not key.startswith(fitted)}
        assert agent.items() < by_name[agent["name"]].items() and "luck" not in agent


@pytest.mark.parametrize("players", [2, 3])
def test_twins_still_cancel(players):
    agents = run_tournament(agents=["greedy"], players=players, deals=6, **SHORT)["agents"]
    assert [agent["name"] for agent in agents] == ["greedy", "greedy#2", "greedy#3"][:players]
    for agent in agents:
        assert agent["adjusted_margin_ci"] == pytest.approx([0, 0], abs=1e-9)
        assert agent["adjusted_win_rate_ci"] == pytest.approx([1 / players] * 2, abs=1e-9)
        assert not agent["clear_of_next"]


def test_stored_games_get_their_luck_once_and_again_for_another_critic(tmp_path, measured):
    class Interrupting(Watcher):
        def progress(self, share, _):
            if share:
                raise KeyboardInterrupt

    def games_measured():
        measured.clear()
        assert without_timing(run_tournament(out=tmp_path, **FIELD)) == expected
        return sum(measured)

    expected = without_timing(run_tournament(**FIELD))
    run_tournament(out=tmp_path, luck=False, **FIELD | {"deals": 3})
    with pytest.raises(KeyboardInterrupt):
        play_tournament(tournament_settings(out=tmp_path, **FIELD), Interrupting())
    assert (games_measured(), games_measured()) == (24 - 6, 0)
    with contextlib.closing(sqlite3.connect(tmp_path / "results.sqlite")) as database, database:
        database.execute("UPDATE luck SET critic = 'old', luck = zeroblob(64) WHERE deal = 1")
    assert games_measured() == 6


def test_a_released_folder_gets_its_luck_in_workers_and_has_shared_deals(tmp_path):
    out = shutil.copytree(SAMPLES / "tournament-v1", tmp_path / "out")
    config = SAMPLES / "tournament-v1.toml"
    with pytest.raises(fc.FileError, match="its fresh_deals is False, not True"):
        run_tournament(config, out=out, fresh_deals=True, workers=1)
    stored = run_tournament(config, out=out, workers=2)
    assert without_timing(stored) == without_timing(run_tournament(config, workers=1))


def test_damaged_actions_are_named_and_the_played_figures_remain(tmp_path):
    plain = run_tournament(out=tmp_path, luck=False, **FIELD)
    with contextlib.closing(sqlite3.connect(tmp_path / "results.sqlite")) as database, database:
        database.execute("UPDATE deals SET actions = x'00' WHERE deal = 3")
    with pytest.raises(fc.FileError, match=r"actions are missing or damaged\. --no-luck"):
        run_tournament(out=tmp_path, **FIELD)
    again = run_tournament(out=tmp_path, luck=False, **FIELD)
    assert without_timing(again) == without_timing(plain)


def test_a_gauntlet_gives_the_figure_that_ranks_it():
    field = {"agents": ["greedy", "expert", "random"], "rules": {"rounds": [8, 9]}, "deals": 60}
    results = run_tournament(format="gauntlet", workers=1, seed=0, **field)
    leads = {agent["name"]: agent["adjusted_lead"] for agent in results["agents"]}
    assert list(leads) == ["expert", "greedy", "random"]
    assert leads["expert"] > leads["greedy"] == 0 > leads["random"]
    for pair in results["head_to_head"]:
        if pair["opponent"] == "greedy":
            assert leads[pair["agent"]] == pytest.approx(pair["adjusted_margin"])


def test_a_stored_folder_of_fresh_deals_extends(tmp_path):
    out = shutil.copytree(SAMPLES / "tournament-v2", tmp_path / "out")
    field = {"rules": {"rounds": [3, 4]}, "fresh_deals": True, "deals": 5, "seed": 0, "workers": 1}
    extended = run_tournament(out=out, **field)
    assert without_timing(extended) == without_timing(run_tournament(out=tmp_path / "new", **field))


def test_a_worker_with_another_critic_stops_the_run(monkeypatch):
    monkeypatch.setattr("fivecrowns_env.eval.runs.run.critic_for", lambda *_: "another")
    with pytest.raises(HarnessError, match=r"has the critic \w+, not another"):
        run_tournament(**FIELD)


def test_a_faulted_game_keeps_its_luck_and_is_lost_on_fresh_deals(tmp_path):
    (tmp_path / "bot.py").write_text("class Bot:\n    def act(self, view):\n        return -1")
    agents, out = ["greedy", f"{tmp_path}/bot.py:Bot"], tmp_path / "out"
    results = run_tournament(agents=agents, deals=1, fresh_deals=True, out=out, **SHORT)
    games, bot = replayed(out, results), results["agents"][1]
    margin, points, _, wins = np.array([figures_of(g)[n.index(bot["name"])] for g, n in games]).T
    points, wins = points.mean(), wins.mean()
    expected = [np.minimum(margin, 0).mean() - results["fault_cost"] - points, -wins, points]
    assert [bot[key] for key in ADJUSTED] == pytest.approx(expected) and points != 0
    assert [fault["game_seed"] for fault in bot["first_faults"]] == [str(g._seed) for g, _ in games]


def test_fresh_deals_are_all_different_and_extend(tmp_path):
    run_tournament(fresh_deals=True, out=tmp_path, **FIELD | {"deals": 1})
    extended = run_tournament(fresh_deals=True, out=tmp_path, **FIELD)
    assert without_timing(extended) == without_timing(run_tournament(fresh_deals=True, **FIELD))
    assert len({game._seed for game, _ in replayed(tmp_path, extended)}) == extended["games"] == 24
    with pytest.raises(fc.FileError, match="its fresh_deals is True, not False"):
        run_tournament(out=tmp_path, fresh_deals=False, **FIELD)


@pytest.mark.parametrize("fresh", [False, True])
def test_compare_gives_a_tournaments_adjusted_figures(fresh):
    settings = SHORT | {"players": 3, "fresh_deals": fresh}
    result = compare("expert", "greedy", max_deals=8, **settings)
    agents = run_tournament(agents=["expert", "greedy"], deals=8, **settings)["agents"]
    expert = next(agent for agent in agents if agent["name"] == "expert")
    for key in ADJUSTED:
        assert result[key] == pytest.approx(expert[key])
        assert result[f"{key}_ci"] == pytest.approx(expert[f"{key}_ci"])


def test_the_flags_reach_the_run_and_the_tables_fit_a_terminal(tmp_path):
    flags = ["--deals=3", "--workers=1", "--fresh-deals", "--details", "--out", tmp_path]
    text = cli("tournament", *flags).stdout
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["fresh_deals"] and max(map(len, text.splitlines())) <= 120
    report = re.sub(r"<[^>]*>", "", (tmp_path / "report.html").read_text(encoding="utf-8"))
    for page in (text, report):
        assert f"{results['agents'][0]['luck']:z.1f} [" in page and results["critic"] in page
        assert "seat 1" in page
    assert "adjusted" not in cli("tournament", *flags, "--no-luck").stdout
