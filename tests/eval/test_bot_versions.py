"""A result never mixes two versions of a bot, and an untouched bot always carries on."""

import contextlib
import json
import os
import sqlite3
import sys
from pathlib import Path

import pytest
from helpers import lay_out

import fivecrowns_env as fc
from fivecrowns_env.agents.outside import files_beside
from fivecrowns_env.agents.outside.file_watch import FileWatch
from fivecrowns_env.agents.outside.workspace import located
from fivecrowns_env.eval import run_tournament, tune
from fivecrowns_env.eval.runs.storage.opening import open_results
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.tournament import play_tournament, tournament_settings

QUICK = {"rules": {"rounds": [7], "max_turns": 6}, "workers": 1, "seed": 0, "luck": False}
NEVER_REPEATS = """
import os, random

class Bot:
    def __init__(self):
        self.weights = open("weights.json").read(), open("nets/first.bin").read()

    def act(self, view):
        return random.SystemRandom().choice(view.legal_actions)
"""
WRITES_LOGS = (
    NEVER_REPEATS
    + """
    def reset(self, seed):
        for name in ("moves.log", f"process-{os.getpid()}.log"):
            with open(name, "a") as log:
                print(seed, file=log)
"""
)
REPEATS = """
class Bot:
    def __init__(self, book="weights.json"):
        self.book = book

    def act(self, view):
        return view.legal_actions[int(open(self.book).read())]
"""


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    lay_out(tmp_path, {"bot.py": NEVER_REPEATS, "weights.json": "0", "nets/first.bin": "0"})
    monkeypatch.chdir(tmp_path)


def bots_identity(rival="greedy", out="out", **choices):
    """Play, or carry on, and return the identity under which the bot's games are shown."""
    results = run_tournament(agents=["bot.py", rival], deals=2, out=out, **QUICK, **choices)
    return next(agent["identity"] for agent in results["agents"] if agent["name"] == "bot.py")


def deals_stored():
    with open_results("out") as store:
        return store.deals_stored()


def test_a_retrained_bot_that_never_repeats_itself_is_refused_until_the_user_chooses():
    first = bots_identity()
    Path("weights.json").write_text("1")
    with pytest.raises(fc.FileError, match=r"weights\.json\. .*--same-bot.*--changed-bot.*folder"):
        bots_identity()

    retrained = bots_identity(changed_bot=["bot.py"])
    assert retrained != first
    assert bots_identity() == retrained  # the choice was for that one run
    assert deals_stored() == 4

    Path("weights.json").write_text("0")
    assert bots_identity() == first

    Path("notes.txt").write_text("The first weights were better.")
    assert bots_identity(same_bot="bot.py") == first
    assert bots_identity() == first
    assert deals_stored() == 4


def test_new_and_removed_files_count_and_so_does_a_subfolder_that_the_bot_mentions():
    Path("old.bin").write_text("0")
    bots_identity()
    Path("old.bin").rename("new.bin")
    Path("nets/first.bin").write_text("1")
    with pytest.raises(fc.FileError, match=r"changed: nets/first\.bin, new\.bin, old\.bin\."):
        bots_identity()


@pytest.mark.parametrize("mentioned", ["weights.json", "nets/first.bin"])
def test_a_bot_that_repeats_itself_is_in_doubt_when_a_file_that_it_mentions_is_gone(mentioned):
    code = REPEATS.replace("int(open(self.book).read())", "0") + "NETS = f'nets/{0}.bin'\n"
    lay_out(Path(), {"bot.py": code, "notes.txt": ""})
    first = bots_identity()
    Path("notes.txt").unlink()
    assert bots_identity() == first
    Path(mentioned).unlink()
    with pytest.raises(fc.FileError, match=f"changed: {mentioned}"):
        bots_identity()


def test_an_untouched_bot_carries_on_among_its_own_logs_our_runs_and_other_entrants():
    lay_out(Path(), {"bot.py": WRITES_LOGS, "rival.py": REPEATS})
    first = bots_identity("rival.py")

    bots_identity(out="nets/another run")  # in which the bot writes more logs
    lay_out(Path(), {".hidden": "", "__pycache__/bot.pyc": "", "photos/cat.jpg": ""})
    Path("rival.py").write_text(REPEATS + "# edited")
    os.utime("weights.json", (0, 0))
    assert bots_identity("rival.py") == first
    assert bots_identity("greedy") == first


def test_a_misspelt_or_contradictory_choice_is_refused():
    with pytest.raises(fc.FiveCrownsError, match=r"unknown agent 'bott\.py'"):
        bots_identity(changed_bot=["bott.py"])
    with pytest.raises(fc.FiveCrownsError, match="cannot be both"):
        bots_identity(changed_bot=["bot.py"], same_bot=["bot.py"])


def forget_the_files_beside():
    """Make the folder as earlier releases left it."""
    with contextlib.closing(sqlite3.connect("out/results.sqlite")) as database:
        database.execute("DROP TABLE files_beside")


def test_an_older_folder_doubts_only_a_mentioned_file_that_is_newer_than_its_results():
    for name in ("bot.py", "weights.json", "nets/first.bin"):
        os.utime(name, (1_000, 1_000))
    first = bots_identity()
    forget_the_files_beside()
    Path("notes.txt").write_text("Upgraded today.")
    assert bots_identity() == first

    forget_the_files_beside()
    Path("weights.json").write_text("1")
    with pytest.raises(fc.FileError, match=r"changed: weights\.json\."):
        bots_identity()


def test_large_files_beside_a_bot_are_known_without_being_read(monkeypatch):
    monkeypatch.setattr(files_beside, "_MOST_HASHED_BYTES", 1_000)
    Path("film.mp4").write_bytes(bytes(2_000))

    def states():
        paths = files_beside.paths_beside(located("bot.py"), [Path("bot.py").absolute()])
        return files_beside.states_of(paths, accounted_for=())

    before = states()
    assert [name for name, state in before.items() if state.digest is None] == ["film.mp4"]
    Path("film.mp4").write_bytes(bytes(2_001))
    assert files_beside.changed_names(before, states()) == ["film.mp4"]


class Editor(Watcher):
    """Makes one edit, when the bots have been tried and the first games are about to begin."""

    def __init__(self, edit):
        self.edits = [edit]

    def progress(self, share, text):
        if "games" in text and self.edits:
            self.edits.pop()()


def play_while(edit, spec):
    settings = tournament_settings(agents=[spec, "greedy"], deals=12, out="out", **QUICK)
    play_tournament(settings, Editor(edit))


def rewrite():
    Path("weights.json").write_text("-1")


def rewrite_and_undo():
    rewrite()
    Path("weights.json").write_text("0")


def swap_and_swap_back():
    Path("weights.json").rename("aside.json")
    rewrite()
    Path("aside.json").replace("weights.json")


@pytest.mark.parametrize(
    "edit",
    [
        rewrite,
        rewrite_and_undo,
        pytest.param(
            swap_and_swap_back,
            marks=pytest.mark.skipif(sys.platform == "win32", reason="a move leaves no stamp"),
        ),
    ],
)
def test_an_options_file_that_changes_in_mid_run_stops_the_run(edit):
    Path("bot.py").write_text(REPEATS)
    deals_before_the_edit = []

    def count_and_edit():
        deals_before_the_edit.append(deals_stored())
        edit()

    with pytest.raises(fc.FileError, match=r"weights\.json changed while"):
        play_while(count_and_edit, "bot.py:book=weights.json")
    assert [deals_stored()] == deals_before_the_edit


def test_games_that_mix_two_versions_of_an_unnamed_file_never_count():
    Path("bot.py").write_text(REPEATS)
    with pytest.raises(fc.FileError, match=r"weights\.json changed while .* other moves"):
        play_while(rewrite, "bot.py")
    Path("weights.json").write_text("0")
    bots_identity()
    assert deals_stored() == 12 + 2


def test_the_games_that_a_bot_must_repeat_are_of_different_deals():
    Path("bot.py").write_text(REPEATS)
    run_tournament(agents=["bot.py", "greedy", "random"], deals=8, out="out", **QUICK)
    with contextlib.closing(sqlite3.connect("out/results.sqlite")) as database:
        ((games,),) = database.execute("SELECT games FROM witnesses")
    game_seeds = [game[1] for game in json.loads(games)]
    assert len(set(game_seeds)) == len(game_seeds) == 8


def test_a_watch_on_a_bots_folder_sees_new_files_but_not_the_run_that_is_kept_there():
    watch = FileWatch()
    watch.add_folder(Path.cwd())
    lay_out(Path("tuned"), {".lock": "", "tuning.json": "{}", "stages/first.json": "{}"})
    assert watch.edited_file() is None
    Path("nets/second.bin").write_text("0")
    assert watch.edited_file() == Path.cwd() / "nets" / "second.bin"


def tune_the_bot(**choices):
    keys = QUICK | {"against": "greedy", "trials": 2, "deals": 2, "out": "out"}
    return tune("bot.py", {"x": (0, 1)}, **keys, **choices)["best"]


def test_tuning_refuses_a_retrained_bot_that_never_repeats_itself_unless_it_is_the_same():
    Path("bot.py").write_text(WRITES_LOGS.replace("__init__(self)", "__init__(self, x=0)"))
    best = tune_the_bot()
    Path("weights.json").write_text("1")
    with pytest.raises(fc.FileError, match=r"changed: weights\.json\. .*--same-bot.*another --out"):
        tune_the_bot()
    assert tune_the_bot(same_bot=["bot.py"]) == best
    assert tune_the_bot() == best
