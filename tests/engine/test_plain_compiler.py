"""The way out of our own compiler. `.ci/systems plain-numba` plays every fast agent with it."""

import os
import subprocess
import sys

import pytest
from helpers import COMMAND

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent

NEWER_NUMBA = """
import sys, numba
numba.version_info = numba.version_info._replace(short=(0, 99))
sys.modules["fivecrowns_env._core.compiler.numba_internals"] = None  # as if its import failed
"""
ONE_ROUND = """
import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
game, agent = fc.Game({"rounds": [5]}, seed=4), make_agent("greedy")
while not game.over:
    game.apply(agent.act(game.view()))
print(game.actions, game.totals)
"""
EDITED_CALLEE = """
import fivecrowns_env
fivecrowns_env.__path__.append(".")
from fivecrowns_env.caller import ask
print(ask(), sum(ask.stats.cache_hits.values()))
"""
JIT = "from fivecrowns_env._core.jit import compiled\n"


def printed_by(program, folder=None, **variables):
    command = [sys.executable, "-B", "-c", program]
    environment = os.environ | variables
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_newer_numba_plays_the_same_moves_without_our_compiler():
    game, agent = fc.Game({"rounds": [5]}, seed=4), make_agent("greedy")
    while not game.over:
        game.apply(agent.act(game.view()))
    printed = printed_by(NEWER_NUMBA + ONE_ROUND, FIVECROWNS_COMPILER="")
    assert printed == f"{game.actions} {game.totals}"


def test_the_plain_compilers_cache_is_used_and_notices_an_edited_callee(tmp_path):
    caller = "from fivecrowns_env.callee import answer\n@compiled\ndef ask(): return answer()"
    (tmp_path / "caller.py").write_text(JIT + caller)
    variables = {"FIVECROWNS_COMPILER": "plain", "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for answer, cache_hits in [(1, 0), (1, 1), (2, 0)]:
        (tmp_path / "callee.py").write_text(f"{JIT}@compiled\ndef answer(): return {answer}")
        assert printed_by(EDITED_CALLEE, tmp_path, **variables) == f"{answer} {cache_hits}"
    changed_numba = "import numba.core.compiler as c; del c.CompileResult._rebuild\n"
    assert printed_by(changed_numba + EDITED_CALLEE, tmp_path, **variables) == "2 0"


@pytest.mark.parametrize("variable", ["NUMBA_DISABLE_JIT", "FIVECROWNS_COMPILER"])
@pytest.mark.parametrize("command", ["score --wild 7 9D 7C JD KS", "tournament quick"])
def test_a_variable_that_stops_compiling_is_named_with_no_traceback(variable, command):
    environment = os.environ | {variable: "1"}
    done = subprocess.run([*COMMAND, *command.split()], env=environment, capture_output=True)
    assert done.returncode == 2
    assert variable.encode() in done.stderr and b"Traceback" not in done.stderr
