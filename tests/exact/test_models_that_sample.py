"""The exact exploitability of a model at a temperature, against brute force."""

from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper, numpy_helper
from small_games import GAMES, brute_force_of

import fivecrowns_env as fc
from fivecrowns_env.agents.networks.model_file import read_model
from fivecrowns_env.eval.exploiting import evidence
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.train.exploiter.launch import exploit, exploit_settings, try_exactly
from fivecrowns_env.train.learners.ppo.policy import CardNetwork

SAMPLES = Path(__file__).parent.parent / "samples"
RULES = GAMES["runs"]
TEMPERATURE = 2


def linear_model(folder):
    """Return the path of a model of one layer, and a function that gives its logits by NumPy."""
    weights = np.random.default_rng(0).normal(size=(448, 68)).astype(np.float32)
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["observation", "weights"], ["logits"])],
        "linear",
        [helper.make_tensor_value_info("observation", TensorProto.FLOAT, ["rows", 448])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["rows", 68])],
        [numpy_helper.from_array(weights, "weights")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {"encoding": "raw-v1"})
    onnx.save(model, folder / "linear.onnx")
    return folder / "linear.onnx", lambda view: fc.observe(view, "raw-v1") @ weights


def compiled_model(folder):
    """Return the path of a compiled model, and a function that gives its logits by torch."""
    path = SAMPLES / "cards-v2.safetensors"
    network = CardNetwork(68)
    network.adopt(read_model(path).network)

    def logits(view):
        observations = torch.from_numpy(fc.observe(view, "features-v1"))[None]
        return network(observations)[0][0].detach().numpy()

    return path, logits


@pytest.mark.parametrize("model", [linear_model, compiled_model])
def test_the_exploitability_is_that_of_the_softmax(model, tmp_path, monkeypatch):
    monkeypatch.setattr(evidence, "GAMES", (8,))
    path, logits = model(tmp_path)

    def policy(view):
        weights = np.exp(logits(view).astype(float) / TEMPERATURE) * fc.action_mask(view)
        return weights / weights.sum()

    truth = [brute_force_of(RULES).best_margin(policy, seat) for seat in (0, 1)]
    result = exploit(f"{path}:temperature={TEMPERATURE}", rules=RULES, workers=1, exact=True)
    assert result["margins"] == pytest.approx(truth, abs=1e-4)


def test_a_model_with_a_memory_is_left_to_training():
    settings = exploit_settings(str(SAMPLES / "memory-v1.onnx"), rules=RULES, workers=1)
    assert "carries a state from move to move" in try_exactly(settings, Watcher()).reason
