import pickle

import gymnasium
import numpy as np
import pytest
from batch_seeds import AsTable, next_seed_at_table

import fivecrowns_env as fc
from fivecrowns_env.train import make_vec_env

RULES = fc.Rules.preset(
    "three-thirteen", rounds=[3, 6], declare="manual", max_turns=4, tie_break=True
)
ONE_ROUND = fc.Rules.preset("three-thirteen", rounds=[3])


class FirstLegal:
    def act(self, view):
        return view.legal_actions[0]


def singles(count, seed, **options):
    envs = [AsTable(gymnasium.make("FiveCrowns-v0", **options), row) for row in range(count)]
    return envs, [env.reset(seed=seed + row) for row, env in enumerate(envs)]


@pytest.mark.parametrize(
    ("encoding", "threads", "reward"), [("raw-v1", 1, "win"), ("features-v1", 3, "margin")]
)
def test_a_batch_table_plays_the_single_environments_game(encoding, threads, reward):
    batch = fc.BatchEnv(5, RULES, 3, seed=7, encoding=encoding, reward=reward, threads=threads)
    envs, step, games = [fc.env(RULES, 3, encoding, reward) for _ in range(5)], batch.reset(), 0
    for row, env in enumerate(envs):
        env.reset(seed=7 + row)
    for _ in range(200):
        for row, env in enumerate(envs):
            seen = env.observe(f"player_{step.player[row]}")
            assert np.array_equal(step.observation[row], seen["observation"])
            assert np.array_equal(step.action_mask[row], seen["action_mask"])
        actions = batch.random_actions()
        step = batch.step(actions)
        for row, env in enumerate(envs):
            env.step(actions[row])
            assert step.rewards[row] == pytest.approx(list(env.rewards.values()))
            assert (step.terminated[row], tuple(step.totals[row])) == (
                env.game.over,
                env.game.totals,
            )
            if env.game.over:
                games += 1
                env.reset(seed=next_seed_at_table(env.game, row))
    assert games > 10


@pytest.mark.parametrize(
    "actions",
    [
        [0, 0, 5],
        [0, 0, -1],
        [0, 0, 2**40],
        [0, 0],
        [[0, 0, 0]],
        [0.0] * 3,
        np.full(3, 2**63, np.uint64),
    ],
)
def test_one_bad_action_changes_no_table(actions):
    batch = fc.BatchEnv(3, encoding="raw-v1")
    batch.reset()
    before = pickle.dumps(batch)
    with pytest.raises(fc.IllegalAction):
        batch.step(actions)
    assert pickle.dumps(batch) == before
    assert np.array_equal(
        pickle.loads(before).step([0] * 3).observation, batch.step([0] * 3).observation
    )


def test_arrays_are_reused_only_on_request():
    for reuse in (False, True):
        batch = fc.BatchEnv(2, encoding="raw-v1", reuse_arrays=reuse)
        assert np.shares_memory(batch.reset().observation, batch.step([0, 0]).observation) == reuse


def test_a_batch_must_be_reset_first():
    with pytest.raises(RuntimeError, match="reset"):
        fc.BatchEnv(1).step([0])


@pytest.mark.parametrize(
    ("rules", "opponents", "threads"),
    [
        (RULES, ["random", "greedy"], 1),
        (ONE_ROUND, ["expert", "ppo", "random"], 2),
        (RULES, [FirstLegal()], 1),
    ],
)
def test_a_vector_table_plays_the_single_environments_game(rules, opponents, threads):
    options = {"rules": rules, "opponents": opponents}
    vector = gymnasium.make_vec("FiveCrowns-v0", num_envs=4, threads=threads, **options)
    assert vector.metadata["autoreset_mode"] == gymnasium.vector.AutoresetMode.NEXT_STEP
    envs, starts = singles(4, 11, **options)
    assert np.array_equal(vector.reset(seed=11)[0], [start[0] for start in starts])
    vector.action_space.seed(0)
    done = np.zeros(4, bool)
    for _ in range(120):
        actions, was_done = vector.action_space.sample() % 8, done
        observations, rewards, done, _, infos = vector.step(actions)
        for row, env in enumerate(envs):
            if was_done[row]:
                (observation, info), reward, terminated = env.reset(), 0, False
            else:
                observation, reward, terminated, _, info = env.step(actions[row])
            assert np.array_equal(observations[row], observation)
            assert (rewards[row], done[row]) == (reward, terminated)
            assert all(np.array_equal(infos[key][row], value) for key, value in info.items())


@pytest.mark.parametrize("row", [0, 2])
def test_a_vector_environment_can_raise_on_an_illegal_action(row):
    vector = gymnasium.make_vec("FiveCrowns-v0", num_envs=3, seat=0, on_illegal="raise")
    vector.reset(seed=0)
    with pytest.raises(fc.IllegalAction, match=f"table {row}: .* take a card first"):
        vector.step(30 * (np.arange(3) == row))
    assert not vector.step([0, 0, 0])[4]["illegal_action"].any()


def test_a_list_gives_each_table_its_own_seed():
    seeds = [9, 2, 5]
    expected = [fc.observe(fc.Game(seed=seed).view()) for seed in seeds]
    vector = gymnasium.make_vec("FiveCrowns-v0", num_envs=3, seat=0)
    assert np.array_equal(vector.reset(seed=seeds)[0], expected)


def test_standard_vector_wrappers_work():
    vector = gymnasium.make_vec("ThreeThirteen-v0", num_envs=8, rules=ONE_ROUND)
    wrappers = gymnasium.wrappers.vector
    vector = wrappers.RecordEpisodeStatistics(wrappers.NormalizeObservation(vector))
    vector.reset(seed=0)
    for _ in range(30):
        vector.step(np.zeros(8, int))
    assert vector.episode_count > 8


def test_the_sb3_vec_env_resets_in_the_same_step():
    vector, (envs, starts) = (
        make_vec_env(3, seed=5, rules=ONE_ROUND),
        singles(3, 5, rules=ONE_ROUND),
    )
    assert np.array_equal(vector.reset(), [start[0] for start in starts])
    assert vector.has_attr("action_masks")
    for _ in range(60):
        observations, rewards, dones, infos = vector.step(np.zeros(3, int))
        for row, env in enumerate(envs):
            observation, reward, terminated, _, info = env.step(0)
            assert (rewards[row], dones[row]) == (pytest.approx(reward), terminated)
            if terminated:
                assert np.array_equal(infos[row]["terminal_observation"], observation)
                observation, info = env.reset()
            assert np.array_equal(observations[row], observation)
            assert np.array_equal(vector.env_method("action_masks")[row], info["action_mask"])


@pytest.mark.parametrize("opponent", ["greedy", "mcts"])
@pytest.mark.parametrize("count", [0, -1, 2.5, 2**21])
def test_an_impossible_number_of_tables_is_refused(opponent, count):
    with pytest.raises(fc.FiveCrownsError, match="num_envs must be"):
        gymnasium.make_vec("FiveCrowns-v0", num_envs=count, opponents=[opponent])
