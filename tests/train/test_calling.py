import json
import shutil
from pathlib import Path

import pytest
import torch
from helpers import SAMPLES, cli, needs_gloo

import fivecrowns_env as fc
from fivecrowns_env.agents.networks.model_file import read_model
from fivecrowns_env.agents.networks.tensor_file import read_tensors
from fivecrowns_env.app.commands.train import train as train_command
from fivecrowns_env.train import train
from fivecrowns_env.train.assignments import parse_assignments
from fivecrowns_env.train.config import training_settings

TINY = SAMPLES / "training-v1.toml"
ONE_UPDATE = {"steps": 1, "evaluations": 1}


def curve(folder):
    _, header = read_tensors(folder / "checkpoint.safetensors", "fivecrowns-checkpoint", "2")
    return json.loads(header["progress"])["curve"]


@needs_gloo
def test_python_and_the_command_make_the_same_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    threads = torch.get_num_threads()
    keys = {"rules": {"rounds": [5]}, "opponents": ("expert", "self"), "threads": threads + 1}
    first = train(TINY, entropy=0.5, **keys, **ONE_UPDATE)
    assert first == Path("runs/train-1/model.safetensors")
    assert torch.get_num_threads() == threads
    settings = ["rules.rounds=[5]", "opponents=[expert,self]", "entropy=0.5", "evaluations=1"]
    train_command(out="b", config=str(TINY), steps=1, threads=threads + 1, assignments=settings)
    assert read_model(first).network == read_model("b/model.safetensors").network

    with pytest.raises(fc.AgentError, match="nobody"):
        train(TINY, eval_opponent="nobody")
    second = train(TINY, start_from=first, **ONE_UPDATE)
    assert second == Path("runs/train-2/model.safetensors")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3e-4", 3e-4),
        ("true", True),
        ("game", "game"),
        ('"7"', "7"),
        ("[3, 4]", [3, 4]),
        ('["a,b", "self"]', ["a,b", "self"]),
        ("[runs/a/model.safetensors, self]", ["runs/a/model.safetensors", "self"]),
        ("{rounds=[3]}", {"rounds": [3]}),
        ("mcts:simulations=4", "mcts:simulations=4"),
        (r"C:\new\model.safetensors", r"C:\new\model.safetensors"),
    ],
)
def test_a_value_is_toml_or_a_bare_word(text, value):
    assert parse_assignments(["key=0", f"key={text}"]) == {"key": value}


@pytest.mark.parametrize("rules", ["three-thirteen", {"preset": "three-thirteen"}, "rules-short"])
def test_a_dotted_key_changes_one_rule(rules):
    before = training_settings(rules=rules).rules.to_dict()
    after = training_settings(**{"rules.max_turns": 7, "rules": rules}).rules.to_dict()
    assert after == before | {"max_turns": 7}


@pytest.mark.parametrize(
    ("assignments", "message"),
    [
        (["tables"], "KEY=VALUE"),
        (["=3"], "KEY=VALUE"),
        (["rules.rounds=[3,"], "rules.rounds: .* not a TOML value"),
        (["tabels=3"], "setting 'tabels'.*tables"),
        (["config=x"], "setting 'config'"),
        (["tables=many"], "tables should be a valid integer, not 'many'"),
        (["rules.round=[3]"], "rule 'round'"),
        (["tables.count=3"], "only rules has parts"),
        (["seed=2"], "seed is given twice"),
        (["eval_opponent=self"], "a fixed agent"),
        (["encoding=history-v1"], "no network for history-v1"),
        (["encoding=raw"], "encoding 'raw'"),
        (["encoding=raw-v1", "learner=guided"], "guided learner takes no encoding"),
    ],
)
def test_a_bad_setting_is_refused_before_any_file_is_made(tmp_path, assignments, message):
    with pytest.raises(fc.FiveCrownsError, match=message):
        train_command(out=tmp_path / "out", seed=1, assignments=assignments)
    assert not (tmp_path / "out").exists()


def test_the_flags_reach_the_settings(tmp_path):
    flags = ["--set", "learner=guided", "--set", "seed=1", "--encoding", "raw-v1"]
    assert "takes no encoding" in cli("train", "--out", tmp_path, *flags, status=2).stderr


def test_a_new_opponent_starts_a_new_line_of_the_curve(tmp_path, capsys):
    out = shutil.copytree(SAMPLES / "training-v1", tmp_path / "out")
    old, done = curve(out), curve(out)[-1]["steps"]
    for _ in range(2):  # the run is finished, so it is only measured, and only once
        train_command(
            out=out, config=str(TINY), eval_opponent="random", assignments=["eval_deals=30"]
        )
        assert "games against random" in capsys.readouterr().out
    train(TINY, out=out, steps=done + 1, eval_opponent="expert", eval_deals=30)
    kept, new = curve(out)[: len(old)], curve(out)[len(old) :]
    unknown = {"identity": None, "margin_ci": [None, None], "exploitability": None}
    assert kept == [point | {"opponent": "greedy"} | unknown for point in old]
    assert [(point["opponent"], point["steps"]) for point in new] == [
        ("random", done),
        ("expert", done),
        ("expert", done + 256),
    ]
    assert new[0]["margin"] > new[1]["margin"] + 10
    logged = b"".join(path.read_bytes() for path in (out / "tensorboard").iterdir())
    assert b"random/win_rate" in logged and b"expert/margin" in logged


def test_a_python_opponent_is_measured_against_until_it_makes_a_fault(tmp_path):
    bot = tmp_path / "bot.py"
    bot.write_text(
        "class Bot:\n"
        "    def __init__(self, works): self.works = works\n"
        "    def act(self, view): return view.legal_actions[0] if self.works else 1 / 0\n"
    )
    keys = {"out": tmp_path / "out", **ONE_UPDATE}
    with pytest.raises(fc.AgentError, match=r"faulted in every game .*ZeroDivisionError"):
        train(TINY, eval_opponent=f"{bot}:Bot:works=false", **keys)
    train(TINY, eval_opponent=f"{bot}:Bot:works=true", **keys)
    opponents = [point["opponent"] for point in curve(tmp_path / "out")]
    assert opponents == [f"{bot}:Bot:works=true"] * 2
