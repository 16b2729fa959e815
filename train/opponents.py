"""The tables that a run learns at: every mix of round, table size and opponent."""

import itertools

import numpy as np

from fivecrowns_env.agents.batched import has_batches
from fivecrowns_env.agents.compiled import is_compiled
from fivecrowns_env.agents.making import make_agent
from fivecrowns_env.agents.networks.kinds import KINDS
from fivecrowns_env.agents.outside.loading.user_classes import describe_failure
from fivecrowns_env.envs.gymnasium.sb3_vector import SB3VecEnv
from fivecrowns_env.envs.gymnasium.sb3_vector import make_vec_env as make_vec_env
from fivecrowns_env.envs.gymnasium.seat_options import SeatOptions, seat_options
from fivecrowns_env.envs.gymnasium.seat_tables import SeatTables
from fivecrowns_env.errors import AgentError, FiveCrownsError
from fivecrowns_env.rules import Rules
from fivecrowns_env.train.settings import SELF, TableSettings


class _TrainingTables(SeatTables):
    def _opponents_actions(self, rows: np.ndarray) -> np.ndarray:
        try:
            return super()._opponents_actions(rows)
        except (FiveCrownsError, MemoryError):
            raise
        except Exception as error:
            raise AgentError(f"a training opponent failed: {describe_failure(error)}") from error


class Opponents:
    """The fixed agents, and a pool of the learner's earlier selves.

    The tables read `pool` in place, so a network that is written into it plays from the next move.
    """

    def __init__(self, settings: TableSettings, threads: int) -> None:
        weights, agent_for = KINDS[settings.encoding]
        self.pool = np.zeros(settings.pool_size, weights)
        selves = [agent_for(self.pool[slot : slot + 1]) for slot in range(len(self.pool))]
        rules = settings.single_rounds() if settings.episodes == "round" else settings.all_rules
        mixes = list(
            itertools.product(range(len(selves)), settings.players, settings.opponents, rules)
        )
        order = np.random.default_rng(0).permutation(len(mixes))  # so few tables get a mix too

        # Any other agent goes in as its spec, so that each seat has a memory of its own.
        made = {spec: make_agent(spec) for spec in settings.opponents if spec != SELF}
        shared = {spec: a for spec, a in made.items() if is_compiled(a) or has_batches(a)}

        def variant(slot: int, players: int, spec: str, each: Rules) -> SeatOptions:
            opponents = [
                selves[(slot + place) % len(selves)] if spec == SELF else shared.get(spec, spec)
                for place in range(players - 1)
            ]
            return seat_options(each, opponents, encoding=settings.encoding, reward=settings.reward)

        variants = [variant(*mixes[index]) for index in order]
        self.env = SB3VecEnv(_TrainingTables(settings.tables, variants, threads))
