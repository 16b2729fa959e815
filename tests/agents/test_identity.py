import shutil
import sys
from pathlib import Path

import pytest
from helpers import SAMPLES, lay_out

import fivecrowns_env as fc
from fivecrowns_env.agents import specs
from fivecrowns_env.agents.networks.model_file import read_model, write_model
from fivecrowns_env.agents.outside import identity
from fivecrowns_env.agents.outside.identity import identify

MODEL = SAMPLES / "training-v1" / "model.safetensors"
BOT = """
import helper

class Bot:
    def act(self, view):
        from parts import late
"""
CODE = ["bot.py", "helper.py", "deep.py", "parts/__init__.py", "parts/late.py", "parts/last.py"]


def noticed(spec, names):
    """The files whose edit changes the identity."""
    first, changed = digest(spec), []
    for path in map(Path, names):
        before = path.read_text()
        path.write_text(before + "\n# edited")
        if digest(spec) != first:
            changed.append(path.as_posix())
        path.write_text(before)
    return changed


def digest(spec, preset="five-crowns"):
    return identify(spec, fc.Rules.from_dict({"preset": preset})).digest


def test_a_class_is_its_modules_and_named_files_wherever_it_lies(tmp_path, monkeypatch):
    sources = {"bot.py": BOT, "helper.py": "import deep", "parts/late.py": "from . import last"}
    used, unused = [*CODE, "book.json"], ["unused.py", "cache.bin"]
    lay_out(tmp_path / "a", dict.fromkeys(used + unused, "") | sources)
    monkeypatch.chdir(tmp_path / "a")
    first = digest(spec := "bot.py:Bot:book=book.json,depth=2")
    assert noticed(spec, used + unused) == used
    monkeypatch.chdir(tmp_path)
    shutil.move("a", "b")
    assert digest("b/bot.py:Bot: depth = 2,book=b/book.json") == first


@pytest.mark.parametrize("python", ["env/python.exe", "env/python3.12"])
def test_a_python_of_the_users_own_is_not_taken_for_the_script(tmp_path, monkeypatch, python):
    lay_out(tmp_path, {python: "", "real.py": "import helper", "helper.py": ""})
    monkeypatch.chdir(tmp_path)
    assert noticed(f"cmd:{python} real.py", ["helper.py"]) == ["helper.py"]


def test_a_program_is_the_files_that_its_command_names(tmp_path, monkeypatch):
    used = ["real.py", "helper.py", "weights.bin", "log_reg.json"]
    lay_out(tmp_path, dict.fromkeys([*used, "other.txt"], "") | {"real.py": "import helper"})
    monkeypatch.chdir(tmp_path)
    spec = f"cmd:{sys.executable} real.py weights.bin --w=log_reg.json"
    assert noticed(spec, [*used, "other.txt"]) == used


def test_a_folder_is_all_its_files(tmp_path, monkeypatch):
    used = ["mine/bot.py", "mine/run.log", *(f"mine/nets/{n}.bin" for n in range(1002))]
    unused = ["mine/.git/index", "mine/__pycache__/bot.pyc", "mine/out/results.sqlite"]
    lay_out(tmp_path, dict.fromkeys(used + unused, ""))
    monkeypatch.chdir(tmp_path)
    some = [*used[:2], "mine/nets/999.bin"]
    assert noticed("mine", some + unused) == some


@pytest.mark.parametrize(
    ("spec", "released_digest"),
    [
        ("greedy", "2330e90647ae4d9c"),
        ("sub/b.py:w=w.bin", "e5347a48bad7e07d"),
        ("cmd:/usr/bin/node js/bot.js", "e0e7c34492799ba4"),
        ("js", "1ef75cbb038ac2d1"),
        ("net.onnx", "1ed2eb152db6ea99"),
        ("http://u:p@127.0.0.1:1/a?key=1", "dfa9489714c2353d"),
    ],
)
def test_an_untouched_bot_has_the_digest_that_stored_runs_know(
    tmp_path, monkeypatch, spec, released_digest
):
    files = {
        "sub/b.py": "import c",
        "sub/c.py": "",
        "sub/w.bin": "2",
        "js/bot.toml": 'spec = "cmd:node bot.js"',
        "js/bot.js": "",
        "net.onnx": "no model",
    }
    lay_out(tmp_path, files)
    monkeypatch.chdir(tmp_path)
    assert digest(spec) == released_digest


def test_a_model_is_its_weights(tmp_path):
    model = read_model(MODEL)
    write_model(tmp_path / "same.safetensors", model._replace(training={"seconds": 99}))
    model.network[model.network.dtype.names[0]] += 1
    write_model(tmp_path / "other.safetensors", model)
    same, other = (digest(f"{tmp_path}/{name}.safetensors") for name in ("same", "other"))
    assert digest(str(MODEL)) == same != other


def test_saving_a_model_again_leaves_its_bytes(tmp_path):
    copy, model = shutil.copy(MODEL, tmp_path / "model.safetensors"), read_model(MODEL)
    write_model(copy, model._replace(training=model.training | {"a newer setting": 1}))
    assert copy.read_bytes() == MODEL.read_bytes()
    write_model(copy, model._replace(training=model.training | {"steps": 1}))
    assert read_model(copy).training["steps"] == 1


def test_a_built_in_is_its_options_version_and_weights(tmp_path, monkeypatch):
    assert digest("mcts:simulations=9,guesses=2") == digest(" mcts: guesses = 2, simulations=9")
    assert digest("mcts:guesses=4") == digest("mcts") != digest("mcts:guesses=2")
    assert digest("ppo") != digest("ppo", "three-thirteen")
    before = {name: digest(name) for name in ("greedy", "expert", "mcts", "champion", "ppo")}
    monkeypatch.setattr(specs.built_in_class("expert"), "version", 99)
    monkeypatch.setattr(identity, "WEIGHTS", shutil.copytree(identity.WEIGHTS, tmp_path / "w"))
    shutil.copy(MODEL, tmp_path / "w" / "five-crowns.safetensors")
    shutil.copy(MODEL, tmp_path / "w" / "master-five-crowns.safetensors")
    assert [name for name in before if digest(name) == before[name]] == ["greedy", "mcts"]
    monkeypatch.setattr(identity.typical_player, "weights_file", lambda preset: MODEL)
    assert [name for name in before if digest(name) == before[name]] == ["greedy"]


def test_every_shipped_weights_file_is_declared():
    presets = fc.rules.FULL_GAMES
    names = {name for agent in specs.BUILT_IN for name in specs.built_in_class(agent).weights}
    names = {f"{name}.safetensors" for name in names}
    declared = {name.format(preset=preset) for name in names for preset in presets}
    assert declared == {path.name for path in identity.WEIGHTS.iterdir()}


@pytest.mark.parametrize("other", ["http://127.0.0.1:1/b", "greedy"])
def test_a_web_bot_is_its_address(other):
    assert digest("http://127.0.0.1:1/a") != digest(other)


def test_an_upgrade_of_a_built_in_agent_is_not_its_users_change():
    present = identify("mcts:simulations=9", fc.Rules())
    earlier = present.parts | {"version": 1, "weights gone.safetensors": "sha256:0"}
    assert "version was 1" in present.change_since(earlier)
    assert present.change_besides_upgrades(earlier) is None
    assert "simulations" in present.change_besides_upgrades(earlier | {"option simulations": 8})
    assert present.change_besides_upgrades(identify("champion:simulations=9", fc.Rules()).parts)
