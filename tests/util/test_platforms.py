"""The Windows branches, as far as mocks can show them."""

import os
import re
import subprocess
import sys
import uuid

import pytest
from helpers import ROOT

import fivecrowns_env as fc
from fivecrowns_env._util import platforms
from fivecrowns_env._util.files import write_text
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.outside.processes import spawned


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(platforms, "WINDOWS", True)


def test_a_backslash_escapes_only_outside_windows(monkeypatch):
    monkeypatch.setattr(platforms, "WINDOWS", False)
    assert platforms.split_command(r"my\ bot #1 ''") == ["my bot", "#1", ""]
    monkeypatch.setattr(platforms, "WINDOWS", True)
    words = platforms.split_command(r"""C:\a\b.exe "C:\my bots\" '\\host\c'""")
    assert words == [r"C:\a\b.exe", "C:\\my bots\\", r"\\host\c"]


def test_a_program_starts_by_its_full_name_and_out_of_reach_of_ctrl_c(
    windows, monkeypatch, tmp_path
):
    started = []

    def popen(command, **options):
        started.append((command, options))
        if command[0] != sys.executable:
            raise FileNotFoundError(2, "mocked")
        return real_popen([sys.executable, "-c", ""], stdin=subprocess.PIPE)

    real_popen = subprocess.Popen
    monkeypatch.setattr(spawned, "_reaper_link", spawned._ReaperLink())  # so that a reaper starts
    monkeypatch.setattr("shutil.which", {"npx": str(tmp_path / "npx.cmd")}.get)
    monkeypatch.setattr(subprocess, "Popen", popen)
    with pytest.raises(fc.AgentError, match="mocked"):
        make_agent("cmd:npx my-bot").start()
    assert started[-1][0] == [str(tmp_path / "npx.cmd"), "my-bot"]
    new_process_group = 0x200
    assert [bool(options["creationflags"] & new_process_group) for _, options in started] == [1, 1]


def test_a_path_to_a_program_needs_no_ending(windows, monkeypatch, tmp_path):
    monkeypatch.setenv("PATHEXT", ".exe;.cmd")
    for name in ("bot", "bot.cmd"):  # npm writes both, and the first is a shell script
        (tmp_path / name).touch(0o755)
    assert platforms.find_program(str(tmp_path / "bot")) == str(tmp_path / "bot.cmd")


def test_a_family_is_killed_without_process_groups(windows, monkeypatch):
    monkeypatch.delattr(os, "killpg", raising=False)
    mark = f"MARK_{uuid.uuid4().hex.upper()}"
    command = [sys.executable, "-c", "print(flush=True); input()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen(command, env=os.environ | {mark: "1"}, **pipes) as member,
        subprocess.Popen(command, **pipes) as stranger,
    ):
        member.stdout.readline()
        platforms.kill_bot_processes(mark, member.pid)
        assert member.wait(30) != 0
        stranger.communicate(b"\n")
        assert stranger.returncode == 0


def test_saving_waits_for_a_file_that_is_open(windows, monkeypatch, tmp_path):
    def replace(source, target):
        if len(pauses) < open_for:
            raise PermissionError(13, "Access is denied")
        real_replace(source, target)

    pauses, real_replace, path = [], os.replace, tmp_path / "report.html"
    monkeypatch.setattr(os, "replace", replace)
    monkeypatch.setattr("time.sleep", pauses.append)
    open_for = 3
    write_text(path, "first")
    open_for = 100
    with pytest.raises(fc.FileError, match="open in another program"):
        write_text(path, "second")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["first"]


def test_a_crash_is_named_by_its_windows_code(windows):
    assert platforms.describe_exit(3221225477) == "exited with status 0xc0000005"
    assert platforms.describe_exit(3) == "exited with status 3"


def test_only_one_module_and_the_hosts_of_bots_depend_on_the_platform():
    telltale = re.compile(r"os\.name|sys\.platform|import signal|killpg|start_new_session")
    folders = ("agents", "app", "eval", "train", "fivecrowns_env")
    sources = [path for folder in folders for path in (ROOT / folder).rglob("*.py")]
    found = {path.name for path in sources if telltale.search(path.read_text("utf-8"))}
    hosts = {"forked.py", "fork_server.py", "bot_process.py", "class_server.py"}
    assert found == {"platforms.py", *hosts}


def test_the_manuals_commands_mean_the_same_in_cmd_exe():
    pages = "".join(p.read_text("utf-8") for p in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
    commands = "".join(re.findall(r"```sh\n(.*?)```", pages, re.DOTALL)).splitlines()
    commands += re.findall(r"(?<!`)`((?:fivecrowns|pip|python) [^`]*)`", pages)
    assert len(commands) > 20
    assert [command for command in commands if re.search(r"['#$]|\\$", command)] == []
