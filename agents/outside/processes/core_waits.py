"""Measure how long other people's work kept a bot waiting for a core. Only Linux can tell.

The kernel counts, for each thread, the time that it ran and the time that it was ready to run but
had no core. psutil does not offer the second count, so it is read from /proc here.
"""

import contextlib
import functools
import os
import re
import threading
import time
from collections.abc import Mapping
from typing import NamedTuple

import psutil

from fivecrowns_env._util import platforms

_BASELINE_SECONDS = 0.25  # how old a reading may grow before a request needs a new one
_MOST_THREADS = 256  # that are read, so that a bot cannot make a reading slow
_PROBE_SECONDS = 0.5


class ThreadTimes(NamedTuple):
    """The kernel's counts for one thread, since the thread began.

    Attributes:
        running: Seconds on a core.
        waiting: Seconds ready to run but without a core. A wait counts only once it has ended.
        sleeps: How often the thread has given up its core by choice.
        is_ready: Whether the thread is running or waiting for a core at this moment.
        cores: How many cores the thread is allowed on.
    """

    running: float = 0.0
    waiting: float = 0.0
    sleeps: int = 0
    is_ready: bool = False
    cores: int = 1


class Reading(NamedTuple):
    """The kernel's counts for all of a bot's processes at one moment.

    Attributes:
        taken_at: The moment, by `time.perf_counter`.
        threads: The counts of each living thread, by its id.
        running: Seconds on a core in all, with those of threads and children that have ended.
    """

    taken_at: float
    threads: Mapping[int, ThreadTimes]
    running: float


def read_thread(process_id: int, thread_id: int) -> ThreadTimes | None:
    """Return a thread's counts, or None if the thread has ended or the system keeps none."""
    if not platforms.LINUX:
        return None
    folder = f"/proc/{process_id}/task/{thread_id}"
    try:
        with open(f"{folder}/schedstat", "rb", buffering=0) as file:
            running, waiting, _ = file.read().split()
        with open(f"{folder}/status", "rb", buffering=0) as file:
            status = file.read()
        cores = len(os.sched_getaffinity(thread_id))
    except (OSError, ValueError):
        return None
    sleeps = re.search(rb"\nvoluntary_ctxt_switches:\s*(\d+)", status)
    return ThreadTimes(
        running=int(running) / 1e9,
        waiting=int(waiting) / 1e9,
        sleeps=int(sleeps[1]) if sleeps else 0,
        is_ready=b"\nState:\tR" in status,
        cores=cores,
    )


def _processes_in_session(leader_id: int) -> list[int]:
    """List the ids of a bot's processes. Every bot leads a session, which its children share."""
    members = []
    for process_id in psutil.pids():
        try:
            if os.getsid(process_id) == leader_id:
                members.append(process_id)
        except OSError:  # it has just ended
            continue
    return members


def _running_seconds(process_id: int) -> float:
    """Return the time on a core of a process's threads, living or not, and its ended children."""
    times = psutil.Process(process_id).cpu_times()
    # psutil counts in hundredths of a second, so the threads' time comes from their own clock.
    process_clock = (~process_id << 3) | 2  # what C's clock_getcpuclockid returns on Linux
    return time.clock_gettime(process_clock) + times.children_user + times.children_system


def _has_lowered_priority(thread_id: int) -> bool:
    """Say whether a thread has chosen to wait for others, by a priority lower than our own."""
    if os.getpriority(os.PRIO_PROCESS, thread_id) > os.getpriority(os.PRIO_PROCESS, 0):
        return True
    return os.sched_getscheduler(thread_id) == os.SCHED_IDLE != os.sched_getscheduler(0)


def read_bot(leader_id: int) -> Reading:
    """Read the kernel's counts for a bot and all that it has started.

    Args:
        leader_id: The id of the bot's first process.

    Returns:
        The counts. Threads that lowered their own priority are left out, so they earn no time.
    """
    threads: dict[int, ThreadTimes] = {}
    running = 0.0
    for process_id in _processes_in_session(leader_id):
        with contextlib.suppress(OSError, psutil.Error):  # it has just ended
            running += _running_seconds(process_id)
            thread_ids = [int(name) for name in os.listdir(f"/proc/{process_id}/task")]
            for thread_id in thread_ids[: _MOST_THREADS - len(threads)]:
                times = read_thread(process_id, thread_id)
                if times is not None and not _has_lowered_priority(thread_id):
                    threads[thread_id] = times
    return Reading(time.perf_counter(), threads, running)


def _ready_seconds(before: ThreadTimes, after: ThreadTimes, interval: float) -> float:
    """Return how long a thread ran or waited for a core, between two readings `interval` apart."""
    # The kernel has not yet counted a wait that is still going on, so such a wait is inferred.
    if after.is_ready and after.sleeps == before.sleeps:
        has_not_run = after.running == before.running
        if before.is_ready or has_not_run:
            return interval
    counted = (after.running - before.running) + (after.waiting - before.waiting)
    return min(counted, interval)


@functools.cache
def _usable_cores() -> int:
    """Return how many cores this process may keep busy, within any container's quota."""
    import joblib  # slow to import, and needed only for a bot that has been slow

    return int(joblib.cpu_count())


def seconds_lost_to_others(before: Reading, after: Reading) -> float:
    """Estimate how much sooner a bot would have done its work if the machine had been idle.

    That is the time for which its busiest thread wanted a core, less the time that the same work
    takes with all of its cores free. So a bot's threads earn nothing by delaying each other.

    Args:
        before: An earlier reading of the bot.
        after: A later reading of the same bot.

    Returns:
        The seconds lost. The kernel's counts lag by a few milliseconds, so the result can be
        negative, and the errors of successive intervals cancel.
    """
    interval = after.taken_at - before.taken_at
    longest_ready = 0.0
    cores = 1  # that the busiest thread may use
    thread_work = [0.0]
    for thread_id, times in after.threads.items():
        earlier = before.threads.get(thread_id, ThreadTimes())
        thread_work.append(times.running - earlier.running)
        ready = _ready_seconds(earlier, times, interval)
        if ready > longest_ready:
            longest_ready = ready
            cores = min(times.cores, _usable_cores())
    all_work = max(sum(thread_work), after.running - before.running)
    time_on_idle_machine = max(max(thread_work), all_work / cores)
    return longest_ready - time_on_idle_machine


class Waits(NamedTuple):
    """The seconds that were lost to waiting for a core, between two readings.

    Attributes:
        bots: What the bot lost to other people's work.
        ours: What the thread that waits for the bot's reply lost.
    """

    bots: float
    ours: float


class WaitMeter:
    """Measures one bot's waits for a core, each time since the last measurement.

    Args:
        leader_id: The id of the bot's first process, which has only just been started.

    Attributes:
        stale_at: When the last measurement becomes too old to time a request from, by
            `time.perf_counter`. Measuring takes longer than a quick move, so it is done rarely.
    """

    def __init__(self, leader_id: int) -> None:
        self._leader_id = leader_id
        self._reading = Reading(time.perf_counter(), {}, 0.0)  # a new process's counts are zero
        self._our_waiting: dict[int, float] = {}  # of the thread that last measured, by its id
        self.stale_at = self._reading.taken_at + _BASELINE_SECONDS

    def measure(self) -> Waits:
        """Return the waits since the last call, which are zero where the system cannot tell."""
        our_thread = threading.get_native_id()
        our_times = read_thread(os.getpid(), our_thread)
        if our_times is None:
            self.stale_at = float("inf")
            return Waits(bots=0.0, ours=0.0)
        our_wait = our_times.waiting - self._our_waiting.get(our_thread, our_times.waiting)
        self._our_waiting = {our_thread: our_times.waiting}
        before = self._reading
        self._reading = read_bot(self._leader_id)
        self.stale_at = self._reading.taken_at + _BASELINE_SECONDS
        return Waits(bots=seconds_lost_to_others(before, self._reading), ours=our_wait)


def machine_is_busy() -> bool:
    """Keep this thread busy for a moment, and say whether it got less than half of a core."""
    ends_at = time.perf_counter() + _PROBE_SECONDS
    used_before = time.thread_time()
    while time.perf_counter() < ends_at:
        pass
    return time.thread_time() - used_before < _PROBE_SECONDS / 2
