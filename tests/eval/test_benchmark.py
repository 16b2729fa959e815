import json
import shlex
import shutil
import sys
import threading

import numpy as np
import pytest
from helpers import ROOT, SAMPLES, contents
from scipy import stats
from typer.testing import CliRunner

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.networks.critic import critic_name, shipped_critic
from fivecrowns_env.agents.networks.tensor_file import WEIGHTS
from fivecrowns_env.app.cli import application
from fivecrowns_env.errors import AgentError, FileError, FiveCrownsError
from fivecrowns_env.eval import luck, tournament
from fivecrowns_env.eval.benchmark import protocol
from fivecrowns_env.eval.benchmark.protocol import Reading, over_rows, over_seeds
from fivecrowns_env.eval.benchmark.run import benchmark_settings, play_benchmark, run_benchmark
from fivecrowns_env.eval.runs.outcomes import margins
from fivecrowns_env.eval.runs.storage.opening import open_results
from fivecrowns_env.eval.runs.watcher import Watcher

SMALL = {"deals": 2, "workers": 1, "seed": 2_718_281}
FAULTY_PROGRAM = """
import sys
for line in sys.stdin:
    if '"hello"' in line:
        print('{"protocol": 1}', flush=True)
    elif '"act"' in line:
        print('{"action": "nonsense"}', flush=True)
"""


@pytest.fixture(autouse=True)
def _no_plots(monkeypatch):
    monkeypatch.setattr("fivecrowns_env.eval.report.files.write_reports", lambda *_: None)


@pytest.fixture(scope="module")
def greedy():
    return run_benchmark("greedy", **SMALL)


@pytest.fixture
def faulty(tmp_path):
    (tmp_path / "faulty.py").write_text(FAULTY_PROGRAM)
    words = [sys.executable.replace("\\", "/"), "-S", (tmp_path / "faulty.py").as_posix()]
    return f"cmd:{shlex.join(words)}"


def scores(results):
    return [row["score"] for row in results["rows"]]


def test_v1_is_frozen(greedy):
    """Never update these numbers. A protocol that gives others needs a new name."""
    assert protocol.SETTINGS == {"deals": 300, "move_seconds": 5}
    pinned = {
        ("five-crowns", 2, "expert"): (-55.0, -51.973),
        ("five-crowns", 2, "ppo"): (-35.5, -52.398),
        ("five-crowns", 4, "expert"): (-0.792, -32.030),
        ("five-crowns", 4, "ppo"): (-51.292, -56.908),
        ("three-thirteen", 2, "expert"): (12.25, -23.763),
        ("three-thirteen", 2, "ppo"): (-38.25, -19.761),
        ("three-thirteen", 4, "expert"): (4.583, 0.399),
        ("three-thirteen", 4, "ppo"): (-1.542, -11.990),
    }
    assert {
        (row["rules"], row["players"], row["opponent"]): (row["margin"], row["score"])
        for row in greedy["rows"]
    } == {row: pytest.approx(figures, abs=0.01) for row, figures in pinned.items()}
    assert greedy["benchmark"] == "v1"
    assert greedy["score"] == pytest.approx(-31.053, abs=0.01)
    assert greedy["score_ci"] == pytest.approx([-65.962, 3.856], abs=0.1)


@pytest.mark.parametrize("game", protocol.CRITICS)
def test_the_critics_of_v1_are_shipped(game):
    assert critic_name(shipped_critic(fc.Rules.preset(game))) == protocol.CRITICS[game], (
        "Benchmark v1 needs the old critic. Keep its file, and have v1's tournaments load it. "
        "Do not change its name in protocol.py."
    )


def test_another_critic_is_refused(monkeypatch):
    refitted = shipped_critic(fc.Rules.preset("three-thirteen-classic"))
    monkeypatch.setattr("fivecrowns_env.agents.networks.critic._shipped", lambda _: refitted)
    with pytest.raises(FiveCrownsError, match="needs the critic 23a962503167eef2"):
        run_benchmark("greedy", **SMALL)


def test_the_score_comes_from_stored_games_that_share_no_deal(tmp_path, greedy):
    results = run_benchmark("greedy", out=tmp_path, **SMALL)
    assert results == greedy == json.loads((tmp_path / "results.json").read_text())
    seeds, row_scores = [], []
    for row in results["rows"]:
        folder = tmp_path / "agent-1" / "{rules}-{players}-{opponent}".format(**row)
        adjusted = []
        with open_results(folder) as store:
            for game in map(store.game, range(2 * row["players"])):
                seat = game.names.index("greedy")
                margin = np.delete(game.totals, seat).mean() - game.totals[seat]
                adjusted.append(margin - sum(each[seat] for each in luck(game)))
                seeds.append(game._seed)
        row_scores.append(np.mean(adjusted))
    assert len(set(seeds)) == results["games"] == 48
    assert scores(results) == pytest.approx(row_scores)
    assert results["score"] == pytest.approx(np.mean(row_scores))
    assert results["by_game"]["three-thirteen"]["score"] == pytest.approx(np.mean(row_scores[4:]))


def test_a_rows_win_rate_has_the_interval_of_its_tournament(greedy):
    row = protocol.ROWS[0]
    table = {"agents": ["greedy", row.opponent], "seed": row.seed(greedy["seed"])}
    results = tournament.run_tournament(fresh_deals=True, **SMALL | table)
    [own] = [agent for agent in results["agents"] if agent["name"] == "greedy"]
    assert greedy["rows"][0]["win_rate_ci"] == own["win_rate_ci"]


def test_a_folder_carries_on_and_refuses_another_run(tmp_path, greedy, monkeypatch):
    out = shutil.copytree(SAMPLES / "benchmark-v1", tmp_path / "out")
    assert run_benchmark("greedy", deals=1, workers=1, out=out)["score_ci"] == [None, None]
    assert run_benchmark("greedy", out=out, **SMALL) == greedy
    monkeypatch.delattr("fivecrowns_env.eval.runs.matches.dispatch.Dispatcher._job")
    assert run_benchmark("greedy", out=out, **SMALL) == greedy
    before = contents(out)
    with pytest.raises(FileError, match="its seed is 2718281, not 1"):
        run_benchmark("greedy", out=out, seed=1)
    assert contents(out) == before


def test_each_seed_keeps_its_own_score_and_their_spread_widens_the_interval(greedy):
    results = run_benchmark(["expert", "greedy"], **SMALL)
    first, second = results["agents"]
    assert second == greedy["agents"][0]
    assert results["score"] == pytest.approx((first["score"] + second["score"]) / 2)
    student = stats.ttest_1samp([first["score"], second["score"]], 0).confidence_interval()
    assert results["score_ci"][0] < student.low < student.high < results["score_ci"][1]


def test_an_object_scores_as_its_spec_does_and_is_never_copied(greedy):
    class Mine:
        def __init__(self):
            self.act, self.lock = make_agent("greedy").act, threading.Lock()

    results = run_benchmark({"mine": Mine()}, **SMALL)
    assert results["agents"][0]["name"] == "mine"
    assert scores(results) == pytest.approx(scores(greedy))


def test_a_model_plays_both_games_unless_each_has_its_own():
    specs = ["ppo", str(WEIGHTS / "{game}.safetensors"), WEIGHTS / "five-crowns.safetensors"]
    ppo, one_each, one = run_benchmark(specs, seed=0, deals=1, workers=1)["agents"]
    assert one_each["score"] == ppo["score"] != one["score"]
    assert one["identities"]["five-crowns"] == one_each["identities"]["five-crowns"]
    assert one["identities"]["three-thirteen"] != one_each["identities"]["three-thirteen"]


def test_an_agent_that_cannot_play_the_second_game_is_refused_before_the_first(tmp_path):
    shutil.copy(WEIGHTS / "five-crowns.safetensors", tmp_path)
    with pytest.raises(AgentError, match=r"three-thirteen\.safetensors"):
        run_benchmark(str(tmp_path / "{game}.safetensors"), out=tmp_path / "out", **SMALL)
    assert not (tmp_path / "out" / "agent-1").exists()


def test_a_class_that_refuses_the_second_game_is_refused_before_the_first(tmp_path):
    (tmp_path / "bot.py").write_text(
        "from fivecrowns_env import AgentError\n"
        "from fivecrowns_env.agents.base import ManagedAgent\n"
        "class Bot(ManagedAgent):\n"
        "    def act(self, view): return view.legal_actions[0]\n"
        "    def check_rules(self, rules):\n"
        "        if rules.name != 'five-crowns': raise AgentError('only with crowns')\n"
    )
    with pytest.raises(AgentError, match=r"(?s)cannot start.*only with crowns"):
        run_benchmark(f"{tmp_path / 'bot.py'}:Bot", out=tmp_path / "out", **SMALL)
    assert not (tmp_path / "out" / "agent-1").exists()


def test_the_command_shows_faults_and_departures(faulty, tmp_path):
    sound = """if '"act"' in line and (view := __import__("json").loads(line)["view"])["seat"] == 3:
        print('{"action": "%s"}' % view["legal_actions"][0], flush=True)
    elif '"hello"'"""
    (tmp_path / "faulty.py").write_text(FAULTY_PROGRAM.replace("if '\"hello\"'", sound))
    flags = ["--deals", "1", "--seed", "7", "--workers", "1", "--out", str(tmp_path / "out")]
    text = (
        CliRunner()
        .invoke(application(), ["benchmark", faulty, *flags], catch_exceptions=False)
        .stdout
    )
    assert "had 20 faults" in text
    assert "nonsense" in text
    assert "--deals is 1, not 300." in text and "benchmark v2" in text and "seed 7" in text
    cost = np.mean([protocol.fault_cost(fc.Rules.preset(game)) for game in protocol.CRITICS])
    assert cost == 88 * (50 + 15) / 2
    as_played = []
    for row in protocol.ROWS:
        with open_results(tmp_path / "out" / "agent-1" / row.name) as store:
            (outcomes,) = store.windows()
        as_played.append(margins(outcomes)[outcomes["entrant"] == 0].mean())
    score = float(text.split(" points a game")[0].split()[-2])
    assert score == pytest.approx(np.mean(as_played) - cost * 7 / 8, abs=50)


def test_only_the_protocols_own_settings_are_no_departure(monkeypatch):
    monkeypatch.setitem(protocol.SETTINGS, "deals", 1)
    assert run_benchmark("greedy", deals=1, workers=1, startup_seconds=60)["departures"] == []
    assert run_benchmark("greedy", deals=1, workers=1, move_seconds=60)["departures"] == [
        "move_seconds"
    ]


def test_an_edit_between_rows_stops_the_run(tmp_path):
    model = shutil.copy(WEIGHTS / "five-crowns.safetensors", tmp_path)

    class Editor(Watcher):
        def progress(self, share, _):
            if share == 1 / 8:  # the first row has ended
                shutil.copy(WEIGHTS / "master-five-crowns.safetensors", model)

    with pytest.raises(FileError, match="changed while"):
        play_benchmark(benchmark_settings(model, deals=1, workers=1), Editor())


@pytest.mark.parametrize(
    ("specs", "keys", "cause"),
    [
        ([], {}, "at least 1"),
        ("greedy", {"rules": "three-thirteen"}, "unknown setting 'rules'"),
        ("greedy", {"deals": 0}, "deals should be"),
        (["greedy", "exprt"], {}, "Did you mean 'expert'"),
    ],
)
def test_bad_input_is_refused(specs, keys, cause):
    with pytest.raises(FiveCrownsError, match=cause):
        run_benchmark(specs, **keys)


@pytest.mark.parametrize(
    ("seeds", "spread", "shared", "most"),
    [(1, 0, 0, 0.975), (3, 20, 0.5, 0.975), (2, 1, 0.5, 1), (5, 0, 1, 0.975), (5, 0.3, 0, 1)],
)
def test_the_interval_covers_the_methods_true_score(seeds, spread, shared, most):
    """`shared` is the share of a deal's variance that is the same for every seed."""
    dice, trials, deals = np.random.default_rng(0), 1000, 30
    truths, widths = np.linspace(-9, 9, 8)[:, None], np.linspace(4, 12, 8)[:, None]
    noise = shared**0.5 * dice.normal(size=(trials, 1, 8, deals))
    noise = noise + (1 - shared) ** 0.5 * dice.normal(size=(trials, seeds, 8, deals))
    margins = truths + spread * dice.normal(size=(trials, seeds, 1, 1)) + widths * noise
    reaches = stats.t.ppf(0.975, deals - 1) * stats.sem(margins, axis=-1)
    covered = 0
    for trial in np.stack([margins.mean(axis=-1), reaches], axis=-1).tolist():
        score = over_seeds([over_rows([Reading(*r) for r in own]) for own in trial]).figure()
        covered += score.low <= 0 <= score.high
    assert 0.935 <= covered / trials <= most


def test_the_citation_names_this_release():
    assert f"\nversion: {fc.__version__}\n" in (ROOT / "CITATION.cff").read_text()


def test_a_refused_benchmark_leaves_its_folder_free(tmp_path):
    for seed in (1, 2):
        with pytest.raises(fc.AgentError, match="greedy"):
            run_benchmark("gredy", seed=seed, out=tmp_path)
