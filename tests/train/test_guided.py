import json

import numpy as np
import pytest
import torch
from helpers import PRESETS, SAMPLES, positions, train_in

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents._core import critic as compiled_critic
from fivecrowns_env.agents._core.master import MOVES, list_moves, rate_moves
from fivecrowns_env.agents.networks.critic import read_critic, shipped_critic
from fivecrowns_env.agents.networks.model_file import read_model
from fivecrowns_env.agents.networks.tensor_file import WEIGHTS, read_tensors
from fivecrowns_env.eval import run_tournament
from fivecrowns_env.train.config import training_settings
from fivecrowns_env.train.learners.guided.experience import Draws, back_up, empty_lessons
from fivecrowns_env.train.learners.guided.networks import CriticNetwork, MasterNetwork
from fivecrowns_env.train.learners.guided.provenance import provenance
from fivecrowns_env.train.progress import Progress

TINY = {
    "learner": "guided",
    "rules": {"rounds": [3, 5]},
    "draws": 512,
    "evaluations": 1,
    "eval_deals": 2,
    "threads": 1,
}


def train(folder, **flags):
    return train_in(folder, **{"seed": 0} | TINY | flags)


def scrambled(network):
    torch.manual_seed(0)
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.1)
    return network


@pytest.mark.parametrize("players", [2, 5])
def test_the_compiled_critic_agrees_with_torch(players):
    network, game = scrambled(CriticNetwork()), fc.Game({"rounds": [6]}, players)
    valuation, rules = np.zeros(1, compiled_critic.VALUATION)[0], game._packed[0]
    for evaluate in (compiled_critic.value_table, compiled_critic.value_cards):
        evaluate(network.export()[0], game._table[0], valuation, rules)
    cards, chances = np.flatnonzero(valuation["chances"]), valuation["chances"]
    draws, _ = empty_lessons(len(cards), players, False)
    draws.round_inputs[:], draws.seat_inputs[:] = (
        valuation["round_inputs"],
        valuation["seat_inputs"][:players],
    )
    for card, inputs in zip(cards, draws.card_inputs, strict=True):
        compiled_critic.put_card(valuation, card, inputs, rules)
    before, added = (each.detach().numpy() for each in network(Draws(*map(torch.tensor, draws))))
    assert valuation["margin"][:players] == pytest.approx(before[0], abs=1e-3)
    assert valuation["luck"][cards, :players] == pytest.approx(
        added - chances[cards] @ added, abs=1e-3
    )


def test_the_critic_ignores_the_order_of_the_stock():
    game, found = fc.Game({"rounds": [6]}), []
    for _ in range(2):
        valuation = np.zeros(1, compiled_critic.VALUATION)[0]
        for evaluate in (compiled_critic.value_table, compiled_critic.value_cards):
            evaluate(shipped_critic(game.rules)[0], game._table[0], valuation, game._packed[0])
        found.append(valuation.tobytes())
        np.random.default_rng(0).shuffle(game._table["stock"][0, : game.view().stock_size])
    assert found[0] == found[1]


def test_the_compiled_master_agrees_with_torch():
    network, rated = scrambled(MasterNetwork()), np.zeros(1, MOVES)
    for game in positions(fc.Game({"rounds": [3, 13]}, 3)):
        list_moves(game._table[0], rated[0], game._packed[0])
        rate_moves(
            network.export()[0], game._table[0], rated[0], rated[0]["count"], game._packed[0]
        )
        moves, count = rated[0], rated["count"][0]
        ratings, margins = network(torch.tensor(moves["inputs"][:count]))
        assert moves["rating"][:count] == pytest.approx(ratings.tolist(), abs=1e-3)
        assert moves["margin"][:count] == pytest.approx(margins.tolist(), abs=1e-3)


def test_targets_are_lambda_returns_less_the_luck_of_later_draws():
    draws, _ = empty_lessons(2, 2, False)
    draws.mover[:], draws.before[:], draws.after[:] = [0, 1], [[1, -1], [4, -4]], [[2, -2], [6, -6]]
    back_up(draws, 0, 2, np.array([-20.0, 20.0]), 0.5, 2)
    # Seat 1 ends on 20, of which 6 was luck. That 14 is mixed with its value of 4 to give 9.
    assert draws.after.tolist() == [[-9, 9], [20, -20]]
    assert draws.before.tolist() == [[-11, 11], [14, -14]]


def test_a_run_resumes_and_does_not_depend_on_the_threads(tmp_path, monkeypatch):
    monkeypatch.setattr(torch, "set_num_threads", lambda _: None)  # its own sums do depend on them
    for name, threads in (("a", 1), ("b", 3)):
        train(tmp_path / name, steps=1024, players=[2, 3], threads=threads)
    first, second = (read_model(tmp_path / name / "model.safetensors").network for name in "ab")
    assert first == second and first["outputs_weight"].any()
    train(tmp_path / "a", steps=1024, players=[2, 3])
    assert read_model(tmp_path / "a" / "model.safetensors").network == first
    assert train(tmp_path / "a", steps=1025, players=[2, 3]).steps == 1536
    assert read_model(tmp_path / "a" / "model.safetensors").network != first
    assert read_critic(tmp_path / "a" / "critic.safetensors")["spread"] > 5


def test_a_short_run_learns_a_house_rule_that_the_expert_plays_badly(tmp_path):
    rules = fc.Rules.preset(rounds=[7], max_turns=2)
    train(tmp_path, rules=rules, steps=30_000, draws=2048)
    result = run_tournament(
        agents=[f"{tmp_path}/model.safetensors", "expert"],
        rules=rules,
        deals=4000,
        workers=1,
        luck=False,
    )
    learned = next(agent for agent in result["agents"] if agent["name"] != "expert")
    assert learned["margin_ci"][0] > 0


def test_small_updates_still_reach_the_last_round():
    learner = training_settings(**TINY | {"rules": {}}).make_learner(1)
    learner.warm_up(Progress(), 0, None)
    sizes = set()
    for learner._updates in range(8):
        for draws, _, _ in learner._play(2, 256, teaching=False):
            sizes |= set(draws.round_inputs[:, :11].argmax(axis=1) + 3)
    assert sizes == set(range(3, 14))


def test_a_stored_guided_model_plays_only_its_preset():
    agent = make_agent(str(SAMPLES / "guided-v1.safetensors"))
    assert agent.analyse(fc.Game().view())[0].action == agent.act(fc.Game().view())
    with pytest.raises(fc.AgentError, match="trained for five-crowns"):
        agent.act(fc.Game("three-thirteen").view())


def test_what_the_learners_cannot_use_is_refused(tmp_path):
    with pytest.raises(fc.AgentError, match="only compiled opponents, and mcts"):
        train(tmp_path, opponents=["mcts"])
    with pytest.raises(fc.AgentError, match="only compiled opponents, and cmd:missing"):
        train(tmp_path, opponents=["cmd:missing"])
    with pytest.raises(fc.FileError, match="another learner"):
        train_in(tmp_path, start_from=str(SAMPLES / "guided-v1.safetensors"), tables=8)


@pytest.mark.parametrize("preset", PRESETS)
def test_no_shipped_weights_are_stale(preset):
    """If this fails, run `python -m fivecrowns_env.train.fit.shipped runs/fit`."""
    rules, config = fc.Rules.preset(preset), training_settings(f"guided-{preset}")
    header = read_tensors(WEIGHTS / f"critic-{preset}.safetensors", "fivecrowns-critic", "1")[1]
    today = provenance(shipped_critic(rules), rules)
    for made in (
        json.loads(header["training"]),
        read_model(WEIGHTS / f"master-{preset}.safetensors").training,
    ):
        assert (type(config)().recipe() | made).items() >= config.recipe().items()
        assert made["critic"] == today["critic"]
        assert made["input_sums"] == pytest.approx(today["input_sums"], rel=1e-6)
