"""What users of the release may have on disk."""

import pickle
import shutil

import gymnasium
import numpy as np
import pytest
import released_pins as pins
from gymnasium.envs.registration import EnvSpec
from helpers import cli

import fivecrowns_env as fc
from fivecrowns_env.agents import SB3Agent, make_agent
from fivecrowns_env.eval import stored_games


@pytest.fixture
def old():
    return pickle.loads((pins.PINS / "objects.pickle").read_bytes())


@pytest.fixture
def new():
    return pins.fresh_objects()


@pytest.mark.parametrize("name", ["game", "sampled game"])
def test_a_pickled_game_plays_on(old, new, name):
    game, twin = old[name], new[name]
    assert type(game) is fc.Game
    assert game.round_results[0].layouts == twin.round_results[0].layouts
    for _ in zip(pins.mixed_play(game, 0.9), pins.mixed_play(twin, 0.9), strict=True):
        assert all(game.view(seat) == twin.view(seat) for seat in range(3))
    assert (game.actions, game.winners) == (twin.actions, twin.winners)


def test_a_pickled_game_has_a_record(old, tmp_path):
    old["game"].save(tmp_path / "game.json")
    assert fc.Game.load(tmp_path / "game.json").view() == old["view"]


def test_pickled_views_work(old, new):
    for name in ("view", "waiting view"):
        assert old[name] == new[name]
        assert hash(old[name]) == hash(new[name])
        assert old[name].sample(2).view(old[name].seat) == new[name]
        np.testing.assert_array_equal(fc.observe(old[name]), fc.observe(new[name]))
    assert make_agent("expert").act(old["view"]) == make_agent("expert").act(new["view"])


def test_pickled_rules_work(old, new):
    pairs = zip(*([*each["rules"], each["house rules"]] for each in (old, new)), strict=True)
    for rules, twin in pairs:
        assert rules == twin
        assert hash(rules) == hash(twin)
        assert fc.Game(rules).view() == fc.Game(twin).view()


def test_a_pickled_step_keeps_its_fields(old, new):
    assert type(old["step"]) is fc.Step
    for field, twin in zip(old["step"], new["step"], strict=True):
        np.testing.assert_array_equal(field, twin, strict=True)


@pytest.mark.parametrize("name", pins.ENV_IDS)
def test_a_stored_env_spec_makes_both_kinds_of_environment(name):
    spec = EnvSpec.from_json((pins.PINS / f"{name}.json").read_text())
    single, twin = gymnasium.make(spec), gymnasium.make(name)
    vector = gymnasium.make_vec(spec, num_envs=2, vectorization_mode="vector_entry_point")
    for env in (single, twin, vector):
        env.reset(seed=0)
    expected = twin.step(0)[0]
    np.testing.assert_array_equal(single.step(0)[0], expected)
    np.testing.assert_array_equal(vector.step(np.array([0, 0]))[0][0], expected)


def test_a_stable_baselines_zip_acts_as_before_and_learns_on(tmp_path):
    from sb3_contrib import MaskablePPO  # torch is slow to import

    from fivecrowns_env.train import CardPolicy, save_policy

    model = MaskablePPO.load(pins.PINS / "card-policy.zip", pins.training_env(), device="cpu")
    assert type(model.policy) is CardPolicy
    pinned, views = pins.stored_arrays("card-policy"), pins.policy_views()
    for key, values in pins.policy_outputs(model).items():
        np.testing.assert_allclose(values, pinned[key], atol=1e-5, err_msg=key)

    # Rounding differs between processors, and would decide a near tie.
    second, best = np.sort(pinned["chances"])[:, -2:].T
    clear = best - second > 1e-4
    assert clear.sum() > 20
    save_policy(model, tmp_path / "model.safetensors")
    for agent in (SB3Agent(model), make_agent(str(tmp_path / "model.safetensors"))):
        actions = np.array([agent.act(view) for view in views])
        np.testing.assert_array_equal(actions[clear], pinned["actions"][clear])

    model.learn(32, reset_num_timesteps=False)
    chances = pins.policy_outputs(model)["chances"]
    assert model.num_timesteps == 96
    assert np.isfinite(chances).all()
    assert not np.allclose(chances, pinned["chances"], atol=1e-4)


@pytest.fixture
def users_folder(tmp_path, monkeypatch):
    pins.lay_out_entrants(tmp_path)
    for name in pins.TOURNAMENTS:
        shutil.copytree(pins.PINS / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)


def test_a_tournament_of_a_class_file_and_a_model_opens_and_extends(users_folder):
    name = "files-tournament"
    assert "Won by" in cli("replay", name, "--game", 3).stdout
    extended = pins.folder_tournament(name, 3, out=name)
    assert pins.figures(extended) == pins.stored("figures")[f"{name} extended"]


def test_a_tournament_with_the_first_mcts_stays_readable_when_that_plays_again(users_folder):
    name = "mcts-tournament"
    before = [each.game.actions for each in stored_games(name)]
    pins.folder_tournament(name, 2, out=name)
    assert [each.game.actions for each in stored_games(name, run=1)] == before
    assert [each.game.actions for each in stored_games(name)] != before and len(before) == 4
