"""`mcts` and `champion`, and the example of a search in plain Python."""

import itertools
import runpy

import numpy as np
import pytest
from helpers import ROOT, dealt, play, positions

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents._core.search import SEARCHER
from fivecrowns_env.agents._core.simulation import OUTCOME
from fivecrowns_env.agents._core.tree import NODE
from fivecrowns_env.agents.search.mcts import margins_of
from fivecrowns_env.eval import run_tournament

SEARCHES = ["mcts", "champion"]


def close_position(agent):
    """A view in which the agent's two favourite moves are close, and those moves."""
    for game in positions(fc.Game()):
        candidates, leads = agent._priors(game.view())
        if len(leads) > 1 and leads[1] > -0.3:
            return game.view(), candidates


def count_simulations(agent, monkeypatch, winner):
    """Replace the simulations by ones that only `winner` wins. Returns their running count."""
    counts = []

    def simulate(view, actions, deals, trees, searchers):
        outcomes = np.zeros((deals, len(actions)), OUTCOME)
        outcomes["rivals_points"] = 10.0 * (actions == winner)
        counts.append(outcomes.size)
        return outcomes

    monkeypatch.setattr(agent, "_simulate", simulate)
    return counts


@pytest.mark.parametrize("best", [0, 1], ids=["the favourite", "the runner-up"])
@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_plays_the_move_whose_simulations_went_best(name, best, monkeypatch):
    agent = make_agent(name)
    view, candidates = close_position(agent)
    count_simulations(agent, monkeypatch, candidates[best])
    assert agent.act(view) == candidates[best]


@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_stops_once_the_best_move_is_clear(name, monkeypatch):
    agent = make_agent(f"{name}:simulations=2000")
    view, candidates = close_position(agent)
    spent = {}
    for case, winner in {"clear": candidates[0], "level": None}.items():
        counts = count_simulations(agent, monkeypatch, winner)
        agent.act(view)
        spent[case] = sum(counts)
    assert 0 < 2 * spent["clear"] < spent["level"] <= 2000


@pytest.mark.parametrize(("name", "chosen"), [("mcts", 1), ("champion", 0)])
def test_only_mcts_lets_the_critic_decide_between_level_playouts(name, chosen, monkeypatch):
    agent = make_agent(f"{name}:simulations=32")
    view, candidates = close_position(agent)

    def simulate(view, actions, deals, trees, searchers):
        outcomes = np.zeros((deals, len(actions)), OUTCOME)
        outcomes["first_value"] = 2.0 * (actions == candidates[1])
        return outcomes

    monkeypatch.setattr(agent, "_simulate", simulate)
    assert agent.act(view) == candidates[chosen]


def test_the_tree_grows_with_the_budget_and_tries_other_branches():
    view, agent = fc.Game({"rounds": [5]}, seed=1).view(), make_agent("mcts")
    sizes = []
    for deals in (20, 2000):
        trees = np.zeros((1, 1 << 14), NODE)
        agent._simulate(view, np.array(view.legal_actions), deals, trees, np.zeros(1, SEARCHER))
        sizes.append(np.count_nonzero(trees["key"]))
    assert sizes[1] > 10 * sizes[0]
    assert trees["tries"][..., 1:].sum() > 0


@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_ignores_the_hidden_cards_and_the_games_seed(name):
    moves = "draw, discard KD, draw, discard QD, draw"
    first, second = (
        play(dealt("4S 8H KD 9C", hand, then=f"JS 6C {drawn} 7T", seed=seed), moves)
        for hand, drawn, seed in [("5S 9H QD 3C", "7D", 1), ("JK 6H QD 6D", "KC", 2)]
    )
    analyses = [make_agent(name, 3).analyse(game.view()) for game in (first, second)]
    assert analyses[0] == analyses[1]


def test_simulations_average_to_plain_playouts_and_have_less_noise():
    """Taking out luck, and giving each turn its own card, must not shift a move's value."""
    game = play(dealt("4S 8H KD 9H", "5S 9C QD 3C", then="JS 6C"), "draw")
    view, action, expert = game.view(), fc.action("discard KD"), make_agent("expert")
    plain = []
    for seed in range(6000):
        sample = view.sample(seed, informed=True)
        sample.apply(action)
        while not sample.over:
            sample.apply(expert.act(sample.view()))
        plain.append(sample.totals[1] - sample.totals[0])
    # With one simulation each, the trees stay empty, and so the expert alone plays.
    agent, trees = make_agent("mcts"), np.zeros((2000, 4), NODE)
    outcomes = agent._simulate(view, np.array([action]), 2000, trees, np.zeros(2000, SEARCHER))
    margins = margins_of(outcomes)
    error = (np.var(plain) / len(plain) + margins.var() / margins.size) ** 0.5
    assert margins.mean() == pytest.approx(np.mean(plain), abs=3 * error)
    assert margins.var() < np.var(plain) / 2


@pytest.mark.slow
def test_the_example_in_plain_python_beats_its_policy():
    example = runpy.run_path(str(ROOT / "examples" / "plain_search.py"))
    agents = {"search": example["Search"](), "policy": example["POLICY"]}
    results = run_tournament(agents=agents, rules={"rounds": [5]}, deals=60, seed=0, workers=1)
    best = results["agents"][0]
    assert best["name"] == "search" and best["adjusted_margin_ci"][0] > 0


def test_the_example_in_plain_python_plays_a_tie_break():
    search = runpy.run_path(str(ROOT / "examples" / "plain_search.py"))["Search"](samples=2)
    greedy, rules = make_agent("greedy"), fc.Rules.preset(rounds=[3], tie_break=True)
    for seed in itertools.count():
        game = fc.Game(rules, seed=seed)
        while not game.round_results:
            game.apply(greedy.act(game.view()))
        if not game.over:
            break
    assert search.act(game.view()) in game.view().legal_actions


def test_a_search_tries_no_illegal_action():
    with pytest.raises(fc.IllegalAction, match=r"not legal now: \[40\]"):
        make_agent("mcts").try_actions(fc.Game().view(), np.array([0, 40]))
