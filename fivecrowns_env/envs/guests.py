"""The batched agents that a batch asks for moves, with a `rows` record for each seat."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from fivecrowns_env._core.state import DRAW
from fivecrowns_env._util.checks import brief
from fivecrowns_env.agents.base import check_agent
from fivecrowns_env.agents.batched import ROWS, is_batched, mark_new_rounds, users_object
from fivecrowns_env.agents.compiled import CompiledAgent, is_compiled
from fivecrowns_env.agents.making import as_agent
from fivecrowns_env.agents.outside.workspace import located
from fivecrowns_env.agents.table_numbers import TableNumbers
from fivecrowns_env.envs._core import teaching
from fivecrowns_env.envs.snapshot import Variant
from fivecrowns_env.envs.teaching import BatchState, made_if_ours
from fivecrowns_env.errors import AgentError


class Guest:
    """One batched agent, and the game in which it last moved at each seat of each table.

    Args:
        agent: The agent, as `as_agent` returns it.
        tables: The number of tables in the batch.
        seats: The number of seats at the largest table.
    """

    def __init__(self, agent: Any, tables: int, seats: int) -> None:
        self._agent = agent
        self._seats = seats
        self._numbers = TableNumbers(users_object(agent), tables * seats)
        self._has_moved = np.zeros((tables, seats), np.bool_)
        self._game_seeds = np.zeros((tables, seats), np.int64)  # which the agent is never given

    def actions(self, state: BatchState, rows: np.ndarray, action_count: int) -> np.ndarray:
        """Return the agent's action at each of the tables `rows`, or `DRAW` at a finished one.

        Raises:
            AgentError: If the agent's reply is not a legal action for each table.
        """
        tables, kinds, packed = state
        actions = np.full(len(rows), DRAW)
        is_playing = ~tables["over"][rows]
        rows = rows[is_playing]
        if len(rows) == 0:
            return actions
        movers = np.empty(len(rows), np.int64)
        seeds = np.empty(len(rows), np.int64)
        masks = np.empty((len(rows), action_count), np.int8)
        teaching.write_movers(state, rows, movers, seeds, masks)
        observations = self._agent.encoding._write_rows(tables, rows, movers, packed, kinds[rows])
        described = self._describe_rows(tables, rows, movers, seeds)
        reply = self._agent.act_rows(observations, masks.copy(), described)  # it may write on them
        self._has_moved[rows, movers] = True
        self._game_seeds[rows, movers] = tables["seed"][rows]
        self._check_legal(reply, masks, rows)
        actions[is_playing] = reply
        return actions

    def forget_games(self, rows: np.ndarray) -> None:
        """Make the agent's next move at each seat of the tables `rows` the first of a new game."""
        self._has_moved[rows] = False

    def is_in_a_game(self, tables: np.ndarray) -> bool:
        """Say whether the agent has moved in any game that is still at one of these tables."""
        is_same_game = self._game_seeds == tables["seed"][:, np.newaxis]
        return bool((self._has_moved & is_same_game).any())

    def _describe_rows(
        self, tables: np.ndarray, rows: np.ndarray, movers: np.ndarray, seeds: np.ndarray
    ) -> np.ndarray:
        """Build the `rows` argument of `act_batch`, which gives each seat a number of its own."""
        is_same_game = self._game_seeds[rows, movers] == tables["seed"][rows]
        described = np.zeros(len(rows), ROWS)
        described["table"] = self._numbers.first + rows * self._seats + movers
        described["new_game"] = ~(self._has_moved[rows, movers] & is_same_game)
        described["seed"] = seeds
        mark_new_rounds(described, tables, rows)
        return described

    def _check_legal(self, actions: np.ndarray, masks: np.ndarray, rows: np.ndarray) -> None:
        """Raise `AgentError` unless each action is one that its mask allows."""
        is_in_range = (actions >= 0) & (actions < masks.shape[1])
        columns = np.where(is_in_range, actions, 0)
        is_legal = is_in_range & (masks[np.arange(len(actions)), columns] != 0)
        if not is_legal.all():
            place = is_legal.argmin()
            name = users_object(self._agent).__class__.__name__
            raise AgentError(
                f"{name} chose the illegal action {actions[place]} at table {rows[place]}"
            )


class Guests:
    """All the batched agents that one batch has asked. A copy of the batch meets each one anew.

    Args:
        variants: The rules and the number of players of each kind of table.
    """

    def __init__(self, variants: Sequence[Variant]) -> None:
        self._variants = variants
        self._by_spec: dict[str, Guest] = {}
        self._by_identity: dict[int, Guest] = {}  # a guest keeps its object, and so its id, alive

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave the agents out of a copy, since their memories belong to this batch's games."""
        return type(self), (self._variants,)

    def player_for(self, given: Any, tables: np.ndarray) -> Guest | CompiledAgent:
        """Return what moves for an agent or a spec. A batched one has the same guest each time.

        Args:
            given: The agent or the spec.
            tables: The batch's `TABLE` records.

        Raises:
            AgentError: If the agent is neither compiled nor batched, or cannot play these rules.
        """
        is_spec = isinstance(given, str | os.PathLike)
        if is_spec:
            guest = self._by_spec.get(os.fspath(given))
        else:
            guest = self._by_identity.get(id(users_object(given)))
        if guest is not None:
            return guest
        if is_spec and located(given).spec.kind in ("command", "web"):
            raise _not_batched(given)  # without starting it
        agent = made_if_ours(given)
        if is_compiled(agent):
            return agent
        return self._admit(given, as_agent(agent), tables)

    def forget_games(self, rows: np.ndarray) -> None:
        """Make every agent's next move at the tables `rows` the first of a new game."""
        for guest in [*self._by_spec.values(), *self._by_identity.values()]:
            guest.forget_games(rows)

    def _admit(self, given: Any, agent: Any, tables: np.ndarray) -> Guest:
        """Check the agent that was made from `given`, and keep it as a guest."""
        if not is_batched(agent):
            raise _not_batched(given)
        for rules, players in self._variants:
            check_agent(agent, rules, players)
        self._release_idle_objects(tables)
        guest = Guest(agent, len(tables), max(players for _, players in self._variants))
        if isinstance(given, str | os.PathLike):
            self._by_spec[os.fspath(given)] = guest
        else:
            self._by_identity[id(users_object(agent))] = guest
        return guest

    def _release_idle_objects(self, tables: np.ndarray) -> None:
        """Drop the objects whose games are over, so that a population's past members are freed."""
        self._by_identity = {
            identity: guest
            for identity, guest in self._by_identity.items()
            if guest.is_in_a_game(tables)
        }


def _not_batched(given: Any) -> AgentError:
    """Return the error for an agent or a spec that has to be asked for one move at a time."""
    return AgentError(
        f"{brief(given)} cannot move at many tables at once. Give random, greedy, expert, ppo, "
        "master, a trained model, or an agent that has act_batch and does not listen."
    )
