import pytest

import fivecrowns_env as fc
from fivecrowns_env.app.commands.match import parse_limits
from fivecrowns_env.eval import run_tournament
from fivecrowns_env.eval.runs.settings import tournament_settings

SLOW = """
import time

class Slow:
    def act(self, view):
        time.sleep(0.2)
        return view.legal_actions[0]
"""
TINY = {"rules": {"rounds": [3], "max_turns": 1, "tie_break": False}, "deals": 1, "workers": 1}


def test_each_agent_is_held_to_its_own_limit(tmp_path):
    (tmp_path / "slow.py").write_text(SLOW)
    spec = f"{tmp_path / 'slow.py'}:Slow"
    agents = {"hurried": spec, "patient": {"spec": spec, "move_seconds": 60}}
    results = run_tournament(agents=agents, move_seconds=0.05, luck=False, **TINY)
    assert {a["name"]: a["faults"] for a in results["agents"]} == {"patient": 0, "hurried": 2}


def test_a_folder_refuses_another_limit(tmp_path):
    agents = ["greedy", {"spec": "random", "move_seconds": 9}]
    run_tournament(agents=agents, out=tmp_path, luck=False, **TINY)
    with pytest.raises(fc.FiveCrownsError, match="agents_move_seconds"):
        run_tournament(agents=["greedy", "random"], out=tmp_path, luck=False, **TINY)


def test_limits_are_given_by_name():
    settings = tournament_settings(agents=["greedy", "expert:risk=false"], players=3)
    limits = settings.with_move_limits(parse_limits(["expert:risk=false=30"])).limits_of_each()
    assert [each.move_seconds for each in limits] == [5, 30, 30]
    wrong = {"gredy=3": "Did you mean", "greedy": "NAME=SECONDS", "greedy=nan": "finite"}
    for assignment, words in (wrong | {"60": "NAME=SECONDS"}).items():
        with pytest.raises(fc.FiveCrownsError, match=words):
            settings.with_move_limits(parse_limits([assignment]))
