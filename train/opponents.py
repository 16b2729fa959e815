"""The tables that a run learns at: every mix of round, table size and opponent."""

import dataclasses
import itertools

import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from fivecrowns_env.agents._core.network import NETWORK
from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.builtin.policy import NetworkAgent
from fivecrowns_env.agents.compiled import is_compiled
from fivecrowns_env.agents.specs import make_agent
from fivecrowns_env.envs.sb3_vector import SB3VecEnv
from fivecrowns_env.envs.seat import SeatEnv
from fivecrowns_env.envs.seat_options import seat_options
from fivecrowns_env.envs.seat_tables import SeatTables
from fivecrowns_env.train.settings import SELF, TrainingSettings


class Opponents:
    """The fixed agents, and a pool of the learner's earlier selves."""

    def __init__(self, settings: TrainingSettings, threads: int) -> None:
        self.pool = np.zeros(settings.pool_size, NETWORK)
        selves = [NetworkAgent(self.pool[slot : slot + 1]) for slot in range(len(self.pool))]
        rules = [settings.rules]
        if settings.episodes == "round":
            rules = [
                dataclasses.replace(settings.rules, rounds=(cards,), tie_break=False)
                for cards in settings.rules.rounds
            ]
        fixed = {spec: make_agent(spec) for spec in settings.opponents if spec != SELF}
        compiled = all(map(is_compiled, fixed.values()))

        def seated(spec: str, place: int) -> Agent | str:
            if spec == SELF:
                return selves[place % len(selves)]
            return fixed[spec] if compiled else spec  # an agent with memory needs its own seat

        mixes = itertools.product(range(len(selves)), settings.players, settings.opponents, rules)
        variants = [
            {
                "rules": each,
                "opponents": [seated(spec, slot + place) for place in range(players - 1)],
                "reward": settings.reward,
            }
            for slot, players, spec, each in mixes
        ]
        np.random.default_rng(0).shuffle(variants)  # so that few tables get a mix too
        self._tables: SeatTables | None = None
        if compiled:
            options = [seat_options(**variant) for variant in variants]  # type: ignore[arg-type]
            self._tables = SeatTables(settings.tables, options, threads)
            self.env: VecEnv = SB3VecEnv(self._tables)
        else:
            chosen = itertools.islice(itertools.cycle(variants), settings.tables)
            self.env = DummyVecEnv([lambda each=each: SeatEnv(**each) for each in chosen])  # type: ignore[misc]

    def store(self, slots: int | slice, networks: np.ndarray) -> None:
        """Put networks into the pool, where the tables play them from now on."""
        self.pool[slots] = networks
