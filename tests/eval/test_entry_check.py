"""Every entrant must start before any game, and a run says how it is going."""

import socket
import sys
import threading

import pytest
from helpers import cli, contents, wait_until, without_timing

import fivecrowns_env as fc
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.app.commands import run_display
from fivecrowns_env.eval import run_tournament
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches import jobs
from fivecrowns_env.eval.runs.matches.starting import start_here
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.tournament import play_tournament, tournament_settings
from fivecrowns_env.play import seat

SHORT = {"rules": {"rounds": [3], "max_turns": 2}, "workers": 1}
GREETS = "input(); print('{\"protocol\": 1}', flush=True)\n"


def program(folder, name, source):
    (folder / f"{name}.py").write_text(source)
    return f"cmd:{sys.executable} -E {folder / name}.py"


@pytest.fixture
def dead_url():
    with socket.socket() as ours:  # bound, so that nothing else is there, but not listening
        ours.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{ours.getsockname()[1]}/bot"


def test_all_that_cannot_start_are_listed_with_cures_and_nothing_is_written(tmp_path, dead_url):
    (tmp_path / "needy.py").write_text("import no_such_library")
    expected = {
        program(tmp_path, "mute", "input(); print('{\"protocol\": 1}'); open(0).read()"): "flush",
        program(tmp_path, "dies", "exit('no \\x1b[2J licence')"): "no \\x1b[2J licence",
        program(tmp_path, "newer", "print('{\"protocol\": 2}')"): "protocol 2",
        f"{tmp_path}/needy.py:Bot": "Put no_such_library beside the bot",
        f"{tmp_path}/absent.py:Bot": "Check the path",
        f"{tmp_path}/absent.safetensors": "absent.safetensors",
        "cmd:./absent": "Check the path",
        "gredy": "greedy",
        dead_url: "server is running",
    }
    fine = ["greedy", program(tmp_path, "fine", GREETS)]
    with pytest.raises(fc.AgentError) as refusal:
        run_tournament(agents=[*fine, *expected], startup_seconds=3, out=tmp_path / "out", **SHORT)
    heading, *entries = str(refusal.value).replace("\n    ", " ").split("\n  ")
    assert heading == "9 agents cannot start:"
    for entry, (spec, words) in zip(entries, expected.items(), strict=True):
        assert entry.startswith(f"{spec}: ") and words in entry.removeprefix(spec)
    assert not (tmp_path / "out").exists()


def test_bots_wait_together(tmp_path, monkeypatch):
    """Each greets only once all have started, and there are more of them than cores."""
    (tmp_path / "arrived").mkdir()
    source = (
        "import os, time\nos.mkdir(f'arrived/{os.getpid()}')\n"
        f"while len(os.listdir('arrived')) < 3: time.sleep(0.05)\n{GREETS}"
    )
    specs = [program(tmp_path, name, source) for name in "abc"]
    monkeypatch.chdir(tmp_path)
    entrants = [Entrant(spec, spec, 0, limits=Limits(startup_seconds=8)) for spec in specs]
    assert start_here(entrants, fc.Rules(), cores=1)[1] == []


@pytest.mark.parametrize(
    "command",
    [
        ["compare", "greedy"],
        ["play", "--terminal", "--against"],
        ["train", "--out=out", "--opponents"],
    ],
    ids=lambda command: command[0],
)
def test_other_commands_check_first(tmp_path, dead_url, command):
    said = cli(*command, dead_url, status=2, cwd=tmp_path, input="").stderr
    assert f"an agent cannot start:\n  {dead_url}" in said
    assert not list(tmp_path.iterdir())


def test_only_a_folder_with_games_to_play_needs_its_bots(tmp_path, monkeypatch):
    spec = program(tmp_path, "bot", f"import os; assert 'BROKEN' not in os.environ\n{GREETS}")
    settings = SHORT | {"agents": [spec, "random"], "out": tmp_path / "out"}
    first = run_tournament(deals=1, **settings)
    monkeypatch.setenv("BROKEN", "1")
    assert run_tournament(deals=1, **settings) == first
    before = contents(tmp_path)
    with pytest.raises(fc.AgentError, match="cannot start"):
        run_tournament(deals=2, **settings)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "command",
    [
        ["tournament", "--deals", 3, "--agents=random", "--agents"],
        ["compare", "--max-deals=3", "random"],
    ],
    ids=lambda command: command[0],
)
def test_a_first_fault_is_printed_once(tmp_path, command):
    said = cli(*command, program(tmp_path, "bot", GREETS), "--workers", 1).stderr
    assert said.count("had its first fault (exit)") == 1


def test_a_job_that_proves_slow_reports_early_and_skips_no_deal(monkeypatch):
    whole, shares = run_tournament(deals=9, seed=0, **SHORT), []
    monkeypatch.setattr(seat, "is_compiled", lambda _: False)
    monkeypatch.setattr(jobs, "_LONGEST_SECONDS", -1)
    watcher = Watcher()
    watcher.progress = lambda share, _: shares.append(share)
    results = play_tournament(tournament_settings(deals=9, seed=0, **SHORT), watcher)
    assert shares == [deal / 9 for deal in range(10)]
    assert without_timing(results.to_json()) == without_timing(whole)


def test_a_silence_is_broken(monkeypatch):
    said, threads = [], set(threading.enumerate())
    monkeypatch.setattr(run_display, "QUIET_SECONDS", 0.01)
    monkeypatch.setattr(run_display.console, "say", said.append)
    with run_display.run_display(tournament_settings()) as watcher:
        watcher.progress(0.25, "2 of 8 games")
        wait_until(lambda: any("Still running" in line and "2 of 8" in line for line in said), 10)
    assert set(threading.enumerate()) <= threads
