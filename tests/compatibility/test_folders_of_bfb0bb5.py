"""Everything that bfb0bb5 stored. `said.json` has what that release itself reported.

The archive leaves out what a run makes again: pages, plots and logs. It was made in another
folder, so each test also shows that a run survives a move.
"""

import contextlib
import csv
import json
import pickle
import shutil
import sqlite3
import tarfile
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import released_pins as pins
from gymnasium.envs.registration import EnvSpec
from helpers import SAMPLES, cli, contents

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.eval import (
    check_bot,
    compare,
    export,
    run_benchmark,
    run_league,
    run_tournament,
    stored_games,
    tune,
)
from fivecrowns_env.eval.classroom.roster import read_roster

SHORT = {"rounds": [3, 4], "max_turns": 8}
AS_PLAYED = ["games", "faults", "win_rate", "win_rate_ci", "margin", "margin_ci", "luck", "luck_ci"]
# What a fault costs has changed since, so these stay the same only in a run that had no fault.
COUNTED = ["counted_margin", "adjusted_margin", "adjusted_margin_ci"]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bfb0bb5")
    with tarfile.open(SAMPLES / "bfb0bb5.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def said(unpacked, tmp_path, monkeypatch):
    shutil.copytree(unpacked, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return json.loads((tmp_path / "said.json").read_text())


def games_in(folder, **keys):
    return [
        [stored.number, list(stored.names), list(stored.game.totals), sorted(stored.faults)]
        for stored in stored_games(folder, **keys)
    ]


def deals_in(folder):
    """Every stored deal under a folder. Each has its timings, so one played again would differ."""
    deals = {}
    for path in Path(folder).rglob("results.sqlite"):
        with contextlib.closing(sqlite3.connect(path)) as database:
            deals[path] = sorted(database.execute("SELECT * FROM deals"))
    assert deals
    return deals


@contextlib.contextmanager
def nothing_played_in(folder):
    before = deals_in(folder)
    yield
    assert deals_in(folder) == before


def assert_same(new, old, keys):
    for key in keys:
        assert new[key] == pytest.approx(old[key]), key


def assert_same_agents(new, old, keys):
    old_agents = {agent["name"]: agent for agent in old["agents"]}
    assert {agent["name"] for agent in new["agents"]} == old_agents.keys()
    for agent in new["agents"]:
        old_agent = old_agents[agent["name"]]
        assert_same(agent, old_agent, keys)
        assert moves_before_faults(agent) == moves_before_faults(old_agent)


def ranked_in(results):
    withdrawn = [bot["name"] for bot in results["withdrawn"]]
    return {"agents": [agent for agent in results["agents"] if agent["name"] not in withdrawn]}


def moves_before_faults(agent):
    return [fault["actions"] for fault in agent["first_faults"]]


def moves_of(spec):
    agent, game = make_agent(spec), fc.Game(SHORT, 2, seed=3)
    while not game.over:
        game.apply(agent.act(game.view()))
    return list(game.actions)


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("folder", ["tournament", "models", "comparison", "league", "check"])
def test_its_games_are_read_and_exported_and_nothing_is_written(said, folder):
    before = contents(folder)
    assert games_in(folder) == said[f"{folder} games"]
    export(folder, "again.csv")
    exported_games = {int(row["game"]) for row in rows_of("again.csv")}
    assert exported_games == {game[0] for game in said[f"{folder} games"]}
    assert contents(folder) == before


@pytest.mark.parametrize("folder", ["tournament", "league"])
def test_the_games_of_a_bots_earlier_version_are_read(said, folder):
    assert games_in(folder, run=1) == said[f"{folder} first games"] != said[f"{folder} games"]


def test_a_tournament_with_faults_gives_its_figures_and_extends(said):
    (before,) = deals_in("tournament").values()
    results = run_tournament("tournament.toml", out="tournament", workers=1)
    (after,) = deals_in("tournament").values()
    assert set(after) >= set(before)
    # That release withdrew broken.py for 8 games of two deals. It now gets 8 deals to fault on.
    new_games = [game for game in games_in("tournament") if game not in said["tournament games"]]
    assert all("broken.py" in names for _, names, _, _ in new_games)
    assert_same_agents(ranked_in(results), ranked_in(said["tournament"]), AS_PLAYED)
    assert [bot["name"] for bot in results["withdrawn"]] == ["broken.py"]
    versions = {
        row["identity"] for row in rows_of("tournament/history.csv") if row["name"] == "mine"
    }
    assert len(versions) == 2

    extended = run_tournament(out="tournament", deals=7, workers=1)
    games_by_name = {agent["name"]: agent["games"] for agent in extended["agents"]}
    assert games_by_name["mine"] == 7 * 2 * 2
    games = games_in("tournament")
    ranked_games = [game for game in said["tournament games"] if "broken.py" not in game[1]]
    assert all(game in games for game in ranked_games)


def test_a_tournament_of_a_folder_and_of_models_gives_its_figures_and_extends(said):
    with nothing_played_in("models"):
        results = run_tournament(out="models", workers=1)
    assert_same_agents(results, said["models"], [*AS_PLAYED, *COUNTED, "fitted_margin"])
    assert run_tournament(out="models", deals=3, workers=1)["games"] == 18
    assert games_in("models")[:12] == said["models games"]


def test_a_comparison_gives_its_figures_and_extends(said):
    with nothing_played_in("comparison"):
        result = compare("steady.py", "random", out="comparison", workers=1)
    assert_same(result, said["comparison"], [*AS_PLAYED, *COUNTED, "verdict"])
    assert compare("steady.py", "random", out="comparison", max_deals=7, workers=1)["games"] == 21
    assert games_in("comparison")[:18] == said["comparison games"]


def test_a_class_keeps_its_roster_and_its_grades_and_extends(said):
    roster = read_roster(Path("league"))
    old_csv = Path("league/grades.csv").read_bytes()
    old_deals = deals_in("league")
    results = run_league("class.zip", "league", workers=1)
    for path, deals in deals_in("league").items():
        assert set(deals) >= set(old_deals[path])
    # That release gave no graded games to the one entry that was withdrawn from the table.
    assert (results["games_played"], results["baseline_games_played"]) == (0, 3 * 2)
    assert_same_agents(results, said["league"], AS_PLAYED)
    assert read_roster(Path("league")).entries == roster.entries
    old_grades = [grade for grade in said["league"]["grades"] if grade["entry"] != "greedy"]
    for grade, old_grade in zip(results["grades"], old_grades, strict=True):
        assert_same(grade, old_grade, ["student", "student_id", "entry", "late", "status"])
        if grade["entry"] != "birchbo":  # whose fault there costs more than it did
            assert_same(grade, old_grade, ["vs_greedy", "vs_greedy_ci"])
    assert min(Path("league/grades").iterdir()).read_bytes() == old_csv

    pairs_that_play = 6
    extended = run_league("class.zip", "league", deals=5, workers=1)
    assert (extended["games_played"], extended["baseline_games_played"]) == (2 * pairs_that_play, 0)


def test_a_check_gives_its_figures_and_extends(said):
    with nothing_played_in("check"):
        result = check_bot("shaky.py", games=10, out="check")
    assert_same(result, said["check"], ["seed", "games", "faults"])
    forfeits_a_game = 35 * 4 / 10  # that release left the four faults out of this figure
    before_faults_a_game = 90.267 / 10  # and the points that were given up before them
    given_up = said["check"]["given_up"] + forfeits_a_game + before_faults_a_game
    assert result["given_up"] == pytest.approx(given_up, abs=0.3)  # as today's master judges
    assert moves_before_faults(result) == moves_before_faults(said["check"])
    assert check_bot("shaky.py", games=12, out="check")["games"] == 12
    assert games_in("check")[:10] == said["check games"]


@pytest.mark.parametrize("folder", ["benchmark", "transfer"])
def test_a_benchmark_gives_the_same_digits(said, folder):
    with nothing_played_in(folder):
        results = run_benchmark("greedy", out=folder, workers=1)
    old = said[folder]
    assert results["benchmark"] == old["benchmark"]
    for row, old_row in zip([results, *results["rows"]], [old, *old["rows"]], strict=True):
        assert_same(row, old_row, ["score", "score_ci", "margin", "win_rate_ci"])


@pytest.mark.slow
def test_a_benchmark_extends(said):
    row = "benchmark/agent-1/five-crowns-2-expert"
    before = games_in(row)
    run_benchmark("greedy", out="benchmark", deals=3, workers=1)
    after = games_in(row)
    assert (after[:4], len(after)) == (before, 6)


def test_a_tuning_gives_its_result_and_extends(said):
    result = tune("steady.py", out="tuning", workers=1)
    assert_same(result, said["tuning"], ["best", "margin", "gain", "gain_ci", "deals"])
    assert result["trials"] == said["tuning"]["trials"]
    extended = tune("steady.py", out="tuning", trials=3, workers=1)
    assert len(extended["trials"]) == 3
    assert extended["trials"][:2] == said["tuning"]["trials"]


def test_an_exploit_of_an_imitated_bot_gives_its_result_and_trains_on(said):
    from fivecrowns_env.train import exploit  # torch is slow to import

    (exploiters_match,) = Path("exploit").glob("exploiter-*")
    masters_games = games_in("exploit/master")
    with nothing_played_in(exploiters_match):
        result = exploit("steady.py", out="exploit", workers=1, threads=1)
    assert_same(result, said["exploit"], ["steps", "deals", "margin", "played_margin", "imitation"])
    # The gain is over today's master, and the games of that release's master are kept.
    assert result["gain"] == pytest.approx(result["margin"] - result["master_margin"])
    assert games_in("exploit/master", run=1) == masters_games
    longer = exploit("steady.py", out="exploit", minutes=0.13, workers=1, threads=1)
    assert longer["steps"] > result["steps"]
    assert longer["imitation"] == result["imitation"]


@pytest.mark.parametrize(
    ("learner", "more_steps"), [("ppo", 512), ("distill", 1024), ("guided", 1024)]
)
def test_a_training_keeps_its_model_and_learns_on(said, learner, more_steps):
    from fivecrowns_env.train import train  # torch is slow to import

    model = f"{learner}/model.safetensors"
    assert moves_of(model) == said[f"{learner} moves"]
    before = make_agent(model).network
    assert make_agent(train(out=learner)).network == before
    assert make_agent(train(out=learner, steps=more_steps)).network != before


def test_a_training_config_is_still_that_of_its_folder(said):
    from fivecrowns_env.train import train  # torch is slow to import

    assert moves_of(train("ppo.toml", out="ppo")) == said["ppo moves"]


def test_an_onnx_agent_plays_as_before(said):
    assert moves_of("net.onnx") == said["onnx moves"]


def test_its_exports_are_made_again(said):
    export("tournament", "again.csv")
    assert Path("again.csv").read_bytes() == Path("seats.csv").read_bytes()
    export("tournament", "again.npz", encoding="history-v1", agent="shaky.py")
    with np.load("decisions.npz") as old, np.load("again.npz") as new:
        assert list(new) == list(old)
        for name in old:
            np.testing.assert_array_equal(new[name], old[name], err_msg=name, strict=True)


def test_a_record_is_the_folders_game_and_replays_with_its_fault(said):
    stored = next(game for game in stored_games("tournament") if game.number == 56)
    record = fc.Game.load("tournament/games/game-56.json")
    assert (record.actions, record.faults) == (stored.game.actions, stored.faults)
    position = fc.Game.load("tournament/games/game-56-fault-seat-0.json")
    assert position.actions == record.actions[: stored.faults[0].move]
    assert "ValueError: a court card" in cli("replay", "tournament", "--game", 56).stdout


def test_a_kept_game_opens_where_it_stopped(said):
    (path,) = Path("kept").iterdir()
    game = fc.Game.load(path)
    assert (game.names, game.round, game.player) == (("You", "greedy"), 1, 0)
    assert (list(game.view().hand), list(game.totals)) == (said["kept hand"], said["kept totals"])
    game.save("again.json")
    assert json.loads(Path("again.json").read_text())["opponents"] == ["greedy"]


def test_a_companions_game_is_the_sample_that_its_own_tests_open(said):
    assert Path("companion.json").read_bytes() == (SAMPLES / "companion-v1.json").read_bytes()


def test_pickled_games_views_rules_and_steps_work(said):
    old, new = pickle.loads(Path("objects.pickle").read_bytes()), pins.fresh_objects()
    for name in ("view", "waiting view", "rules", "house rules"):
        assert old[name] == new[name]
    assert hash(old["house rules"]) == hash(new["house rules"])
    assert fc.Game(old["house rules"]).view() == fc.Game(new["house rules"]).view()
    np.testing.assert_array_equal(fc.observe(old["view"]), fc.observe(new["view"]))
    for name in ("game", "sampled game"):
        game, twin = old[name], new[name]
        for _ in zip(pins.mixed_play(game, 0.9), pins.mixed_play(twin, 0.9), strict=True):
            assert game.view() == twin.view()
        assert game.totals == twin.totals
    assert type(old["step"]) is fc.Step
    np.testing.assert_array_equal(old["step"].player, new["step"].player)


def test_a_snapshot_plays_on_to_the_same_end(said):
    saved, first_step, last_step = pickle.loads(Path("snapshot.pickle").read_bytes())
    batch = fc.BatchEnv(3, SHORT, 3)
    step = batch.restore(saved)
    np.testing.assert_array_equal(step.observation, first_step.observation)
    while not step.terminated.any():
        step = batch.step(batch.actions_of("greedy"))
    np.testing.assert_array_equal(step.totals, last_step.totals)


@pytest.mark.parametrize("name", ["FiveCrowns-v0", "ThreeThirteen-v0"])
def test_a_gymnasium_spec_makes_both_kinds_of_environment(said, name):
    spec = EnvSpec.from_json(Path(f"{name}.json").read_text())
    observation, _ = gymnasium.make(spec).reset(seed=0)
    observations, _ = gymnasium.make_vec(spec, 1).reset(seed=0)
    assert observation.tolist() == observations[0].tolist() == said[f"{name} observation"]
