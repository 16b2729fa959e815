import shutil
import sys

import pytest
from helpers import SAMPLES

import fivecrowns_env as fc
from fivecrowns_env.agents import identity, specs
from fivecrowns_env.agents.identity import identify
from fivecrowns_env.agents.networks.model_file import read_model, write_model

MODEL = SAMPLES / "training-v1" / "model.safetensors"
BOT = """
import os
from pathlib import Path
import helper

HERE = Path(__file__).parent
MOVES = HERE / "moves.txt"

class Bot:
    def __init__(self, book, depth, notes):
        self.notes = notes
        (HERE / ("opened" + ".bin")).read_bytes()
        (HERE / ("started" + ".txt")).write_text(str(os.getpid()))

    def act(self, view):
        from parts import late
        (HERE / "data" / "named.csv").read_text()
        with open(MOVES, "a") as file, open(self.notes, "a") as notes:
            file.write("a move")

if __name__ == "__main__":
    print(open("unused.py").read())
"""
USED = ["bot.py", "helper.py", "deep.py", "parts/__init__.py", "parts/late.py", "parts/last.py"]
USED += ["opened.bin", "data/named.csv", "book.json", "moves.txt"]
UNUSED = ["notes.log", "started.txt", "unused.py"]
SPEC = "bot.py:Bot:book=book.json,depth=2,notes=notes.log"


def lay_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)


def noticed(found, folder, names):
    """The files whose edit changes the identity."""
    changed = []
    for name in names:
        before = (folder / name).read_text()
        (folder / name).write_text(before + "\n# edited")
        changed.append(found.edited_file())
        (folder / name).write_text(before)
    return [name for name in changed if name]


def digest(spec, preset="five-crowns"):
    return identify(spec, fc.Rules.from_dict({"preset": preset})).digest


def test_a_class_is_what_it_loads_and_names_wherever_it_lies(tmp_path, monkeypatch):
    sources = {"bot.py": BOT, "helper.py": "import deep", "parts/late.py": "from . import last"}
    lay_out(tmp_path / "a", dict.fromkeys(USED + UNUSED, "") | sources)
    monkeypatch.chdir(tmp_path / "a")
    found = identify(SPEC, fc.Rules())
    assert noticed(found, tmp_path / "a", USED + UNUSED) == USED
    shutil.move(tmp_path / "a", tmp_path / "b")
    monkeypatch.chdir(tmp_path)
    assert digest("b/bot.py:Bot: notes=notes.log, depth = 2,book=b/book.json") == found.digest


def test_a_program_is_its_scripts_and_file_arguments(tmp_path, monkeypatch):
    used = [
        "bot.sh",
        "real.py",
        "helper.py",
        "weights.bin",
        "log_reg.json",
        "errors.txt",
        "kept.txt",
    ]
    unused = ["run.log"]
    script = '#!/bin/sh\nexec python "$(dirname "$0")/real.py" "$@" 2>> errors.txt'
    lay_out(
        tmp_path, dict.fromkeys(used + unused, "") | {"bot.sh": script, "real.py": "import helper"}
    )
    monkeypatch.chdir(tmp_path)
    found = identify("cmd:./bot.sh weights.bin --w=log_reg.json -o kept.txt run.log", fc.Rules())
    assert noticed(found, tmp_path, used + unused) == used
    for command in ("real.py", "-m real"):
        found = identify(f"cmd:{sys.executable} {command}", fc.Rules())
        assert noticed(found, tmp_path, used) == ["real.py", "helper.py"]


def test_a_file_counts_though_the_source_could_write_it(tmp_path, monkeypatch):
    source = "W = 'w.json'\ndef train(w): json.dump(w, open(W, 'w'))\nw = helper.fetch(W)"
    lay_out(tmp_path, {"q.py": source, "w.json": ""})
    monkeypatch.chdir(tmp_path)
    found = identify(f"cmd:{sys.executable} q.py", fc.Rules())
    assert noticed(found, tmp_path, ["w.json"]) == ["w.json"]


@pytest.mark.parametrize("spec", ["cmd:./b.py --models nets", "b.py:B:dir=nets"])
def test_a_named_folder_is_its_first_files(tmp_path, monkeypatch, spec):
    def identified():
        return identify(spec, fc.Rules(), trace={"read": [], "written": [], "import_path": []})

    used = ["nets/a.bin", "nets/deep/b.bin"]
    unused = ["nets/run.log", "nets/.git/index", "nets/out/tournament.json"]
    lay_out(tmp_path, dict.fromkeys(["b.py", *used, *unused], ""))
    monkeypatch.chdir(tmp_path)
    found = identified()
    assert noticed(found, tmp_path, used + unused) == used
    (tmp_path / "nets" / "newer.bin").touch()
    assert identified().change_since(found.parts) == "nets/newer.bin is new to it"
    monkeypatch.setattr("fivecrowns_env.agents.bots.bot_files.MAX_FOLDER_FILES", 1)
    assert noticed(identified(), tmp_path, used) == used[:1]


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
    assert digest("mcts:guesses=8") == digest("mcts") != digest("mcts:guesses=2")
    assert digest("ppo") != digest("ppo", "three-thirteen")
    before = {name: digest(name) for name in ("greedy", "expert", "mcts", "champion", "ppo")}
    monkeypatch.setattr(specs.built_in_class("expert"), "version", 99)
    monkeypatch.setattr(identity, "WEIGHTS", shutil.copytree(identity.WEIGHTS, tmp_path / "w"))
    shutil.copy(MODEL, tmp_path / "w" / "five-crowns.safetensors")
    shutil.copy(MODEL, tmp_path / "w" / "master-five-crowns.safetensors")
    assert [name for name in before if digest(name) == before[name]] == ["greedy", "mcts"]


def test_every_shipped_weights_file_is_declared():
    presets = [fc.Rules.from_dict({"preset": name}).name for name in fc.rules.PRESETS]
    names = {name for agent in specs.BUILT_IN for name in specs.built_in_class(agent).weights}
    names = {f"{name}.safetensors" for name in names}
    declared = {name.format(preset=preset) for name in names for preset in presets}
    assert declared == {path.name for path in identity.WEIGHTS.iterdir()}


@pytest.mark.parametrize("other", ["http://127.0.0.1:1/b", "greedy"])
def test_a_web_bot_is_its_address(other):
    assert digest("http://127.0.0.1:1/a") != digest(other)
