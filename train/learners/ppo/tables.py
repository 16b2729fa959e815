"""The tables that PPO learns at: every mix of rules, table size and opponent."""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.making import as_agent
from fivecrowns_env.agents.outside.loading.user_classes import describe_failure
from fivecrowns_env.envs.gymnasium.seat_options import SeatOptions, seat_options
from fivecrowns_env.envs.gymnasium.seat_tables import SeatStep, SeatTables
from fivecrowns_env.errors import AgentError, FiveCrownsError
from fivecrowns_env.play.seat import seat_for
from fivecrowns_env.rules import Rules
from fivecrowns_env.train.settings import SELF

if TYPE_CHECKING:
    from fivecrowns_env.train.learners.ppo.settings import PPOSettings


class TrainingTables(SeatTables):
    """Tables at which the learner plays one seat, and a finished game is followed by the next.

    Args:
        settings: The run's settings.
        rule_sets: The rules, which the tables take in turn.
        encoding: The name of the learner's encoding.
        selves: An agent for each slot of the pool of the learner's earlier networks.
        threads: The number of threads that play the tables.
    """

    def __init__(
        self,
        settings: "PPOSettings",
        rule_sets: Sequence[Rules],
        encoding: str,
        selves: Sequence[Agent],
        threads: int,
    ) -> None:
        super().__init__(settings.tables, _variants(settings, rule_sets, encoding, selves), threads)

    def play(self, actions: np.ndarray) -> tuple[SeatStep, np.ndarray]:
        """Play the learner's actions, and deal again wherever a game ends.

        Returns:
            The step, and a flag for each table at which a round has ended.

        Raises:
            AgentError: If an opponent crashes, or makes an illegal move.
        """
        rounds_before = self._tables.records["round"].copy()
        step = self.step(actions)
        round_over = step.terminated | (self._tables.records["round"] != rounds_before)
        self.restart(np.flatnonzero(step.terminated), step)
        return step, round_over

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


def _variants(
    settings: "PPOSettings", rule_sets: Sequence[Rules], encoding: str, selves: Sequence[Agent]
) -> list[SeatOptions]:
    """List the options of every mix of rules, table size, opponent and earlier self.

    The mixes are in a fixed, shuffled order, so that a run with few tables gets a spread too.
    """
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
        variants.append(seat_options(rules, opponents, encoding=encoding, reward=settings.reward))
    return variants
