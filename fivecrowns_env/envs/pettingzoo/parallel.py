"""PettingZoo's parallel form: every agent is asked at each step, and the one to move is heard."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from fivecrowns_env._core.state import DRAW
from fivecrowns_env._util.checks import brief
from fivecrowns_env.envs.pettingzoo.aec import TableEnv, checked_cycles
from fivecrowns_env.errors import IllegalAction
from fivecrowns_env.game import Game
from fivecrowns_env.view import View

ByAgent: TypeAlias = dict[str, Any]


class ParallelTableEnv(ParallelEnv):
    """A waiting agent's mask allows `draw` alone, and its action is ignored. A cycle is a step.

    Args:
        table: The environment that plays the game, one agent at a time.
        max_cycles: The steps after which a game is cut short, if there is a limit.
    """

    metadata = TableEnv.metadata | {"is_parallelizable": True}

    def __init__(self, table: TableEnv, max_cycles: int | None = None) -> None:
        self._table = table
        self.max_cycles = checked_cycles(max_cycles)
        self.render_mode = table.render_mode
        self.state_space = table.state_space
        self.observation_spaces = table.observation_spaces
        self.action_spaces = table.action_spaces
        self.possible_agents = table.possible_agents
        self.agents: list[str] = []

    @property
    def game(self) -> Game:
        """The whole game, hidden cards too: for saving a record, and not for agents."""
        return self._table.game

    def view(self, agent: str | None = None) -> View:
        """What an agent knows; by default the one to move."""
        return self._table.view(agent)

    def observation_space(self, agent: str) -> spaces.Space:
        """Return the space of the observations of the agent with this name."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        """Return the space of the actions of the agent with this name."""
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Deal a game as `TableEnv.reset` does, and return each agent's observation and `info`."""
        self._table.reset(seed, options)
        self.agents = list(self.possible_agents)
        return self._report(mover=None)

    def step(self, actions: Mapping[str, int]) -> tuple[ByAgent, ...]:
        """Play the action of the agent that is to move, and ignore the others' actions.

        Args:
            actions: An action by agent's name, with at least the mover's.

        Returns:
            The observations, rewards, terminations, truncations and infos, each by agent.

        Raises:
            IllegalAction: If the mover's action is missing, or the table refuses it.
            RuntimeError: If the episode has ended.
        """
        table = self._table
        game = self.game
        if not self.agents:
            raise RuntimeError("the game is over: call reset()")
        mover = table.agent_selection
        if not isinstance(actions, Mapping) or mover not in actions:
            raise IllegalAction(
                f"expected a dict with an action for {mover}, who is to move, not {brief(actions)}"
            )
        table.step(actions[mover])
        cut = not game.over and self.max_cycles is not None and table._steps >= self.max_cycles
        observations, infos = self._report(mover)
        truncations = dict.fromkeys(self.agents, cut)
        if game.over or cut:
            self.agents = []
        return observations, dict(table.rewards), dict(table.terminations), truncations, infos

    def _report(self, mover: str | None) -> tuple[ByAgent, ByAgent]:
        """Return each agent's observation and `info`, after a move by `mover` or after a reset.

        An `info` always has the same keys and shapes, since TorchRL fixes those at a reset.
        """
        table = self._table
        observations = {}
        infos = {}
        totals = self.game.totals
        for agent in self.agents:
            to_move = agent == table.agent_selection and not self.game.over
            observations[agent] = table.observe(agent)
            if not to_move:
                observations[agent]["action_mask"][DRAW] = 1
            illegal = agent == mover and table.infos[agent].get("illegal_action", False)
            infos[agent] = {"to_move": to_move, "illegal_action": illegal, "totals": totals}
        return observations, infos

    def state(self) -> np.ndarray:
        """Every hand, from the seat to move: for a critic, and not for agents."""
        return self._table.state()

    def render(self) -> str | np.ndarray | None:
        """Show the view of the seat to move."""
        return self._table.render()
