import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import PRESETS
from pettingzoo.test import api_test, seed_test

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent

SHORT = fc.Rules.preset("three-thirteen", rounds=[3, 7], tie_break=True)


def expected_reward(game, seat, reward):
    if reward == "win":
        return (seat in game.winners) / len(game.winners) - 1 / game.players
    others = (sum(game.totals) - game.totals[seat]) / (game.players - 1)
    return (others * (reward == "margin") - game.totals[seat]) / 10


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("encoding", ["features-v1", "raw-v1"])
@pytest.mark.parametrize("preset", PRESETS)
def test_the_libraries_own_checkers_pass(preset, encoding):
    from stable_baselines3.common.env_checker import check_env as sb3_check_env

    check_env(gymnasium.make("FiveCrowns-v0", rules=preset, encoding=encoding).unwrapped)
    sb3_check_env(gymnasium.make("ThreeThirteen-v0", rules=preset, encoding=encoding))
    api_test(fc.env(preset, 3, encoding), num_cycles=2000)
    seed_test(lambda: fc.env(preset, 3, encoding))


@pytest.mark.parametrize("reward", ["margin", "points", "win"])
def test_every_pettingzoo_seat_gets_its_reward(reward):
    env, greedy = fc.env(SHORT, players=4, reward=reward), make_agent("greedy")
    for seed in range(25):
        env.reset(seed=seed)
        earned = dict.fromkeys(env.agents, 0.0)
        for agent in env.agent_iter():
            seen, gained, terminated, _, _ = env.last()
            earned[agent] += gained
            assert np.array_equal(seen["observation"], fc.observe(env.view(agent)))
            assert np.array_equal(seen["action_mask"], fc.action_mask(env.view(agent)))
            env.step(None if terminated else greedy.act(env.view()))
        expected = [expected_reward(env.game, seat, reward) for seat in range(4)]
        assert list(earned.values()) == pytest.approx(expected)


def test_a_waiting_seat_sees_its_own_hand():
    env = fc.env(encoding="raw-v1")
    env.reset(seed=0)
    seen = env.observe("player_1")
    assert np.array_equal(seen["observation"], fc.observe(fc.Game(seed=0).view(1), "raw-v1"))
    assert not seen["action_mask"].any()


@pytest.mark.parametrize("reward", ["margin", "points", "win"])
def test_the_learner_gets_its_reward_even_if_it_never_moves(reward):
    rules = fc.Rules.preset("three-thirteen", rounds=[3])
    env = gymnasium.make("ThreeThirteen-v0", rules=rules, players=4, reward=reward)
    never_moved, seats = 0, set()
    for seed in range(40):
        _, info = env.reset(seed=seed)
        never_moved += env.unwrapped.game.over
        earned, terminated = 0, False
        while not terminated:
            _, gained, terminated, _, info = env.step(np.flatnonzero(info["action_mask"])[-1])
            earned += gained
        assert earned == pytest.approx(expected_reward(env.unwrapped.game, info["seat"], reward))
        seats.add(info["seat"])
    assert never_moved and seats == {0, 1, 2, 3}


def test_an_illegal_action_is_replaced_or_raises():
    env = gymnasium.make("FiveCrowns-v0", seat=0)
    env.reset(seed=0)
    assert env.step(30)[4]["illegal_action"] and env.unwrapped.game.actions == (0,)
    with pytest.raises(fc.IllegalAction, match="from 0 to 67"):
        env.step(68)
    env = gymnasium.make("FiveCrowns-v0", seat=0, on_illegal="raise")
    env.reset(seed=0)
    with pytest.raises(fc.IllegalAction, match="first"):
        env.step(30)
    assert env.unwrapped.game.actions == ()


def test_environments_pickle_mid_game():
    env = gymnasium.make("FiveCrowns-v0", opponents=["random", "ppo", "mcts"])
    env.reset(seed=1)
    twin = pickle.loads(pickle.dumps(env))
    assert all(np.array_equal(env.step(0)[0], twin.step(0)[0]) for _ in range(20))
    table = fc.env()
    table.reset(seed=1)
    assert pickle.loads(pickle.dumps(table)).view() == table.view()


def test_unknown_options_suggest_the_nearest():
    with pytest.raises(ValueError, match="Did you mean 'opponents'"):
        gymnasium.make("FiveCrowns-v0", oponents=["greedy"])
    with pytest.raises(ValueError, match="Did you mean 'raw-v1'"):
        fc.env(encoding="raw")


def test_render_modes(capsys):
    env = gymnasium.make("FiveCrowns-v0", render_mode="ansi", seat=0)
    env.reset(seed=0)
    assert all(card in env.render() for card in fc.Game(seed=0).view().hand)
    fc.env(render_mode="human").reset(seed=0)
    assert "Round 1 of 11, 3s wild" in capsys.readouterr().out


def test_record_video(tmp_path):
    from moviepy import VideoFileClip

    env = gymnasium.make("ThreeThirteen-v0", rules=SHORT, render_mode="rgb_array")
    env = gymnasium.wrappers.RecordVideo(env, f"{tmp_path}/new", episode_trigger=lambda _: True)
    env.reset(seed=0)
    frame = env.unwrapped.render()
    while not env.step(0)[2]:
        pass
    env.close()
    with VideoFileClip(next(tmp_path.rglob("*.mp4"))) as clip:
        assert np.abs(clip.get_frame(0).astype(int) - frame).mean() < 8


def test_a_game_shows_as_a_picture_in_a_notebook():
    game = fc.Game(players=7)
    assert game._repr_png_().startswith(b"\x89PNG")
    assert game.view(0)._repr_png_() != game.view(1)._repr_png_()
