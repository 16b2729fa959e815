"""A fault never helps the bot that made it, and does little for anyone else."""

from typing import NamedTuple

import numpy as np
import pytest
from helpers import blank_games, schedule_of, set_faults
from hypothesis import given, settings
from hypothesis import strategies as st

from fivecrowns_env.eval.runs.outcomes import faulted
from fivecrowns_env.eval.runs.schedule import Schedule
from fivecrowns_env.eval.stats.margins import margin_of
from fivecrowns_env.eval.stats.ranking import Ranking
from fivecrowns_env.eval.stats.statistics import Statistics

ROUNDING = 1e-7


def made_up_games(schedule, skills, dice, noise=10):
    """Each seat's points are its noise less its entrant's skill, and half of the noise is luck."""
    games = blank_games(schedule)
    seated = games["entrant"]
    cards, play = dice.normal(0, noise, (2, *seated.shape))
    games["scores"][:, :, 0] = np.rint(900 - np.array(skills)[seated] - cards - play)
    players = schedule.players
    games["luck"]["margin"] = (cards - cards.mean(axis=-1, keepdims=True)) * players / (players - 1)
    games["luck"]["win"] = games["luck"]["margin"] / 100
    return games


def statistics_of(schedule, games, forfeit):
    return Statistics(schedule, lambda: [games], forfeit, adjusted=True)


class Relabelling(NamedTuple):
    """A run before and after one seat of one game is marked as a fault of `bot`."""

    schedule: Schedule
    forfeit: float
    bot: int
    before: np.ndarray
    after: np.ndarray


@st.composite
def relabellings(draw):
    players = draw(st.integers(2, 4))
    skills = draw(
        st.lists(st.sampled_from([0, 0, 1, 5, -30, -400]), min_size=players, max_size=players + 2)
    )
    schedule = schedule_of(len(skills), players, draw(st.integers(1, 4)), fresh=draw(st.booleans()))
    dice = np.random.default_rng(draw(st.integers(0, 1000)))
    before = made_up_games(schedule, skills, dice, noise=draw(st.sampled_from([0, 3, 40])))
    faults = dice.random(before["entrant"].shape) < draw(st.sampled_from([0, 0.1, 0.6]))
    seat = tuple(draw(st.integers(0, length - 1)) for length in faults.shape)

    after = before.copy()
    faults[seat] = False
    set_faults(before, faults)
    faults[seat] = True
    set_faults(after, faults)
    forfeit = draw(st.sampled_from([0, 1, 35, 440]))
    return Relabelling(schedule, forfeit, int(before["entrant"][seat]), before, after)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(relabellings())
def test_one_more_fault_costs_at_least_the_forfeit_in_the_ranking(case):
    schedule, forfeit, bot = case.schedule, case.forfeit, case.bot
    before = Ranking(schedule, [case.before], forfeit)
    after = Ranking(schedule, [case.after], forfeit)
    owed = forfeit / (case.before["entrant"] == bot).sum()

    assert after.order.index(bot) >= before.order.index(bot)
    assert after.margin(bot).mean <= before.margin(bot).mean - owed + ROUNDING
    for rival in set(before.order) - {bot}:
        assert after.margin(rival).mean == before.margin(rival).mean


@settings(max_examples=120, deadline=None, derandomize=True)
@given(relabellings())
def test_one_more_fault_raises_none_of_a_bots_other_figures(case):
    schedule, forfeit, bot = case.schedule, case.forfeit, case.bot
    before = statistics_of(schedule, case.before, forfeit)
    after = statistics_of(schedule, case.after, forfeit)
    old, new = before.figures(bot), after.figures(bot)
    owed = forfeit / before.counts.games[bot]

    if old.counted_margin.value is None:  # its rivals faulted in every game
        assert new.counted_margin.value is None and new.adjusted_margin.value is None
    else:
        assert new.counted_margin.value <= old.counted_margin.value - owed + ROUNDING
        assert new.adjusted_margin.value <= old.adjusted_margin.value - owed + ROUNDING
    assert new.win_rate.value <= old.win_rate.value + ROUNDING
    assert new.adjusted_win_rate.value <= old.adjusted_win_rate.value + ROUNDING
    for rival in set(range(len(schedule.entrants))) - {bot}:
        gap = after.adjusted_gap(bot, rival).value
        assert gap <= before.adjusted_gap(bot, rival).value + ROUNDING
        assert gap == pytest.approx(-after.adjusted_gap(rival, bot).value)
        # The ratings' centre can move, so only their gaps mean anything.
        old_elo_gap = old.rating.value - before.figures(rival).rating.value
        assert new.rating.value - after.figures(rival).rating.value <= old_elo_gap + 1e-4


def test_a_bot_that_crashes_whenever_it_is_losing_trails_its_twin_by_what_it_forfeits():
    schedule, forfeit = schedule_of(5, 2, 200), 35
    games = made_up_games(schedule, [0, 0, -100, -100, -100], np.random.default_rng(0))
    points = games["scores"][:, :, 0]
    is_losing = points > points.min(axis=-1, keepdims=True) + 10
    gap_if_sound = Ranking(schedule, [games], forfeit).gap(1, 0).mean
    set_faults(games, is_losing & (games["entrant"] == 0))

    owed = forfeit * faulted(games).sum() / (games["entrant"] == 0).sum()
    assert owed > 2
    assert Ranking(schedule, [games], forfeit).gap(1, 0).mean >= gap_if_sound + owed - ROUNDING
    assert statistics_of(schedule, games, forfeit).adjusted_gap(0, 1).is_below_zero


@pytest.mark.parametrize("points_thrown_away", [15, 50, 400])
@pytest.mark.parametrize("share_of_games", [0.2, 0.6, 1])
def test_crashing_against_one_rival_hardly_lifts_that_rival_over_another(
    share_of_games, points_thrown_away
):
    schedule, dice = schedule_of(3, 2, 300), np.random.default_rng(0)
    games = made_up_games(schedule, [0, 0, 0], dice, noise=7)
    spread_of_a_lead = 7 * np.sqrt(2)
    seated = games["entrant"]
    crashes = (seated == 2) & (seated == 0).any(axis=-1, keepdims=True)
    crashes &= dice.random(seated.shape) < share_of_games
    set_faults(games, crashes)
    games["scores"][:, :, 0] += np.where(crashes, points_thrown_away, 0)  # as random plays on

    assert abs(Ranking(schedule, [games], 440).gap(0, 1).mean) < 0.4 * spread_of_a_lead


def test_beating_random_in_a_rivals_place_adds_nothing_to_a_margin():
    schedule = schedule_of(2, 2, 4)
    games = made_up_games(schedule, [5, 0], np.random.default_rng(0), noise=0)
    crashes = games["entrant"] == 1
    crashes[1:] = False  # both games of the first deal
    set_faults(games, crashes)
    games["scores"][:, :, 0] += np.where(crashes, 300, 0)

    statistics = statistics_of(schedule, games, forfeit=40)
    assert statistics.figures(0).counted_margin.value == pytest.approx(5)
    assert statistics.figures(1).counted_margin.value == pytest.approx(-5 - (300 + 40) / 4)


def test_a_fault_gives_up_the_lead_that_the_bot_had():
    schedule = schedule_of(2, 2, 3)
    games = made_up_games(schedule, [100, 0], np.random.default_rng(0), noise=0)
    set_faults(games, games["entrant"] == 0)

    assert Ranking(schedule, [games], 40).gap(0, 1).mean == pytest.approx(-40)
    statistics = statistics_of(schedule, games, forfeit=40)
    assert statistics.figures(0).counted_margin.value == pytest.approx(-40)
    assert statistics.figures(1).counted_margin.value is None


def test_a_margin_that_only_one_deal_measured_has_no_interval():
    schedule = schedule_of(2, 2, 10)
    games = made_up_games(schedule, [0, 0], np.random.default_rng(0))
    crashes = games["entrant"] == 1
    crashes[0] = False
    set_faults(games, crashes)

    assert statistics_of(schedule, games, 40).figures(0).counted_margin.interval == [None, None]
    assert margin_of([games], 0, 40, adjusted=False).estimate().interval() == [None, None]


@pytest.mark.parametrize("players", [2, 3])
def test_the_margin_by_deal_is_the_tournaments_however_the_deals_are_cut(players):
    schedule, dice = schedule_of(4, players, 12), np.random.default_rng(0)
    games = made_up_games(schedule, [9, 0, -5, -60], dice)
    set_faults(games, dice.random(games["entrant"].shape) < 0.4)

    statistics = statistics_of(schedule, games, 35)
    for entrant in range(4):
        by_deal = margin_of([games[:5], games[5:]], entrant, 35, adjusted=True).estimate()
        in_table = statistics.figures(entrant).adjusted_margin
        assert by_deal.mean == pytest.approx(in_table.value)
        assert by_deal.interval() == pytest.approx(in_table.interval)


def test_a_fault_finishes_below_a_winner_who_scored_nothing():
    schedule = schedule_of(2, 2, 3)
    games = blank_games(schedule)
    games["winners"] = 0b11
    set_faults(games, games["entrant"] == 1)

    sound, faulty = statistics_of(schedule, games, 40).head_to_head([0, 1])
    assert (sound.games, sound.score.value, faulty.score.value) == (6, 1, 0)
