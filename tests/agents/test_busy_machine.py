"""Time in which other people's work keeps a bot from a core is not the bot's time."""

import contextlib
import os
import subprocess
import sys

import pytest
from helpers import confining, wait_until

import fivecrowns_env as fc
from fivecrowns_env.agents.making import build_agent
from fivecrowns_env.agents.outside import bot_clock
from fivecrowns_env.agents.outside.bots.program import ProgramAgent
from fivecrowns_env.agents.outside.faults import BotFault, FaultKind, HarnessError
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.agents.outside.processes import bot_process, countdown
from fivecrowns_env.agents.outside.processes.core_waits import (
    Reading,
    ThreadTimes,
    WaitMeter,
    Waits,
    read_thread,
    seconds_lost_to_others,
)
from fivecrowns_env.agents.outside.workspace import Confinement, Workspace

measurable = pytest.mark.skipif(
    read_thread(os.getpid(), os.getpid()) is None, reason="needs Linux's scheduler statistics"
)
VIEW = fc.Game(seed=0).view()
LIMIT = 0.3
TOOLS = """
import hashlib, json, os, sys, threading, time
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

def think(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        hashlib.sha256(bytes(100_000))  # which lets other threads run

def start_threads():
    for _ in range(5):
        threading.Thread(target=think, args=[60], daemon=True).start()

def start_children():
    for _ in range(5):
        if os.fork() == 0:
            think(60)
            os._exit(0)
"""
CLASS = """
class Bot:
    def act(self, view):
        {move}
        return 0
"""
PROGRAM = """
for line in sys.stdin:
    request = json.loads(line)["type"]
    if request == "hello":
        {start}
        print('{{"protocol": 1}}', flush=True)
    if request == "act":
        {move}
        print('{{"action": 0}}', flush=True)
"""


def program(folder, move="pass", start="pass", limits=None, confinement=None):
    (folder / "bot.py").write_text(TOOLS + PROGRAM.format(move=move, start=start))
    workspace = Workspace(str(folder), confinement=confinement)
    return ProgramAgent(f"{sys.executable} -S bot.py", limits or Limits(LIMIT), workspace)


def python_class(folder, move):
    (folder / "bot.py").write_text(TOOLS + CLASS.format(move=move))
    return build_agent(f"{folder}/bot.py", Limits(LIMIT))


@contextlib.contextmanager
def other_peoples_jobs():
    """Six busy jobs on the core that these bots keep to."""
    command = [sys.executable, "-S", "-c", f"{TOOLS}\nprint(flush=True); think(60)"]
    with contextlib.ExitStack() as running:
        jobs = []
        for _ in range(6):
            job = subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True)
            jobs.append(running.enter_context(job))
            running.callback(job.kill)
        for job in jobs:
            job.stdout.readline()
        yield


@measurable
@pytest.mark.parametrize("make_bot", [program, python_class])
def test_a_bot_that_needs_a_third_of_its_time_moves_on_a_crowded_core(tmp_path, make_bot):
    with make_bot(tmp_path, f"think({LIMIT / 3})") as bot:
        bot.start()
        with other_peoples_jobs():
            began, off_the_clock = bot_clock.seconds(), bot.startup_nanoseconds
            assert bot.act(VIEW) == 0
            charged = bot_clock.seconds() - began - (bot.startup_nanoseconds - off_the_clock) / 1e9
    assert charged < 1.5 * LIMIT  # by the wall it took seven thirds of its limit


@measurable
def test_a_bot_starts_on_a_crowded_core(tmp_path):
    bot = program(tmp_path, start="think(0.15)", limits=Limits(startup_seconds=0.6))
    with other_peoples_jobs(), bot:
        bot.start()


@measurable
@pytest.mark.parametrize("move", ["time.sleep(60)", "think(60)"])
def test_a_crowded_core_does_not_save_a_bot_that_hangs(tmp_path, move):
    with program(tmp_path, move, limits=Limits(0.1)) as bot:
        bot.start()
        with other_peoples_jobs(), pytest.raises(BotFault) as failure:
            bot.act(VIEW)
    assert failure.value.kind is FaultKind.TIMEOUT


@measurable
@pytest.mark.parametrize("crowd", ["start_threads()", "start_children()"])
def test_a_bot_earns_no_time_by_crowding_its_own_core(tmp_path, crowd):
    bot = program(tmp_path, f"{crowd}; think({LIMIT / 2})")
    with bot, pytest.raises(BotFault, match="timeout"):
        bot.act(VIEW)


@measurable
def test_a_bot_earns_no_time_by_lowering_its_own_priority(tmp_path, monkeypatch):
    monkeypatch.setattr(countdown, "ceiling", lambda limit: 3 * limit)
    idle = "os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))"
    with program(tmp_path, f"{idle}; think(60)") as bot:
        bot.start()
        with other_peoples_jobs(), pytest.raises(BotFault, match="timeout"):
            bot.act(VIEW)


@pytest.fixture
def endless_starving(monkeypatch):
    """The meter says that bots never get a core, and the ceiling is low."""
    monkeypatch.setattr(WaitMeter, "measure", lambda _: Waits(bots=1000.0, ours=0.0))
    monkeypatch.setattr(countdown, "ceiling", lambda limit: 2 * limit)


@measurable
def test_a_bot_that_is_starved_up_to_the_ceiling_stops_the_run(tmp_path, endless_starving):
    bot = program(tmp_path, "time.sleep(60)")
    with bot, pytest.raises(HarnessError, match="too busy"):
        bot.act(VIEW)


@confining
@pytest.mark.parametrize(("is_busy", "outcome"), [(True, HarnessError), (False, BotFault)])
def test_an_entry_stops_the_run_only_if_the_machine_is_busy_without_it(
    tmp_path, endless_starving, monkeypatch, is_busy, outcome
):
    monkeypatch.setattr(bot_process, "machine_is_busy", lambda: is_busy)
    with program(tmp_path, "time.sleep(60)", confinement=Confinement()) as bot:
        bot.start()
        with pytest.raises(outcome):
            bot.act(VIEW)


def test_a_reply_that_came_while_we_were_not_running_is_taken(tmp_path, monkeypatch):
    """We get no core between a wait that finds nothing and our next look at the clock."""
    script = "import time; time.sleep(0.1); print('{\"action\": 0}'); open('done', 'w')"
    command = [sys.executable, "-S", "-u", "-c", f"input(); {script}; input()"]
    process = bot_process.BotProcess(command, Workspace(str(tmp_path)), lambda text: None)
    exchange = process._pipes.exchange

    def find_nothing_and_stall(_):
        exchange(0)  # which sends the request
        wait_until((tmp_path / "done").exists)
        process._pipes.exchange = exchange

    process._pipes.exchange = find_nothing_and_stall
    monkeypatch.setattr(WaitMeter, "measure", lambda _: Waits(bots=0.0, ours=0.0))
    process.send(b"\n")
    try:
        assert process.receive(["action"], 0.005) == {"action": 0}
    finally:
        process.stop()


def lost_in_one_second(*threads, running=0.0):
    """Of threads that were all ready to run a second earlier."""
    before = Reading(0.0, dict.fromkeys(range(len(threads)), ThreadTimes(is_ready=True)), 0.0)
    return seconds_lost_to_others(before, Reading(1.0, dict(enumerate(threads)), running))


def test_a_wait_that_the_kernel_has_not_yet_counted_is_excused():
    assert lost_in_one_second(ThreadTimes(running=0.1, is_ready=True)) == pytest.approx(0.9)


def test_a_thread_that_slept_is_excused_only_its_counted_waits():
    napper = ThreadTimes(running=0.1, waiting=0.2, sleeps=1, is_ready=True)
    assert lost_in_one_second(napper) == pytest.approx(0.2)


def test_work_by_threads_that_have_ended_is_still_the_bots_own():
    crowded = ThreadTimes(running=0.25, waiting=0.75, is_ready=True)
    assert lost_in_one_second(crowded, running=1.0) == pytest.approx(0.0)


def test_threads_that_wait_at_the_same_time_are_excused_once():
    crowded = ThreadTimes(running=0.1, waiting=0.9, is_ready=True)
    assert lost_in_one_second(crowded, crowded, crowded) == pytest.approx(0.7)
