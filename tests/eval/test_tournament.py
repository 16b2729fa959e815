import csv
import json
import shutil
import signal
import sqlite3
import subprocess
import sys

import numpy as np
import psutil
import pytest
from helpers import (
    COMMAND,
    SAMPLES,
    children_running,
    cli,
    cli_json,
    contents,
    needs_dask,
    posix_only,
    wait_until,
    with_names,
    without_timing,
)

import fivecrowns_env as fc
from fivecrowns_env.configs import SHIPPED
from fivecrowns_env.eval import compare, run_tournament
from fivecrowns_env.eval.runs.storage.opening import open_results
from fivecrowns_env.eval.tournament import tournament_settings
from fivecrowns_env.train.config import training_settings

SHORT = {"rounds": [3, 4], "tie_break": True}
LONG_RUN = [
    "tournament",
    "--agents",
    "expert",
    "--agents",
    "greedy",
    "--deals=3000",
    "--no-luck",
    "--seed=0",
]


def stored_deals(folder):
    try:
        with sqlite3.connect(f"file:{folder}/results.sqlite?mode=ro", uri=True) as database:
            return database.execute("SELECT COUNT(*) FROM deals").fetchone()[0]
    except sqlite3.OperationalError:
        return 0


def hear_ctrl_c():
    """A test run in the background passes on a deaf ear."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture(scope="module")
def unbroken():
    return without_timing(cli_json(*LONG_RUN, "--workers", 1))


def test_figures_are_those_of_the_stored_games(tmp_path):
    results = run_tournament(
        agents=["random", "greedy", "expert", "greedy"],
        players=3,
        rules=SHORT,
        deals=6,
        seed=0,
        workers=1,
        out=tmp_path,
    )
    assert results["games"] == 4 * 6 * 3
    with open_results(tmp_path) as store:
        games = [with_names(store, number) for number in range(results["games"])]
    assert len({game._seed for game, _ in games}) == 6
    for agent in results["agents"]:
        seats = [
            (game, names.index(agent["name"])) for game, names in games if agent["name"] in names
        ]
        points = np.array([game.totals[seat] for game, seat in seats])
        rivals = np.array([sum(game.totals) for game, _ in seats]) - points
        wins = [(seat in game.winners) / len(game.winners) for game, seat in seats]
        outs = [game.round_results[1].went_out == seat for game, seat in seats]
        assert agent["games"] == len(seats)
        figures = (
            agent["win_rate"],
            agent["mean_points"],
            agent["margin"],
            agent["rounds"][1]["went_out_rate"],
        )
        assert figures == pytest.approx(
            (np.mean(wins), points.mean(), (rivals / 2 - points).mean(), np.mean(outs))
        )
    assert results["agents"][-1]["name"] == "random"


def test_compiled_and_hosted_agents_play_the_same_games(tmp_path):
    (tmp_path / "bot.py").write_text("from fivecrowns_env.agents.builtin.random import RandomAgent")
    specs = "random", f"{tmp_path}/bot.py:RandomAgent"
    settings = {"rules": SHORT, "deals": 5, "workers": 1, "seed": 0}
    runs = [
        run_tournament(agents=["greedy", "expert", {"name": "r", "spec": spec}], **settings)
        for spec in specs
    ]
    for run in runs:
        del run["agents"][2]["spec"], run["agents"][2]["identity"], run["timing"]
        del run["agents"][2]["classes"]
    assert runs[0] == runs[1]


def test_twins_cancel_exactly_and_cannot_be_told_apart():
    first, second = run_tournament(agents=["greedy"], deals=20, workers=1)["agents"]
    assert (first["name"], second["name"], first["clear_of_next"]) == ("greedy", "greedy#2", False)
    assert (first["margin_ci"], first["win_rate_ci"]) == ([0, 0], [0.5, 0.5])


def test_an_unbeaten_agent_has_a_finite_uncertain_rating():
    best = run_tournament(deals=20, workers=1, seed=0)["agents"][0]
    assert best["win_rate"] == 1 > best["win_rate_ci"][0]
    assert best["clear_of_next"] and 0 < best["rating_ci"][0] < best["rating"] - 50 < 1000


@posix_only
@pytest.mark.parametrize("stop", [signal.SIGINT, getattr(signal, "SIGKILL", None)])
def test_an_interrupted_run_carries_on_to_the_same_results(tmp_path, unbroken, stop):
    arguments = [*LONG_RUN, "--workers", "2", "--out", str(tmp_path)]
    options = {"stderr": subprocess.PIPE, "text": True, "preexec_fn": hear_ctrl_c}
    with subprocess.Popen([*COMMAND, *arguments], **options) as run:
        wait_until(lambda: stored_deals(tmp_path))
        family = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(stop)
        assert "Traceback" not in run.stderr.read()
    wait_until(lambda: not any(map(is_alive, family)), 30)
    assert stored_deals(tmp_path) < 3000
    assert without_timing(cli_json(*arguments)) == unbroken


def test_a_killed_worker_costs_nothing(tmp_path, unbroken):
    with_processes = (  # compiled agents alone would play on threads
        "from fivecrowns_env.eval.runs.matches import workers;"
        "workers.Threads = workers.LocalWorkers;"
        "from fivecrowns_env.app.cli import main; main()"
    )
    arguments = [
        sys.executable,
        "-c",
        with_processes,
        *LONG_RUN,
        "--workers",
        "2",
        "--out",
        str(tmp_path),
        "--json",
    ]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as run:
        wait_until(lambda: stored_deals(tmp_path))
        children_running("popen_loky", run.pid)[0].kill()
        assert without_timing(json.load(run.stdout)) == unbroken


def test_a_full_disk_loses_nothing(tmp_path, unbroken):
    resource = pytest.importorskip("resource")

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    arguments = [*LONG_RUN, "--workers", 1, "--out", tmp_path]
    assert "disk is full" in cli(*arguments, status=2, preexec_fn=small_disk).stderr
    assert stored_deals(tmp_path)
    assert without_timing(cli_json(*arguments)) == unbroken


@needs_dask
def test_a_dask_cluster_gives_the_same_results_with_a_worker_killed(tmp_path, unbroken):
    dask, address_file = [sys.executable, "-m", "dask"], tmp_path / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    local += ["--scheduler-file", str(address_file)]
    commands = [["scheduler", "--port", "0"], *[["worker", "--no-nanny", "--nthreads", "1"]] * 2]
    cluster = [subprocess.Popen([*dask, *command, *local], cwd=tmp_path) for command in commands]
    try:
        wait_until(lambda: address_file.exists() and address_file.read_text().endswith("}"))
        address, out = json.loads(address_file.read_text())["address"], tmp_path / "out"
        arguments = [*COMMAND, *LONG_RUN, "--scheduler", address, "--out", str(out), "--json"]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE) as run:
            assert wait_until(lambda: stored_deals(out) > 3 and stored_deals(out)) < 3000
            cluster[1].kill()
            assert without_timing(json.load(run.stdout)) == unbroken
        short = {"agents": ["expert", "greedy"], "deals": 5, "seed": 0}
        with_luck = run_tournament(scheduler=address, out=out, **short)
        assert without_timing(with_luck) == without_timing(run_tournament(workers=1, **short))
    finally:
        for process in cluster:
            process.kill()
            process.wait()


def test_more_deals_extend_a_run(tmp_path):
    settings = {
        "agents": ["mcts:simulations=20", "random"],
        "rules": SHORT,
        "workers": 1,
        "seed": 0,
    }
    run_tournament(deals=3, out=tmp_path, **settings)
    extended = run_tournament(deals=8, out=tmp_path, **settings)
    assert without_timing(extended) == without_timing(run_tournament(deals=8, **settings))


def test_a_folder_with_something_else_or_in_use_is_left_as_it_is(tmp_path):
    import filelock

    settings = {"rules": SHORT, "deals": 2, "workers": 1}
    run_tournament(out=tmp_path / "a", seed=0, **settings)
    before = contents(tmp_path)
    with pytest.raises(fc.FileError, match="its seed is 0, not 1"):
        run_tournament(out=tmp_path / "a", seed=1, **settings)
    with pytest.raises(fc.FileError, match="not empty"):
        run_tournament(out=tmp_path, **settings)
    with filelock.FileLock(tmp_path / "a" / ".lock"), pytest.raises(fc.FileError, match="in use"):
        run_tournament(out=tmp_path / "a", **settings)
    assert contents(tmp_path) == before


def test_a_version_one_folder_opens_and_extends(tmp_path):
    out = shutil.copytree(SAMPLES / "tournament-v1", tmp_path / "out")
    assert "Won by" in cli("replay", out, "--game", 3).stdout
    config = SAMPLES / "tournament-v1.toml"
    extended = run_tournament(config, out=out, deals=4, workers=1)
    assert without_timing(extended) == without_timing(run_tournament(config, deals=4, workers=1))


def test_a_name_stays_text_in_csv_and_on_the_terminal(tmp_path):
    config = tmp_path / "t.toml"
    config.write_text(
        'agents = [{name = "=1+1 [bold]\\u001b[2J", spec = "greedy"}, "random"]\ndeals = 1'
    )
    assert (
        "=1+1 [bold]\\x1b[2J"
        in cli("tournament", config, "--workers", 1, "--out", tmp_path / "out").stdout
    )
    with open(tmp_path / "out" / "standings.csv", encoding="utf-8-sig") as file:
        assert next(csv.DictReader(file))["name"].startswith("'=1+1")


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.toml")), ids=lambda path: path.stem)
def test_shipped_configs_load_by_name(path):
    if path.stem.startswith("rules-"):
        assert tournament_settings(rules=path.stem).rules != fc.Rules()
    elif path.stem.startswith(("train-", "ppo-", "guided-")):
        assert training_settings(path.stem, seed=0) != training_settings(seed=0)
    else:
        assert tournament_settings(path.stem, seed=0) != tournament_settings(seed=0)


def test_compare_stops_as_soon_as_it_knows():
    clear = compare("random", "greedy", seed=0, workers=1)
    assert (clear["verdict"], clear["better"]) == ("worse", "greedy") and clear["deals"] < 100
    assert compare("greedy", "greedy", rules=SHORT, workers=1)["verdict"] == "no difference"
    assert compare("expert", "greedy", max_deals=5, workers=1)["verdict"] == "undecided"
    assert compare("expert", "greedy", seed=0, workers=1) == compare(
        "expert", "greedy", seed=0, workers=2
    )
