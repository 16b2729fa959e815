"""The opponents for which the vector environments' compiled loop pauses."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fivecrowns_env.agents.base import Agent, copied_agent
from fivecrowns_env.agents.batched import BatchedAgent
from fivecrowns_env.agents.compiled import is_compiled
from fivecrowns_env.agents.listening import listens
from fivecrowns_env.agents.making import as_agent
from fivecrowns_env.agents.table_numbers import TableNumbers
from fivecrowns_env.envs.gymnasium.seat_options import SeatOptions, members

_NONE = -1
Choice = tuple[int, int]  # a place at the table, and a member of its pool


def choices_of(variant: SeatOptions) -> Iterator[tuple[Choice, Agent]]:
    for place, agents in enumerate(variant.opponents):
        yield from (((place, member), agent) for member, agent in enumerate(agents))


def choices_shape(variants: Sequence[SeatOptions]) -> tuple[int, int, int]:
    """Of an array by variant, place and member."""
    largest = max(len(agents) for variant in variants for agents in variant.opponents)
    return len(variants), max(each.players for each in variants) - 1, largest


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
        # By table and place: the index in `batched` of the agent that plays there now.
        self.batched_at = np.full((count, max(each.players for each in variants) - 1), _NONE)
        self.single: dict[int, dict[int, Agent]] = {}  # those that play now, by table and place
        self._copies: dict[int, dict[Choice, Agent]] = {}  # by table
        self._indices = np.full(choices_shape(variants), _NONE)
        for index, variant in enumerate(variants):
            single = {}
            for (place, member), agent in choices_of(variant):
                if isinstance(agent, BatchedAgent) and not listens(agent):
                    self._indices[index, place, member] = self._index_of(agent)
                elif not plays_inside(agent):
                    single[place, member] = members(variant.entries[place])[member]
            if single:
                self._copies |= {t: _own_agents(single) for t in range(index, count, len(variants))}

    def seat(self, rows: np.ndarray, drawn: np.ndarray) -> None:
        """Seat each of these tables' drawn members, by place."""
        places = np.arange(drawn.shape[1])
        self.batched_at[rows] = self._indices[rows[:, None] % len(self._indices), places, drawn]
        for row, chosen in zip(rows.tolist(), drawn, strict=True) if self._copies else ():
            if copies := self._copies.get(row):
                self.single[row] = {p: copies[p, m] for p, m in copies if chosen[p] == m}

    def _index_of(self, agent: BatchedAgent) -> int:
        for index, known in enumerate(self.batched):
            if known.inner is agent.inner:
                return index
        self.batched.append(agent)
        self.numbers.append(TableNumbers(agent.inner, self.batched_at.size))
        return len(self.batched) - 1

    def close(self) -> None:
        single = [agent for agents in self._copies.values() for agent in agents.values()]
        for agent in (*single, *self.batched):
            getattr(agent, "close", lambda: None)()


def _own_agents(entries: dict[Choice, Agent | str]) -> dict[Choice, Agent]:
    """An object in two seats is one object at each table, as in a single environment."""
    copies: dict[int, Any] = {}
    return {
        choice: as_agent(
            entry if isinstance(entry, str | os.PathLike) else copied_agent(entry, copies)
        )
        for choice, entry in entries.items()
    }
