"""A notebook runs as "Run all" would, without the statements that fail or take too long."""

import dataclasses
import json
import os
import subprocess
import sys

import pytest

import fivecrowns_env as fc
from fivecrowns_env.agents.making import build_agent, make_agent
from fivecrowns_env.agents.outside.faults import BotFault
from fivecrowns_env.agents.outside.loading.left_out_cells import LeftOutCell, Statement
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.agents.outside.processes.confinement import why_unconfinable
from fivecrowns_env.agents.outside.startup import try_together
from fivecrowns_env.agents.outside.workspace import Confinement, Workspace
from fivecrowns_env.agents.specs import Spec
from fivecrowns_env.eval.check.in_process import InProcessBot
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches import cluster
from fivecrowns_env.eval.runs.matches.admission import admit
from fivecrowns_env.eval.runs.matches.starting import StartReport, guarded_agent
from fivecrowns_env.eval.runs.watcher import Watcher

RULES = fc.Rules(rounds=[3, 4])
IMPORT = "import fivecrowns_env as fc\n"
CLASS = """class Bot:
    def act(self, view):
        if view.phase == "draw":
            return "draw"
        return "discard " + fc.best_discard(view.hand, view.wild, view.rules)[0]
"""
# It answers with a global, so that a test can see what the cells have left there.
TELLER = "class Bot:\n    def act(self, view):\n        return ANSWER\n"
needs_confinement = pytest.mark.skipif(bool(why_unconfinable()), reason="cannot confine")


def write_notebook(folder, *cells):
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    others = [{"cell_type": "markdown", "source": "# Mine"}, {"cell_type": "code", "source": []}]
    (folder / "hw.ipynb").write_text(json.dumps({"cells": others + code}))
    return str(folder / "hw.ipynb")


def hosted(folder, *cells, seconds=20.0, confined=False):
    write_notebook(folder, *cells)
    workspace = Workspace(str(folder), confined, Confinement() if confined else None)
    return build_agent("hw.ipynb", Limits(startup_seconds=seconds), workspace)


def answer_of(bot):
    with bot:
        return bot.act(fc.Game().view())


def moves_of(bot):
    game, moves = fc.Game(seed=1), []
    with bot:
        while len(moves) < 30:
            moves.append(bot.act(game.view()))
            game.apply(moves[-1])
    return moves


@pytest.fixture(scope="module")
def moves_from_python_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("plain") / "plain.py"
    file.write_text(IMPORT + CLASS)
    return moves_of(build_agent(str(file), Limits()))


UNTRAINED = """TABLE = {}
class Bot(Trained):
    def act(self, view):
        return super().act(view) if TABLE.get(view.wild) else view.legal_actions[-1]
"""
NOTEBOOKS = {
    "shell": ["!echo hi\n" + IMPORT, CLASS],
    "shell's output": [IMPORT + "where = !pwd\n", CLASS],
    "magic's value": [IMPORT + "total = %time 1 + 1\n", CLASS],
    "help": [IMPORT + "fc.best_discard?\n", CLASS],
    "spaced shell": ["! echo hi\n" + IMPORT, CLASS],
    "continued shell": ["!echo one \\\n    two\n" + IMPORT, CLASS],
    "timed": [IMPORT, "%time MOVE = 'draw'\n", CLASS.replace('return "draw"', "return MOVE")],
    "modulo": [IMPORT, CLASS.replace('"discard " + fc', '("discard %s"\n   %fc').rstrip() + ")"],
    "display": [IMPORT + "display(fc.score('3S 4S 5S', 6))\n", CLASS, "display(Bot)\nBot"],
    "test for Colab": ["if 'google.colab' in str(get_ipython()):\n    !echo hi\n", IMPORT, CLASS],
    "trained later": [
        IMPORT + CLASS.replace("Bot", "Trained"),
        UNTRAINED,
        "for wild in range(3, 14):\n    TABLE[wild] = True\n",
    ],
    "defined again": ["%reset -f", TELLER + "Bot", IMPORT + CLASS],
    "assigned act": [IMPORT + CLASS.replace("Bot", "_Old"), "class Bot:\n    act = _Old.act"],
    "written": ["%%writefile bot.py\n" + IMPORT + CLASS, TELLER.replace("Bot", "Opponent")],
    "written twice": ["%%writefile hw.py\n" + TELLER, "%%writefile hw.py\n" + IMPORT + CLASS],
}


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_plays_as_its_code_does_from_a_file(tmp_path, moves_from_python_file, name):
    bot = hosted(tmp_path, *NOTEBOOKS[name], confined=not why_unconfinable())
    assert moves_of(bot) == moves_from_python_file
    assert bot.left_out_cells == ()
    assert bot.classes[0] == "Bot"


def test_an_import_of_colab_costs_only_its_own_statements(tmp_path, moves_from_python_file):
    colab = "from google.colab import files\n"
    bot = hosted(tmp_path, colab + IMPORT, CLASS, "\n" + colab + "files.download('hw.ipynb')")
    assert moves_of(bot) == moves_from_python_file
    first, last = bot.left_out_cells
    assert (first.number, first.first_line, first.lines) == (1, colab.strip(), [1])
    assert (last.number, last.lines) == (3, [2, 3])
    assert str(last).startswith("Cell 3 (from google.colab import files) runs without its state")
    assert "ModuleNotFoundError" in last.why


def test_a_written_bot_is_found_past_an_imported_class_and_a_written_script(tmp_path):
    imported = "from fivecrowns_env.agents.networks.onnx_agent import OnnxAgent"
    written = "%%writefile mine.py\nANSWER = 3\n" + TELLER
    bot = hosted(tmp_path, imported, written, "%%writefile train.py\nimport absent")
    assert answer_of(bot) == 3
    assert [cell.number for cell in bot.left_out_cells] == [3]


def test_a_notebook_cannot_load_a_notebook_which_could_be_itself(tmp_path):
    (tmp_path / "copy").mkdir()
    write_notebook(tmp_path / "copy", TELLER)
    loads = "from fivecrowns_env.agents import make_agent\nmake_agent('copy/hw.ipynb')"
    bot = hosted(tmp_path, "ANSWER = 3", loads, TELLER)
    assert answer_of(bot) == 3
    assert "cannot load a notebook" in bot.left_out_cells[0].why


def test_no_kind_of_failure_costs_the_bot_or_leaves_its_effects(tmp_path):
    failures = ["os._exit(3)", "sum(itertools.repeat(0))", "1 / 0", "input()", "exit()"]
    cells = [f"if True:\n    ANSWER += 10\n    {failure}\nANSWER += 1" for failure in failures]
    timed = f"%%time\nraise KeyError\n{TELLER}"
    bot = hosted(tmp_path, "import itertools, os\nANSWER = 0", *cells, "x = (", timed, seconds=1)
    assert answer_of(bot) == len(failures)
    whys = ["3", "too long", "ZeroDivision", "EOFError", "SystemExit", "SyntaxError", "KeyError"]
    assert [cell.number for cell in bot.left_out_cells] == [2, 3, 4, 5, 6, 7, 8]
    assert [cell.lines for cell in bot.left_out_cells] == [[1]] * 5 + [[], [2]]
    for cell, why in zip(bot.left_out_cells, whys, strict=True):
        assert why in cell.why
    assert bot.demands.startup_seconds < 1


def test_the_cells_share_the_limit_and_quick_ones_still_run_after_it(tmp_path):
    wait = "ANSWER += time.sleep({}) or 1"
    cells = ["import time\nANSWER = 0", wait.format(0.8), wait.format(0.8), wait.format(0), TELLER]
    bot = hosted(tmp_path, *cells, seconds=1.2)
    assert answer_of(bot) == 2
    assert [cell.number for cell in bot.left_out_cells] == [3]


def test_every_seat_and_later_process_skips_what_admission_found_and_no_more(tmp_path):
    needs = f"ANSWER += len(open({str(tmp_path / 'number')!r}).read())"
    spec = write_notebook(tmp_path, "ANSWER = 0", needs, TELLER)
    seats = [Entrant("first", spec, 0), Entrant("second", spec, 1)]
    first, second = admit(seats, RULES, None, Watcher())
    assert first.left_out_cells == second.left_out_cells != ()
    with pytest.raises(BotFault, match="FileNotFoundError"):
        answer_of(guarded_agent(dataclasses.replace(first, left_out_cells=())))
    (tmp_path / "number").write_text("12345")
    assert answer_of(guarded_agent(second)) == 0


def test_a_cluster_leaves_out_what_any_of_its_workers_does(monkeypatch):
    cell = LeftOutCell(2, "import torch", "no torch", (Statement(1, 0),))
    workers = cluster.ClusterWorkers.__new__(cluster.ClusterWorkers)
    workers._entrants = [Entrant("hw", "hw.ipynb", 0)]

    def replies():
        given = workers._entrants[0].left_out_cells
        return {"a": StartReport({}, [], {"hw": (cell,)}), "b": StartReport({}, [], {"hw": given})}

    monkeypatch.setattr(workers, "_ask_workers_to_start", replies)
    assert workers.start().left_out_cells == {"hw": (cell,)}


def test_a_fault_names_its_cell_and_line_and_each_game_starts_afresh(tmp_path):
    counter = "\n\nclass Bot:\n    def act(self, view):\n        return LEFT.pop()"
    with hosted(tmp_path, "LEFT = [1]", counter) as bot:
        for seed in range(2):
            bot.reset(seed)
            assert bot.act(fc.Game().view()) == 1
        with pytest.raises(BotFault, match=r"IndexError.*\(hw.ipynb, cell 2, line 5\)"):
            bot.act(fc.Game().view())
    assert 'cell 2", line 5, in act\n    return LEFT.pop()' in bot.last_traceback


def test_a_notebook_that_cannot_start_names_the_cell_that_held_its_class(tmp_path):
    (refusal,) = try_together({"hw": hosted(tmp_path, "x = 1", TELLER + "  oops(")}, cores=1)
    assert "Cell 2 (class Bot:) is left out: IndentationError" in refusal.cause


SHELL_CELLS = [
    "word = 'one'\n!echo {word} > a\nlines = !echo two\n%pip --version",
    "%%bash\necho three > b",
    "import os\nANSWER = len(lines) + os.path.exists('b')",
    "if os.path.exists('a'):\n    ANSWER += open('a').read() == 'one\\n'",
    TELLER,
]


@needs_confinement
def test_shell_lines_run_when_confined(tmp_path):
    bot = hosted(tmp_path, *SHELL_CELLS, confined=True)
    assert (answer_of(bot), bot.left_out_cells) == (3, ())


def test_unconfined_cells_run_no_shell_and_write_to_no_folder_of_the_users(tmp_path):
    (tmp_path / "data").write_text("5")
    (tmp_path / "mine.py").write_text("edited by hand")
    writes = "%%writefile mine.py\nNUMBER = int(open('data').read())"
    bot = hosted(tmp_path, *SHELL_CELLS, writes, "import mine\nANSWER += mine.NUMBER")
    assert (answer_of(bot), bot.left_out_cells) == (5, ())
    assert sorted(os.listdir(tmp_path)) == ["data", "hw.ipynb", "mine.py"]
    assert (tmp_path / "mine.py").read_text() == "edited by hand"


def test_plots_are_drawn_for_nobody(tmp_path):
    pytest.importorskip("matplotlib")
    plot = "%matplotlib inline\nimport matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()"
    bot = hosted(tmp_path, plot, "ANSWER = 1", TELLER)
    assert (answer_of(bot), bot.left_out_cells) == (1, ())


def test_a_notebook_is_debugged_in_this_process_and_leaves_it_as_it_was(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("IPYTHONDIR", raising=False)
    cells = "import os\nLEFT = [2]\nos._exit(1)", "display(LEFT)\n%cd .."
    write_notebook(tmp_path, *cells, TELLER.replace("ANSWER", "LEFT.pop()"))
    before = sys.modules["__main__"], os.getcwd()
    bot = InProcessBot(Spec("class", "hw.ipynb"), Workspace(str(tmp_path)))
    for seed in range(2):
        bot.reset(seed)
        assert bot.act(fc.Game().view()) == 2
    (entrant,) = admit([Entrant("hw", "hw", 0, agent=bot)], RULES, None, Watcher())
    assert [cell.lines for cell in entrant.left_out_cells] == [[3]]
    assert (sys.modules["__main__"], os.getcwd()) == before
    assert sys.modules["IPython"].get_ipython() is None
    assert not (tmp_path / ".ipython").exists()


def test_make_agent_leaves_out_a_failing_cell_and_says_so(tmp_path, capsys):
    agent = make_agent(write_notebook(tmp_path, "ANSWER = 4", "1 / 0", TELLER))
    assert agent.act(fc.Game().view()) == 4
    assert "hw.ipynb: Cell 2 (1 / 0)" in capsys.readouterr().err


def test_other_bots_do_not_wait_for_ipython():
    server = "fivecrowns_env.agents.outside.servers.fork_server"
    code = f"import sys, {server}; sys.exit('IPython' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
