"""Which of the files handed in is the bot, and what a league calls and stores its entrants."""

import pytest
from helpers import lay_out
from mock_class import bot, notebook, zipped

import fivecrowns_env as fc
from fivecrowns_env.agents.outside.folders import Copy
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.agents.outside.processes.confinement import why_unconfinable
from fivecrowns_env.agents.outside.workspace import Confinement
from fivecrowns_env.eval import run_league
from fivecrowns_env.eval.check.loading import load_bot
from fivecrowns_env.eval.check.settings import CheckSettings
from fivecrowns_env.eval.classroom.field import league_field
from fivecrowns_env.eval.classroom.finding import find_bot
from fivecrowns_env.eval.classroom.settings import LeagueSettings

UUID = "3f2a9c1e-7b4d-4e8a-9c55-0d1e2f3a4b5c"
HEIR = "from base import Bot\nclass Mine(Bot):\n    pass"
ASSIGNED = "class Bot:\n    pass\nBot.act = lambda self, view: view.legal_actions[0]"


def found(files, confinement=None):
    contents = {name: text if isinstance(text, bytes) else text.encode() for name, text in files}
    bot_found = find_bot(Copy(contents), confinement, Limits())
    return bot_found.place + bot_found.spec.target


def field_of(folder, agents=(), **settings):
    settings = LeagueSettings(out=str(folder / "out"), agents=list(agents), trust=True, **settings)
    return league_field(folder / "class", settings)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"bot.toml": 'spec = "greedy"', "bot.py": bot(1)}, "greedy"),
        ({"bot.py": "?", "old.py": bot(1), "hw.zip": zipped({"bot.py": bot(2)})}, "bot.py"),
        ({"opponent.py": bot(1), "src/bot.py": bot(2)}, "src/bot.py"),
        ({"a/bot.py": bot(1), "b/bot.py": bot(1)}, "a/bot.py"),
        ({"hw.zip": zipped({"in.zip": zipped({"me.py": bot(1)})})}, "hw.zip/in.zip/me.py"),
        ({"hw.py": bot(1), "hw.ipynb": notebook(bot(1))}, "hw.py"),
        ({"base.py": bot(1), "mine.py": HEIR}, "mine.py"),
        ({"me.py": ASSIGNED, "run.py": "from me import Bot", "train.py": "1 / 0"}, "me.py"),
        ({"me.py": bot(1), "model.onnx": "", "settings.toml": "depth = 2"}, "me.py"),
        ({"train.py": "", "model.onnx": ""}, "model.onnx"),
        ({"train.py": "", "mine.onnx": ""}, "mine.onnx"),
        ({"mine.safetensors": "", "report.pdf": ""}, "mine.safetensors"),
        ({"main.py": "from src.me import Bot", "src/me.py": "import src\n" + bot(1)}, "main.py"),
        ({"hw.ipynb": notebook(ASSIGNED), "helper.py": ""}, "hw.ipynb"),
        ({"hw.ipynb": notebook("%%writefile me.py\n" + bot(1)), "me.py": bot(1)}, "me.py"),
    ],
)
def test_the_one_bot_is_found(files, expected):
    assert found(files.items()) == expected


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"one.py": bot(1), "two.py": ASSIGNED}, "2 bots in it: one.py, two.py"),
        ({"starter/bot.py": bot(1), "mine/src/bot.py": bot(2)}, "2 bots in it: mine/src/bot.py"),
        ({"me.py": "1 / 0\n" + bot(1), "helper.py": ""}, r"ZeroDivisionError.*me\.py, line 1"),
        ({"hw.ipynb": notebook("class Bot(Typo): pass"), "helper.py": ""}, "Cell 1.*NameError"),
        ({"hw.zip": zipped({"essay.pdf": ""})}, "no bot in it, only hw.zip, hw.zip/essay.pdf"),
    ],
)
def test_no_bot_is_guessed(files, cause):
    with pytest.raises(fc.AgentError, match=cause):
        found(files.items())


@pytest.mark.skipif(bool(why_unconfinable()), reason="entries cannot be confined here")
def test_a_file_is_confined_while_it_is_loaded(tmp_path):
    files = {"me.py": bot(1), "save.py": f"open({str(tmp_path / 'saved')!r}, 'w')"}
    assert found(files.items(), Confinement()) == "me.py"
    assert not (tmp_path / "saved").exists()


def test_check_and_league_take_the_same_file(tmp_path):
    files = {"hw/bot.py": bot(1), "hw/old.py": bot(2), "opponent.py": bot(3)}
    folder = "class/Ann_1_assignsubmission_file"
    lay_out(tmp_path, {f"{folder}/{name}": text for name, text in files.items()})
    (tmp_path / "hw.zip").write_bytes(zipped(files))
    (entrant,) = field_of(tmp_path).entrants
    for path in (folder, "hw.zip"):
        entry = load_bot(str(tmp_path / path), CheckSettings(trust=True)).entry
        assert entry.place.spec == entrant.place.spec
        assert (entry.copy.path / "bot.py").read_text() == bot(1)


def test_a_baseline_is_shown_without_its_options_and_keeps_its_slot(tmp_path):
    lay_out(tmp_path, {"class/mcts.py": bot(1)})
    names = {
        "expert:defence=false": "expert (2)",
        "expert": "expert",
        "mcts:simulations=2": "mcts (2)",
        "private/solution.py:Bot:key=hush": "solution.py:Bot",
        "cmd:bin/node bot.js --key hush": "node",
        "http://bots.example.test/hush": "web bot",
    }
    field = field_of(tmp_path, names, limits={"node": 3, "http://bots.example.test/hush": 4})
    assert field.baselines == list(names.values())
    assert {entrant.slot: entrant.name for entrant in field.entrants} == names | {"mcts": "mcts"}
    limits = {entrant.name: entrant.own_limit for entrant in field.entrants if entrant.own_limit}
    assert limits == {"node": 3, "web bot": 4}


@pytest.mark.parametrize(
    ("files", "digest"),
    [
        ({"hw.ipynb": notebook("%pip install x", bot(1), "W = 3", "print(1)")}, "7f60ae6118b43267"),
        ({"hw.ipynb": notebook("%%writefile bot.py\n" + bot(2))}, "dbfde8628766dc90"),
        ({f"bot-{UUID}.py": bot(1), "w-1.pth.tar": "x"}, "e9f68ee0f3012cb3"),
    ],
    ids=["notebook", "written file", "renamed by Canvas"],
)
def test_an_entry_is_known_by_the_digest_that_bfb0bb5_stored(tmp_path, files, digest):
    lay_out(tmp_path, {f"class/lee_1_500_{name}": text for name, text in files.items()})
    (entrant,) = field_of(tmp_path).entrants
    assert digest in entrant.former_identities


def test_a_notebook_that_python_cannot_print_does_not_stop_the_class(tmp_path):
    huge = "T = 0x" + "f" * 4000
    lay_out(tmp_path, {"class/hw.ipynb": notebook(huge, bot(1))})
    assert [entrant.name for entrant in field_of(tmp_path).entrants] == ["hw.ipynb"]


def test_a_repository_in_the_place_of_public_is_refused_before_anything_is_done(tmp_path):
    lay_out(tmp_path, {"class/ann.py": bot(1), "out/public/.git/HEAD": ""})
    with pytest.raises(fc.FileError, match="Git repository"):
        run_league(tmp_path / "class", tmp_path / "out", ["greedy"])
