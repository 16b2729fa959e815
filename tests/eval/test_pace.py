"""Progress names the entry that is slow, and estimates the time left."""

from types import SimpleNamespace

import numpy as np
import pytest

from fivecrowns_env.app.commands.run_display import _Display
from fivecrowns_env.eval.league.run import league_settings, play_league
from fivecrowns_env.eval.runs.matches import pace
from fivecrowns_env.eval.runs.outcomes import Played, outcome_type
from fivecrowns_env.eval.runs.schedule import Schedule
from fivecrowns_env.rules import Rules

SLOW = """
import time

class Bot:
    def reset(self, seed):
        self.has_thought = False

    def act(self, view):
        if not self.has_thought:
            time.sleep(0.12)
        self.has_thought = True
        return view.legal_actions[0]
"""


def job(entry, seconds_a_game):
    """One deal of an entry against entrant 2, which takes no time."""
    outcomes = np.zeros((1, 2), outcome_type(2, 1))
    outcomes["entrant"] = [[entry, 2], [2, entry]]
    outcomes["nanoseconds"][outcomes["entrant"] == entry] = seconds_a_game * 1e9
    return Played(entry, [0], outcomes, [], [], {}, seconds=2 * seconds_a_game)


def test_the_time_left_counts_a_slow_entry_whose_wave_has_not_begun(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0.0)
    monkeypatch.setattr(pace, "time", clock)
    schedule = Schedule(Rules(), entrants=[None] * 3, lineups=[(0, 2), (1, 2)], deals=11)
    store = SimpleNamespace(schedule=schedule, deals_done_by_lineup=lambda: {0: 1, 1: 1})
    names = ["quick", "slow", "baseline"]

    watch = pace.Pace(3)
    watch.add(job(0, 0.5))
    watch.add(job(1, 30))
    watch.count_games_left(store)
    assert watch.forecast(names) is None

    watch.add(job(0, 0.5))
    clock.monotonic = lambda: 0.5  # a second of work, on two workers
    forecast = watch.forecast(names)
    assert forecast.seconds_left == pytest.approx((18 * 0.5 + 20 * 30) / 2)
    assert forecast.slow == ("slow", 30)


def test_a_leagues_progress_names_its_slow_entry(tmp_path, monkeypatch):
    monkeypatch.setattr("fivecrowns_env.eval.classroom.report.write_pages", lambda league: None)
    # Where a start is slow, one job would play all of so short a league.
    monkeypatch.setattr("fivecrowns_env.eval.runs.matches.job_size._STARTS_IN_A_JOB", 0)
    (tmp_path / "sam.py").write_text(SLOW)
    keys = {"rules": {"rounds": [3], "max_turns": 4}, "workers": 1, "luck": False, "trust": True}
    settings = league_settings(
        out=tmp_path / "out", agents=["greedy"], deals=0, baseline_deals=5, **keys
    )
    texts = []
    bar = SimpleNamespace(advance=lambda share, text, has_estimate: texts.append(text))
    play_league(tmp_path, settings, _Display(bar, lambda: None, None))
    assert "grades: trying the bots, and waiting for sam" in texts
    assert any(" left. sam is slow: 0." in text for text in texts)
    assert texts[-1] == "grades: 10 of 10 games, about 0:00:00 left"
