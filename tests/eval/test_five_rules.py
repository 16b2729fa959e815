"""What holds in every command: faults, chance, folders and answers."""

import csv
import json
import re
import secrets
import shutil
import subprocess
import sys

import pytest
from helpers import cli, contents, without_timing

import fivecrowns_env as fc
from fivecrowns_env._util.files import write_text
from fivecrowns_env.eval import (
    compare,
    export,
    run_benchmark,
    run_league,
    run_tournament,
    stored_games,
    tune,
)
from fivecrowns_env.eval.stats.answers import judge
from fivecrowns_env.eval.stats.figures import Figure

SHORT = {"rules": {"rounds": [3, 4], "max_turns": 8}, "workers": 1}
PROGRAM = """
import json, sys
for message in map(json.loads, sys.stdin):
    if message["type"] == "hello":
        print('{{"protocol": 1}}', flush=True)
    elif message["type"] == "act":
        view = message["view"]
        assert not ({crashes})
        print(json.dumps({{"action": view["legal_actions"][{pick}]}}), flush=True)
"""


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fivecrowns_env._util.config_files.secrets", secrets)
    monkeypatch.setattr("fivecrowns_env.eval.runs.storage.opening.secrets", secrets)
    (tmp_path / "bots").mkdir()


def program(crashes="False", pick=0, name="bot"):
    write_text(f"{name}.py", PROGRAM.format(crashes=crashes, pick=pick))
    return f"cmd:{sys.executable} -S {name}.py"


def rows(results, *keys):
    return {agent["name"]: [agent[key] for key in keys] for agent in results["agents"]}


@pytest.mark.parametrize(("players", "workers"), [(2, 1), (2, 2), (3, 1)])
def test_a_bot_that_always_faults_is_withdrawn_and_changes_nothing_for_the_rest(players, workers):
    field = {name: name for name in ("master", "greedy", "random")}
    keys = SHORT | {"deals": 12, "seed": 3, "players": players, "workers": workers}
    results = run_tournament(agents=field | {"broken": program("True")}, out="out", **keys)
    *others, last = results["agents"]
    assert (last["name"], last["faults"]) == ("broken", last["games"]) and last[
        "games"
    ] <= 8 * players
    assert [each["name"] for each in results["withdrawn"]] == ["broken"]
    who_leads, cause = results["answer"].splitlines()
    assert who_leads.startswith(f"{others[0]['name']} leads {others[1]['name']} by")
    assert cause.startswith("broken was withdrawn, because it faulted")
    assert "exited with status 1" in results["withdrawn"][0]["cause"]
    for row, alone in zip(others, run_tournament(agents=field, **keys)["agents"], strict=True):
        for key in ("name", "games", "behind_leader", "behind_leader_ci", "margin_ci", "rating"):
            assert row[key] == pytest.approx(alone[key]), key
    export("out", "seats.csv")
    with open("seats.csv", encoding="utf-8-sig") as file:
        exported = list(csv.DictReader(file))
    assert len({row["game"] for row in exported}) == results["games"]
    for agent in results["agents"]:
        own = [float(row["margin"]) for row in exported if row["agent"] == agent["name"]]
        assert sum(own) / len(own) == pytest.approx(agent["margin"])


def test_random_stands_in_when_too_few_are_left_to_fill_the_table():
    agents = {"broken": program("True"), "greedy": "greedy", "expert": "expert"}
    results = run_tournament(agents=agents, players=3, deals=40, out="out", **SHORT)
    assert rows(results, "games", "faults") == {
        "expert": [120, 0],
        "greedy": [120, 0],
        "broken": [24, 24],
    }
    assert results["agents"][1]["behind_leader_ci"][0] is not None
    assert [fault.kind for fault in list(stored_games("out"))[-1].faults.values()] == ["withdrawn"]


def test_a_withdrawn_bot_is_tried_again_in_the_next_run(monkeypatch):
    agents = {"bot": program("'DOWN' in __import__('os').environ"), "greedy": "greedy"}
    with monkeypatch.context() as patch:
        patch.setenv("DOWN", "1")
        first = run_tournament(agents=agents, deals=10, out="out", **SHORT)
        assert first["answer"].startswith("Too few agents are left to rank.\nbot was withdrawn")
        assert without_timing(run_tournament(out="out", workers=1)) == without_timing(first)
    again = run_tournament(out="out", workers=1)
    assert not again["withdrawn"] and rows(again, "games", "faults")["bot"] == [20, 0]


def test_a_bot_that_faults_at_times_stays_and_pays_the_forfeit():
    agents = {"bot": program("view['round'] and view['hand'][-1] == 'JK'"), "greedy": "greedy"}
    keys = SHORT | {"agents": agents, "deals": 20, "seed": 1, "out": "out"}
    usual, dear, dearer = (run_tournament(forfeit=each, **keys) for each in (None, 1000, 2000))
    faults = usual["agents"][1]["faults"]
    assert usual["fault_cost"] == 5 * 7 and 0 < faults < 30 and not usual["withdrawn"]
    rise = dearer["agents"][1]["behind_leader"] - dear["agents"][1]["behind_leader"]
    assert rise == pytest.approx(1000 * faults / 40)


@pytest.mark.parametrize("players", [2, 3])
def test_compare_withdraws_a_bot_that_cannot_move(players):
    broken, keys = program("True"), SHORT | {"players": players}
    result = compare(broken, "greedy", **keys)
    assert (result["verdict"], len(result["withdrawn"])) == ("worse", 1) and result[
        "games"
    ] <= 8 * players
    who_leads, cause, _ = compare("greedy", broken, **keys)["answer"].splitlines()
    assert who_leads.startswith("greedy leads") and cause.startswith(f"{broken} was withdrawn")
    assert compare(broken, program("True", name="other"), **keys)["verdict"] == "undecided"


def test_the_benchmark_stops_where_others_would_withdraw():
    with pytest.raises(fc.AgentError, match=r"faulted on 8 of 8 deals \(exit.*no score"):
        run_benchmark(program("True"), workers=1)


COMMANDS = {
    "tournament": lambda **keys: run_tournament(**keys),
    "comparison": lambda **keys: compare("expert", "greedy", **keys),
    "tuning": lambda **keys: tune("expert", **keys),
    "benchmark": lambda **keys: run_benchmark("greedy", **keys),
    "league": lambda **keys: run_league("bots", **keys),
}
FIRST_RUNS = {
    "tournament": SHORT | {"agents": ["expert", "random"], "deals": 3, "limits": {"expert": 9}},
    "comparison": SHORT | {"max_deals": 3, "players": 3},
    "tuning": SHORT | {"param": ["risk=0:1"], "trials": 2, "deals": 3, "against": "greedy"},
    "benchmark": {"deals": 1, "workers": 1},
    "league": SHORT | {"agents": ["expert", "random"], "deals": 3, "limits": {"expert": 9}},
}
DATA = {"tuning": "trials.json", "benchmark": "agent-1/five-crowns-4-ppo/results.sqlite"}


@pytest.mark.parametrize("kind", COMMANDS)
def test_a_folder_remembers_its_settings_and_seed_and_needs_its_data(tmp_path, kind, monkeypatch):
    if kind == "benchmark":  # whose many rows each have a tournament's slow page
        monkeypatch.setattr("fivecrowns_env.eval.report.files.write_reports", lambda *_: None)

    def run(**keys):
        return without_timing(COMMANDS[kind](**keys)) | {"games_played": 0}

    first = run(out="out", **FIRST_RUNS[kind])
    assert run(out="out", workers=1) == first
    if kind == "league":
        assert "seed" not in json.dumps(first)
    else:
        assert run(seed=first["seed"], **FIRST_RUNS[kind]) == first
        assert run(**FIRST_RUNS[kind])["seed"] != first["seed"]
        with pytest.raises(fc.FileError, match=f"its seed is {first['seed']}, not 5"):
            run(out="out", seed=5)
    (tmp_path / "out" / DATA.get(kind, "results.sqlite")).write_bytes(b"")
    before = contents("out")
    with pytest.raises(fc.FileError, match=r"missing or empty.*Restore it"):
        run(out="out")
    assert contents("out") == before


def test_a_changed_bot_plays_again_and_nothing_is_lost():
    def run(pick):
        agents = {"greedy": "greedy", "random": "random", "bot": program(pick=pick)}
        return without_timing(run_tournament(agents=agents, deals=3, seed=1, out="out", **SHORT))

    def games(**keys):
        return {(*each.names, each.game.actions) for each in stored_games("out", **keys)}

    first, before = run(0), games()
    changed = run(-1)
    assert {game[:2] for game in before & games()} == {("greedy", "random"), ("random", "greedy")}
    assert games(run=1) == before
    assert run(0) == first
    shutil.rmtree("out")
    assert run(-1) == changed


def test_a_league_keeps_a_page_that_it_did_not_write_and_exports_what_it_counts(tmp_path):
    run_league("bots", "out", ["expert", "greedy"], deals=6, **SHORT)
    (page := tmp_path / "out" / "bots" / "index.html").write_text("ours")
    with pytest.warns(UserWarning, match="only the first 2 count"):
        results = run_league("bots", "out", deals=2, workers=1)
    assert page.read_text() == "ours"
    assert export("out", "seats.csv") == 2 * results["games"] == 8


def test_a_killed_writer_leaves_nothing_for_good(tmp_path):
    source = (
        "import os; from fivecrowns_env._util.files import replacing\n"
        "with replacing('bots/big.csv') as partial: partial.write_text('half'); os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", source])
    assert len(list((tmp_path / "bots").iterdir())) == 1
    write_text("bots/other.csv", "whole")
    assert [path.name for path in (tmp_path / "bots").iterdir()] == ["other.csv"]


def test_the_first_command_answers_in_a_sentence_and_one_table():
    run = cli("tournament", "quick", "--deals", 3, "--workers", 1, "--out", "out")
    lines = run.stdout.splitlines()
    assert len(lines + run.stderr.splitlines()) <= 20 and "master" in run.stdout
    assert re.match(r"\w+ leads \w+ by [\d.]+ points a game, .*clear", lines[0])
    with open("out/results.json") as file, open("out/report.html", encoding="utf-8") as page:
        assert f"seed {json.load(file)['seed']}" in lines[-1]
        assert (
            re.sub(r"<[^>]*>", "", page.read().partition("<body>")[2]).strip().startswith(lines[0])
        )


def test_a_short_run_says_so_and_the_games_that_it_asks_for_are_enough():
    keys = SHORT | {"agents": ["expert", "expert:lookahead=false"], "rules": {"rounds": [7, 8]}}
    short = [run_tournament(deals=30, seed=seed, **keys) for seed in range(12)]
    unclear = [each for each in short if not each["agents"][0]["clear_of_next"]]
    assert unclear and all(
        f"about {each['more_games']:,} more games" in each["answer"] for each in unclear
    )
    verdict = judge(Figure(2, -1.9, 5.9), 100, fc.Rules(), error=2)
    assert verdict.more_games == 690  # (2.8 * 2 / 2) ** 2 times, in all
    assert "are level" in run_tournament(agents=["greedy"], deals=200, **SHORT)["answer"]
    assert "too short to tell" in compare("expert", "greedy", max_deals=3, **SHORT)["answer"]
    tuned = tune("expert", ["risk=0:1"], trials=2, deals=4, seed=0, **SHORT)
    assert re.search(r"too short to tell, and about [\d,]+ more games", tuned["answer"])


def test_a_search_that_was_too_rough_says_how_many_more_games_would_tell():
    tuned = tune("expert", ["risk=0:1"], trials=3, deals=4, seed=1, rules={"rounds": [7, 8]})
    assert "start a new run with --deals" in tuned["answer"]
    assert f"about {tuned['more_games']:,} more games" in tuned["answer"]


def test_a_bot_that_breaks_after_its_first_games_is_withdrawn(monkeypatch):
    agents = {"bot": program("'DOWN' in __import__('os').environ"), "greedy": "greedy"}
    keys = SHORT | {"agents": agents, "out": "out"}
    assert not run_tournament(deals=3, **keys)["withdrawn"]
    monkeypatch.setenv("DOWN", "1")
    assert [each["name"] for each in run_tournament(deals=10, **keys)["withdrawn"]] == ["bot"]
    monkeypatch.delenv("DOWN")
    assert rows(run_tournament(**keys), "games", "faults")["bot"] == [20, 0]


def test_games_with_a_stand_in_are_played_once(tmp_path):
    keys = SHORT | {"agents": ["greedy", "expert", program("True")], "players": 3, "deals": 9}
    first = run_tournament(out="out", **keys)
    assert run_tournament(out="out", **keys) == first
    assert first["answer"].splitlines()[0].endswith("The empty seats were filled by random.")
    with pytest.raises(fc.FiveCrownsError, match="Its latest is run 1"):
        export("out", "games.csv", run=2)


def test_a_gauntlet_without_its_first_agent_names_no_leader():
    agents = [program("True"), "random", "greedy"]
    results = run_tournament(agents=agents, format="gauntlet", deals=10**6, **SHORT)
    assert results["answer"].startswith("Too few agents are left to rank.")
    assert results["deals"] < 10


def test_a_league_draws_again_for_those_who_lost_their_lineups():
    agents = {f"ok{n}": "greedy" for n in range(8)} | {f"no{n}": program("True") for n in range(4)}
    keys = SHORT | {"players": 4, "deals": 2, "lineups": 8, "luck": False}
    results = run_league("bots", "out", agents, **keys)
    assert len(results["withdrawn"]) == 4
    assert min(agent["games"] for agent in results["agents"][:8]) >= 4 * 2 * 4
    assert run_league("bots", "out")["games_played"] == 0


def test_a_configs_own_limit_replaces_a_remembered_one(tmp_path):
    keys = SHORT | {"out": "out", "deals": 1}
    run_tournament(agents=[{"spec": "greedy"}, "random"], limits={"greedy": 1}, **keys)
    run_tournament(agents=[{"spec": "greedy", "move_seconds": 9}, "random"], **keys)
    assert json.loads((tmp_path / "out/tournament.json").read_text())["settings"]["limits"] == {}


@pytest.mark.parametrize("name", ["results.sqlite", "secret.key", "league.json"])
def test_a_replay_is_never_written_over_a_runs_data(tmp_path, name):
    run_league("bots", "out", ["greedy", "random"], deals=1, **SHORT)
    before = (tmp_path / "out" / name).read_bytes()
    for flag in ("--save", "--html"):
        refused = cli("replay", "out", flag, f"out/{name}", status=2)
        assert "is part of that folder's league" in refused.stderr
    assert (tmp_path / "out" / name).read_bytes() == before


def test_the_answer_passes_over_the_leaders_own_copies():
    results = run_tournament(agents=["random", "expert"], players=4, deals=5, seed=1, **SHORT)
    assert re.match(r"expert(#\d)? leads random by .*, and that is clear", results["answer"])


def test_the_benchmark_has_no_score_for_a_bot_that_faults_in_all_of_a_few_games():
    with pytest.raises(fc.FiveCrownsError, match="faulted in every game"):
        run_benchmark(program("True"), deals=1, workers=1)
