import io
import os
import pickle
import sys
import threading
import zlib

import pytest
from helpers import positions, tables
from hypothesis import given, settings

import fivecrowns_env as fc
from fivecrowns_env._util import platforms
from fivecrowns_env.agents.making import build_agent
from fivecrowns_env.agents.outside.bots.view_changes import (
    STEP_STARTS_BELOW,
    ViewReader,
    ViewWriter,
)
from fivecrowns_env.agents.outside.faults import BotFault
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.agents.outside.processes import bot_process
from fivecrowns_env.agents.outside.processes.pipes import Pipes
from fivecrowns_env.agents.outside.workspace import Workspace

LARGE = 5_000_000


@pytest.fixture(params=["native", "as on Windows"])
def start(request, monkeypatch):
    """Starts a Python script as a bot's process."""

    def windows_pipes(*pipes):
        with monkeypatch.context() as patch:
            patch.setattr(platforms, "WINDOWS", True)
            return Pipes(*pipes)

    def started(source):
        command = [sys.executable, "-u", "-c", f"import os, subprocess, sys, time, zlib\n{source}"]
        processes.append(bot_process.BotProcess(command, Workspace("."), lambda text: None))
        return processes[-1]

    processes = []
    if request.param != "native":
        monkeypatch.setattr(bot_process, "Pipes", windows_pipes)
    yield started
    for process in processes:
        process.stop()


def test_large_requests_arrive_in_order_at_a_bot_that_talks_before_it_reads(start):
    process = start(
        "for _ in range(2):\n"
        "    print(('x' * 999 + '\\n') * 500)\n"
        f"    print('{{\"sum\": %d}}' % zlib.crc32(sys.stdin.buffer.read({LARGE + 3})))"
    )
    for request in (os.urandom(LARGE), os.urandom(LARGE)):
        process.send(request)
        process.send(b"end")
        assert process.receive(["sum"], 60) == {"sum": zlib.crc32(request + b"end")}


def test_a_bot_that_never_reads_cannot_block_a_request(start):
    process = start("time.sleep(600)")
    process.send(bytes(10 * LARGE))
    with pytest.raises(BotFault, match="timeout"):
        process.receive(["action"], 0.2)


def test_a_reply_may_come_in_pieces_and_after_the_input_has_closed(start):
    process = start(
        "os.close(0); os.write(1, b'noise\\n{\"act'); time.sleep(0.1); os.write(1, b'ion\": 7}')"
    )
    process.send(bytes(LARGE))
    assert process.receive(["action"], 60) == {"action": 7}
    with pytest.raises(BotFault, match="status 0"):
        process.receive(["action"], 60)


def test_the_quick_way_takes_only_a_whole_line_that_is_next(start):
    process = start(
        "input(); print(end='noise '); input(); os.write(1, b'{\"action\": 1}\\n'); "
        "time.sleep(0.1); print('{\"action\": 2}')"
    )
    assert [process.quick_action(b"\n", 60) for _ in range(2)] == [None, None]
    assert process.receive(["action"], 60) == {"action": 2}


def test_an_exit_is_seen_though_a_child_holds_the_pipe_open(start):
    process = start(
        "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)']); sys.exit(3)"
    )
    with pytest.raises(BotFault, match="status 3"):
        process.receive(["action"], 30)


def test_another_thread_may_stop_a_bot_that_is_awaited(start):
    process = start("time.sleep(600)")
    process.send(bytes(LARGE))
    threading.Timer(0.1, process.stop).start()
    for _ in range(2):
        with pytest.raises(BotFault, match="exit"):
            process.receive(["action"], 30)


def check_changes(views):
    writer, reader = ViewWriter(), ViewReader()
    for view in views:
        change = writer.change_to(view)
        stream = io.BytesIO(change)
        if change[0] >= STEP_STARTS_BELOW:
            reader.take_context(pickle.load(stream)[1])
        assert reader.read_step(stream) == view
        assert not stream.read()


@settings(max_examples=15)
@given(tables(), tables())
def test_changes_rebuild_any_views_in_any_order(first, second):
    views = [game.view() for each in (first, second) for game in positions(fc.Game(*each), 0, 0.9)]
    check_changes(views[:200] + views[::7] + views[::-11])


def test_changes_span_long_gaps_and_other_tables_under_the_same_rules():
    rules = fc.Rules(rounds=[13], max_turns=100)
    views = [game.view() for game in positions(fc.Game(rules), 0, 0)]
    check_changes([views[0], views[300], views[2], views[0], fc.Game(rules, 3).view()])


def test_a_class_gets_the_games_own_views_even_after_a_restart(tmp_path):
    (tmp_path / "bot.py").write_text(
        "import pickle\n"
        "class Bot:\n"
        "    def act(self, view):\n"
        "        with open('views', 'ab') as file:\n"
        "            pickle.dump(view, file)\n"
        "        return view.legal_actions[0]"
    )
    rules = fc.Rules(rounds=[3, 4, 5], max_turns=2)
    views = [game.view() for game in positions(fc.Game(rules))]
    with build_agent(f"{tmp_path}/bot.py", Limits()) as bot:
        for view in views:
            if view is views[-2]:
                bot.close()
            assert bot.act(view) == view.legal_actions[0]
    with open(tmp_path / "views", "rb") as file:
        assert [pickle.load(file) for _ in views] == views
