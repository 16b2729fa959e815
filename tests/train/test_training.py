import json
import re
import runpy
import shutil
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
import torch
from helpers import COMMAND, ROOT, SAMPLES, cli, contents, positions, train_in, wait_until
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN

import fivecrowns_env as fc
from fivecrowns_env.agents import SB3Agent, make_agent
from fivecrowns_env.agents.networks.model_file import read_model
from fivecrowns_env.agents.networks.tensor_file import read_tensors, write_tensors
from fivecrowns_env.eval import run_tournament
from fivecrowns_env.train import CardPolicy, make_vec_env, save_policy

TINY = SAMPLES / "training-v1.toml"
MODEL = SAMPLES / "training-v1" / "model.safetensors"


def train(folder, config=TINY, **flags):
    return train_in(folder, config, **{"seed": 0} | flags)


def test_a_short_run_learns_to_beat_greedy(tmp_path):
    curve = train(
        tmp_path, None, steps=150_000, tables=1024, evaluations=2, eval_deals=50, threads=1
    ).curve
    assert curve[0].win_rate < 0.3
    best = run_tournament(agents=[f"{tmp_path}/model.safetensors", "greedy"], deals=200, workers=1)[
        "agents"
    ][0]
    assert best["name"] != "greedy" and best["win_rate_ci"][0] > 0.6
    assert (tmp_path / "learning-curve.png").read_bytes().startswith(b"\x89PNG")
    assert b"greedy/win_rate" in next((tmp_path / "tensorboard").iterdir()).read_bytes()


@pytest.mark.parametrize("declare", ["auto", "manual"])
def test_the_compiled_network_agrees_with_torch(tmp_path, declare):
    rules = fc.Rules.preset(rounds=[3, 7, 13], declare=declare)
    model = MaskablePPO(CardPolicy, make_vec_env(2, rules=rules), n_steps=32, seed=0, device="cpu")
    for parameter in model.policy.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    save_policy(model, tmp_path / "model.safetensors", rules)
    model.save(tmp_path / "model.zip")
    compiled = make_agent(f"{tmp_path}/model.safetensors")
    adapted = SB3Agent(MaskablePPO.load(tmp_path / "model.zip", device="cpu"))
    for game in positions(fc.Game(rules, 3), greediness=0.9):
        view = game.view()
        assert compiled.act(view) == adapted.act(view)


def test_the_adapter_masks_a_dqn():
    agent = SB3Agent(DQN("MlpPolicy", make_vec_env(1, encoding="raw-v1"), buffer_size=1))
    for game in positions(fc.Game(fc.Rules.preset(rounds=[5]))):
        assert agent.act(game.view()) in game.view().legal_actions


def test_a_killed_run_carries_on(tmp_path):
    arguments = ["train", str(TINY), "--out", str(tmp_path), "--steps", "20000"]
    checkpoint = tmp_path / "checkpoint.safetensors"

    def progress():
        return json.loads(read_tensors(checkpoint, "fivecrowns-checkpoint", "2")[1]["progress"])

    with subprocess.Popen([*COMMAND, *arguments]) as run:
        wait_until(checkpoint.exists)
        run.kill()
    before = progress()
    cli(*arguments)
    assert before["steps"] < 20_000 <= progress()["steps"] < 21_000
    assert progress()["curve"][: len(before["curve"])] == before["curve"]


def test_a_version_one_run_carries_on_and_another_is_refused(tmp_path):
    out = shutil.copytree(SAMPLES / "training-v1", tmp_path / "out")
    before = contents(out)
    with pytest.raises(fc.FileError, match="different training"):
        train(out, seed=9)
    assert contents(out) == before
    done = read_model(MODEL).training["steps"]
    train(out, steps=done)
    assert read_model(out / MODEL.name).network == read_model(MODEL).network
    assert train(out, steps=done + 1).steps == done + 256
    assert read_model(out / MODEL.name).network != read_model(MODEL).network


@pytest.mark.parametrize(
    "flags",
    [
        {"opponents": ["self"], "players": [4, 2], "rules": "three-thirteen"},
        {
            "opponents": ["mcts:simulations=1", "self"],
            "tables": 4,
            "episodes": "game",
            "reward": "win",
        },
    ],
)
def test_other_tables_train_reproducibly(tmp_path, flags):
    for name in "ab":
        train(tmp_path / name, **flags)
    assert (
        read_model(tmp_path / "a" / MODEL.name).network
        == read_model(tmp_path / "b" / MODEL.name).network
    )


def test_a_run_can_start_from_a_model(tmp_path):
    train(tmp_path, start_from=str(MODEL), learning_rate=1e-9, seed=3)
    before, after = read_model(MODEL).network, read_model(tmp_path / MODEL.name).network
    assert all(np.allclose(before[name], after[name], atol=1e-6) for name in before.dtype.names)


def test_a_damaged_or_mismatched_model_is_refused(tmp_path):
    path, content = tmp_path / "model.safetensors", MODEL.read_bytes()
    tensors, header = read_tensors(MODEL, "fivecrowns-policy", "1")
    spoilers = {
        "damaged": lambda: path.write_bytes(content[:-9]),
        "checksum": lambda: path.write_bytes(content[:-9] + b"123456789"),
        "not a fivecrowns-policy": lambda: safetensors.numpy.save_file(tensors, path),
        "Upgrade": lambda: write_tensors(path, tensors, header | {"version": "3"}),
        "encoding 'raw-v9'": lambda: write_tensors(path, tensors, header | {"encoding": "raw-v9"}),
        "no tensor": lambda: write_tensors(path, tensors, header | {"encoding": "raw-v1"}),
        "shape": lambda: write_tensors(path, tensors | {"row_bias": np.zeros(3)}, header),
    }
    for message, spoil in spoilers.items():
        spoil()
        with pytest.raises(fc.FileError, match=message):
            make_agent(str(path))
    with pytest.raises(fc.AgentError, match="trained for five-crowns"):
        run_tournament(agents=[str(MODEL)], rules="three-thirteen")


def run_example(name, folder):
    command = [sys.executable, ROOT / "examples" / name]
    output = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert output.returncode == 0, output.stderr
    return output.stdout


@pytest.mark.slow
def test_the_sb3_example_beats_its_untrained_self(tmp_path):
    assert (
        float(re.match(r"trained: margin \S+ \[(\S+),", run_example("sb3_ppo.py", tmp_path))[1]) > 0
    )


@pytest.mark.slow
def test_the_self_play_example_learns(tmp_path):
    before, after = (
        float(line.split()[-1]) for line in run_example("selfplay.py", tmp_path).splitlines()
    )
    assert after > max(before + 10, -2)


def test_the_masked_dqn_example_learns_to_beat_greedy(capsys):
    runpy.run_path(str(ROOT / "examples" / "masked_dqn.py"))["main"](20_000)
    before, after = re.findall(r"\[(\S+), (\S+)\]", capsys.readouterr().out)
    assert float(before[1]) < 0 and float(after[0]) > 2


@pytest.mark.slow
def test_the_hand_written_example_beats_greedy():
    spec = f"{ROOT}/examples/my_bot.py:MyBot"
    best = run_tournament(agents=[spec, "greedy"], deals=30, workers=1)["agents"][0]
    assert (best["name"], best["faults"]) == (spec, 0) and best["margin_ci"][0] > 0
