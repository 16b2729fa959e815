import numpy as np
import pytest
import torch
from helpers import SAMPLES, positions, train_in
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3.common.vec_env import VecNormalize

import fivecrowns_env as fc
from fivecrowns_env.agents import SB3Agent
from fivecrowns_env.agents.networks.model_file import read_model
from fivecrowns_env.train import CardPolicy, make_vec_env
from fivecrowns_env.train.config import training_settings

RULES = fc.Rules.preset(rounds=[5, 6])
SMALL = {"n_steps": 16, "batch_size": 32, "n_epochs": 1, "seed": 0, "device": "cpu"}


def tables(**options):
    return make_vec_env(2, seed=0, rules=RULES, **options)


def views():
    return [game.view() for game in positions(fc.Game(RULES))]


def test_a_model_sees_observations_as_vec_normalize_gave_them(tmp_path):
    env = VecNormalize(tables(encoding="raw-v1"))
    model = MaskablePPO("MlpPolicy", env, **SMALL).learn(64)

    def predicted(prepare):
        rows = [(prepare(fc.observe(view, "raw-v1")), fc.action_mask(view)) for view in views()]
        return [model.predict(o, action_masks=m, deterministic=True)[0] for o, m in rows]

    right = predicted(env.normalize_obs)
    assert list(map(SB3Agent(model).act, views())) == right != predicted(np.array)
    model.save(tmp_path / "model.zip")
    loaded = MaskablePPO.load(tmp_path / "model.zip", device="cpu")
    with pytest.raises(fc.AgentError, match="VecNormalize"):
        SB3Agent(loaded)
    assert list(map(SB3Agent(loaded, normalize=env).act, views())) == right


def test_normalised_rewards_alone_need_no_statistics(tmp_path):
    env = VecNormalize(tables(), norm_obs=False)
    model = MaskablePPO(CardPolicy, env, **SMALL).learn(32)
    model.save(tmp_path / "model.zip")
    loaded = SB3Agent(MaskablePPO.load(tmp_path / "model.zip", device="cpu"))
    assert list(map(loaded.act, views())) == list(map(SB3Agent(model).act, views()))


def test_a_recurrent_model_remembers_within_a_game_and_forgets_between():
    lstm = {"lstm_hidden_size": 8}
    model = RecurrentPPO("MlpLstmPolicy", tables(encoding="raw-v1"), policy_kwargs=lstm, **SMALL)
    agent, state = SB3Agent(model), None
    for view in views():
        agent.act(view)
        _, state = model.predict(fc.observe(view, "raw-v1"), state, deterministic=True)
        assert agent._memory[1].numpy() == pytest.approx(state[1], abs=1e-5)
    agent.reset(0)
    agent.act(views()[0])
    fresh = model.predict(fc.observe(views()[0], "raw-v1"))[1]
    assert agent._memory[1].numpy() == pytest.approx(fresh[1], abs=1e-5)


def test_a_kind_of_model_that_cannot_be_played_is_named():
    with pytest.raises(fc.AgentError, match="cannot play this QRDQN"):
        SB3Agent(QRDQN("MlpPolicy", tables(encoding="raw-v1"), buffer_size=1))


@pytest.mark.parametrize("option", [{"net_arch": [256]}, {"activation_fn": torch.nn.ELU}])
def test_card_policy_refuses_options_that_it_would_ignore(option):
    with pytest.raises(fc.FiveCrownsError, match=f"cannot take {next(iter(option))}"):
        MaskablePPO(CardPolicy, tables(), policy_kwargs=option, **SMALL)


def test_card_policy_refuses_normalised_observations():
    with pytest.raises(fc.FiveCrownsError, match="norm_obs=False"):
        MaskablePPO(CardPolicy, VecNormalize(tables()), **SMALL).learn(32)


def test_card_policy_has_a_distribution():
    policy, view = MaskablePPO(CardPolicy, tables(), **SMALL).policy, views()[1]
    observation, mask = torch.tensor(fc.observe(view))[None], fc.action_mask(view)
    chances = (
        policy.get_distribution(observation, mask[None]).distribution.probs[0].detach().numpy()
    )
    assert chances.sum() == pytest.approx(1) and np.array_equal(chances > 0, mask)


def test_a_last_minibatch_of_one_step_spoils_no_weight(tmp_path):
    shape = {"tables": 13, "rollout_steps": 5, "batch_size": 64, "steps": 130}
    settings = training_settings(SAMPLES / "training-v1.toml", **shape)
    assert train_in(tmp_path, **settings.remembered()).steps == 130
    assert np.isfinite(read_model(tmp_path / "model.safetensors").network["row_weight"]).all()


def test_a_rollout_that_cannot_fit_in_memory_is_refused_at_once(tmp_path):
    with pytest.raises(fc.FiveCrownsError, match=r"GB of memory.*Lower tables"):
        train_in(tmp_path / "out", tables=2**20, rollout_steps=4096)
    assert not (tmp_path / "out").exists()
