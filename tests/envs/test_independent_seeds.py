"""Two seeds give two independent runs, though nearby seeds share their first games."""

import gymnasium
import pytest

import fivecrowns_env as fc
from fivecrowns_env.train import make_vec_env

TABLES = 8
SHORT = {"rounds": [3], "max_turns": 1}
STEPS = 30
RELEASED_GAMES = [1, 623300660662087134, 4755449394287309704]  # as 0.4.0 dealt them


def batch_games(seed, tables=TABLES, threads=1):
    """For each table, the seeds of its games in order. The same holds for the three below."""
    batch = fc.BatchEnv(tables, SHORT, seed=seed, threads=threads)
    batch.reset()
    seen = []
    for _ in range(STEPS):
        seen.append(batch.seeds.tolist())
        batch.step(batch.random_actions())
    return by_table(seen)


def reset_batch_games(seed):
    batch = fc.BatchEnv(TABLES, SHORT, seed=seed)
    seen = []
    for _ in range(STEPS):
        batch.reset()
        seen.append(batch.seeds.tolist())
    return by_table(seen)


def gymnasium_games(seed):
    envs = gymnasium.make_vec("FiveCrowns-v0", TABLES, rules=SHORT)
    envs.reset(seed=seed)
    return vector_games(envs)


def sb3_games(seed):
    envs = make_vec_env(TABLES, seed=seed, rules=SHORT)
    envs.reset()
    return vector_games(envs)


def vector_games(envs):
    seen = []
    for _ in range(STEPS):
        seen.append([game._seed for game in envs.get_attr("game")])
        envs.step(envs.action_masks().argmax(axis=1))
    return by_table(seen)


def by_table(seeds_by_step):
    return [list(dict.fromkeys(seeds)) for seeds in zip(*seeds_by_step, strict=True)]


EVERY_BATCH = [batch_games, reset_batch_games, gymnasium_games, sb3_games]


@pytest.mark.parametrize("games_of", EVERY_BATCH)
def test_nearby_seeds_share_only_their_first_games(games_of):
    one, two = games_of(1), games_of(2)

    assert [games[0] for games in one] == list(range(1, 1 + TABLES))
    assert min(map(len, one + two)) >= 5
    assert set().union(*one) & set().union(*two) == set(range(2, 1 + TABLES))


@pytest.mark.parametrize("games_of", EVERY_BATCH)
def test_the_first_table_plays_a_single_environments_games(games_of):
    env = gymnasium.make("FiveCrowns-v0", rules=SHORT)
    alone = []
    for seed in (1, None, None):
        env.reset(seed=seed)
        alone.append(env.unwrapped.game._seed)

    assert alone == RELEASED_GAMES
    assert games_of(1)[0][:3] == alone


def test_a_tables_games_depend_on_neither_the_batchs_size_nor_its_threads():
    small, large = batch_games(5, tables=3), batch_games(5, threads=2)

    assert [games[:5] for games in small] == [games[:5] for games in large[:3]]
