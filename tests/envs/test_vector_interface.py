"""Whoever the opponents are, the vector environments behave as loops of single ones do."""

import functools
import random

import gymnasium
import numpy as np
import pytest
from batch_seeds import AsTable
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

import fivecrowns_env as fc
from fivecrowns_env.eval import run_tournament
from fivecrowns_env.train import make_vec_env

SHORT = {"rounds": [3, 4], "max_turns": 3}


class Forgetful:
    """Its moves rest on its seed and on how many it has made."""

    def reset(self, seed):
        self.dice = random.Random(seed)

    def act(self, view):
        return self.dice.choice(view.legal_actions)


class Batched:
    encoding = "raw-v1"

    def __init__(self):
        self.dice, self.largest = {}, 0

    def act_batch(self, observations, masks, rows):
        self.largest = max(self.largest, len(rows))
        self.dice |= {row.table: random.Random(int(row.seed)) for row in rows if row.new_game}
        return [
            self.dice[t].choice(np.flatnonzero(m)) for t, m in zip(rows.table, masks, strict=True)
        ]


def sync(count, mode=AutoresetMode.NEXT_STEP, **options):
    def single(row):
        fresh = [each if isinstance(each, str) else type(each)() for each in options["opponents"]]
        env = gymnasium.make(
            "FiveCrowns-v0", disable_env_checker=True, **options | {"opponents": fresh}
        )
        return AsTable(env, row)

    makers = [functools.partial(single, row) for row in range(count)]
    return gymnasium.vector.SyncVectorEnv(makers, autoreset_mode=mode)


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = [ours[key] for key in theirs], list(theirs.values())
    if isinstance(theirs, list | tuple) or getattr(theirs, "dtype", None) == np.dtype("O"):
        for own, other in zip(ours, theirs, strict=True):
            assert_same(own, other)
    else:
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("opponents", "limit"),
    [(["greedy"], None), ([Forgetful(), "random", Batched()], 9), (["mcts:simulations=4"], 30)],
)
def test_it_is_gymnasiums_own_loop(opponents, limit, mode):
    options = {"rules": SHORT, "opponents": opponents, "max_episode_steps": limit, "state": True}
    ours = gymnasium.make_vec("FiveCrowns-v0", 3, autoreset_mode=mode, threads=2, **options)
    theirs, dice, ends = sync(3, mode, **options), np.random.default_rng(0), 0
    assert ours.metadata["autoreset_mode"] == mode
    assert_same(ours.reset(seed=4), theirs.reset(seed=4))
    for turn in range(40):
        actions = dice.integers(68, size=3)
        assert_same(step := ours.step(actions), theirs.step(actions))
        assert_same(ours.call("action_masks"), theirs.call("action_masks"))
        assert ours.call("view") == theirs.call("view")
        finished = step[2] | step[3]
        ends += finished.sum()
        if turn == 20 or (mode == AutoresetMode.DISABLED and finished.any()):
            finished[0] = True
            seeds = [None, 77, None]
            first, second = (
                e.reset(seed=seeds, options={"reset_mask": finished}) for e in (ours, theirs)
            )
            assert_same(first[0], second[0])
    assert ends >= 6
    assert ours.get_attr("np_random_seed") == theirs.get_attr("np_random_seed")
    games = ours.get_attr("game"), theirs.get_attr("game")
    assert [game.actions for game in games[0]] == [game.actions for game in games[1]]


def test_one_batched_opponent_serves_every_table_and_seat():
    mine, options = Batched(), {"rules": SHORT, "players": 3}
    ours = gymnasium.make_vec("FiveCrowns-v0", 16, opponents=[mine], **options)
    theirs = sync(16, opponents=[Forgetful(), Forgetful()], **options)
    single = gymnasium.make("FiveCrowns-v0", opponents=[Batched()], **options)
    assert_same(step := ours.reset(seed=1), theirs.reset(seed=1))
    assert_same(single.reset(seed=1)[0], step[0][0])
    for _ in range(10):
        actions = step[-1]["action_mask"].argmax(axis=1)
        assert_same(step := ours.step(actions), theirs.step(actions))
        assert_same(single.step(actions[0])[0], step[0][0])
    assert mine.largest == 16


def test_a_game_longer_than_the_first_log_is_kept_whole():
    options = {"opponents": ["random", Batched()], "rules": {"rounds": [13] * 11}}
    ours, theirs = gymnasium.make_vec("FiveCrowns-v0", 2, **options), sync(2, **options)
    assert_same(ours.reset(seed=0), theirs.reset(seed=0))
    for _ in range(120):
        assert_same(ours.step([0, 0]), theirs.step([0, 0]))
    assert len(ours.envs[1].game.actions) > 300
    assert ours.call("view") == theirs.call("view")


@pytest.mark.parametrize("method", ["act", "act_batch"])
def test_an_opponents_illegal_move_is_named_and_needs_a_reset(method):
    cheat = type("Cheat", (), {method: lambda _, a, b=None: 5 if b is None else np.full(len(b), 5)})
    envs = gymnasium.make_vec("FiveCrowns-v0", 2, opponents=[cheat()], seat=0)
    envs.reset(seed=0)
    envs.step([0, 0])
    with pytest.raises(fc.AgentError, match=r"opponent in seat 1 failed: .*draw or take a card"):
        envs.step([0, 0])
    with pytest.raises(gymnasium.error.ResetNeeded, match="since the last step failed"):
        envs.step([0, 0])
    envs.reset()
    assert envs.step([0, 0])[4]["action_mask"][:, 0].sum() == 0


def test_bad_options_are_named():
    envs = gymnasium.make_vec("FiveCrowns-v0", 2, max_episode_steps=1, autoreset_mode="Disabled")
    envs.reset(seed=0)
    with pytest.raises(fc.FiveCrownsError, match=r"reset_mask must be bools of shape \(2,\)"):
        envs.reset(options={"reset_mask": [0, 1]})
    envs.step([0, 0])
    with pytest.raises(gymnasium.error.ResetNeeded, match="autoreset is disabled"):
        envs.step([0, 0])
    for key, value in {"autoreset_mode": "next", "max_episode_steps": 0, "state": "yes"}.items():
        with pytest.raises(fc.FiveCrownsError, match=key):
            gymnasium.make_vec("FiveCrowns-v0", 2, **{key: value})


def test_every_table_renders():
    options = {"opponents": ["greedy"], "render_mode": "ansi"}
    ours, theirs = gymnasium.make_vec("FiveCrowns-v0", 2, **options), sync(2, **options)
    assert_same(ours.reset(seed=2), theirs.reset(seed=2))
    assert ours.render() == theirs.render()


@pytest.mark.parametrize("opponent", ["greedy", Forgetful()])
def test_it_is_stable_baselines_own_loop(opponent):
    options = {"rules": SHORT, "opponents": [opponent], "max_episode_steps": 11, "state": True}
    ours = make_vec_env(3, seed=5, **options)
    own = lambda: options | {"opponents": [opponent if opponent == "greedy" else Forgetful()]}  # noqa: E731

    def monitored(row):
        return Monitor(AsTable(gymnasium.make("FiveCrowns-v0", **own()), row))

    theirs = DummyVecEnv([functools.partial(monitored, row) for row in range(3)])
    theirs.seed(5)
    assert_same(ours.reset(), theirs.reset())
    cut_short = set()
    for actions in np.random.default_rng(0).integers(68, size=(80, 3)):
        *arrays, infos = ours.step(actions)
        *expected, their_infos = theirs.step(actions)
        assert_same(arrays, expected)
        for info, theirs_too in zip(infos, their_infos, strict=True):
            if episode := theirs_too.pop("episode", None):
                assert info.pop("episode") == pytest.approx({"r": episode["r"], "l": episode["l"]})
                cut_short.add(info["TimeLimit.truncated"])
            else:
                del theirs_too["totals"], theirs_too["seat"], theirs_too["TimeLimit.truncated"]
        assert_same(infos, their_infos)
        assert_same(ours.reset_infos, theirs.reset_infos)
    assert cut_short == {True, False}
    assert ours.env_method("view", indices=1) == theirs.env_method("view", indices=1)


MAKERS = [lambda: gymnasium.make("FiveCrowns-v0"), lambda: gymnasium.make_vec("FiveCrowns-v0", 2)]


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("asked_first", [False, True])
def test_np_random_seed_plays_an_unseeded_game_again(make, asked_first):
    env = make()
    early = env.np_random_seed if asked_first else None
    first = env.reset()
    assert early in (None, env.np_random_seed)
    assert not data_equivalence(env.reset(), first)
    assert data_equivalence(env.reset(seed=env.np_random_seed), first)


@pytest.mark.parametrize("make", MAKERS)
def test_a_generator_that_is_set_decides_the_deals(make):
    def deals(seed):
        env = make()
        env.reset()
        env.np_random = np.random.default_rng(seed)
        return [env.reset()[0].tobytes() for _ in range(2)]

    assert deals(1) == deals(1)
    assert len({*deals(1), *deals(2)}) == 4


def test_a_torchrl_collector_gathers_whole_masked_episodes():
    import torch
    from torchrl.collectors import Collector
    from torchrl.envs import GymWrapper

    envs = gymnasium.make_vec("FiveCrowns-v0", 4, rules=SHORT, autoreset_mode="SameStep")
    env = GymWrapper(envs, categorical_action_encoding=True)

    def policy(data):
        return data.set("action", torch.multinomial(data["action_mask"].float(), 1).squeeze(-1))

    (batch,) = Collector(env, policy, trust_policy=True, frames_per_batch=160, total_frames=160)
    done = batch["next", "done"].squeeze(-1)
    assert batch.shape == (4, 40) and done.sum() >= 8
    assert not batch["next", "illegal_action"].any()
    finished = fc.encoding().split(batch["next", "observation"][done])
    assert not (finished["to_draw"] + finished["to_discard"]).any()


def test_one_object_keeps_its_memories_apart_wherever_it_plays():
    def games(opponent):
        options = {"rules": SHORT, "opponents": [opponent()]}
        fast = gymnasium.make_vec("FiveCrowns-v0", 3, **options)
        looped = gymnasium.make_vec("FiveCrowns-v0", 2, "sync", **options)
        fast.reset(seed=1), looped.reset(seed=9)
        seen = []
        for turn in range(8):
            seen += [envs.step([0] * envs.num_envs)[0].tolist() for envs in (fast, looped)]
            if turn == 3:
                run_tournament(agents=[shared, "random"], rules=SHORT, deals=9, luck=False)
        return seen

    shared = Batched()
    assert games(lambda: shared) == games(lambda: f"{__name__}:Forgetful")


def test_equal_seeds_are_not_in_one_call_and_closing_reaches_the_opponent():
    mine = Batched()
    mine.close = mine.dice.clear
    envs = gymnasium.make_vec("FiveCrowns-v0", 3, opponents=[mine], seat=1)
    observations, _ = envs.reset(seed=[5, 5, 6])
    assert mine.largest == 2 and (observations[0] == observations[1]).all()
    assert len(mine.dice) == 3
    envs.close()
    assert not mine.dice
