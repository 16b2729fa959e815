"""The Gymnasium environment: one seat against any agents."""

import inspect
import itertools
from typing import Any

import gymnasium
import numpy as np

from fivecrowns_env._core.engine import fill_mask
from fivecrowns_env._core.rng import agent_seed
from fivecrowns_env._core.state import DRAW
from fivecrowns_env._util.checks import one_of, seed_word, whole_number
from fivecrowns_env.agents.base import reset_agent
from fivecrowns_env.agents.listening import Listener, RoundWatch, listeners_among
from fivecrowns_env.encodings.state import STATE
from fivecrowns_env.envs._core.seats import learner_seat
from fivecrowns_env.envs.episodes import MaskWarning, apply_for_rewards, game_seed
from fivecrowns_env.envs.gymnasium.seat_options import SeatOptions, seat_options
from fivecrowns_env.envs.gymnasium.seeding import DealtByNpRandom
from fivecrowns_env.errors import AgentError, IllegalAction
from fivecrowns_env.game import Game
from fivecrowns_env.render import modes
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View


def checked_options(options: dict[str, Any], *others: str) -> SeatOptions:
    """`others` are the caller's own options, for the message."""
    for key in options:
        one_of("option", key, [*inspect.signature(seat_options).parameters, *others])
    return seat_options(**options)


class SeatEnv(DealtByNpRandom, gymnasium.Env):
    """`FiveCrowns-v0` and `ThreeThirteen-v0`. The options are those of `seat_options`."""

    metadata = {"render_modes": modes.RENDER_MODES, "render_fps": modes.RENDER_FPS}  # noqa: RUF012

    def __init__(self, **options: Any) -> None:
        self._options = checked_options(options)
        self.render_mode = self._options.render_mode
        self.observation_space = self._options.encoding.space()
        self.action_space = gymnasium.spaces.Discrete(self._options.rules.action_count)
        self._game: Game | None = None
        self._seat = 0
        self._listeners: dict[int, Listener] = {}  # by seat
        self._owed, self._mask_warning = 0.0, MaskWarning()

    @property
    def rules(self) -> Rules:
        return self._options.rules

    @property
    def game(self) -> Game:
        """The whole game, hidden cards too: for saving a record, and not for agents."""
        if self._game is None:
            raise gymnasium.error.ResetNeeded("call reset() first")
        return self._game

    def view(self) -> View:
        """What the learner's seat knows."""
        return self.game.view(self._seat)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        seed = self._seed_to_deal(seed, started=self._game is not None)
        chosen = game_seed(seed, None if self._game is None else self._game._seed)
        players = self._options.players
        self._game = Game(self._options.rules, players, chosen)
        self._seat = learner_seat(seed_word(chosen), self._options.seat, players)
        self._owed = 0.0
        (self._drawn,) = self._options.draw(np.array([seed_word(chosen)]))
        choices = zip(self._options.opponents, self._drawn, strict=True)
        self._opponents = [agents[drawn] for agents, drawn in choices]
        for place, opponent in enumerate(self._opponents):
            reset_agent(opponent, agent_seed(seed_word(chosen), place))
        seated = enumerate(self._opponents, self._seat + 1)
        self._listeners = listeners_among({seat % players: agent for seat, agent in seated})
        self._play_opponents()
        return self._report(illegal=False)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        last = self._options.rules.action_count - 1
        action = whole_number("an action", action, 0, last, IllegalAction)
        illegal = False
        if not self.game.over:
            mask = self.action_masks()
            illegal = not mask[action]
            replace = illegal and not self._options.raise_on_illegal
            self._mask_warning.count(replace)
            self._play(int(mask.argmax()) if replace else action)
            self._play_opponents()
        reward, self._owed = self._owed, 0.0
        observation, info = self._report(illegal=illegal)
        return observation, reward, self.game.over, False, info

    def action_masks(self) -> np.ndarray:
        """The legal actions. A finished game allows `draw`, so that a mask is never empty."""
        mask = np.empty(self._options.rules.action_count, np.int8)
        fill_mask(self.game._table, self._seat, mask, self.game._packed)
        mask[DRAW] |= self.game.over
        return mask

    def render(self) -> Any:
        return modes.render(self.view(), self.render_mode)

    def close(self) -> None:
        for opponent in itertools.chain(*self._options.opponents):
            getattr(opponent, "close", lambda: None)()

    def _play(self, action: int) -> None:
        watch = RoundWatch(self.game) if self._listeners else None
        if rewards := apply_for_rewards(self.game, action, self._options.reward):
            self._owed += rewards[self._seat]
        if watch:
            watch.tell_if_ended(self._listeners)

    def _play_opponents(self) -> None:
        game = self.game
        while not game.over and game.player != self._seat:
            opponent = self._opponents[(game.player - self._seat - 1) % game.players]
            try:
                self._play(opponent.act(game.view()))
            except IllegalAction as error:
                raise AgentError(f"the opponent in seat {game.player} failed: {error}") from None

    def _report(self, *, illegal: bool) -> tuple[np.ndarray, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        game = self.game
        info = {
            "action_mask": self.action_masks(),
            "illegal_action": illegal,
            "seat": self._seat,
            "totals": np.array(game.totals),
        }
        if self._options.has_pools:
            info["opponents"] = self._drawn.copy()
        if self._options.state:
            info["state"] = STATE._write(game._table, self._seat, game._packed)
        return self._options.encoding._write(game._table, self._seat, game._packed), info
