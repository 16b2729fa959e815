import pytest

import fivecrowns_env as fc
from fivecrowns_env.eval import run_tournament
from fivecrowns_env.eval.runs.entrants import entrants_of
from fivecrowns_env.eval.tournament import tournament_settings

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


def test_a_bot_plays_again_under_another_limit(tmp_path):
    (tmp_path / "slow.py").write_text(SLOW)
    keys = TINY | {
        "agents": {"slow": f"{tmp_path}/slow.py:Slow", "other": "random"},
        "out": tmp_path / "out",
    }
    runs = [
        run_tournament(move_seconds=0.05, limits=each, **keys) for each in ({}, {"slow": 60}, None)
    ]
    assert [sum(agent["faults"] for agent in run["agents"]) for run in runs] == [2, 0, 0]


def test_limits_are_given_by_name():
    keys = {"agents": ["greedy", "expert:risk=false"], "players": 3}
    settings = tournament_settings(limit=["expert:risk=false=30"], **keys)
    entrants = entrants_of(settings.agents, settings, settings.limits, 3)
    assert [each.limits.move_seconds for each in entrants] == [5, 30, 30]
    wrong = {"gredy=3": "Did you mean", "greedy": "NAME=SECONDS", "greedy=nan": "finite"}
    for assignment, words in (wrong | {"60": "NAME=SECONDS"}).items():
        with pytest.raises(fc.FiveCrownsError, match=words):
            run_tournament(limit=[assignment], **keys)
