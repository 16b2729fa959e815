"""Evidence is counted in deals: several games of one deal are one sample."""

import contextlib
import csv
import re
from collections import Counter

import numpy as np
import pytest
from helpers import schedule_of

from fivecrowns_env.eval import run_league, run_tournament
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches.screening import screen
from fivecrowns_env.eval.runs.outcomes import Fault, Played, outcome_type
from fivecrowns_env.eval.runs.schedule import Schedule, every_lineup
from fivecrowns_env.eval.runs.storage.logs import file_stem
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.rules import Rules

CRASHING = "class Bot:\n    def act(self, view):\n        return 1 / 0\n"
SHORT = {"rules": {"rounds": [3], "max_turns": 4}, "workers": 1, "luck": False}


def made_up_table(schedule, lineup, deal, crashes):
    """A line-up's games on a deal, with a fault wherever `crashes(entrant, deal, rotation)`."""
    seated = np.array(schedule.lineups[lineup])[schedule.seatings(lineup, [deal])]
    outcomes = np.zeros((1, schedule.players), outcome_type(schedule.players, 1))
    outcomes["entrant"] = seated
    faults = []
    for (rotation, seat), entrant in np.ndenumerate(seated[0]):
        if crashes(entrant, deal, rotation):
            outcomes["faulted"][0, rotation] |= 1 << seat
            faults.append(Fault(deal, lineup, rotation, seat, int(entrant), 0, "crash", "oops"))
    return Played(lineup, [deal], outcomes, [b""], faults, {})


def screened(bots, players, deals, crashes, hosts=0, fresh=False):
    """Screen a field of outside bots on made-up games, and return the final schedule."""
    field = [Entrant(f"bot{number}", "cmd:bot", number) for number in range(bots)]
    lineups = every_lineup(bots, players, hosts)
    schedule = Schedule(Rules(rounds=(3,)), field, lineups, deals, fresh=fresh)
    with contextlib.closing(Store(None, schedule)) as store:
        store.seat()

        def play(deal_by_lineup):
            for lineup, deal in deal_by_lineup.items():
                store.add(made_up_table(schedule, lineup, deal, crashes))

        screen(store, play)
        return store.schedule


FIELDS = [(2, 2, 0), (3, 2, 0), (12, 2, 0), (12, 2, 1), (7, 4, 0), (8, 8, 0), (9, 7, 1)]


@pytest.mark.parametrize(("bots", "players", "hosts"), FIELDS)
@pytest.mark.parametrize("bad_deal", [0, 1])
def test_a_bot_that_crashes_on_one_deal_is_never_withdrawn(bots, players, hosts, bad_deal):
    def crashes(entrant, deal, _):
        return entrant == 0 and deal == bad_deal

    for deals in (1, 2, 20):
        assert not screened(bots, players, deals, crashes, hosts).withdrawn


@pytest.mark.parametrize(("bots", "players", "hosts"), FIELDS)
def test_a_bot_that_always_crashes_goes_after_eight_deals(bots, players, hosts):
    for broken in (0, bots - 1):
        schedule = screened(bots, players, 1000, lambda bot, *_, it=broken: bot == it, hosts)
        assert schedule.withdrawn == {broken: "it faulted on 8 of 8 deals (crash: oops)"}
        its_deals = [deal for deal, at in schedule.screening if broken in schedule.lineups[at]]
        assert len(its_deals) == len(set(its_deals)) == 8


def test_every_broken_bot_goes_when_they_outnumber_the_seats():
    schedule = screened(5, 2, 8, lambda bot, *_: bot < 3)
    assert schedule.withdrawn.keys() == {0, 1, 2}


def test_a_crash_in_one_seat_of_every_deal_is_not_a_bot_that_always_crashes():
    assert not screened(4, 4, 50, lambda bot, _, rotation: bot == 0 and rotation == 0).withdrawn


def test_each_fresh_game_is_a_deal_of_its_own():
    schedule = screened(4, 4, 50, lambda bot, *_: bot == 0, fresh=True)
    assert schedule.withdrawn == {0: "it faulted on 8 of 8 deals (crash: oops)"}
    assert len(schedule.screening) == 2


def test_a_short_run_withdraws_only_on_four_deals_without_a_sound_game():
    def causes(deals, crashes):
        return list(screened(2, 2, deals, crashes).withdrawn.values())

    assert causes(4, lambda bot, *_: bot == 0) == ["it faulted on 4 of 4 deals (crash: oops)"]
    assert causes(3, lambda bot, *_: bot == 0) == []
    assert causes(7, lambda bot, deal, rotation: bot == 0 and (deal, rotation) != (3, 0)) == []


@contextlib.contextmanager
def finished_store(schedule, crashes=lambda *_: False):
    with contextlib.closing(Store(None, schedule)) as store:
        store.seat()
        for deal in range(schedule.deals):
            for lineup in range(len(schedule.lineups)):
                store.add(made_up_table(schedule, lineup, deal, crashes))
        yield store


def test_an_entrants_first_games_vary_the_deal_the_rival_and_the_seat():
    with finished_store(schedule_of(3, 2, 12)) as store:
        places = [store.schedule.place_of(game) for game in store.first_games_of_deals(0, 8)]
    assert [deal for deal, _, _ in places] == list(range(8))
    tables = Counter((lineup, rotation) for _, lineup, rotation in places)
    assert tables == {(0, 0): 2, (0, 1): 2, (1, 0): 2, (1, 1): 2}


def test_a_deal_gives_a_game_without_a_fault_if_it_has_one():
    def crashes(entrant, _, rotation):
        return entrant == 1 or rotation == 0

    with finished_store(schedule_of(3, 2, 3), crashes) as store:
        places = [store.schedule.place_of(game) for game in store.first_games_of_deals(0, 10)]
    assert places == [(deal, 1, 1) for deal in range(3)]


def test_fresh_games_all_count_as_different_deals():
    with finished_store(schedule_of(2, 2, 3, fresh=True)) as store:
        assert store.first_games_of_deals(0, 5) == [0, 1, 2, 3, 4]


def test_a_real_bot_is_withdrawn_for_its_deals(tmp_path):
    (bot := tmp_path / "broken.py").write_text(CRASHING)
    results = run_tournament(agents=[bot, "greedy", "random"], deals=20, seed=0, **SHORT)
    (withdrawal,) = results["withdrawn"]
    assert withdrawal["cause"].startswith("it faulted on 8 of 8 deals (crash: ZeroDivisionError")


def test_a_withdrawn_entry_has_no_rank_on_any_of_a_leagues_pages(tmp_path):
    (tmp_path / "bots").mkdir()
    (tmp_path / "bots" / "broken.py").write_text(CRASHING)
    out = tmp_path / "league"
    run_league(tmp_path / "bots", out, ["greedy"], deals=4, **SHORT)

    with open(out / "history.csv", encoding="utf-8-sig") as file:
        ranks = {row["name"]: (row["rank"], row["of"]) for row in csv.DictReader(file)}
    assert ranks == {"greedy": ("1", "1"), "broken": ("", "1")}
    for folder, words in {"bots": "<td>withdrawn</td>", "handouts": "was withdrawn"}.items():
        page = (out / folder / f"{file_stem('broken')}.html").read_text()
        assert words in page
        assert not re.search(r"(\d|None) of \d+<", page) and "It is number" not in page
    history = (out / "report.html").read_text().partition('id="history"')[2].partition("</table")[0]
    assert re.findall(r'class="rank">(.*?)<', history) == []
