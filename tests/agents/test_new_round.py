"""`rows.new_round` marks an agent's first move of each round, on every path that gives `rows`."""

import gymnasium
import numpy as np
import pytest

import fivecrowns_env as fc
from fivecrowns_env.agents.making import as_agent
from fivecrowns_env.eval import run_tournament

BOT = """
import fivecrowns_env as fc

WILD = fc.encoding("history-v1").slots["wild"].start

class Checks:
    encoding = "history-v1"

    def __init__(self):
        self.wilds, self.rounds = {}, 0

    def act_batch(self, observations, masks, rows):
        for wild, row in zip(observations[:, WILD], rows):
            assert row.new_round == (row.new_game or wild != self.wilds[row.table])
            self.wilds[row.table] = wild
        self.rounds += rows.new_round.sum()
        return masks.argmax(axis=1)
"""
exec(BOT, bots := {})
Checks = bots["Checks"]
RULES = {"rounds": [3, 4, 5], "max_turns": 2}


@pytest.mark.parametrize("is_hosted", [False, True])
def test_a_tournament_marks_new_rounds(is_hosted, tmp_path):
    (tmp_path / "bot.py").write_text(BOT)
    bot = str(tmp_path / "bot.py") if is_hosted else Checks()
    agents = {"bot": bot, "a": "random", "b": "greedy"}
    keys = {"rules": RULES, "players": 3, "deals": 3, "workers": 1, "luck": False}
    results = run_tournament(agents=agents, **keys)
    assert [(each["games"], each["faults"]) for each in results["agents"]] == [(9, 0)] * 3
    assert is_hosted or bot.rounds == 9 * 3


def test_a_vector_environment_marks_new_rounds():
    bot = Checks()
    envs = gymnasium.make_vec("FiveCrowns-v0", 4, rules=RULES, opponents=[bot], players=3)
    _, info = envs.reset(seed=0)
    for _ in range(30):
        *_, info = envs.step(info["action_mask"].argmax(axis=1))
    assert bot.rounds >= 4 * 2 * 6


class Notes:
    def act_batch(self, observations, masks, rows):
        self.rows = rows
        return masks.argmax(axis=1)


def test_act_marks_new_rounds_even_in_a_tie_break_that_leaves_a_seat_out():
    rules = fc.Rules(rounds=[3], max_turns=2, tie_break=True)
    agents, sizes_of_tie_breaks = [as_agent(Notes()) for _ in range(3)], set()
    for seed in range(60):
        game, moved = fc.Game(rules, 3, seed), set()
        while not game.over:
            view = game.view()
            game.apply(agents[view.seat].act(view))
            assert agents[view.seat].rows.new_round[0] == ((view.round, view.seat) not in moved)
            moved.add((view.round, view.seat))
        sizes_of_tie_breaks.add(sum(round == 1 for round, _ in moved))
    assert 2 in sizes_of_tie_breaks


def test_a_game_that_an_agent_joins_late_is_also_a_new_round():
    game, agent = fc.Game(), as_agent(Notes())
    game.apply(fc.action("draw"))
    agent.act(game.view())
    assert agent.rows.new_round.all()
    agent.act_in_new_games(np.zeros((2, 1)), np.ones((2, 2)))  # as an exact `exploit` asks
    assert agent.rows.new_round.tolist() == [True, True]
