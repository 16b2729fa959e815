from collections import Counter
from itertools import islice

import numpy as np
import pytest
from helpers import PRESETS, dealt, play, positions, tables
from hypothesis import given, settings
from hypothesis import strategies as st

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.networks.critic import luck_of_games, shipped_critic
from fivecrowns_env.play.matches import play_matches


@settings(max_examples=25)
@given(tables(), st.integers(0, 1000))
def test_analysis_rates_every_legal_action_and_puts_the_move_played_first(table, seed):
    master = make_agent("master")
    for game in islice(positions(fc.Game(*table, seed), seed, 0.9), 60):
        view = game.view()
        moves = master.analyse(view)
        values = [move.value for move in moves]
        assert sorted(move.action for move in moves) == list(view.legal_actions)
        assert moves[0].action == master.act(view)
        assert np.isfinite(values).all() and values == sorted(values, reverse=True)


def test_a_last_turn_is_valued_exactly():
    game = play(dealt("7S 7H 7D", "JK 4S 9H", then="KD"), "take, discard KD")
    view, master = game.view(), make_agent("master")
    unseen = Counter(view.rules.pack()) - Counter([*view.hand, *view.known[0], "KD"])
    mean = np.mean([fc.best_discard([*view.hand, c], 3)[1].points for c in unseen.elements()])
    assert [move.value for move in master.analyse(view)] == pytest.approx([-mean, -26])
    after = [(fc.action_name(m.action), m.value) for m in master.analyse(play(game, "take").view())]
    assert after == [
        ("discard JK", -26),
        ("discard KD", -63),
        ("discard 9H", -67),
        ("discard 4S", -72),
    ]


def test_a_false_declaration_costs_its_points():
    view = play(dealt("9H 4S KD", "5S 8H QD", then="6C", declare="manual"), "take").view()
    values = {fc.action_name(m.action): m.value for m in make_agent("master").analyse(view)}
    assert values["declare KD"] == pytest.approx(values["discard KD"] - 20)


@pytest.mark.parametrize("preset", PRESETS)
def test_the_master_beats_the_expert(preset):
    rules, deals = fc.Rules.preset(preset), 300
    seeds, seated = np.repeat(np.arange(deals), 2), np.tile([[0, 1], [1, 0]], (deals, 1))
    agents = [make_agent("master"), make_agent("expert")]
    games, actions = play_matches(agents, rules, seeds, seated, seated)
    luck = luck_of_games(shipped_critic(rules), rules, 2, seeds, actions, games.moves.sum(axis=1))
    totals = games.scores.sum(axis=1)
    margins = (totals[:, ::-1] - totals - luck.margin.sum(axis=1))[seated == 0]
    by_deal = margins.reshape(deals, 2).mean(axis=1)
    assert by_deal.mean() > 1.96 * by_deal.std() / deals**0.5
