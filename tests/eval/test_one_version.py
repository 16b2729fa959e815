"""A change in mid-run, in another seat or in another row never gets into one result."""

import os
from pathlib import Path

import pytest
from helpers import lay_out

import fivecrowns_env as fc
from fivecrowns_env.eval import check_bot, compare, run_tournament
from fivecrowns_env.eval.benchmark import protocol
from fivecrowns_env.eval.benchmark.run import benchmark_settings, play_benchmark
from fivecrowns_env.eval.runs.entrants import Entry, entrants_of
from fivecrowns_env.eval.runs.matches.admission import admit
from fivecrowns_env.eval.runs.matches.held_versions import holding_versions
from fivecrowns_env.eval.runs.storage.folder import open_folder
from fivecrowns_env.eval.runs.storage.opening import open_results
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.tournament import play_tournament, tournament_settings
from fivecrowns_env.train.exploiter import stages
from fivecrowns_env.train.exploiter.settings import ExploitSettings

RULES = {"rounds": [7], "max_turns": 6}
QUICK = {"rules": RULES, "workers": 1, "seed": 0, "luck": False, "out": "out"}
NEVER_REPEATS = """
import random

class Bot:
    def act(self, view):
        return random.SystemRandom().choice(view.legal_actions)
"""
LOADS_THE_NEWEST = """
import glob

class Bot:
    def act(self, view):
        return view.legal_actions[int(open(max(glob.glob("weights*.txt"))).read())]
"""
USES_WEIGHTS_AT_THREE_SEATS = """
class Bot:
    def act(self, view):
        return view.legal_actions[int(open("weights.txt").read()) if view.players == 3 else 0]
"""
COUNTS_ITS_STARTS = """
class Bot:
    def __init__(self):
        with open(".starts", "a") as file:
            file.write("x")

    def reset(self, seed):
        pass

    def act(self, view):
        self.first_size = getattr(self, "first_size", view.players)
        return view.legal_actions[-1 if {keeps} and self.first_size == 3 else 0]
"""
QUITS_LATE = """
class Bot:
    def __init__(self, quits=0):
        self.quits = quits

    def reset(self, seed):
        self.moves_left = 10 if self.quits and seed % 2 else 1000

    def act(self, view):
        self.moves_left -= 1
        assert self.moves_left
        return view.legal_actions[0]
"""


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    lay_out(tmp_path, {"bot.py": NEVER_REPEATS, "weights.txt": "0"})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fivecrowns_env.eval.report.files.write_reports", lambda *_: None)


def retrain():
    Path("weights.txt").write_text("-1")


class Editor(Watcher):
    """Makes one edit, at the first report of progress that holds all the given words."""

    def __init__(self, edit, *words):
        self.edits = [edit]
        self.words = words

    def progress(self, share, text):
        if self.edits and all(word in text for word in self.words):
            self.edits.pop()()


def play_while(edit, deals=6):
    settings = tournament_settings(agents=["bot.py", "greedy"], deals=deals, **QUICK)
    play_tournament(settings, Editor(edit, "games"))


def test_a_bot_that_never_repeats_is_refused_after_a_change_in_mid_run_even_if_it_is_undone():
    with pytest.raises(fc.FileError, match=r"weights\.txt.*--same-bot.*--changed-bot"):
        play_while(retrain)
    Path("weights.txt").write_text("0")
    with pytest.raises(fc.FileError, match=r"weights\.txt.*--same-bot"):
        run_tournament(out="out")
    run_tournament(out="out", same_bot="bot.py")
    run_tournament(out="out")


def test_a_bot_that_writes_only_now_and_then_carries_on():
    Path("rare.log").write_text("first\n")

    def write_as_the_bot_might():
        with open("rare.log", "a") as log:
            print("another", file=log)
        Path("totals.json").write_text(os.urandom(8).hex())

    play_while(write_as_the_bot_might)
    play_while(write_as_the_bot_might, deals=12)


def test_a_new_checkpoint_in_mid_run_is_seen_in_the_moves():
    Path("bot.py").write_text(LOADS_THE_NEWEST)
    with pytest.raises(fc.FileError, match=r"weights2\.txt changed while .* other moves"):
        play_while(lambda: Path("weights2.txt").write_text("-1"))


def exploit_settings(**choices):
    keys = {"rules": RULES, "seed": 0, "players": 3, "workers": 1, "out": "out"}
    return ExploitSettings(spec="bot.py", **keys, **choices)


def hold_while(work, **choices):
    settings = exploit_settings(**choices)
    entrants = admit(entrants_of([Entry(spec="bot.py")], settings), settings.rules, None, Watcher())
    with (
        open_folder(settings) as folder,
        holding_versions(folder, entrants, settings.rules, settings.players, settings),
    ):
        work(stages._Stages(settings, entrants[0], folder, Watcher()))


def test_a_held_bot_that_never_repeats_is_refused_after_a_change_in_mid_run():
    for work in (lambda _: retrain(), lambda _: None):
        with pytest.raises(fc.FileError, match=r"weights\.txt.*--same-bot.*another --out"):
            hold_while(work)
    hold_while(lambda _: None, same_bot="bot.py")


def test_a_match_within_exploit_offers_only_the_choice_that_exploit_has():
    def match(run):
        run._play(Entry(spec="greedy"), "match", Watcher(), float("inf"), deals=2, luck=False)

    hold_while(match)
    retrain()
    hold_while(lambda _: None, same_bot="bot.py")  # as if stopped before the match
    with pytest.raises(fc.FileError, match="--same-bot") as refusal:
        hold_while(match)
    assert "--changed-bot" not in str(refusal.value)
    hold_while(match, same_bot="bot.py")


def test_a_choice_holds_for_a_bots_copies_in_other_seats():
    keys = QUICK | {"players": 3, "max_deals": 2}
    compare("greedy", "bot.py", **keys)
    retrain()
    with pytest.raises(fc.FiveCrownsError, match="cannot be both"):
        compare("greedy", "bot.py", same_bot="bot.py", changed_bot="bot.py#2", **keys)
    compare("greedy", "bot.py", same_bot="bot.py", **keys)
    Path("weights.txt").write_text("1")
    compare("greedy", "bot.py", changed_bot="bot.py", **keys)


@pytest.fixture
def two_rows(monkeypatch):
    rows = [protocol.Row("five-crowns", players, "greedy") for players in (2, 3)]
    games = {"five-crowns": fc.Rules.preset("five-crowns", rounds=[7], max_turns=6)}
    monkeypatch.setitem(protocol.SUITES, "standard", protocol.Suite(games, rows))
    monkeypatch.setattr("fivecrowns_env.eval.benchmark.run.benchmark_results", lambda *_: None)
    monkeypatch.setattr("fivecrowns_env.eval.benchmark.run.tell_and_write", lambda *_: None)
    Path("bot.py").write_text(USES_WEIGHTS_AT_THREE_SEATS)
    return rows


def benchmark(rows, watcher=None, **choices):
    """Play the benchmark, and return the number of deals that each row has stored in all."""
    settings = benchmark_settings("bot.py", deals=1, workers=1, seed=0, out="out", **choices)
    play_benchmark(settings, watcher or Watcher())
    deals = []
    for row in rows:
        with open_results(f"out/agent-1/{row.name}") as store:
            deals.append(store.deals_stored())
    return deals


def test_a_change_that_one_row_sees_or_that_was_declared_holds_for_every_row(two_rows):
    assert benchmark(two_rows) == [1, 1]
    retrain()
    assert benchmark(two_rows) == [2, 2]

    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        benchmark(two_rows, Editor(interrupt, two_rows[1].name), changed_bot="bot.py")
    assert benchmark(two_rows) == [3, 3]


@pytest.mark.parametrize(("keeps_first_size", "starts"), [(False, [4, 2]), (True, [5, 3])])
def test_the_rows_share_their_trials_of_a_bot(two_rows, keeps_first_size, starts):
    """One start admits it, one plays each row, and one repeats games unless it then fails to."""
    Path("bot.py").write_text(COUNTS_ITS_STARTS.format(keeps=keeps_first_size))
    for expected in starts:
        Path(".starts").write_text("")
        assert benchmark(two_rows) == [1, 1]
        assert len(Path(".starts").read_text()) == expected


def test_a_retraining_between_two_rows_gets_no_score(two_rows):
    Path("bot.py").write_text(LOADS_THE_NEWEST)
    with pytest.raises(fc.FileError, match=r"weights\.txt changed while"):
        benchmark(two_rows, Editor(retrain, two_rows[1].name))
    assert benchmark(two_rows) == [2, 2]


def test_the_points_given_up_before_a_fault_still_count():
    Path("bot.py").write_text(QUITS_LATE)
    result = check_bot("bot.py:quits=1", rules=RULES, seed=0, games=12, against="random")
    assert 0 < result["faults"] < 12
    in_sound_games = sum(mistake["points"] for mistake in result["mistakes"])
    forfeits = result["fault_cost"] * result["faults"] / 12
    assert result["given_up"] > in_sound_games + forfeits + 1


def test_new_weights_that_alter_none_of_the_repeated_moves_leave_the_choice_to_the_user():
    Path("bot.py").write_text(USES_WEIGHTS_AT_THREE_SEATS)
    field = QUICK | {"agents": ["bot.py", "greedy"], "deals": 3}
    run_tournament(**field)
    Path("notes.txt").write_text("a file that the bot never mentions")
    run_tournament(**field)
    retrain()
    with pytest.raises(fc.FileError, match=r"weights\.txt.*--same-bot"):
        run_tournament(**field)
    run_tournament(same_bot="bot.py", **field)
    assert run_tournament(**field)["games"] == 6
