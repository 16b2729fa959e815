import re
import runpy

import gymnasium
import numpy as np
import pytest
import torch
from helpers import ROOT, SAMPLES, train_in
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.monitor import Monitor

import fivecrowns_env as fc
from fivecrowns_env.agents import SB3Agent, make_agent
from fivecrowns_env.agents.networks.card_graph import card_graph
from fivecrowns_env.agents.networks.rule_graph import rule_graph
from fivecrowns_env.eval import run_benchmark, run_tournament
from fivecrowns_env.eval.benchmark import protocol
from fivecrowns_env.train import CardPolicy, make_vec_env, save_onnx, save_policy
from fivecrowns_env.train.config import training_settings
from fivecrowns_env.train.learners.ppo.tables import TrainingTables
from fivecrowns_env.train.learners.ppo.winning import WinChance

MIX = [{"rounds": [3, 4]}, {"preset": "three-thirteen", "rounds": [4], "declare": "manual"}]
QUICK = {"evaluations": 1, "eval_opponent": "greedy", "threads": 1, "seed": 0}


@pytest.mark.parametrize(
    ("encoding", "teacher"), [("history-v2", "master"), ("features-v1", "expert")]
)
def test_a_student_of_mixed_tables_soon_beats_greedy_and_carries_on(tmp_path, encoding, teacher):
    keys = {"learner": "distill", "encoding": encoding, "teacher": teacher, "players": [2, 3]}
    first = train_in(tmp_path, rules=MIX, steps=50_000, tables=256, **keys | QUICK)
    assert first.curve[0].margin < 0 and first.curve[-1].margin > 3
    assert train_in(tmp_path, steps=first.steps + 1, threads=1).curve[-1].margin > 3
    make_agent(tmp_path / "model.safetensors").check_rules(fc.Rules.preset("three-thirteen"))


@pytest.mark.parametrize("rules", MIX)
def test_the_teachers_gaps_are_its_values_less_the_best(rules):
    batch = fc.BatchEnv(64, rules, [2, 3])
    batch.reset()
    for _ in range(30):
        values = batch.action_values()
        gaps = batch.action_values(gaps=True)
        assert gaps == pytest.approx(values - values.max(axis=1, keepdims=True), abs=1e-6)
        batch.step(batch.actions_of("greedy"))


def test_the_graph_of_history_v2_is_that_of_raw_v1_and_the_rules():
    rules = [fc.Rules(max_turns=8), fc.Rules.preset("three-thirteen", max_turns=8)]
    raw, history = (fc.BatchEnv(32, rules, [2, 4], encoding=e) for e in ("raw-v1", "history-v2"))
    raw.reset(), history.reset()
    for _ in range(120):
        actions = raw.actions_of("greedy")
        plain = card_graph(torch.from_numpy(raw.step(actions).observation))
        ruled = rule_graph(torch.from_numpy(history.step(actions).observation).float())
        for part, more in zip(plain[:4], ruled[:4], strict=True):
            torch.testing.assert_close(part, more[:, : part.shape[1]] if part.ndim == 2 else more)


def test_the_transfer_suite_holds_out_what_its_config_never_trains_on():
    assert tuple(training_settings("train-transfer").all_rules) == protocol.TRAINING_RULES
    assert not set(protocol.HELD_OUT.values()) & set(protocol.TRAINING_RULES)
    for rules in protocol.HELD_OUT.values():
        for key, value in rules.to_dict().items():
            assert value in [each.to_dict()[key] for each in protocol.TRAINING_RULES]
    results = run_benchmark("greedy", suite="transfer", deals=2, seed=0, workers=1)
    assert list(results["by_game"]) == list(protocol.HELD_OUT)
    assert (results["benchmark"], results["games"]) == ("transfer-v1", 50)
    assert results["score"] == pytest.approx(-23.12, abs=0.01)


@pytest.mark.slow
def test_the_example_teaches_its_own_network_and_shares_it(tmp_path, capsys):
    path = str(tmp_path / "student.onnx")
    runpy.run_path(str(ROOT / "examples" / "distill.py"))["main"](0.15, path, deals=4)
    torch.set_flush_denormal(False)
    assert float(re.search(r"margin of (\S+)", capsys.readouterr().out)[1]) > -300  # from -600
    assert str(ROOT).encode() not in (tmp_path / "student.onnx").read_bytes()


def test_a_module_that_is_no_agent_is_not_saved(tmp_path):
    with pytest.raises(fc.AgentError, match=r"the module gives logits of shape \(1, 5\)"):
        save_onnx(torch.nn.Linear(448, 5), tmp_path / "model.onnx", "raw-v1")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("encoding", ["raw-v1", "history-v2"])
def test_the_rounds_rewards_add_up_to_the_win(encoding):
    rules = fc.Rules(rounds=[3, 4, 5], tie_break=True)
    settings = training_settings(rules=rules, reward="win", players=3, opponents="greedy", tables=8)
    tables, chance = (
        TrainingTables(settings, [rules], encoding, [None], 1),
        WinChance(rules, encoding),
    )
    step, earned, games = tables.reset(0), np.zeros(8), 0
    rounds = np.zeros(8)
    while games < 20:
        before = torch.from_numpy(step.observation)
        step, round_over = tables.play(step.action_mask.argmax(axis=1))
        earned += chance.rewards(before, torch.from_numpy(step.observation), step) / chance.unit
        rounds += round_over
        for row in np.flatnonzero(step.terminated):
            assert (earned[row], rounds[row]) == pytest.approx((step.reward[row], 3), abs=1e-4)
            earned[row], rounds[row], games = 0, 0, games + 1


def test_the_win_over_whole_games_is_learned(tmp_path):
    keys = {"reward": "win", "episodes": "game", "tables": 256, "opponents": ["greedy"]}
    curve = train_in(tmp_path, steps=200_000, eval_deals=50, **keys | QUICK).curve
    assert curve[0].win_rate < 0.1 and curve[-1].win_rate > 0.55


def test_a_saved_policy_is_for_the_game_that_it_learned(tmp_path):
    env = make_vec_env(2, rules="three-thirteen")
    assert env.env_is_wrapped(Monitor) == [True, True]
    save_policy(
        MaskablePPO(CardPolicy, env, n_steps=2, batch_size=4), path := tmp_path / "m.safetensors"
    )
    make_agent(path).act(fc.Game("three-thirteen").view())
    with pytest.raises(fc.AgentError, match="trained for three-thirteen"):
        make_agent(path).act(fc.Game().view())


def test_sb3_models_are_refused_for_other_inputs_and_nothing_else(tmp_path):
    env = gymnasium.make("FiveCrowns-v0", rules={"rounds": [3]})
    with pytest.raises(fc.AgentError, match="a wrapper changed features-v1"):
        SB3Agent(PPO("MlpPolicy", gymnasium.wrappers.NormalizeObservation(env)))
    DQN("MlpPolicy", env, buffer_size=100, learning_starts=10).learn(20).save(tmp_path / "model")
    assert SB3Agent(DQN.load(tmp_path / "model", env=env)).act(fc.Game().view()) in (0, 1)


def test_a_list_of_rules_is_found_beside_its_config_and_never_changed_in_silence(tmp_path):
    (tmp_path / "house.toml").write_text("rounds = [4]")
    (config := tmp_path / "mix.toml").write_text('rules = [{rounds = [3]}, "house.toml"]')
    assert [each.rounds for each in training_settings(config).all_rules] == [(3,), (4,)]
    with pytest.raises(fc.FiveCrownsError, match="not both"):
        training_settings(config, more_rules=["three-thirteen"])
    train_in(tmp_path / "out", learner="distill", rules=MIX, steps=1, tables=8, **QUICK)
    with pytest.raises(fc.FileError, match="more_rules"):
        train_in(tmp_path / "out", rules=MIX[0])


def test_the_sample_model_still_plays_rules_that_it_never_trained_on():
    agents = {"it": str(SAMPLES / "history-v2.safetensors"), "base": "greedy"}
    rules = protocol.HELD_OUT["thirteen-runs"]
    rows = run_tournament(agents=agents, rules=rules, deals=40, seed=0, workers=1)["agents"]
    assert rows[0]["name"] == "it" and rows[0]["adjusted_margin_ci"][0] > 0
