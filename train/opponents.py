"""The tables that a run learns at: every mix of round, table size and opponent."""

import itertools
from collections.abc import Sequence

import numpy as np

from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.making import as_agent
from fivecrowns_env.agents.networks.kinds import ARCHITECTURES, FIRST_ARCHITECTURE_OF
from fivecrowns_env.agents.outside.loading.user_classes import describe_failure
from fivecrowns_env.envs.gymnasium.sb3_vector import SB3VecEnv
from fivecrowns_env.envs.gymnasium.sb3_vector import make_vec_env as make_vec_env
from fivecrowns_env.envs.gymnasium.seat_options import SeatOptions, seat_options
from fivecrowns_env.envs.gymnasium.seat_tables import SeatTables
from fivecrowns_env.errors import AgentError, FiveCrownsError
from fivecrowns_env.play.seat import seat_for
from fivecrowns_env.train.settings import SELF, TableSettings


class _TrainingTables(SeatTables):
    """Tables at which an opponent's exception becomes an error that a command can print."""

    def _play_opponents(self, rows: np.ndarray) -> None:
        """Ask the opponents at the paused tables `rows`, and raise `AgentError` if one crashes."""
        try:
            super()._play_opponents(rows)
        except (FiveCrownsError, MemoryError):
            raise
        except Exception as error:
            raise AgentError(f"a training opponent failed: {describe_failure(error)}") from error


def _shared_agent_or_spec(spec: str) -> Agent | str:
    """Make the one agent that can serve every table, if the spec names such an agent.

    Any other opponent stays a spec, so that each seat makes an agent with a memory of its own.
    """
    agent = as_agent(spec)
    if seat_for(agent, spec).serves_many_tables:
        return agent
    return spec


def _variants(settings: TableSettings, selves: Sequence[Agent]) -> list[SeatOptions]:
    """List the options of every mix of rules, table size, opponent and earlier self.

    Args:
        settings: The run's settings.
        selves: An agent for each slot of the pool of the learner's earlier networks.

    Returns:
        The mixes in a fixed, shuffled order, so that a run with few tables gets a spread too.
    """
    rule_sets = settings.single_rounds() if settings.episodes == "round" else settings.all_rules
    fixed = {spec: _shared_agent_or_spec(spec) for spec in settings.opponents if spec != SELF}
    slots = range(len(selves))
    mixes = list(itertools.product(slots, settings.players, settings.opponents, rule_sets))
    variants = []
    for index in np.random.default_rng(0).permutation(len(mixes)):
        first_slot, players, spec, rules = mixes[index]
        opponents: list[Agent | str]
        if spec == SELF:
            opponents = [selves[(first_slot + step) % len(selves)] for step in range(players - 1)]
        else:
            opponents = [fixed[spec]] * (players - 1)
        variants.append(
            seat_options(rules, opponents, encoding=settings.encoding, reward=settings.reward)
        )
    return variants


class Opponents:
    """The tables of a run, with the fixed opponents and a pool of the learner's earlier selves.

    Args:
        settings: The run's settings.
        threads: The number of threads that play the tables.

    Attributes:
        pool: The weights of the earlier selves, one record for each. The tables read it in place,
            so a network that is written into it plays from the next move.
        env: The tables, as a Stable-Baselines3 `VecEnv`.
    """

    def __init__(self, settings: TableSettings, threads: int) -> None:
        _, weights_type, agent_for = ARCHITECTURES[FIRST_ARCHITECTURE_OF[settings.encoding]]
        self.pool = np.zeros(settings.pool_size, weights_type)
        selves = [agent_for(self.pool[slot : slot + 1]) for slot in range(len(self.pool))]
        tables = _TrainingTables(settings.tables, _variants(settings, selves), threads)
        self.env = SB3VecEnv(tables)
