"""The PettingZoo environment: every seat, one move at a time."""

from typing import Any, Self

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from fivecrowns_env._core.engine import fill_mask
from fivecrowns_env._util.checks import one_of, unknown, whole_number
from fivecrowns_env.encodings.registry import DEFAULT_ENCODING, encoding_named
from fivecrowns_env.encodings.state import STATE
from fivecrowns_env.envs.episodes import MaskWarning, apply_for_rewards, game_seed, reward_named
from fivecrowns_env.errors import IllegalAction
from fivecrowns_env.game import Game
from fivecrowns_env.render import modes
from fivecrowns_env.rules import RulesLike, as_rules, checked_players
from fivecrowns_env.view import View


def checked_cycles(max_cycles: int | None) -> int | None:
    """Return a user's `max_cycles`, or raise `FiveCrownsError` unless it is positive or None."""
    return None if max_cycles is None else whole_number("max_cycles", max_cycles, 1, 2**63 - 1)


class Winners(tuple[int, ...]):
    """The winning seats, as in `Game.winners`. As an array, they are a flag for each seat.

    Collectors such as Tianshou's stack each value of `info`, so a tie must not change its shape.
    """

    _players: int

    @classmethod
    def of(cls, game: Game) -> Self:
        """Return the winners of a finished game."""
        winners = cls(game.winners)
        winners._players = game.players
        return winners

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array([seat in self for seat in range(self._players)], dtype)


class TableEnv(AECEnv):
    """Agents are `player_0` and so on. A cycle is as many steps as there are players.

    Args:
        rules: A preset's name, a `Rules`, or house rules as a dictionary or a file.
        players: The number of seats.
        encoding: The name of the observations' encoding.
        reward: "margin", "points" or "win".
        render_mode: "human", "ansi", "rgb_array" or None.
        on_illegal: "raise", or "replace" to play the lowest legal action for an illegal one.
        max_cycles: The cycles after which a game is cut short, if there is a limit.

    Raises:
        FiveCrownsError: If an option has a wrong value.
    """

    metadata = {  # noqa: RUF012
        "name": "five_crowns_v0",
        "render_modes": modes.RENDER_MODES,
        "render_fps": modes.RENDER_FPS,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        rules: RulesLike = "five-crowns",
        players: int = 2,
        encoding: str = DEFAULT_ENCODING,
        reward: str = "margin",
        render_mode: str | None = None,
        on_illegal: str = "raise",
        max_cycles: int | None = None,
    ) -> None:
        super().__init__()
        self._rules = as_rules(rules)
        self._encoding = encoding_named(encoding)
        self._reward = reward_named(reward)
        self.render_mode = modes.checked_render_mode(render_mode)
        self._replace = one_of("on_illegal setting", on_illegal, ("replace", "raise")) == "replace"
        self.max_cycles = checked_cycles(max_cycles)
        self._seats = {f"player_{s}": s for s in range(checked_players(self._rules, players))}
        self.possible_agents = list(self._seats)
        actions = self._rules.action_count
        self.action_spaces: dict[str, spaces.Space] = {
            agent: spaces.Discrete(actions) for agent in self._seats
        }
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=self._encoding.space(),
                action_mask=spaces.Box(0, 1, (actions,), np.int8),
            )
            for agent in self._seats
        }
        self.state_space = STATE.space()
        self._game: Game | None = None
        self._mask_warning = MaskWarning()

    @property
    def game(self) -> Game:
        """The whole game, hidden cards too: for saving a record, and not for agents."""
        if self._game is None:
            raise RuntimeError("call reset() first")
        return self._game

    def observation_space(self, agent: str) -> spaces.Space:
        """Return the space of the observations of the agent with this name."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        """Return the space of the actions of the agent with this name."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Deal the game with this seed, or else with a hash of the last. `options` is not used."""
        previous = None if self._game is None else self._game._seed
        self._game = Game(self._rules, len(self._seats), game_seed(seed, previous))
        self.agents = list(self._seats)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self._steps = 0
        self.agent_selection = self.agents[0]
        self._skip_agent_selection = None
        if self.render_mode == "human":
            self.render()

    def _seat(self, agent: str) -> int:
        """Return the seat of the agent with this name, or raise `ValueError` if there is none."""
        if agent not in self._seats:
            raise ValueError(unknown("agent", agent, self._seats))
        return self._seats[agent]

    def view(self, agent: str | None = None) -> View:
        """What an agent knows; by default the one to move."""
        return self.game.view(self._seat(agent or self.agent_selection))

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        """Return the `observation` and the `action_mask` of the agent with this name."""
        game = self.game
        seat = self._seat(agent)
        observation = self._encoding._write(game._table, seat, game._packed)
        return {"observation": observation, "action_mask": self._mask(seat)}

    def _mask(self, seat: int) -> np.ndarray:
        """Return an int8 flag for each legal action of this seat. A waiting seat has none."""
        game = self.game
        mask = np.empty(self._rules.action_count, np.int8)
        fill_mask(game._table, seat, mask, game._packed)
        return mask

    def state(self) -> np.ndarray:
        """Every hand, from the seat to move: for a critic, and not for agents."""
        game = self.game
        return STATE._write(game._table, game.player, game._packed)

    def step(self, action: int | None) -> None:
        """Play the action of `agent_selection`, and select the next agent.

        Args:
            action: The action's number, or None for an agent whose episode has ended.

        Raises:
            IllegalAction: If the action is out of range, or illegal with `on_illegal="raise"`.
            RuntimeError: If every agent has taken its last step.
        """
        game = self.game
        mover = self.agent_selection
        if not self.agents:
            raise RuntimeError("the game is over: call reset()")
        if self.terminations[mover] or self.truncations[mover]:
            self._retire(action)
            return
        if self._replace:
            action = self._legal(action)
        rewards = apply_for_rewards(game, action, self._reward)  # type: ignore[arg-type]
        self._cumulative_rewards[mover] = 0.0
        if rewards is None:
            self.rewards = dict.fromkeys(self.agents, 0.0)
        else:
            self.rewards = dict(zip(self.agents, rewards, strict=True))
            self._accumulate_rewards()
        self._steps += 1
        if game.over:
            self.terminations = dict.fromkeys(self.agents, True)
            result = {"totals": game.totals, "winners": Winners.of(game)}
            self.infos = {agent: info | result for agent, info in self.infos.items()}
        elif self.max_cycles is not None and self._steps >= self.max_cycles * game.players:
            self.truncations = dict.fromkeys(self.agents, True)
        self.agent_selection = self.possible_agents[game.player]
        if self.render_mode == "human":
            self.render()

    def _legal(self, action: int | None) -> int:
        """Return the action, or the lowest legal one for it, and say which in the mover's info."""
        mask = self._mask(self.game.player)
        mover = self.agent_selection
        action = whole_number("an action", action, 0, len(mask) - 1, IllegalAction)
        is_illegal = not mask[action]
        self.infos[mover] = self.infos[mover] | {"illegal_action": is_illegal}
        if is_illegal:
            self._mask_warning.count(1)
            return int(mask.argmax())
        return action

    def _retire(self, action: int | None) -> None:
        """Take an agent's last step. A game cannot go on without a seat, so the others stop too."""
        for agent in self.agents:
            if not self.terminations[agent]:
                self.truncations[agent] = True
        self._was_dead_step(action)

    def render(self) -> str | np.ndarray | None:
        """Show the view of the seat to move."""
        return modes.render(self.game.view(), self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""
