"""The opponents for which the vector environments' compiled loop pauses."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from fivecrowns_env.agents.base import Agent, copied_agent
from fivecrowns_env.agents.batched import BatchedAgent
from fivecrowns_env.agents.compiled import is_compiled
from fivecrowns_env.agents.listening import listens
from fivecrowns_env.agents.specs import as_agent
from fivecrowns_env.agents.table_numbers import TableNumbers
from fivecrowns_env.envs.gymnasium.seat_options import SeatOptions

_NONE = -1


def plays_inside(agent: Agent) -> bool:
    """Whether the compiled loop moves for it."""
    return is_compiled(agent) and not listens(agent)


class OutsideOpponents:
    """An agent with `act_batch` serves all its tables, unless it listens.

    Any other is copied for each table.
    """

    def __init__(self, count: int, variants: Sequence[SeatOptions]) -> None:
        self.batched: list[BatchedAgent] = []
        self.numbers: list[TableNumbers] = []  # for each of them
        # By table and place: the agent's index in `batched`.
        self.batched_at = np.full((count, max(each.players for each in variants) - 1), _NONE)
        self.single: dict[int, dict[int, Agent]] = {}  # by table and place
        for index, variant in enumerate(variants):
            tables, single = range(index, count, len(variants)), {}
            for place, agent in enumerate(variant.opponents):
                if isinstance(agent, BatchedAgent) and not listens(agent):
                    self.batched_at[index :: len(variants), place] = self._index_of(agent)
                elif not plays_inside(agent):
                    single[place] = variant.entries[place]
            if single:
                self.single |= {table: _own_agents(single) for table in tables}

    def _index_of(self, agent: BatchedAgent) -> int:
        for index, known in enumerate(self.batched):
            if known.inner is agent.inner:
                return index
        self.batched.append(agent)
        self.numbers.append(TableNumbers(agent.inner, self.batched_at.size))
        return len(self.batched) - 1

    def close(self) -> None:
        single = [agent for agents in self.single.values() for agent in agents.values()]
        for agent in (*single, *self.batched):
            getattr(agent, "close", lambda: None)()


def _own_agents(entries: dict[int, Agent | str]) -> dict[int, Agent]:
    """An object in two seats is one object at each table, as in a single environment."""
    copies: dict[int, Any] = {}
    return {
        place: as_agent(
            entry if isinstance(entry, str | os.PathLike) else copied_agent(entry, copies)
        )
        for place, entry in entries.items()
    }
