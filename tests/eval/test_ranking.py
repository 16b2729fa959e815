"""The one ranking, on made-up games of known worth."""

import dataclasses
import itertools

import numpy as np
import pytest
from helpers import blank_games, schedule_of, set_faults
from scipy import stats

from fivecrowns_env.eval.comparison import first_agents_gaps
from fivecrowns_env.eval.league.draw import further_lineups
from fivecrowns_env.eval.stats.json_form import to_json
from fivecrowns_env.eval.stats.ranking import Ranking

FORFEIT = 440


def made_up(schedule, skills, dice, noise=10, fault_rates=0):
    """Each entrant's points are its own noise less its skill."""
    games = blank_games(schedule)
    seated, size = games["entrant"], len(skills)
    spread, rates = (np.broadcast_to(each, size)[seated] for each in (noise, fault_rates))
    games["scores"][:, :, 0] = np.rint(dice.normal(900 - np.array(skills)[seated], spread))
    set_faults(games, dice.random(seated.shape) < rates)
    return games


def gaps_of(schedule, games, forfeit=FORFEIT):
    ranking = Ranking(schedule, [games], forfeit)
    return {place.agent: to_json(place) for place in ranking.places()}


def test_between_two_agents_it_is_the_mean_margin_with_students_interval():
    schedule = schedule_of(2, 2, 30)
    games = made_up(schedule, [0, 9], np.random.default_rng(0))
    points = np.take_along_axis(games["scores"][:, :, 0], games["entrant"].argsort(), -1)
    by_deal = (points[..., 0] - points[..., 1]).mean(axis=1)
    leader, other = gaps_of(schedule, games).values()
    assert (leader["behind_leader"], leader["clear_of_next"]) == (0, True)
    assert other["behind_leader"] == pytest.approx(by_deal.mean())
    assert other["behind_leader"] == pytest.approx(leader["fitted_margin"] - other["fitted_margin"])
    assert other["behind_leader_ci"] == pytest.approx(
        stats.ttest_1samp(by_deal, 0).confidence_interval()
    )


def test_it_is_least_squares_with_each_pair_weighted_by_its_precision():
    schedule, rows, means = schedule_of(4, 2, 3000), [], []
    games = made_up(schedule, [0, 5, 9, -300], np.random.default_rng(0), [5, 10, 20, 60])
    games["scores"][:, 4:6, 0] += 12 * (games["entrant"][:, 4:6] == 0)  # so that no fit is exact
    points = np.take_along_axis(games["scores"][:, :, 0], games["entrant"].argsort(), -1)
    leads = (points[..., 1] - points[..., 0]).reshape(3000, -1, 2).mean(axis=2)
    for (a, b), lead in zip(schedule.lineups, leads.T, strict=True):
        spread_of_a_game = lead.std() * np.sqrt(2)
        scale = max(spread_of_a_game, abs(lead.mean()))  # a lopsided pair has less say
        rows.append((np.eye(4)[a] - np.eye(4)[b]) / scale)
        means.append(lead.mean() / scale)
    expected = np.linalg.lstsq(rows, means)[0]
    fitted = gaps_of(schedule, games)
    assert [fitted[each]["fitted_margin"] for each in range(4)] == pytest.approx(expected, abs=0.01)


def test_a_weak_and_noisy_entry_does_not_widen_the_other_gaps():
    def width(skills, noise):
        schedule, dice = schedule_of(len(skills), 2, 20, fresh=True), np.random.default_rng(0)
        rankings = (
            Ranking(schedule, [made_up(schedule, skills, dice, noise)], 0) for _ in range(30)
        )
        return np.mean([np.ptp(each.gap(0, 1).figure().interval) for each in rankings])

    assert width([3, 0, 0, -400], [10, 10, 10, 60]) < 1.05 * width([3, 0, 0], 10)


def test_a_gauntlets_first_agent_is_not_ranked_up_for_its_weak_opponents():
    schedule = schedule_of(4, 2, 30, hosts=1)
    gaps = gaps_of(schedule, made_up(schedule, [0, 20, -300, -20], np.random.default_rng(2)))
    assert list(gaps) == [1, 0, 3, 2]
    assert [row["clear_of_next"] for row in gaps.values()] == [True, True, True, None]


@pytest.mark.parametrize("players", [2, 3])
def test_nobody_gains_by_anothers_faults_and_its_author_pays_for_each(players):
    schedule = schedule_of(4, players, 8)
    games = made_up(schedule, [30, 20, -100, 0], np.random.default_rng(0), noise=0)
    seated = games["entrant"]
    failed = (seated == 3) & (seated == 2).any(axis=-1, keepdims=True)  # only beside the weakest
    failed[4:] = False
    set_faults(games, failed)
    gaps, rate = gaps_of(schedule, games), failed.sum() / (seated == 3).sum()
    assert [gaps[each]["behind_leader"] for each in range(3)] == pytest.approx([0, 10, 130])
    assert gaps[3]["behind_leader"] == pytest.approx(30 + rate * FORFEIT)


def test_a_game_that_was_lost_anyway_costs_the_forfeit_on_top():
    schedule = schedule_of(2, 2, 2)
    games = made_up(schedule, [0, -50], np.random.default_rng(0), noise=0)
    set_faults(games, games["entrant"] == 1)
    gaps = [gaps_of(schedule, games, forfeit)[1]["behind_leader"] for forfeit in (20, 70)]
    assert gaps == pytest.approx([50 + 20, 50 + 70])
    assert first_agents_gaps(games, 20, adjusted=False).tolist() == [70, 70]
    set_faults(games, games["entrant"] >= 0)
    assert first_agents_gaps(games, 70, adjusted=False).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("players", "entrants", "deals", "fresh", "fault_rate"),
    [
        (2, 5, 4, False, 0),
        (2, 5, 2, True, 0),
        (2, 5, 20, True, 0.1),
        (4, 6, 1, True, 0),
        (7, 7, 12, False, 0.2),
    ],
)
def test_the_gaps_intervals_hold_the_truth(players, entrants, deals, fresh, fault_rate):
    schedule, dice, held = (
        schedule_of(entrants, players, deals, fresh=fresh),
        np.random.default_rng(1),
        [],
    )
    skills, rates = (
        np.array([0, 0, 0, -3, -40, -40, -200][:entrants], float),
        np.eye(entrants)[3] * fault_rate,
    )
    truth = skills + rates * ((skills.sum() - skills) / (entrants - 1) - FORFEIT - skills)
    for _ in range(150):
        gaps = gaps_of(schedule, made_up(schedule, skills, dice, 10 - skills / 5, rates))
        leader, *rest = gaps
        ends = {agent: gaps[agent]["behind_leader_ci"] for agent in rest}
        held += [low <= truth[leader] - truth[agent] <= high for agent, (low, high) in ends.items()]
    assert 0.93 <= np.mean(held) <= 0.985


def test_the_leader_of_many_equals_is_seldom_shown_ahead_of_any():
    schedule, dice = schedule_of(9, 2, 5, fresh=True), np.random.default_rng(0)
    runs = (list(gaps_of(schedule, made_up(schedule, [0] * 9, dice)).values()) for _ in range(100))
    assert np.mean([row["behind_leader_ci"][0] > 0 for run in runs for row in run[1:]]) < 0.06


def test_drawn_lineups_are_allowed_for():
    lineups = further_lineups(14, 4, 10, [], range(14), seed=0)
    schedule, dice = (
        schedule_of(14, 4, 2, lineups=lineups, fresh=True, key=b"k"),
        np.random.default_rng(0),
    )
    skills = np.array([*dice.normal(0, 5, 13), -370])  # meeting the last is worth a great deal
    gaps = gaps_of(schedule, made_up(schedule, skills, dice, 3))
    assert [gaps[each]["fitted_margin"] for each in range(14)] == pytest.approx(
        skills - skills.mean(), abs=1.5
    )


def test_no_interval_has_no_width_and_unlinked_agents_have_none():
    schedule = schedule_of(4, 2, 3, rounds=(13,))
    games = made_up(schedule, [0] * 4, np.random.default_rng(0), noise=0)
    assert all(
        np.ptp(row["behind_leader_ci"]) > 0.5 for row in list(gaps_of(schedule, games).values())[1:]
    )
    apart = dataclasses.replace(schedule, lineups=[(0, 1), (2, 3)])
    ranking = Ranking(apart, [made_up(apart, [0] * 4, np.random.default_rng(0))], FORFEIT)
    linked = [
        pair for pair in itertools.combinations(range(4), 2) if ranking.gap(*pair).figure().low
    ]
    assert linked == [(0, 1), (2, 3)]


def test_the_order_of_entrants_does_not_decide_their_neighbours():
    def follows(schedule):
        games = blank_games(schedule)["entrant"].reshape(-1, 4)
        ahead = np.roll(games, 1, axis=1)
        return np.mean(games[ahead == 5] > 5)

    assert follows(schedule_of(11, 4, 1)) == pytest.approx(0.5, abs=0.12)
    assert follows(schedule_of(11, 4, 1, fresh=True, key=b"k")) == pytest.approx(0.5, abs=0.12)


def test_weak_entries_do_not_raise_what_a_fault_costs():
    gaps = []
    for skills in ([8, 0], [8, 0, -600, -600, -600]):
        schedule, rates = schedule_of(len(skills), 2, 20_000), [0.0125] + [0] * (len(skills) - 1)
        games = made_up(schedule, skills, np.random.default_rng(0), fault_rates=rates)
        gaps.append(Ranking(schedule, [games], FORFEIT).gap(0, 1).mean)
    assert gaps == pytest.approx([8 - 0.0125 * (8 + FORFEIT)] * 2, abs=0.7)
