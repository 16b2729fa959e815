import hashlib
import json
import shutil
import sys

import pytest
from helpers import SAMPLES, contents, without_timing

import fivecrowns_env as fc
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.agents import identity
from fivecrowns_env.agents.networks.model_file import read_model, write_model
from fivecrowns_env.eval import compare, run_tournament
from fivecrowns_env.eval.comparison import play_comparison
from fivecrowns_env.eval.play.watcher import Watcher
from fivecrowns_env.eval.runs.settings import tournament_settings
from fivecrowns_env.eval.tournament import _check_names, open_results, play_tournament
from fivecrowns_env.train.config import training_settings

MODEL = SAMPLES / "training-v1" / "model.safetensors"
QUICK = {"rules": {"rounds": [3]}, "workers": 1}
RELEASED = {"rules": {"rounds": [3, 6]}, "seed": 11, "workers": 1, "out": "out"}
PROGRAM = """
import json, sys
import helper
for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "hello":
        print('{"protocol": 1}', flush=True)
    elif message["type"] == "act":
        print(message["view"]["hand"], file=open(sys.argv[1], "a"))
        print(json.dumps({"action": message["view"]["legal_actions"][helper.PICK]}), flush=True)
"""
BOT = f"cmd:{sys.executable} program.py hands.txt"


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "helper.py").write_text("PICK = 0")
    monkeypatch.chdir(tmp_path)


def run(spec, deals):
    return run_tournament(agents=[spec, "greedy"], deals=deals, out="out", **QUICK)


def identities(results):
    return {agent["name"]: agent["identity"] for agent in results["agents"]}


def test_an_edited_helper_is_named_and_the_bots_own_output_is_no_change(tmp_path):
    first = run(BOT, 1)
    assert (tmp_path / "hands.txt").exists()
    assert identities(run(BOT, 2)) == identities(first)
    (tmp_path / "helper.py").write_text("PICK = -1")
    before = contents(tmp_path / "out")
    for deals in (2, 3):
        with pytest.raises(fc.FileError, match=r"is not the agent .* helper\.py has changed"):
            run(BOT, deals)
    assert contents(tmp_path / "out") == before
    (tmp_path / "helper.py").write_text("PICK = 0")
    assert run(BOT, 3)["games"] == 6


def test_a_class_is_refused_for_a_file_that_it_opens(tmp_path):
    (tmp_path / "bot.py").write_text(
        "class Bot:\n def __init__(s): s.pick = int(open('pi' + 'ck').read())\n"
        " def act(s, view): return view.legal_actions[s.pick]"
    )
    (tmp_path / "pick").write_text("0")
    run("bot.py:Bot", 1)
    (tmp_path / "pick").write_text("-1")
    with pytest.raises(fc.FileError, match="pick has changed"):
        run("bot.py:Bot", 2)


@pytest.mark.parametrize("command", ["tournament", "compare"])
def test_games_after_an_edit_do_not_count(tmp_path, command):
    class Editor(Watcher):
        counted = 0

        def progress(self, games_done, games):
            self.counted = games_done
            if games_done:
                (tmp_path / "helper.py").write_text("PICK = -1")

    editor, out = Editor(), "out" if command == "tournament" else None
    settings = tournament_settings(agents=[BOT, "greedy"], deals=3, out=out, **QUICK)
    with pytest.raises(fc.FileError, match=r"helper\.py changed while"):
        play_tournament(settings, editor) if out else play_comparison(settings, 3, 0.1, 0.1, editor)
    assert editor.counted == 2
    if out:
        with open_results(tmp_path / out) as store:
            assert store.games_done() == 2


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
    with pytest.raises(fc.FileError, match="in the place of 'ppo'"):
        run("ppo", 3)


def test_options_may_be_reordered_but_not_changed():
    run("expert:risk=false,wilds=false", 1)
    assert run("expert: wilds=false, risk=false", 2)["games"] == 4
    with pytest.raises(fc.FileError, match="option wilds was False, and is now not given"):
        run("expert:risk=false", 3)


@pytest.mark.parametrize("stored_by", ["release 0.1", "this release"])
def test_a_folder_opens_but_does_not_extend_once_a_built_in_changes(
    tmp_path, monkeypatch, stored_by
):
    def with_version(version, deals):
        edition = identity.EDITIONS["mcts"]._replace(version=version)
        monkeypatch.setitem(identity.EDITIONS, "mcts", edition)
        return run_tournament(agents=["mcts", "greedy"], deals=deals, **RELEASED)

    if stored_by == "release 0.1":
        shutil.copytree(SAMPLES / "release-0.1" / "mcts-tournament", "out")
    before = without_timing(with_version(1, 2))
    with pytest.raises(fc.FileError, match=r"extended, because 'mcts' .* was 1, and is now 2"):
        with_version(2, 3)
    after = without_timing(with_version(2, 2))
    known = identities(before)["mcts"] if stored_by == "this release" else None
    assert identities(after)["mcts"] == known
    assert after["head_to_head"] == before["head_to_head"]
    with open_results(tmp_path / "out") as store:
        assert store.replay(3)[0].over


def test_a_released_folder_checks_what_it_recorded_and_then_gains_identities(tmp_path):
    shutil.copytree(SAMPLES / "release-0.1" / "files-tournament", "out")
    specs = json.loads((tmp_path / "out" / "tournament.json").read_text())["settings"]["specs"]
    for folder in ("bots", "models"):
        (tmp_path / folder).mkdir()
    shutil.copy(MODEL, "models")
    source = (SAMPLES / "release-0.1" / "user_bot.py").read_bytes()
    (tmp_path / "bots" / "user_bot.py").write_bytes(source + b"# edited")
    with pytest.raises(fc.FileError, match=r"bots/user_bot\.py has changed"):
        run_tournament(agents=specs, deals=3, **RELEASED)
    (tmp_path / "bots" / "user_bot.py").write_bytes(source)
    results = run_tournament(agents=specs, deals=3, **RELEASED)
    stored = json.loads((tmp_path / "out" / "tournament.json").read_text())["settings"]
    assert [each["digest"] for each in stored["identities"]] == [
        *map(identities(results).get, specs)
    ]


@pytest.mark.parametrize("key", ["opponents", "start_from"])
def test_training_does_not_carry_on_with_another_model(tmp_path, key):
    from fivecrowns_env.train.run import TrainingRun  # torch is slow to import

    def train(steps):
        flags = {key: "rival.safetensors", "steps": steps}
        settings = training_settings(SAMPLES / "training-v1.toml", **flags)
        return TrainingRun(settings, tmp_path / "out").run(lambda *_: None)

    model = read_model(shutil.copy(MODEL, "rival.safetensors"))
    train(1)
    model.network[model.network.dtype.names[0]] += 1
    write_model("rival.safetensors", model)
    with pytest.raises(fc.FileError, match=r"rival\.safetensors has changed"):
        train(1000)


def test_a_released_folder_extends_though_its_option_is_now_found_beside_the_config(tmp_path):
    source = (
        b"import pathlib\nclass B:\n def act(s, view): return view.legal_actions[0]\n"
        b" def __init__(s, weights): (pathlib.Path(__file__).parent / weights).read_text()"
    )
    (tmp_path / "set" / "other").mkdir(parents=True)
    for name in ("bot.py", "w.json", "other/w.json"):
        (tmp_path / "set" / name).write_bytes(source)
    manifest = tmp_path / "out" / "tournament.json"
    run("set/bot.py:B:weights=w.json", 1)
    stored = json.loads(manifest.read_text())
    del stored["settings"]["identities"]
    stored["settings"]["files"] = {"set/bot.py": hashlib.sha256(source).hexdigest()[:16]}
    manifest.write_text(json.dumps(stored))

    def extend(weights, deals):
        (tmp_path / "set" / "t.toml").write_text(f"agents = ['bot.py:B:{weights=!s}', 'greedy']")
        return run_tournament("set/t.toml", deals=deals, out="out", **QUICK)["games"]

    with pytest.raises(fc.FileError, match="in the place of"):
        extend("other/w.json", 2)
    assert [extend("w.json", deals) for deals in (2, 3)] == [4, 6]


def test_training_extends_though_an_opponents_option_is_now_found_beside_the_config(tmp_path):
    from fivecrowns_env.train.run import TrainingRun

    def train(weights, steps):
        flags = {"opponents": ["self", f"set/bot.py:B:weights={weights}"], "steps": steps}
        settings = training_settings(SAMPLES / "training-v1.toml", **flags)
        return TrainingRun(settings, tmp_path / "out").run(lambda *_: None).steps

    (tmp_path / "set").mkdir()
    for name in ("bot.py", "w.json"):
        (tmp_path / "set" / name).write_text(
            "class B:\n def __init__(s, weights): pass\n def act(s, v): return v.legal_actions[0]"
        )
    steps = train("w.json", 1)
    assert train(tmp_path / "set" / "w.json", steps + 1) > steps


def test_a_password_does_not_hide_a_change_of_names(tmp_path):
    settings = tournament_settings(agents=["http://me:secret@127.0.0.1:1/", "greedy"])
    stored = {"specs": without_passwords(settings.specs()), "names": ["another", "greedy"]}
    with pytest.raises(fc.FileError, match="its names are"):
        _check_names(tmp_path, stored, settings)
    _check_names(tmp_path, stored | {"names": without_passwords(settings.names())}, settings)


def test_a_configs_files_are_found_beside_it(tmp_path):
    (tmp_path / "my set").mkdir()
    for name in ("bot.sh", "bot.py", "w.bin", "m.safetensors", "helper.py", "fast"):
        (tmp_path / "my set" / name).touch()
    specs = ["cmd:./bot.sh w.bin --with=w.bin fast helper.py", "bot.py:Bot:book=w.bin,mode=fast"]
    (tmp_path / "my set" / "t.toml").write_text(f"agents = {json.dumps(specs)}")
    assert tournament_settings("my set/t.toml").specs() == [
        "cmd:'my set/bot.sh' 'my set/w.bin' '--with=my set/w.bin' fast helper.py",
        f"my set/bot.py:Bot:book={tmp_path}/my set/w.bin,mode=fast",
    ]
    (tmp_path / "my set" / "t.toml").write_text(
        'start_from = "m.safetensors"\nopponents = "cmd:./bot.sh"'
    )
    settings = training_settings("my set/t.toml")
    assert settings.start_from == "my set/m.safetensors"
    assert settings.opponents == ["cmd:'my set/bot.sh'"]
