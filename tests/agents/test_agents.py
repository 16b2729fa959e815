from collections import Counter

import pytest
import reference
from helpers import BUILT_IN, PRESETS, dealt, play, positions, tables
from hypothesis import given, settings
from hypothesis import strategies as st

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.eval import run_tournament


def plain_greedy(view):
    hand, wild, rules = list(view.hand), view.wild, view.rules
    if view.phase == "draw":
        best = min(reference.discard_scores([*hand, view.discards[-1]], wild, rules).values())
        return int(best < reference.score(hand, wild, rules))
    left = reference.discard_scores(hand, wild, rules)
    card = min(hand, key=lambda each: (left[each], each.is_wild(wild), -each.number))
    declares = left[card] == 0 and rules.declare == "manual" and view.went_out is None
    return fc.action(f"{'declare' if declares else 'discard'} {card}")


@pytest.mark.parametrize("declare", ["auto", "manual"])
@pytest.mark.parametrize("preset", PRESETS)
def test_greedy_plays_as_it_is_defined(preset, declare):
    rules, greedy = (
        fc.Rules.preset(preset, rounds=[3, 3, 4, 6, 8], declare=declare),
        make_agent("greedy"),
    )
    for game in positions(fc.Game(rules, 3, seed=2), greediness=0.8):
        assert greedy.act(game.view()) == plain_greedy(game.view())


def test_random_is_uniform_over_actions_not_cards():
    view, agent = (
        play(dealt("9H 9H KD", "5S 8H QD", then="JS"), "take").view(),
        make_agent("random"),
    )
    counts = Counter(agent.act(view) for _ in range(3000))
    assert set(counts) == set(view.legal_actions)
    assert all(900 < count < 1100 for count in counts.values())


@settings(max_examples=25)
@given(tables(), st.integers(0, 1000))
def test_agents_play_legally_under_any_rules(table, seed):
    agents = [make_agent(spec) for spec in BUILT_IN]
    for step, game in enumerate(positions(fc.Game(*table, seed), seed)):
        if step % (1 + step // 10):
            continue
        view = game.view()
        for agent in agents:
            agent.reset(seed)
            assert agent.act(view) in view.legal_actions


@pytest.mark.parametrize("spec", BUILT_IN)
def test_a_waiting_seat_has_no_move(spec):
    with pytest.raises(fc.IllegalAction, match="not the turn"):
        make_agent(spec).act(fc.Game().view(1))


@pytest.mark.parametrize("spec", ["expert", "master", "mcts", "champion"])
class TestGoodHabits:
    def test_takes_the_card_that_goes_out_and_declares(self, spec):
        game, agent = dealt("9H 9S KD", "5S 8H QD", then="9C", declare="manual"), make_agent(spec)
        for _ in range(2):
            game.apply(agent.act(game.view()))
        assert game.view().went_out == 0

    def test_goes_out_without_handing_over_a_wild(self, spec):
        game = play(dealt("9H 9S JK", "5S 8H QD", then="9C"), "take")
        assert fc.action_name(make_agent(spec).act(game.view())).startswith("discard 9")

    def test_keeps_a_wild_until_the_last_turn(self, spec):
        early = play(dealt("JK 4S 9H", "5S 8H QD", then="KD"), "take")
        assert fc.action_name(make_agent(spec).act(early.view())) != "discard JK"
        late = play(dealt("7S 7H 7D", "JK 4S 9H", then="KD"), "take, discard KD, take")
        assert fc.action_name(make_agent(spec).act(late.view())) == "discard JK"


def test_the_expert_does_not_feed_the_next_player():
    game = dealt("KH KC QD 4S 7T", "6S 8H 9D 10C JT", then="4H 3C 9S")
    play(game, "draw, discard KC, take, discard JT, draw")
    assert fc.action_name(make_agent("expert:defence=false").act(game.view())) == "discard KH"
    assert fc.action_name(make_agent("expert").act(game.view())) == "discard QD"


def test_analysis_matches_a_value_worked_out_by_hand():
    view = play(dealt("7S 7H 7D", "JK 4S 9H", then="KD"), "take, discard KD, take").view()
    moves = make_agent("mcts:simulations=128").analyse(view)
    rated = [(fc.action_name(move.action), move.value, move.visits) for move in moves]
    assert rated == [
        ("discard JK", -26, 32),
        ("discard KD", -63, 32),
        ("discard 9H", -67, 32),
        ("discard 4S", -72, 32),
    ]


def test_removing_luck_does_not_bias_a_value():
    view = play(dealt("7S 7H 7D", "JK 4S 9H", then="KD"), "take, discard KD").view()
    unseen = Counter(view.rules.pack()) - Counter([*view.hand, *view.known[0], "KD"])
    scores = [fc.best_discard([*view.hand, card], 3)[1].points for card in unseen.elements()]
    values = {move.action: move.value for move in make_agent("mcts").analyse(view)}
    assert values[0] == pytest.approx(-sum(scores) / len(scores))


@pytest.mark.parametrize("options", ["simulations=600,threads=2", "simulations=1", "guesses=0"])
def test_a_search_is_reproducible(options):
    view = play(fc.Game(fc.Rules.preset(rounds=[8]), 3), "draw").view()
    first, second, other = (
        make_agent(f"champion:{options}", seed).analyse(view) for seed in (1, 1, 2)
    )
    assert first == second != other
    assert sorted(move.action for move in first) == list(view.legal_actions)


def test_a_budget_in_seconds_searches_until_it_is_spent(monkeypatch):
    ticks = iter(range(10**6))
    monkeypatch.setattr("time.perf_counter", lambda: next(ticks) / 100)
    visits = [
        make_agent(f"mcts:seconds={s}").analyse(fc.Game().view())[0].visits for s in (0.02, 0.08)
    ]
    assert 0 < visits[0] < visits[1]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("gredy", "Did you mean 'greedy'"),
        ("mcts:simulation=5", "Did you mean 'simulations'"),
        ("mcts:simulations=0", "from 1 to"),
        ("mcts:seconds=nan", "seconds"),
        ("mcts:500", "key=value"),
        ("expert:risk=maybe", "true or false"),
        ("nowhere.py:Bot", "cannot find"),
        ("no_such_module:Bot", "cannot import"),
        ("nowhere.py", "cannot find"),
        ("json:JSONDecodr", "Did you mean 'JSONDecoder'"),
        ("json:JSONDecoder", "no act"),
        ("model.zip", "can run code"),
        ("cmd:no-such-program", "no such program"),
        ("http://", "URL"),
    ],
)
def test_bad_specs_name_the_cause(spec, message):
    with pytest.raises(fc.AgentError, match=message):
        make_agent(spec)


def test_a_users_class_gets_its_options_and_seed(tmp_path):
    source = "class Bot:\n def __init__(s, n): s.n = n\n"
    source += " def reset(s, seed): s.n += seed\n def act(s, view): return s.n"
    (tmp_path / "agents.py").write_text(source)
    assert make_agent(f"{tmp_path}/agents.py:Bot:n=2", seed=5).act(None) == 7


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("spec", ["expert", "ppo"])
def test_the_fast_players_beat_greedy(spec, preset):
    best = run_tournament(agents=[spec, "greedy"], rules=preset, deals=100, workers=1)["agents"][0]
    assert best["name"] == spec and best["margin_ci"][0] > 0
