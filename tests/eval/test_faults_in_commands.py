"""A bot that crashes when it is losing gains nothing by that, in any command's figures."""

import shutil

import numpy as np
import pytest

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.eval import check_bot, run_benchmark
from fivecrowns_env.eval.benchmark.run import benchmark_settings, play_benchmark
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.tournament import tournament_settings
from fivecrowns_env.eval.tuning.run import run_tuning, tune, tuning_settings
from fivecrowns_env.train.config import training_settings
from fivecrowns_env.train.exploiter.matches import paired_figures, play_against_target
from fivecrowns_env.train.progress import Progress, evaluate

RULES = fc.Rules.preset("five-crowns", rounds=[5, 6, 3])
QUITTER = """
from fivecrowns_env.agents import make_agent

class Bot:
    def __init__(self, quits=1):
        self.quits, self.greedy = quits, make_agent("greedy")

    def act(self, view):
        totals = view.totals
        if self.quits and view.round == 2 and totals[view.seat] > min(totals) + 10:
            raise RuntimeError("I am losing")
        return self.greedy.act(view)
"""


@pytest.fixture(autouse=True)
def quitter(tmp_path, monkeypatch):
    """`bot.py` plays as greedy does, but crashes in the last round if it is well behind."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fivecrowns_env.eval.report.files.write_reports", lambda *_: None)
    (tmp_path / "bot.py").write_text(QUITTER)


def match(challenger, target, out):
    settings = tournament_settings(
        agents=[challenger, target], rules=RULES, deals=30, seed=0, workers=1, out=out
    )
    return play_against_target(settings, Watcher(), np.inf)


def test_a_quitter_does_not_look_less_exploitable():
    sound, quitting = (
        paired_figures(
            match("expert", target, f"{out}-1"), match("master", target, f"{out}-2"), out, RULES
        )
        for out, target in [("sound", "greedy"), ("quitting", "bot.py")]
    )
    assert quitting.faults > 0 and quitting.deals == sound.deals
    for name in ("gain", "margin", "played_margin", "master_margin", "master_played_margin"):
        assert getattr(quitting, name).value > getattr(sound, name).value, name


@pytest.mark.parametrize("faulty_match", [0, 1])
def test_no_game_relabelled_as_the_targets_fault_lowers_the_gain(faulty_match):
    matches = [match("expert", "greedy", "first"), match("master", "greedy", "second")]
    before = paired_figures(*matches, "greedy", RULES).gain.value
    outcomes = matches[faulty_match].outcomes
    for game in np.ndindex(outcomes.shape):
        targets_seat = outcomes["entrant"][game].tolist().index(1)
        outcomes["faulted"][game] = 1 << targets_seat
        assert paired_figures(*matches, "greedy", RULES).gain.value >= before
        outcomes["faulted"][game] = 0


def test_a_quitter_does_not_hold_a_learning_curve_down():
    settings = training_settings(rules=RULES, eval_deals=30)
    heard = []
    watcher = Watcher()
    watcher.tell = heard.append
    sound, quitting = (
        evaluate(make_agent("expert"), Entrant(spec, spec, 1), settings, Progress(), watcher)
        for spec in ("greedy", "bot.py")
    )
    assert quitting.win_rate >= sound.win_rate and quitting.margin > sound.margin
    assert len(heard) == 1 and "I am losing" in heard[0]


def test_tuning_away_the_quitting_is_a_gain():
    keys = {"rules": RULES, "trials": 2, "deals": 4, "seed": 0, "workers": 1}
    result = tune("bot.py:Bot", "quits=0:1", **keys)
    assert result["best"] == {"quits": 0} and result["improved"]


def test_a_quitter_gives_up_no_fewer_points_in_check():
    sound, quitting = (
        check_bot(f"bot.py:Bot:quits={quits}", rules=RULES, seed=0, games=20) for quits in (0, 1)
    )
    assert quitting["faults"] > 0
    assert quitting["given_up"] > sound["given_up"] and quitting["margin"] < sound["margin"]


def test_the_benchmarks_margin_pays_for_faults_as_its_score_does(tmp_path):
    (tmp_path / "bot.py").write_text(QUITTER.replace("view.round == 2", "view.round == 10"))
    results = run_benchmark("bot.py", deals=1, seed=0, workers=1)
    assert results["faults"] > 0
    assert results["margin"] == pytest.approx(results["score"], abs=50)


class Editor(Watcher):
    """Edits the bot in the folder `mine`, as soon as the first match has been played."""

    def __init__(self, folder):
        (folder / "mine").mkdir()
        self.file = folder / "mine" / "bot.py"
        shutil.copy(folder / "bot.py", self.file)

    def progress(self, share, text):
        if share > 0:
            self.file.write_text(QUITTER.replace('"greedy"', '"expert"'))


def test_a_folder_that_is_edited_between_rows_gets_no_score(tmp_path):
    editor = Editor(tmp_path)
    with pytest.raises(fc.FileError, match="changed while"):
        play_benchmark(benchmark_settings("mine:quits=0", deals=1, workers=1), editor)


def test_a_folder_that_is_edited_between_stages_gets_no_gain(tmp_path):
    editor = Editor(tmp_path)
    settings = tuning_settings("mine", param="quits=0:1", rules=RULES, trials=2, deals=2, workers=1)
    with pytest.raises(fc.FileError, match="changed while"):
        run_tuning(settings, editor)
