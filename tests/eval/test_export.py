import contextlib
import csv
import json
import runpy
import shutil
import sqlite3
import tracemalloc

import numpy as np
import pytest
from helpers import ROOT, SAMPLES, contents
from typer.testing import CliRunner

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.app.cli import application
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval import run_league, run_tournament
from fivecrowns_env.eval.exports import decisions
from fivecrowns_env.eval.exports.files import export
from fivecrowns_env.eval.exports.games import stored_games

RULES = fc.Rules.preset("five-crowns", rounds=[3, 4], tie_break=True, max_turns=8)
FORMULA = '=1+1,"x"\n'
QUITTER = """
class Quitter:
    encoding = "raw-v1"

    def act_batch(self, observations, masks):
        actions = masks.argmax(axis=1)
        actions[observations[:, 397] == 1] = 67  # in the second round, a discard before its draw
        return actions
"""


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "run"
    agents = {FORMULA: "greedy", "expert": "expert", "random": "random", "other": "greedy"}
    settings = {"rules": RULES, "players": 3, "deals": 5, "workers": 1, "seed": 2**64 - 1}
    return folder, run_tournament(agents=agents, out=folder, **settings)


def arrays(folder, path, **options):
    rows = export(folder, path, **options)
    with np.load(path) as data:
        assert len(data["action"]) == rows
        return dict(data)


def seats(folder, path, **options):
    export(folder, path, **options)
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def check_against_the_engine(folder, data, encoding="features-v1", names=None):
    """Each row against a game that is played again, one move at a time."""
    row = 0
    for stored in stored_games(folder):
        totals = stored.game.totals
        for view, action in stored.decisions():
            if names is None or stored.names[view.seat] in names:
                others = (sum(totals) - totals[view.seat]) / (len(totals) - 1)
                assert np.array_equal(data["observation"][row], fc.observe(view, encoding))
                assert np.array_equal(data["mask"][row], fc.action_mask(view))
                assert data["action"][row] == action == stored.game.actions[data["move"][row]]
                assert data["agent"][row] == stored.names[view.seat]
                assert (data["game"][row], data["seat"][row]) == (stored.number, view.seat)
                assert data["outcome"][row] == pytest.approx(others - totals[view.seat])
                row += 1
    assert row == len(data["observation"]) > 0


@pytest.mark.parametrize(
    ("encoding", "batch"), [("features-v1", 16_000), ("raw-v1", 150), ("history-v1", 7)]
)
def test_decisions_are_what_each_mover_saw_however_they_are_batched(
    played, tmp_path, monkeypatch, encoding, batch
):
    monkeypatch.setattr(decisions, "_BATCH_MOVES", batch)
    data = arrays(played[0], tmp_path / "a.npz", encoding=encoding)
    check_against_the_engine(played[0], data, encoding)
    assert len(data["action"]) == played[1]["moves"]
    assert (data["version"], data["encoding"], data["players"]) == (1, encoding, 3)
    assert fc.Rules.from_dict(json.loads(str(data["rules"]))) == RULES


def test_one_agents_rows_are_its_own_moves(played, tmp_path):
    flags = "--agent", "expert", "--encoding", "raw-v1"
    CliRunner().invoke(application(), ["export", str(played[0]), str(tmp_path / "a.npz"), *flags])
    check_against_the_engine(played[0], dict(np.load(tmp_path / "a.npz")), "raw-v1", {"expert"})
    expert = make_agent("expert")
    for stored in stored_games(played[0]):
        for view, action in stored.decisions():
            assert stored.names[view.seat] != "expert" or expert.act(view) == action
    assert {row["agent"] for row in seats(played[0], tmp_path / "a.csv", agent="other")} == {
        "other"
    }


def test_the_seats_add_up_to_the_tournaments_figures_and_hold_no_formula(played, tmp_path):
    rows = seats(played[0], tmp_path / "a.csv")
    assert len(rows) == 3 * played[1]["games"]
    assert all(int(r["points"]) == int(r["round_1"]) + int(r["round_2"]) for r in rows)
    for agent in played[1]["agents"]:
        name = '\'=1+1,"x"\\n' if agent["name"][0] == "=" else agent["name"]
        own = [row for row in rows if row["agent"] == name]
        keys = {"points": "mean_points", "margin": "margin", "win": "win_rate", "luck": "luck"}
        for column, key in keys.items():
            assert np.mean([float(row[column]) for row in own]) == pytest.approx(agent[key])
        going_out = sum(each["went_out_rate"] for each in agent["rounds"])
        assert np.mean([int(row["went_out"]) for row in own]) == pytest.approx(going_out)


def test_moves_after_a_fault_are_not_the_bots(tmp_path):
    (tmp_path / "bot.py").write_text(QUITTER)
    agents, run = {"bot": f"{tmp_path}/bot.py:Quitter", "greedy": "greedy"}, tmp_path / "run"
    run_tournament(agents=agents, rules=RULES, deals=1, workers=1, luck=False, out=run)
    data = arrays(run, tmp_path / "a.npz")
    check_against_the_engine(run, data)
    own, second_round = data["agent"] == "bot", data["observation"][:, 397] == 1
    assert own.any() and second_round.any() and not (own & second_round).any()
    assert data["faulted"].all() and not data["win"][own].any()
    rows = seats(run, tmp_path / "a.csv", agent="bot")
    assert [row["fault"] for row in rows] == ["illegal move"] * 2
    assert sum(int(row["moves"]) for row in rows) == own.sum()


@pytest.mark.parametrize("name", ["release-0.1/files-tournament", "tournament-v2"])
def test_older_folders_export_and_are_left_as_they_were(name, tmp_path):
    folder = shutil.copytree(SAMPLES / name, tmp_path / "run")
    before = contents(folder)
    check_against_the_engine(folder, arrays(folder, tmp_path / "a.npz"))
    assert seats(folder, tmp_path / "a.csv") and contents(folder) == before


def test_a_league_exports_its_current_entries_and_no_seed(tmp_path):
    (tmp_path / "bots").mkdir()
    folder, settings = tmp_path / "league", {"rules": RULES, "deals": 2, "workers": 1}
    for agents in (["expert", "greedy", "random"], ["greedy", "random"]):
        run_league(tmp_path / "bots", folder, agents, **settings)
    data, rows = arrays(folder, tmp_path / "a.npz"), seats(folder, tmp_path / "a.csv")
    check_against_the_engine(folder, data)
    assert set(data["agent"]) == {"greedy", "random"} and len(rows) == 8
    written = b"".join(array.tobytes() for array in data.values()) + repr(rows).encode()
    for stored in stored_games(folder):
        seed = stored.game._seed
        assert str(seed).encode() not in written and seed.to_bytes(8, "little") not in written


def test_the_sample_of_version_1_is_still_what_is_written(tmp_path):
    data = arrays(SAMPLES / "release-0.1/files-tournament", tmp_path / "a.npz")
    with np.load(SAMPLES / "decisions-v1.npz") as sample:
        for name in sample.keys() - {"rules"}:
            assert np.array_equal(sample[name], data[name]), name


def edited(folder, tmp_path, statement):
    copy = shutil.copytree(folder, tmp_path / "run")
    database = sqlite3.connect(copy / "results.sqlite")
    with database:
        database.execute(statement)
    database.close()
    return copy


def test_an_unfinished_run_gives_the_games_that_it_has(played, tmp_path):
    folder = edited(played[0], tmp_path, "DELETE FROM deals WHERE deal = 1 OR lineup = 3")
    expected = [n for n in range(60) if n // 12 != 1 and n // 3 % 4 != 2]
    assert [stored.number for stored in stored_games(folder)] == expected
    assert np.unique(arrays(folder, tmp_path / "a.npz")["game"]).tolist() == expected


@pytest.mark.parametrize(
    "actions", ["zeroblob(length(actions))", "substr(actions, 1, length(actions) - 1)"]
)
def test_damage_is_named_and_leaves_the_old_file(played, tmp_path, actions):
    folder = edited(played[0], tmp_path, f"UPDATE deals SET actions = {actions} WHERE deal = 4")
    (tmp_path / "a.npz").write_text("old")
    with pytest.raises(FiveCrownsError, match="is damaged"):
        export(folder, tmp_path / "a.npz")
    with pytest.raises(FiveCrownsError, match="is damaged"):
        list(stored_games(folder))
    assert (tmp_path / "a.npz").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.npz", "run"]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.txt", {}, "must end in .csv"),
        ("a.npz", {"agent": "exprt"}, "Did you mean 'expert'"),
        ("a.npz", {"encoding": "raw"}, "Did you mean 'raw-v1'"),
        ("a.csv", {"encoding": "raw-v1"}, "only for an .npz"),
        ("missing/a.npz", {}, "cannot write"),
    ],
)
def test_bad_requests_are_refused(played, tmp_path, name, options, message):
    with pytest.raises(FiveCrownsError, match=message):
        export(played[0], tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_the_folders_own_figures_are_not_overwritten(played):
    figures = list(played[0].glob("*.csv"))
    assert figures
    for path in figures:
        with pytest.raises(FiveCrownsError, match="own report"):
            export(played[0], path)


def test_a_folder_of_tournaments_points_to_one(played, tmp_path):
    shutil.copytree(played[0], tmp_path / "agent-1" / "row")
    with pytest.raises(FiveCrownsError, match=r"Give one, such as .*agent-1.row"):
        export(tmp_path, tmp_path / "a.csv")


def test_memory_does_not_grow_with_the_games(played, tmp_path, monkeypatch):
    monkeypatch.setattr(decisions, "_BATCH_MOVES", 300)
    few, peaks = edited(played[0], tmp_path, "DELETE FROM deals WHERE deal > 0"), []
    for folder in (few, few, played[0]):  # the first also loads the compiled code
        tracemalloc.start()
        export(folder, tmp_path / "a.npz")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_the_example_clones_master_and_beats_greedy():
    clone = runpy.run_path(str(ROOT / "examples" / "clone.py"))["main"](40)
    assert clone["adjusted_margin_ci"][0] > 0


def test_reading_a_folder_does_not_lock_out_its_run(tmp_path):
    settings = {"rules": {"rounds": [3]}, "luck": False, "workers": 1, "out": tmp_path}
    run_tournament(deals=3, **settings)
    games = stored_games(tmp_path)
    next(games)
    with contextlib.closing(sqlite3.connect(tmp_path / "results.sqlite", timeout=0)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
    assert len(list(games)) == 5
