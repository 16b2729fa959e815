"""The one way to open a run, and a league's intake on a full disk."""

import errno
import shutil
import zipfile

import pytest

from fivecrowns_env.agents.outside.faults import HarnessError
from fivecrowns_env.eval import run_league
from fivecrowns_env.eval.publishing import publish
from fivecrowns_env.eval.results import results_of
from fivecrowns_env.eval.runs.matches.admission import CannotStart
from fivecrowns_env.eval.runs.run import MatchSettings, entrants_for, open_run
from fivecrowns_env.eval.runs.watcher import Stage, Watcher

SHORT = {"rules": {"rounds": [3], "max_turns": 4}, "workers": 1, "luck": False}
PLAIN = "class Bot:\n    def act(self, view):\n        return view.legal_actions[0]\n"


def test_a_run_whose_agent_cannot_start_leaves_no_folder(tmp_path):
    settings = MatchSettings(agents=["greedy", "greddy"], out=tmp_path / "out", **SHORT)
    with pytest.raises(CannotStart, match="greddy"), open_run(settings, Watcher()) as run:
        run.admit()
    assert not (tmp_path / "out").exists()


def test_an_agent_that_cannot_start_is_left_out_of_every_seat(tmp_path):
    (bot := tmp_path / "bot.py").write_text("import not_installed\n" + PLAIN)
    settings = MatchSettings(agents=["greedy", bot, "random", bot], **SHORT)
    with open_run(settings, Watcher()) as run:
        (refusal,) = run.admit_those_that_start(entrants_for(settings))
        run.play(deals=3)
        assert "not_installed" in refusal.cause
        assert run.schedule.names == ["greedy", "random"]
        assert run.store.games_done() == 6


def test_a_bots_first_fault_is_heard_once_and_as_data(tmp_path):
    (bot := tmp_path / "bot.py").write_text(PLAIN.replace("view.legal_actions[0]", "1 / 0"))
    settings = MatchSettings(agents={"mine": bot, "greedy": "greedy"}, **SHORT)
    heard, watcher = [], Watcher()
    watcher.first_fault = lambda name, fault: heard.append((name, fault.kind, fault.deal))
    with open_run(settings, Stage(watcher, "part", 0, 1)) as run:
        run.admit()
        run.play(deals=3)
    assert heard == [("mine", "crash", 0)]


def test_the_reports_are_written_even_if_the_results_cannot_be_printed(tmp_path):
    class ClosedPipe(Watcher):
        def summed_up(self, results):
            raise BrokenPipeError

    written = []
    settings = MatchSettings(agents=["greedy", "random"], out=tmp_path, **SHORT)
    with open_run(settings, ClosedPipe()) as run:
        run.admit()
        run.play(deals=2)
        table = results_of(run.store, run.forfeit, "round-robin")
        with pytest.raises(BrokenPipeError):
            publish(run, table, write_reports=lambda: written.append(len(run.store.history())))
    assert written == [1]


@pytest.mark.parametrize(
    ("handed_in", "failing_call"),
    [("a folder", "copyfile"), ("a zip", "copyfileobj"), ("the class's zip", "copyfileobj")],
)
def test_a_full_disk_stops_a_leagues_intake_and_rejects_nobody(
    tmp_path, monkeypatch, handed_in, failing_call
):
    bots = tmp_path / "bots"
    bots.mkdir()
    if handed_in == "a folder":
        (bots / "ann").mkdir()
        (bots / "ann" / "bot.py").write_text(PLAIN)
    else:
        with zipfile.ZipFile(bots / "ann.zip", "w") as archive:
            archive.writestr("bot.py", PLAIN)

    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(shutil, failing_call, full_disk)
    source = bots / "ann.zip" if handed_in == "the class's zip" else bots
    with pytest.raises(HarnessError, match="counts against no agent"):
        run_league(source, tmp_path / "league", ["greedy", "random"], deals=1, **SHORT)
    assert not (tmp_path / "league").exists()
