"""An ONNX model may keep its weights in another file, as torch's exporter does by default."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from helpers import confining
from onnx import TensorProto, helper, numpy_helper

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.networks.onnx_files import outside_weights
from fivecrowns_env.agents.outside.identity import identify
from fivecrowns_env.eval import run_league


def save_model(path, seed, location=None):
    """Save one layer, with its weights outside the file, and return the weights."""
    weights = np.random.default_rng(seed).normal(size=(448, 68)).astype(np.float32)
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["observation", "weights"], ["logits"])],
        "linear",
        [helper.make_tensor_value_info("observation", TensorProto.FLOAT, ["rows", 448])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["rows", 68])],
        [numpy_helper.from_array(weights, "weights")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {"encoding": "raw-v1", "location": "the lab"})
    location = location or f"{path.name}.data"
    path.parent.mkdir(exist_ok=True)
    (path.parent / location).unlink(missing_ok=True)
    onnx.save(model, path, save_as_external_data=True, location=location)
    return weights


def test_the_weights_beside_the_model_play_wherever_the_working_directory_is(tmp_path, monkeypatch):
    weights = save_model(tmp_path / "new" / "net.onnx", seed=0)
    save_model(tmp_path / "old" / "net.onnx", seed=1)
    monkeypatch.chdir(tmp_path / "old")
    agent = make_agent("../new/net.onnx")
    game = fc.Game({"rounds": [7], "max_turns": 5}, seed=0)
    while not game.over:
        view = game.view()
        logits = fc.observe(view, "raw-v1") @ weights
        assert agent.act(view) == max(view.legal_actions, key=logits.__getitem__)
        game.apply(agent.act(view))


def test_new_weights_are_an_edit_and_another_identity(tmp_path):
    model = tmp_path / "net.onnx"
    save_model(model, seed=0)
    first = identify(str(model), fc.Rules())
    save_model(tmp_path / "retrained" / "net.onnx", seed=1)
    (tmp_path / "retrained" / "net.onnx.data").replace(tmp_path / "net.onnx.data")
    assert first.edited_file() == tmp_path / "net.onnx.data"
    assert identify(str(model), fc.Rules()).digest != first.digest


@pytest.mark.parametrize("location", ["net.onnx.data", "w" * 150])
def test_the_file_is_found_by_a_name_of_any_length_and_not_in_the_metadata(tmp_path, location):
    save_model(tmp_path / "net.onnx", seed=0, location=location)
    assert outside_weights(tmp_path / "net.onnx") == [tmp_path / location]


def test_missing_weights_are_named(tmp_path):
    save_model(tmp_path / "net.onnx", seed=0)
    (tmp_path / "net.onnx.data").unlink()
    with pytest.raises(fc.AgentError, match=r"weights in net\.onnx\.data, which is missing"):
        make_agent(tmp_path / "net.onnx")


@confining
def test_the_weights_travel_with_a_leagues_entry(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(Path("bots/ann.onnx"), seed=0)
    save_model(Path("bots/bo/model.onnx"), seed=1)
    rules = {"rounds": [3], "max_turns": 5}
    results = run_league("bots", "out", rules=rules, deals=2, workers=1, luck=False)
    faults = {agent["name"]: agent["faults"] for agent in results["agents"]}
    assert faults == {"ann.onnx": 0, "bo": 0}
