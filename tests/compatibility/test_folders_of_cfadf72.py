"""Everything that cfadf72 stored. `said.json` has what that release itself reported."""

import json
import pickle
import tarfile

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from helpers import SAMPLES, contents

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.networks.critic import read_critic
from fivecrowns_env.eval import (
    export,
    run_benchmark,
    run_league,
    run_tournament,
    stored_games,
    tune,
)

SHORT = {"rounds": [3, 4], "max_turns": 8}
AS_PLAYED = ["games", "faults", "win_rate", "win_rate_ci", "margin", "margin_ci", "luck", "luck_ci"]


@pytest.fixture
def said(tmp_path, monkeypatch):
    with tarfile.open(SAMPLES / "cfadf72.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return json.loads((tmp_path / "said.json").read_text())


def games_in(folder, **keys):
    return [
        [g.number, list(g.names), list(g.game.totals), sorted(g.faults)]
        for g in stored_games(folder, **keys)
    ]


def assert_same_figures(new, old):
    before = {agent["name"]: agent for agent in old["agents"]}
    assert {agent["name"] for agent in new["agents"]} == before.keys()
    for agent in new["agents"]:
        for key in AS_PLAYED:
            assert agent[key] == pytest.approx(before[agent["name"]][key]), key
        faults = (
            [fault["actions"] for fault in each["first_faults"]]
            for each in (agent, before[agent["name"]])
        )
        assert next(faults) == next(faults)


@pytest.mark.parametrize("folder", ["shared", "fresh", "league"])
def test_its_games_are_read_and_nothing_is_written(said, folder):
    before = contents(folder)
    assert games_in(folder) == said[f"{folder} games"]
    assert contents(folder) == before


def test_a_tournament_gives_its_figures_and_extends(said):
    assert_same_figures(run_tournament(out="shared", workers=1), said["shared"])
    assert run_tournament(out="shared", deals=4, workers=1)["games"] == 48
    assert games_in("shared")[:36] == said["shared games"]


def test_a_league_carries_on_with_its_history(said):
    results = run_league("bots", "league", workers=1)
    assert results["games_played"] == 0
    assert_same_figures(results, said["league"])
    with open("league/history.csv") as history:
        assert len(history.readlines()) == 1 + 3 * 6
    assert games_in("league", run=1) != games_in("league") == said["league games"]
    with open("bots/bo/bot.toml", "w") as file:
        file.write('spec = "random"')  # as it was at first
    assert run_league("bots", "league", workers=1)["games_played"] == 0


@pytest.mark.parametrize("keys", [{"out": "benchmark", "deals": 2}, {"seed": 2718281, "deals": 2}])
@pytest.mark.slow
def test_the_benchmark_gives_the_same_digits(said, keys):
    results = run_benchmark("greedy", workers=1, **keys)
    assert results["benchmark"] == "v1"
    for new, old in zip(
        [results, *results["rows"]], [said["benchmark"], *said["benchmark"]["rows"]], strict=True
    ):
        for key in ("score", "score_ci", "margin", "win_rate_ci"):
            assert new[key] == pytest.approx(old[key], abs=1e-9)


def test_a_tuning_gives_its_result(said):
    result = tune("expert", trials=4, workers=1, out="tuning")
    assert result.items() >= said["tuning"].items()


def test_an_exploit_and_a_raw_training_give_their_results(said):
    from fivecrowns_env.train import exploit, train

    result = exploit("greedy", minutes=0.02, workers=1, threads=1, out="exploit")
    for key in ("steps", "deals", "played_margin"):  # the gain is over today's master
        assert result[key] == pytest.approx(said["exploit"][key])
    assert read_critic("exploit/training/critic.safetensors").size == 1
    before = make_agent("raw/model.safetensors").network
    assert make_agent(str(train(out="raw", steps=256, threads=1))).network == before
    assert make_agent(str(train(out="raw", steps=512, threads=1))).network != before


def test_its_exports_are_made_again(said, tmp_path):
    export("fresh", "again.csv")
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "seats.csv").read_bytes()
    export("fresh", "again.npz", encoding="history-v1")
    with np.load("decisions.npz") as old, np.load("again.npz") as new:
        assert all(np.array_equal(old[name], new[name]) for name in old)


def test_a_snapshot_a_spec_and_a_zip_open(said, tmp_path):
    from sb3_contrib import MaskablePPO

    saved, step = pickle.loads((tmp_path / "snapshot.pickle").read_bytes())
    np.testing.assert_array_equal(
        fc.BatchEnv(3, SHORT, 3).restore(saved).observation, step.observation
    )
    spec = EnvSpec.from_json((tmp_path / "spec.json").read_text())
    observation, _ = gymnasium.make(spec).reset(seed=0)
    np.testing.assert_array_equal(gymnasium.make_vec(spec, 1).reset(seed=0)[0][0], observation)
    assert MaskablePPO.load("card-policy.zip", device="cpu").predict(observation)[0] in range(68)


def test_an_exploit_of_an_imitated_class_gives_its_result(tmp_path, monkeypatch):
    from fivecrowns_env.train import exploit

    with tarfile.open(SAMPLES / "cfadf72-imitation.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    old = json.loads((tmp_path / "said.json").read_text())["exploit"]
    imitation = (tmp_path / "exploit" / "imitation.safetensors").read_bytes()
    result = exploit("steady.py:Bot", minutes=0.04, workers=1, threads=1, out="exploit")
    for key in ("steps", "deals", "margin", "margin_ci", "played_margin", "imitation"):
        assert result[key] == pytest.approx(old[key]), key
    assert (tmp_path / "exploit" / "imitation.safetensors").read_bytes() == imitation
