"""A failure is data: its cure follows from its reason, whatever its words."""

import pickle
import sys

import pytest

from fivecrowns_env.agents.making import build_agent
from fivecrowns_env.agents.outside.diagnosis import (
    UNDIAGNOSED,
    CannotMakeAgent,
    Diagnosis,
    Reason,
    diagnose,
)
from fivecrowns_env.agents.outside.faults import BotFault, BotLost, FaultKind, Stage
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.agents.outside.startup import Refusal, try_together
from fivecrowns_env.errors import AgentError


def test_our_own_words_are_never_read_for_a_reason():
    assert diagnose(AgentError("No such file")) == UNDIAGNOSED
    reworded = CannotMakeAgent("it has vanished", Diagnosis(Reason.MISSING_FILE), spec="a.py")
    assert str(reworded) == "a.py: it has vanished"
    assert str(Refusal.from_error("Ann", reworded)) == "Ann: it has vanished\n    Check the path."


def test_a_reason_is_found_through_the_errors_that_wrap_it():
    wrapper = AgentError("cannot import bot.py")
    wrapper.__cause__ = ModuleNotFoundError("", name="helper")
    assert diagnose(wrapper) == Diagnosis(Reason.MISSING_MODULE, "helper")


@pytest.mark.parametrize("sent", [None, 7, ["odd", ""], ["missing module", "\x1b[2J"], [[], {}]])
def test_a_diagnosis_that_a_bot_made_up_is_dropped(sent):
    assert Diagnosis.from_json(sent) == UNDIAGNOSED


@pytest.mark.parametrize(
    ("spec", "source", "expected"),
    [
        ("bot.py", "import no_such_library", Diagnosis(Reason.MISSING_MODULE, "no_such_library")),
        ("bot.py", "open('no_such_table')", Diagnosis(Reason.MISSING_FILE)),
        ("bot.py", "1 / 0", Diagnosis(Reason.CLASS_FAILED)),
        (f"cmd:{sys.executable} bot.py", "import a_b", Diagnosis(Reason.MISSING_MODULE, "a_b")),
        (f"cmd:{sys.executable} bot.py", "1 / 0", Diagnosis(Reason.PROGRAM_FAILED)),
    ],
)
def test_a_bot_that_cannot_start_is_diagnosed(tmp_path, monkeypatch, spec, source, expected):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bot.py").write_text(source)
    (refusal,) = try_together({"Ann": build_agent(spec, Limits())}, cores=1)
    assert refusal.diagnosis == expected
    assert "at start-up" not in refusal.cause


def test_failures_keep_their_fields_on_the_way_from_a_worker():
    fault = BotFault(FaultKind.EXIT, "it was killed", signal=9).during(Stage.ROUND_OVER)
    fault, lost = pickle.loads(pickle.dumps((fault, BotLost("no licence", "Ann", "why"))))
    assert str(fault) == "exit: in round_over: it was killed"
    assert (fault.stage, fault.detail, fault.killed) == (Stage.ROUND_OVER, "it was killed", True)
    assert (lost.name, lost.reason) == ("Ann", "no licence")
