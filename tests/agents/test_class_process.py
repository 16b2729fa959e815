"""What a class's own process reports when the class cannot play."""

import sys

import pytest

import fivecrowns_env as fc
from fivecrowns_env.agents.base import check_agent
from fivecrowns_env.agents.making import build_agent
from fivecrowns_env.agents.networks.tensor_file import WEIGHTS
from fivecrowns_env.agents.outside.bots import class_bot
from fivecrowns_env.agents.outside.diagnosis import Diagnosis, Reason
from fivecrowns_env.agents.outside.faults import BotFault, FaultKind
from fivecrowns_env.agents.outside.outside_bot import Limits


def hosted(tmp_path, source):
    (tmp_path / "bot.py").write_text(source)
    return build_agent(f"{tmp_path}/bot.py:Bot", Limits())


def fault_of(bot):
    with bot, pytest.raises(BotFault) as caught:
        bot.act(fc.Game(seed=1).view())
    return caught.value


@pytest.mark.parametrize(
    ("source", "diagnosis"),
    [
        ("import no_such_helper", Diagnosis(Reason.MISSING_MODULE, "no_such_helper")),
        ("class Bot:\n def act(self, view): open('weights')", Diagnosis(Reason.MISSING_FILE)),
    ],
)
def test_a_crash_comes_with_its_reason(tmp_path, source, diagnosis):
    fault = fault_of(hosted(tmp_path, source))
    assert (fault.kind, fault.diagnosis) == (FaultKind.CRASH, diagnosis)


def test_the_process_checks_the_rules_before_any_move(tmp_path):
    model = str(WEIGHTS / "five-crowns.safetensors")
    source = f"from fivecrowns_env.agents import make_agent\nBot = lambda: make_agent({model!r})"
    bot = hosted(tmp_path, source)
    check_agent(bot, fc.Rules.preset("three-thirteen"))
    assert "three-thirteen" in fault_of(bot).cause


def test_our_error_in_a_users_constructor_names_the_users_line(tmp_path):
    source = "from fivecrowns_env.agents import make_agent\n"
    source += "class Bot:\n def __init__(s): make_agent('expret')"
    assert "(bot.py, line 3)" in fault_of(hosted(tmp_path, source)).cause


def test_saying_that_it_compiles_buys_a_process_only_so_much_time(tmp_path, monkeypatch):
    monkeypatch.setattr(class_bot, "_COMPILE_SECONDS", 1.0)
    (tmp_path / "bot.py").write_text(
        "import time\n"
        "from numba.core.compiler_lock import global_compiler_lock\n"
        "class Bot:\n"
        " def act(self, view):\n"
        "  with global_compiler_lock: time.sleep(0.5)\n"
        "  return 0\n"
    )
    view = fc.Game(seed=1).view()
    with build_agent(f"{tmp_path}/bot.py", Limits(move_seconds=0.2)) as bot:
        assert bot.act(view) == 0
        line = "" if sys.platform == "win32" else r" \(bot.py, line 5\)"  # which takes a signal
        with pytest.raises(BotFault, match=f"no reply within 0.2 s{line}"):
            for _ in range(5):
                bot.act(view)
