"""Collectors stack each value of `info`, so no value may change its shape, even at a tie."""

import pickle
from collections import defaultdict

import gymnasium
import numpy as np
import pytest

import fivecrowns_env as fc

TIES_OFTEN = {"rules": {"rounds": [3], "max_turns": 1}, "players": 3, "encoding": "raw-v1"}
GAMES = 60


def aec_infos():
    env = fc.env(on_illegal="replace", **TIES_OFTEN)
    for seed in range(GAMES):
        env.reset(seed=seed)
        for _ in env.agent_iter():
            seen, _, over, _, info = env.last()
            yield info
            env.step(None if over else int(seen["action_mask"].argmax()))


def parallel_infos():
    env = fc.parallel_env(**TIES_OFTEN)
    for seed in range(GAMES):
        seen, infos = env.reset(seed=seed)
        while env.agents:
            yield from infos.values()
            seen, *_, infos = env.step({name: seen[name]["action_mask"].argmax() for name in seen})
        yield from infos.values()


def vector_infos(**mode):
    options = TIES_OFTEN | {"opponents": [fc.Pool(["random", "greedy"])], "state": True}
    envs = gymnasium.make_vec("FiveCrowns-v0", 4, **mode, **options)
    _, info = envs.reset(seed=0)
    for _ in range(GAMES):
        yield info
        *_, info = envs.step(info["action_mask"].argmax(axis=1))
        yield info.pop("final_info", {})


@pytest.mark.parametrize(
    "infos",
    [
        aec_infos,
        parallel_infos,
        lambda: vector_infos(autoreset_mode="SameStep"),
        lambda: vector_infos(vectorization_mode="sync"),  # which stacks single environments
    ],
)
def test_each_value_keeps_its_shape(infos):
    shapes = defaultdict(set)
    for info in infos():
        for key, value in info.items():
            shapes[key].add(np.shape(value))
    assert "totals" in shapes and {key for key in shapes if len(shapes[key]) > 1} == set()


def test_winners_are_seats_in_python_and_flags_in_numpy():
    ends = [pickle.loads(pickle.dumps(info)) for info in aec_infos() if "winners" in info]
    for info in ends:
        is_lowest = np.equal(info["totals"], min(info["totals"]))
        assert info["winners"] == tuple(np.flatnonzero(is_lowest))
        assert np.asarray(info["winners"]).tolist() == is_lowest.tolist()
    assert any(len(info["winners"]) > 1 for info in ends)
