"""Models that draw their moves from their seed, and ONNX files that carry a state."""

import copy
import functools
import pickle
from pathlib import Path

import gymnasium
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.batched import ROWS
from fivecrowns_env.agents.networks.model_file import read_model, write_model
from fivecrowns_env.agents.networks.tensor_file import read_tensors, write_tensors
from fivecrowns_env.agents.outside.identity import identify
from fivecrowns_env.agents.specs import Spec, parse_spec, with_files_found
from fivecrowns_env.eval import run_tournament

SAMPLES = Path(__file__).parent.parent / "samples"
CARDS = SAMPLES / "cards-v2.safetensors"
GRAPH = SAMPLES / "raw-v1.safetensors"
GUIDED = SAMPLES / "guided-v1.safetensors"
SOLVED = SAMPLES / "solve-v1" / "model.safetensors"
MEMORY = SAMPLES / "memory-v1.onnx"
RULES = {"rounds": [4, 5], "max_turns": 4}
WEIGHTS = np.random.default_rng(0).normal(size=(448, 68)).astype(np.float32)


def summing_model(path, **metadata):
    """Write a model whose state and logits are the sum of `observation @ WEIGHTS` so far."""

    def ports(*pairs):
        return [helper.make_tensor_value_info(n, TensorProto.FLOAT, ["rows", k]) for n, k in pairs]

    nodes = [
        helper.make_node("MatMul", ["observation", "weights"], ["now"]),
        helper.make_node("Add", ["now", "state"], ["next_state"]),
        helper.make_node("Identity", ["next_state"], ["logits"]),
    ]
    inputs = ports(("observation", 448), ("state", 68))
    outputs = ports(("logits", 68), ("next_state", 68))
    weights = [numpy_helper.from_array(WEIGHTS, "weights")]
    graph = helper.make_graph(nodes, "sum", inputs, outputs, weights)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {"encoding": "raw-v1"} | metadata)
    onnx.save(model, path)
    return str(path)


class Summing:
    """What `summing_model` must play, written as a bot."""

    def reset(self, seed):
        self.total = np.zeros(68)

    def act(self, view):
        self.total += fc.observe(view, "raw-v1") @ WEIGHTS
        return max(view.legal_actions, key=self.total.__getitem__)


class ByAct:
    """Hides all but a model's `act` and `reset`, so that it gets one view at a time."""

    def __init__(self, spec):
        self.model = make_agent(spec)

    def reset(self, seed):
        self.model.reset(seed)

    def act(self, view):
        return self.model.act(view)


def seen_against(opponents, tables, steps=45):
    """Return all that a learner sees in several games at each table."""
    env = gymnasium.make_vec(
        "FiveCrowns-v0", tables, rules=RULES, opponents=opponents, encoding="raw-v1"
    )
    observations, info = env.reset(seed=3)
    seen = []
    for _ in range(steps):
        observations, *_, info = env.step(info["action_mask"].argmax(axis=1))
        seen.append(observations.copy())
    return np.array(seen)


@pytest.mark.parametrize(
    "spec", [CARDS, MEMORY, f"{GRAPH}:temperature=2", f"{GUIDED}:temperature=2"], ids=lambda _: ""
)
def test_a_seed_gives_the_same_moves_in_any_batch_and_through_act(spec):
    in_batches = seen_against([make_agent(spec)] * 2, tables=5)
    assert (in_batches[:, :2] == seen_against([ByAct(spec), ByAct(spec)], tables=2)).all()
    coldest = f"{parse_spec(spec).target}:temperature=0"
    assert (in_batches[:, :1] != seen_against([coldest] * 2, tables=1)).any()


def test_a_state_is_carried_for_each_seat_and_game(tmp_path):
    model = make_agent(summing_model(tmp_path / "sum.onnx"))
    expected = seen_against([Summing(), Summing()], tables=3)
    assert (seen_against([model, model], tables=3) == expected).all()
    assert len(model._memories.states) <= 3 * 2 * 2  # though each table played several games

    for _ in range(2):  # one object plays both seats, and a copy goes on where it stopped
        game, truth = fc.Game(RULES, seed=1), [Summing(), Summing()]
        for agent in (model, *truth):
            agent.reset(0)
        while not game.over:
            action = model.act(game.view())
            assert action == truth[game.player].act(game.view())
            game.apply(action)
            if len(game.actions) == 6:
                model = pickle.loads(pickle.dumps(copy.deepcopy(model)))


def test_a_hosted_model_samples_and_remembers_as_it_does_in_this_process(tmp_path):
    model = summing_model(tmp_path / "sum.onnx") + ":temperature=9"

    def margin(agent):
        results = run_tournament(
            agents=[agent, "greedy"], rules=RULES, deals=6, seed=0, workers=1, fresh_deals=True
        )
        (row,) = (each for each in results["agents"] if each["name"] != "greedy")
        return row["margin"], row["faults"]

    assert margin(model) == margin(ByAct(model))


def first_discard(rules="five-crowns"):
    game = fc.Game(rules, seed=4)
    game.apply(fc.action("draw"))
    return game.view()


@pytest.mark.parametrize("path", [CARDS, GRAPH, GUIDED])
def test_moves_are_drawn_by_the_softmax_at_the_temperature(path):
    view = first_discard({"rounds": [8]})

    def probabilities(agent):
        if hasattr(agent, "probabilities"):
            return agent.probabilities(view)
        observation = fc.observe(view, agent.encoding)
        return agent.probabilities_batch([observation], [fc.action_mask(view)])[0]

    cold, warm, hot = (make_agent(f"{path}:temperature={each}") for each in (0, 2, 6))
    stated = probabilities(hot)
    cube_roots = probabilities(warm) ** (1 / 3)
    assert stated == pytest.approx(cube_roots / cube_roots.sum())
    assert probabilities(cold).argmax() == cold.act(view) == stated.argmax()

    draws = 4000
    if hasattr(hot, "act_batch"):
        rows = np.zeros(draws, ROWS)
        rows["table"] = rows["seed"] = np.arange(draws)
        observations = np.tile(fc.observe(view, hot.encoding), (draws, 1))
        actions = hot.act_batch(observations, np.tile(fc.action_mask(view), (draws, 1)), rows)
    else:
        actions = [hot.act(view) for _ in range(draws)]
    assert stated.max() < 0.9
    assert np.bincount(actions, minlength=68) / draws == pytest.approx(stated, abs=0.025)


def test_each_move_of_a_game_gets_new_random_numbers():
    agent, view = make_agent(f"{GRAPH}:temperature=50"), first_discard()
    assert len({agent.act(view) for _ in range(12)}) > 1


def test_a_solved_model_takes_a_temperature(tmp_path):
    tables, header = read_tensors(SOLVED, "fivecrowns-strategy", "1")
    generator = np.random.default_rng(0)
    uneven = {name: generator.random(table.shape) for name, table in tables.items()}
    write_tensors(path := tmp_path / "solved.safetensors", uneven, header)
    plain = make_agent(path)
    hot, cold = make_agent(f"{path}:temperature=2"), make_agent(f"{path}:temperature=0")
    changed_phases = set()
    for seed in range(10):
        game = fc.Game(plain.rules, seed=seed)
        while not game.over:
            view = game.view()
            solved = plain.probabilities(view)
            assert hot.probabilities(view) == pytest.approx(solved**0.5 / (solved**0.5).sum())
            assert cold.act(view) == solved.argmax()
            if hot.probabilities(view) != pytest.approx(solved):
                changed_phases.add(view.phase)
            game.apply(plain.act(view))
    assert changed_phases == {"draw", "discard"}


@pytest.mark.parametrize(
    ("path", "moves"),
    [(MEMORY, [1, 67, 1, 67, 1, 67, 0, 67, 1, 24]), (CARDS, [0, 54, 0, 32, 1, 67, 0, 31, 1, 57])],
)
def test_a_stored_model_plays_at_its_stored_temperature_as_it_always_has(path, moves):
    agent, game = make_agent(path, seed=1), fc.Game({"rounds": [5]}, seed=2)
    for _ in moves:
        game.apply(agent.act(game.view()))
    assert (agent.temperature, list(game.actions)) == (1, moves)


def test_the_temperature_is_part_of_a_models_identity(tmp_path):
    digest = functools.partial(identify, rules=fc.Rules())
    for path in (CARDS, MEMORY):
        options = ["", ":temperature=0", ":temperature=2", ": temperature = 2.0"]
        stored, cold, hot, hot_again = (digest(f"{path}{option}").digest for option in options)
        assert len({stored, cold, hot}) == 3 and hot == hot_again

    first_version = SAMPLES / "training-v1" / "model.safetensors"
    rewritten = tmp_path / "model.safetensors"
    write_model(rewritten, read_model(first_version))
    assert digest(str(rewritten)).digest == digest(str(first_version)).digest
    write_model(rewritten, read_model(first_version)._replace(temperature=1))
    assert (
        digest(str(rewritten)).digest
        == digest(str(CARDS)).digest
        != digest(str(first_version)).digest
    )


@pytest.mark.parametrize(
    ("text", "spec"),
    [
        ("a/m.ONNX:temperature=0", Spec("onnx", "a/m.ONNX", options="temperature=0")),
        (
            r"C:\a.onnx\m.safetensors:temperature=1",
            Spec("model", r"C:\a.onnx\m.safetensors", options="temperature=1"),
        ),
        ("lr=1/m.onnx", Spec("onnx", "lr=1/m.onnx")),
        ("bots.onnx:Bot", Spec("class", "bots.onnx", "Bot")),
        ("bot.py:Bot:net=m.onnx", Spec("class", "bot.py", "Bot", "net=m.onnx")),
    ],
)
def test_a_models_spec_is_told_from_others(text, spec):
    assert parse_spec(text) == spec


def test_a_config_keeps_a_models_option():
    found = with_files_found("m.onnx:temperature=2", lambda path: f"runs/{path}")
    assert found == "runs/m.onnx:temperature=2"


@pytest.mark.parametrize("path", [CARDS, MEMORY, SOLVED])
@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("temp=1", "only option is temperature"),
        ("temperature", "key=value"),
        ("temperature=-1", "from 0 up, not -1"),
        ("temperature=nan", "from 0 up, not nan"),
        ("temperature=inf", "from 0 up, not inf"),
        ("temperature=true", "from 0 up, not True"),
    ],
)
def test_a_wrong_option_is_named(path, option, cause):
    with pytest.raises(fc.AgentError, match=cause):
        make_agent(f"{path}:{option}")


def test_a_memory_needs_rows_and_has_no_probabilities():
    agent, view = make_agent(MEMORY), first_discard()
    batch = [fc.observe(view, "history-v1")], [fc.action_mask(view)]
    for method in (agent.act_batch, agent.probabilities_batch):
        with pytest.raises(fc.AgentError, match="has a memory"):
            method(*batch)
