"""A bot that fails on a full machine is not blamed, and cannot blame a machine that has room."""

import errno
import os
import shutil
import sys

import pytest
from helpers import confining, lay_out, posix_only

import fivecrowns_env as fc
from fivecrowns_env.agents.making import build_agent
from fivecrowns_env.agents.outside.faults import BotFault, HarnessError
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.agents.outside.processes import blame, machine
from fivecrowns_env.agents.outside.workspace import Confinement, Workspace

MEGABYTE = 1 << 20
VIEW = fc.Game(seed=0).view()
NO_SPACE = "raise OSError(28, 'No space left on device')"
KILLED = "os.kill(os.getpid(), 9)"
PROGRAM = """
import os
input(); {start}
print('{{"protocol": 1}}', flush=True)
input(); input(); {move}
"""


def failure_of(folder, move="pass", start="pass", confinement=None):
    """The type of the error that a program's first move ends in."""
    lay_out(folder, {"bot.py": PROGRAM.format(move=move, start=start)})
    workspace = Workspace(str(folder), True, confinement)
    bot = build_agent(f"cmd:{sys.executable} -S bot.py", Limits(), workspace)
    with bot, pytest.raises((BotFault, HarnessError)) as failure:
        bot.act(VIEW)
    return failure.type


@pytest.fixture
def leave_free(monkeypatch):
    def leave(disk=10_000, memory=10_000):
        monkeypatch.setattr(machine, "free_disk_bytes", lambda _: disk * MEGABYTE)
        monkeypatch.setattr(machine, "free_memory_bytes", lambda: memory * MEGABYTE)

    return leave


@pytest.mark.parametrize(
    ("free_megabytes", "move", "expected"),
    [
        (0, "1 / 0", HarnessError),
        (100, NO_SPACE, HarnessError),  # the file that did not fit has been deleted again
        (100, "1 / 0", BotFault),
        (10_000, NO_SPACE, BotFault),
    ],
)
def test_our_own_measurement_of_the_disk_decides(
    tmp_path, leave_free, free_megabytes, move, expected
):
    leave_free(disk=free_megabytes)
    assert failure_of(tmp_path, move) is expected


def test_failing_to_start_on_a_full_disk_is_no_refusal(tmp_path, leave_free):
    leave_free(disk=0)
    assert failure_of(tmp_path, start=NO_SPACE) is HarnessError


def test_a_bot_that_cannot_be_copied_stops_the_run(tmp_path, monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(shutil, "copyfile", fail)
    assert failure_of(tmp_path) is HarnessError


@confining
@pytest.mark.parametrize(("written", "expected"), [(1, HarnessError), (3, BotFault)])
def test_an_entry_that_fills_the_disk_beyond_its_allowance_is_at_fault(
    tmp_path, leave_free, monkeypatch, written, expected
):
    leave_free(disk=0)
    monkeypatch.setattr(blame, "MOST_WRITTEN", 2)
    move = f"open('big', 'wb').write(bytes({written * MEGABYTE})); {NO_SPACE}"
    assert failure_of(tmp_path, move, confinement=Confinement()) is expected


@posix_only
@pytest.mark.parametrize(
    ("free_megabytes", "system_has_killed", "move", "expected"),
    [
        (10, False, "raise MemoryError", HarnessError),
        (500, False, "raise MemoryError", BotFault),
        (500, True, KILLED, HarnessError),
        (500, False, KILLED, BotFault),
        (10_000, True, KILLED, BotFault),  # it must have taken far more than its share
    ],
)
def test_our_own_measurement_of_memory_decides(
    tmp_path, leave_free, monkeypatch, free_megabytes, system_has_killed, move, expected
):
    leave_free(memory=free_megabytes)
    counts = iter([0, 1] if system_has_killed else [0, 0])
    monkeypatch.setattr(machine, "out_of_memory_kills", lambda: next(counts))
    assert failure_of(tmp_path, move) is expected


@posix_only
@pytest.mark.parametrize(
    ("free_blocks", "free_files", "flags", "expected"),
    [(10, 100, 0, 40_960), (10, 0, 0, 0), (0, 0, 1, float("inf"))],
    ids=["some room", "no more files", "read-only"],
)
def test_what_counts_as_room_on_a_disk(monkeypatch, free_blocks, free_files, flags, expected):
    sizes = (4096, 4096, 1000, free_blocks, free_blocks, 1000, free_files, free_files, flags, 255)
    monkeypatch.setattr(os, "statvfs", lambda _: os.statvfs_result(sizes))
    assert machine.free_disk_bytes(".") == expected
