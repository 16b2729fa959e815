"""`save_onnx`, on the modules that researchers write."""

import numpy as np
import onnx
import pytest
import torch
from sb3_contrib import MaskablePPO
from torch import nn

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.train import CardPolicy, make_vec_env, onnx_export, save_onnx


class Remembers(nn.Module):
    """Attention with padding, both recurrent cells, and dropout."""

    encoding, state_size = "history-v1", 12

    def __init__(self):
        super().__init__()
        self.scale = 1.0
        self.embed = nn.Linear(19, 8)
        self.attend = nn.TransformerEncoderLayer(8, 2, 8, batch_first=True)
        self.gru, self.lstm = nn.GRUCell(8, 4), nn.LSTMCell(4, 4)
        self.logits, self.secret_value = nn.Linear(4, 68), nn.Linear(4, 1)

    def forward(self, observations, state):
        tokens = self.embed(observations.view(-1, 25, 19))
        is_padding = (observations[:, :25] > 1) & (torch.arange(25) > 0)
        summary = self.attend(tokens, src_key_padding_mask=is_padding).mean(1)
        first = self.gru(summary, state[:, :4])
        hidden, cell = self.lstm(first, (state[:, 4:8], state[:, 8:]))
        logits = self.logits(hidden) * self.scale
        return logits, self.secret_value(hidden).squeeze(), torch.cat([first, hidden, cell], 1)


class Linear(nn.Module):
    encoding = "raw-v1"

    def __init__(self, finish):
        super().__init__()
        self.layer, self.finish = nn.Linear(448, 68), finish

    def forward(self, observations):
        return self.finish(self.layer(observations)), observations[:, 0]


def observations_in(encoding):
    batch = fc.BatchEnv(3, {"rounds": [6]}, encoding=encoding, seed=5)
    batch.reset()
    return batch.step(batch.random_actions()).observation


def test_a_module_in_training_is_saved_untouched_and_saved_again_without_a_trace(
    tmp_path, monkeypatch
):
    torch.manual_seed(0)
    module, path = Remembers(), tmp_path / "model.onnx"
    module.gru.eval()
    modes, random_state = [part.training for part in module.modules()], torch.get_rng_state()
    save_onnx(module, path, temperature=0.5)
    assert modes == [part.training for part in module.modules()]
    assert random_state.equal(torch.get_rng_state())
    for private in (b"test_onnx_export", b".py", b"Remembers", b"secret_value"):
        assert private not in path.read_bytes()
    assert [port.name for port in onnx.load(path).graph.output] == ["logits", "next_state"]

    for weights in module.parameters():
        weights.data += torch.randn_like(weights) / 10
    monkeypatch.setattr(onnx_export, "traced", None)
    save_onnx(module, path, temperature=0.25)
    agent = make_agent(path)
    assert agent.temperature == 0.25
    observations, states = observations_in("history-v1"), torch.randn(3, 12)
    logits, _, next_states = module.eval()(torch.tensor(observations).float(), states)
    for rows in (1, 3):
        played = agent.forward(observations[:rows], states[:rows].numpy())
        assert played[0] == pytest.approx(logits[:rows].detach().numpy(), abs=1e-4)
        assert played[1] == pytest.approx(next_states[:rows].detach().numpy(), abs=1e-4)

    module.scale = 1.0001  # too slight to show in the outputs, but the graph has the old number
    with pytest.raises(fc.AgentError, match="'NoneType' object is not callable"):
        save_onnx(module, path)


@pytest.mark.parametrize("policy", ["MlpPolicy", CardPolicy])
def test_a_model_that_has_just_learned_is_saved(policy, tmp_path):
    env = make_vec_env(2, seed=0, rules={"rounds": [3]})
    model = MaskablePPO(policy, env, n_steps=4, batch_size=8, n_epochs=1, seed=0).learn(8)
    save_onnx(model, tmp_path / "model.onnx", temperature=1)
    batch = fc.BatchEnv(3, {"rounds": [6]}, encoding="features-v1", seed=5)
    batch.reset()
    for _ in range(2):
        step = batch.step(batch.random_actions())
        observations, masks = step.observation, step.action_mask
        played = make_agent(tmp_path / "model.onnx").probabilities_batch(observations, masks)
        logits = model.policy.action_net(
            model.policy.mlp_extractor.forward_actor(torch.tensor(observations))
        )
        expected = logits.masked_fill(torch.tensor(masks == 0), -np.inf).softmax(1)
        assert played == pytest.approx(expected.detach().numpy(), abs=1e-5)


def drawn(logits):
    return nn.functional.one_hot(torch.multinomial(logits.softmax(1), 1)[:, 0], 68).float()


@pytest.mark.parametrize(
    ("finish", "cause"),
    [
        (nn.functional.dropout, "samples inside.*temperature=1"),
        (drawn, "samples inside.*temperature=1"),
        # This shows only once the module is traced, which `len` must not prevent.
        (lambda logits: logits - logits.sum(0) / len(logits), "depend on the other rows"),
        (lambda logits: logits / 0 * 0, "gives NaN"),
        (lambda logits: logits.view(7), r"must turn a batch of raw-v1 into logits"),
    ],
)
def test_a_module_that_cannot_play_is_refused_with_its_own_cause(finish, cause, tmp_path):
    torch.manual_seed(0)
    with pytest.raises(fc.AgentError, match=cause):
        save_onnx(Linear(finish), tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())
