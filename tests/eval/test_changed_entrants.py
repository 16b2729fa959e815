import json
import shutil
import sys

import pytest
from helpers import SAMPLES, contents, train_in

import fivecrowns_env as fc
from fivecrowns_env.agents.networks.model_file import read_model, write_model
from fivecrowns_env.agents.search.mcts import MctsAgent
from fivecrowns_env.eval import compare, run_tournament
from fivecrowns_env.eval.comparison import comparison_settings, play_comparison
from fivecrowns_env.eval.runs.storage.opening import open_results
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.tournament import (
    play_tournament,
    tournament_settings,
)
from fivecrowns_env.train.config import training_settings
from fivecrowns_env.train.progress import line_names

MODEL = SAMPLES / "training-v1" / "model.safetensors"
QUICK = {"rules": {"rounds": [3]}, "workers": 1, "seed": 0}
RELEASED = {"rules": {"rounds": [3, 6]}, "seed": 11, "workers": 1, "out": "out"}
PROGRAM = """
import json, sys
import helper
for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "hello":
        print('{"protocol": 1}', flush=True)
    elif message["type"] == "act":
        print(message["view"]["hand"], file=open("hands.txt", "a"))
        print(json.dumps({"action": message["view"]["legal_actions"][helper.PICK]}), flush=True)
"""
BOT = f"cmd:{sys.executable} program.py"


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "helper.py").write_text("PICK = 0")
    monkeypatch.chdir(tmp_path)


def run(spec, deals):
    return run_tournament(agents=[spec, "greedy"], deals=deals, out="out", **QUICK)


def identities(results):
    return {agent["name"]: agent["identity"] for agent in results["agents"]}


def test_an_edited_helper_is_a_change_and_the_bots_own_output_is_none(tmp_path):
    first = run(BOT, 1)
    assert identities(run(BOT, 2)) == identities(first)
    (tmp_path / "helper.py").write_text("PICK = -1")
    assert identities(run(BOT, 2)) != identities(first)


@pytest.mark.parametrize("command", ["tournament", "compare"])
def test_games_after_an_edit_do_not_count(tmp_path, command):
    class Editor(Watcher):
        def progress(self, *_):
            (tmp_path / "helper.py").write_text("PICK = -1")

    keys = QUICK | {"out": "out"}
    with pytest.raises(fc.FileError, match=r"helper\.py changed while"):
        if command == "tournament":
            play_tournament(tournament_settings(agents=[BOT, "greedy"], **keys), Editor())
        else:
            play_comparison(comparison_settings(BOT, "greedy", **keys), Editor())
    with open_results(tmp_path / "out") as store:
        assert store.games_done() == 0


def test_the_same_weights_extend_a_run_under_any_name(tmp_path):
    model = read_model(MODEL)
    first = run(str(MODEL), 1)
    write_model("again.safetensors", model._replace(training={"seconds": 1}))
    second = run("again.safetensors", 2)
    assert identities(second)["again.safetensors"] == identities(first)[str(MODEL)]
    verdict = compare("again.safetensors", "greedy", max_deals=1, **QUICK)
    assert verdict["identities"] == [
        identities(second)[verdict[key]] for key in ("first", "second")
    ]
    assert deals_stored() == 2


def deals_stored():
    with open_results("out") as store:
        return store.deals_stored()


def test_options_may_be_reordered_but_another_value_plays_again():
    run("expert:risk=false,wilds=false", 1)
    run("expert: wilds=false, risk=false", 2)
    assert deals_stored() == 2
    run("expert:risk=false", 2)
    assert deals_stored() == 4


def test_a_built_in_of_a_new_version_plays_again(monkeypatch):
    shutil.copytree(SAMPLES / "release-0.1" / "mcts-tournament", "out")
    with monkeypatch.context() as patch:
        patch.setattr(MctsAgent, "version", 1)
        run_tournament(deals=2, **RELEASED)
    assert deals_stored() == 2
    run_tournament(**RELEASED)
    assert deals_stored() == 4


def test_a_released_folder_knows_its_agents_by_what_it_recorded(tmp_path):
    shutil.copytree(SAMPLES / "release-0.1" / "files-tournament", "out")
    for folder in ("bots", "models"):
        (tmp_path / folder).mkdir()
    shutil.copy(MODEL, "models")
    source, stored = (SAMPLES / "release-0.1" / "user_bot.py").read_bytes(), deals_stored()
    (tmp_path / "bots" / "user_bot.py").write_bytes(source)
    run_tournament(deals=2, **RELEASED)
    assert deals_stored() == stored
    (tmp_path / "bots" / "user_bot.py").write_bytes(source + b"# edited")
    run_tournament(deals=2, **RELEASED)
    assert deals_stored() > stored


def change_weights(path):
    model = read_model(path)
    model.network[model.network.dtype.names[0]] += 1
    write_model(path, model)


@pytest.mark.parametrize("key", ["opponents", "start_from"])
def test_training_carries_on_with_the_same_model_under_any_name_and_with_no_other(key):
    def train(name, steps):
        return train_in("out", SAMPLES / "training-v1.toml", **{key: name, "steps": steps}).steps

    steps = train(shutil.copy(MODEL, "rival.safetensors"), 1)
    assert train("./rival.safetensors", steps + 1) > steps
    change_weights("rival.safetensors")
    with pytest.raises(fc.FileError, match=r"rival\.safetensors has changed"):
        train("./rival.safetensors", 1000)


def test_a_learning_curve_does_not_join_two_versions_of_its_opponent():
    keys = {"eval_opponent": shutil.copy(MODEL, "rival.safetensors"), "steps": 1}
    train_in("out", SAMPLES / "training-v1.toml", **keys)
    change_weights("rival.safetensors")
    names = line_names(train_in("out").curve)
    assert names == ["rival.safetensors"] * 2 + ["rival.safetensors (version 2)"]


def test_a_training_run_that_lost_its_checkpoint_is_refused(tmp_path):
    train_in("out", SAMPLES / "training-v1.toml", steps=1)
    (tmp_path / "out" / "checkpoint.safetensors").unlink()
    before = contents("out")
    with pytest.raises(fc.FileError, match=r"checkpoint\.safetensors is missing.*Restore"):
        train_in("out")
    assert contents("out") == before


def slashed(spec):
    return spec.replace("\\", "/")


def test_a_configs_files_are_found_beside_it(tmp_path):
    (tmp_path / "my set").mkdir()
    for name in ("bot.sh", "bot.py", "w.bin", "m.safetensors", "helper.py", "fast"):
        (tmp_path / "my set" / name).touch()
    specs = ["cmd:./bot.sh w.bin --with=w.bin fast helper.py", "bot.py:Bot:book=w.bin,mode=fast"]
    (tmp_path / "my set" / "t.toml").write_text(f"agents = {json.dumps(specs)}")
    assert [slashed(each.spec) for each in tournament_settings("my set/t.toml").agents] == [
        "cmd:'my set/bot.sh' 'my set/w.bin' '--with=my set/w.bin' fast helper.py",
        f"my set/bot.py:Bot:book={tmp_path.as_posix()}/my set/w.bin,mode=fast",
    ]
    (tmp_path / "my set" / "t.toml").write_text(
        'start_from = "m.safetensors"\nopponents = "cmd:./bot.sh"'
    )
    settings = training_settings("my set/t.toml")
    assert slashed(settings.start_from) == "my set/m.safetensors"
    assert list(map(slashed, settings.opponents)) == ["cmd:'my set/bot.sh'"]
