import hashlib
import sys

import gymnasium
import numpy as np
import pytest
import torch
from helpers import SAMPLES, dealt, positions

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.networks.card_graph import card_graph
from fivecrowns_env.agents.networks.graph_layers import RELATIONS
from fivecrowns_env.agents.networks.graph_network import GraphNetwork
from fivecrowns_env.agents.networks.graph_policy import GraphAgent
from fivecrowns_env.agents.networks.model_file import read_model, write_model
from fivecrowns_env.agents.networks.tensor_file import read_tensors
from fivecrowns_env.agents.outside.identity import identify
from fivecrowns_env.cards import ALL_CARDS
from fivecrowns_env.eval import run_tournament
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.train import train
from fivecrowns_env.train.config import training_settings
from fivecrowns_env.train.learners.muon import Muon
from fivecrowns_env.train.networks.torch_state import restore_weights, weights_state
from fivecrowns_env.train.progress import Progress, evaluate

MODEL = SAMPLES / "raw-v1.safetensors"
TINY = SAMPLES / "training-v1.toml"


def against_greedy(model, **keys):
    return evaluate(
        make_agent(str(model)),
        Entrant("greedy", "greedy", 1),
        training_settings(**keys),
        Progress(),
    )


def test_a_short_run_learns_to_meld(tmp_path):
    rules = {"rounds": [3]}
    keys = {"tables": 256, "batch_size": 256, "evaluations": 1, "eval_deals": 2, "threads": 1}
    model = train(out=tmp_path, encoding="raw-v1", rules=rules, steps=32_000, **keys)
    assert against_greedy(model, rules=rules, eval_deals=500).win_rate_ci[0] > 0.5


def test_a_run_against_itself_declares_and_carries_on(tmp_path):
    keys = {"encoding": "raw-v1", "opponents": "self", "players": 3, "evaluations": 1}
    keys |= {"rules": {"preset": "three-thirteen", "rounds": [4], "declare": "manual"}}
    keys |= {"rules.max_turns": 3, "out": tmp_path}
    first = read_model(train(TINY, steps=256, **keys)).network
    second = read_model(train(TINY, steps=512, **keys)).network
    state, _ = read_tensors(tmp_path / "checkpoint.safetensors", "fivecrowns-checkpoint", "2")
    assert first != second and second["heads_weight"][0, 2].any()
    assert np.array_equal(state["pool.mix0_weight"], second["mix0_weight"])
    with pytest.raises(
        fc.FiveCrownsError, match="network is graph, which reads raw-v1 and not feat"
    ):
        train(TINY, **keys | {"encoding": "features-v1"})
    with pytest.raises(fc.FileError, match=r"reads raw-v1, but this run's encoding is features"):
        train(TINY, out=tmp_path / "other", start_from=MODEL)


def test_a_restored_optimiser_takes_the_same_step():
    def step(network, optimiser):
        optimiser.zero_grad()
        sum((values**3).sum() for values in network.parameters()).backward()
        optimiser.step()

    first, second = (GraphNetwork(68) for _ in range(2))
    old, new = (Muon(network.parameters(), 0.1) for network in (first, second))
    step(first, old)
    restore_weights(second.layers, new, weights_state(first.layers, old))
    step(first, old)
    step(second, new)
    assert first.export() == second.export()


def test_edges_join_the_plain_cards_that_could_share_a_meld():
    view = dealt("7S 7H 7H 8S 10S 6S KD", "3C 3D 4C 4D 5C 5D QC", then="9S", rounds=[7]).view()
    other = dealt("8S 8H 8H 9S JS 7S", "3C 3D 4C 4D 5C 5D", then="KD").view()
    graph = card_graph(torch.tensor(np.stack([fc.observe(v, "raw-v1") for v in (view, other)])))
    names = [
        f"{row}:{ALL_CARDS[card]}"
        for row, card in zip(graph.table.tolist(), graph.card.tolist(), strict=True)
    ]
    inboxes = graph.deliver(torch.eye(len(names))).view(len(names), RELATIONS, len(names))
    heard = {name: set() for name in names}
    for node, relation, sender in inboxes.nonzero().tolist():
        heard[names[node]].add((relation, names[sender], inboxes[node, relation, sender].item()))
    assert heard["0:8S"] == {(2, "0:9S", 1), (3, "0:6S", 1), (3, "0:10S", 1)}  # sevens are wild
    assert heard["0:7S"] == heard["0:KD"] == set()
    assert heard["1:8S"] == {(0, "1:8H", 2), (1, "1:7S", 1), (2, "1:9S", 1)}


def test_the_graphs_products_have_the_gradients_of_finite_differences():
    batch = fc.BatchEnv(12, {"rounds": [13]}, encoding="raw-v1")
    graph = card_graph(torch.from_numpy(batch.reset().observation), torch.float64)
    assert graph.real_nodes < len(graph.card)  # so the padding is covered too
    by_node = torch.randn(len(graph.card), 1, dtype=torch.float64, requires_grad=True)
    by_table = torch.randn(12, 1, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(graph.deliver, by_node)
    assert torch.autograd.gradcheck(graph.sum_by_table, by_node)
    assert torch.autograd.gradcheck(graph.copy_to_nodes, by_table)


@pytest.mark.parametrize(
    ("encoding", "digest"), [("raw-v1", "702b67406b2d"), ("history-v2", "148b051d510b")]
)
def test_a_stored_model_makes_the_moves_that_it_made_in_bfb0bb5(encoding, digest):
    agent = make_agent(str(SAMPLES / f"{encoding}.safetensors"))
    rules = [{"rounds": [cards]} for cards in range(3, 14)]
    batch = fc.BatchEnv(220, rules, [2, 4], encoding=encoding, autoreset=False)
    step, moves = batch.reset(), hashlib.sha256()
    for _ in range(24):
        actions = agent.act_batch(step.observation, step.action_mask)
        moves.update(actions.astype(np.uint8).tobytes())
        step = batch.step(actions)
    assert moves.hexdigest()[:12] == digest


def test_the_sample_model_beats_greedy_and_has_an_identity(tmp_path):
    assert against_greedy(MODEL, eval_deals=40).win_rate_ci[0] > 0.55
    agents = {"it": str(MODEL), "base": "random"}
    row = run_tournament(agents=agents, rules={"rounds": [5]}, deals=4, workers=1)["agents"][0]
    assert (row["name"], row["faults"]) == ("it", 0)
    model, copy = read_model(MODEL), tmp_path / "copy.safetensors"
    write_model(copy, model._replace(training={}))
    assert identify(str(copy), model.rules).digest == row["identity"]
    model.network["send0_bias"] += 1
    write_model(copy, model)
    assert identify(str(copy), model.rules).digest != row["identity"]
    with pytest.raises(fc.AgentError, match="trained for five-crowns"):
        run_tournament(agents=[str(MODEL)], rules="three-thirteen")


@pytest.mark.parametrize("declare", ["auto", "manual"])
def test_a_move_is_legal_and_the_same_in_any_batch(declare):
    agent = make_agent(str(MODEL))
    rules = fc.Rules.preset(rounds=[3, 7, 13], declare=declare, max_turns=8)
    views = [game.view() for game in positions(fc.Game(rules, 4, seed=1))]
    observations = np.stack([fc.observe(view, "raw-v1") for view in views])
    masks = np.stack([fc.action_mask(view) for view in views])
    alone = [agent.act(view) for view in views]
    rows = np.random.default_rng(0).integers(len(views), size=1300)
    assert agent.act_batch(observations[rows], masks[rows]).tolist() == [alone[r] for r in rows]
    assert masks[range(len(views)), alone].all()
    with pytest.raises(fc.AgentError, match=r"shape \(rows, 448\)"):
        agent.act_batch(observations[:, 1:], masks)


def test_rounding_does_not_choose_between_moves_that_tie(monkeypatch):
    logits = torch.tensor([[0, 1e-13] + [0] * 66, [0, 1e-6] + [0] * 66], dtype=torch.float64)
    monkeypatch.setattr(GraphNetwork, "forward", lambda _, rows: (logits[: len(rows)].clone(),))
    assert make_agent(str(MODEL)).act_batch(np.zeros((2, 448)), np.ones((2, 68))).tolist() == [0, 1]


def test_new_weights_reach_tables_that_are_already_playing():
    def reward():
        _, info = env.reset(seed=0)
        total = 0
        for _ in range(20):
            _, rewards, _, _, info = env.step(info["action_mask"].argmax(axis=1))
            total += rewards.sum()
        return total

    trained = read_model(MODEL).network
    agent = GraphAgent(np.zeros_like(trained))
    env = gymnasium.make_vec("FiveCrowns-v0", 32, opponents=agent, rules={"rounds": [5]})
    before = reward()
    agent.network[:] = trained
    assert reward() < before - 20


def test_without_torch_the_model_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, GraphNetwork.__module__)
    monkeypatch.delattr("fivecrowns_env.agents.networks.graph_network")
    with pytest.raises(fc.AgentError, match="needs torch to play"):
        make_agent(str(MODEL))
