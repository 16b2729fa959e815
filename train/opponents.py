"""The tables that a run learns at: every mix of round, table size and opponent."""

import dataclasses
import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from fivecrowns_env.agents._core.network import NETWORK
from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.builtin.policy import NetworkAgent
from fivecrowns_env.agents.specs import make_agent
from fivecrowns_env.envs.gym_vector import compiled_or_looped
from fivecrowns_env.envs.sb3_vector import SB3VecEnv
from fivecrowns_env.envs.seat import SeatEnv
from fivecrowns_env.envs.seat_options import seat_options
from fivecrowns_env.train.settings import SELF, TableSettings


class Opponents:
    """The fixed agents, and a pool of the learner's earlier selves.

    The tables read `pool` in place, so a network that is written into it plays from the next move.
    """

    def __init__(self, settings: TableSettings, threads: int) -> None:
        self.pool = np.zeros(settings.pool_size, NETWORK)
        selves = [NetworkAgent(self.pool[slot : slot + 1]) for slot in range(len(self.pool))]
        rules = [settings.rules]
        if settings.episodes == "round":
            rules = [
                dataclasses.replace(settings.rules, rounds=(cards,), tie_break=False)
                for cards in settings.rules.rounds
            ]
        mixes = list(
            itertools.product(range(len(selves)), settings.players, settings.opponents, rules)
        )
        order = np.random.default_rng(0).permutation(len(mixes))  # so few tables get a mix too

        def options(variant: int, made: Mapping[str, Agent]) -> dict[str, Any]:
            slot, players, spec, each = mixes[order[variant]]
            opponents = [
                selves[(slot + place) % len(selves)] if spec == SELF else made.get(spec, spec)
                for place in range(players - 1)
            ]
            return {"rules": each, "opponents": opponents, "reward": settings.reward}

        def single_env(variant: int) -> SeatEnv:
            # From specs, so that each seat has its own agent: one may have a memory.
            return SeatEnv(**options(variant, {}))

        fixed = {spec: make_agent(spec) for spec in settings.opponents if spec != SELF}
        variants = [seat_options(**options(variant, fixed)) for variant in range(len(mixes))]
        self.env: VecEnv = compiled_or_looped(
            settings.tables, variants, threads, single_env, SB3VecEnv, DummyVecEnv
        )
