"""The Gymnasium environment: one seat against any agents, as a batch of one table."""

from typing import Any, ClassVar

import gymnasium
import numpy as np

from fivecrowns_env._core.engine import fill_mask
from fivecrowns_env._core.state import DRAW
from fivecrowns_env._util.checks import seed_word, whole_number
from fivecrowns_env.encodings.state import STATE
from fivecrowns_env.envs._core.seats import NO_ACTION, deal_to_learner, step_only_table
from fivecrowns_env.envs.episodes import MaskWarning, game_seed
from fivecrowns_env.envs.gymnasium.learner_tables import LearnerTables, opponent_failure
from fivecrowns_env.envs.gymnasium.seat_options import checked_options
from fivecrowns_env.envs.gymnasium.seeding import DealtByNpRandom
from fivecrowns_env.errors import IllegalAction
from fivecrowns_env.game import Game
from fivecrowns_env.play._core.loop import FINISHED
from fivecrowns_env.play.seat import IllegalMove
from fivecrowns_env.render import modes
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View

Transition = tuple[np.ndarray, float, bool, bool, dict[str, Any]]  # as Gymnasium's `step` returns

_ROW = 0  # of the only table
# NumPy makes an array faster from a dtype than from a scalar type.
_INT8 = np.dtype(np.int8)
_INT64 = np.dtype(np.int64)


class SeatEnv(DealtByNpRandom, gymnasium.Env):
    """`FiveCrowns-v0` and `ThreeThirteen-v0`, in which an episode is one whole game.

    Args:
        **options: The options of `seat_options`.

    Raises:
        FiveCrownsError: If an option is unknown, or has a wrong value.
    """

    metadata: ClassVar[dict[str, Any]] = {  # type: ignore[misc]
        "render_modes": modes.RENDER_MODES,
        "render_fps": modes.RENDER_FPS,
    }

    def __init__(self, **options: Any) -> None:
        self._options = checked_options(options)
        self._tables = LearnerTables(1, [self._options], is_vector=False)
        self._encoding = self._options.encoding
        self._observation_size = self._encoding.size
        self._observation_type = np.dtype(self._encoding.dtype)
        self._action_count = self._options.rules.action_count
        self._players = self._options.players
        self.render_mode = self._options.render_mode
        self.observation_space = self._encoding.space()
        self.action_space = gymnasium.spaces.Discrete(self._action_count)
        self._mask_warning = MaskWarning()
        self._game_seed: int | None = None  # None until the first reset
        self._seat = 0
        self._can_step = False
        self._has_game = False  # whether this episode has a `Game`, which must keep up

    @property
    def rules(self) -> Rules:
        """The rules of every game."""
        return self._options.rules

    @property
    def game(self) -> Game:
        """The whole game, hidden cards too: for saving a record, and not for agents.

        It follows the episode from here on. Clone it before you apply actions of your own.
        """
        self._check_dealt()
        self._has_game = True
        return self._tables.game(_ROW)

    def view(self) -> View:
        """Return what the learner's seat knows."""
        return self.game.view(self._seat)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Deal a new game, and play the opponents up to the learner's first turn.

        Args:
            seed: The game's seed. Without one, the seed is a hash of the last game's.
            options: Not used.

        Returns:
            The observation and the `info`.

        Raises:
            AgentError: If an opponent makes an illegal move.
        """
        asked = self._seed_to_deal(seed, started=self._game_seed is not None)
        self._game_seed = game_seed(asked, self._game_seed)
        signed_seed = seed_word(self._game_seed)
        tables = self._tables
        self._can_step = False
        if self._options.has_pools:
            tables.draw_opponents(np.array([_ROW]), np.array([signed_seed]))
        self._seat = deal_to_learner(tables.state, _ROW, signed_seed, tables.lineups)
        if tables.has_games:
            tables.begin_games([_ROW])
        self._has_game = _ROW in tables.referees
        self._can_step = True
        observation, _, _, _, info = self._advance(NO_ACTION)
        return observation, info

    def step(self, action: Any) -> Transition:
        """Play the learner's action, and then the opponents up to the learner's next turn.

        Args:
            action: The action's number. An illegal one is handled as `on_illegal` says.

        Returns:
            The observation, the reward, whether the game is over, False, and the `info`.

        Raises:
            IllegalAction: If the action is out of range, or illegal with `on_illegal="raise"`.
            AgentError: If an opponent makes an illegal move.
            ResetNeeded: If no game has been dealt, an opponent has failed in this one, or the
                caller has applied an action to `game`.
        """
        action = whole_number("an action", action, 0, self._action_count - 1, IllegalAction)
        if not self._can_step:
            self._check_dealt()
            raise gymnasium.error.ResetNeeded("call reset(), since the last step failed")
        if self._has_game and self._tables.was_moved_by_others(_ROW):
            raise gymnasium.error.ResetNeeded(
                "call reset(), since an action was applied to the environment's game. "
                "Apply your own actions to game.clone()."
            )
        if self._options.raise_on_illegal and not self._is_over():
            self._check_legal(action)
        return self._advance(action)

    def action_masks(self) -> np.ndarray:
        """Return an int8 flag for each legal action. A finished game allows `draw` alone."""
        self._check_dealt()
        mask = np.empty(self._action_count, _INT8)
        fill_mask(self._tables.records, self._seat, mask, self._tables.packed)
        if self._is_over():
            mask[DRAW] = 1
        return mask

    def render(self) -> Any:
        """Show the learner's view as `render_mode` says: print it, or return text or pixels."""
        return modes.render(self.view(), self.render_mode)

    def close(self) -> None:
        """Call `close` on each opponent that has such a method."""
        self._tables.close()

    def _check_dealt(self) -> None:
        """Raise `ResetNeeded` if `reset` has never been called."""
        if self._game_seed is None:
            raise gymnasium.error.ResetNeeded("call reset() first")

    def _is_over(self) -> bool:
        """Say whether the episode's game has ended."""
        return bool(self._tables.records["over"][_ROW])

    def _check_legal(self, action: int) -> None:
        """Raise `IllegalAction`, with the reason, if the learner may not play this action now."""
        if not self.action_masks()[action]:
            raise IllegalAction(self._tables.why_illegal(_ROW, action))

    def _advance(self, action: int) -> Transition:
        """Play the learner's action, unless it is `NO_ACTION`, and then the opponents.

        Returns:
            The same five values as `step`.
        """
        observation = np.empty(self._observation_size, self._observation_type)
        mask = np.empty(self._action_count, _INT8)
        totals = np.empty(self._players, _INT64)
        writer = self._encoding._address
        waiting, is_illegal, reward = step_only_table(
            action, self._tables.state, writer, observation, mask, totals
        )
        if is_illegal:
            self._mask_warning.count(1)
        is_paused = waiting > FINISHED
        if is_paused or self._has_game:
            self._catch_up_in_python()
        if is_paused:
            waiting, _, reward = step_only_table(
                NO_ACTION, self._tables.state, writer, observation, mask, totals
            )
        info = {
            "action_mask": mask,
            "illegal_action": is_illegal,
            "seat": self._seat,
            "totals": totals,
        }
        if self._options.has_pools:
            info["opponents"] = self._tables.drawn[_ROW].copy()
        if self._options.state:
            info["state"] = STATE._write(self._tables.records, self._seat, self._tables.packed)
        if self.render_mode == "human":
            self.render()
        return observation, reward, waiting == FINISHED, False, info

    def _catch_up_in_python(self) -> None:
        """Answer any pause of the table, and bring its `Game` and its listeners up to date."""
        self._can_step = False  # an opponent may raise, and leave the table at its own turn
        try:
            self._tables.play_table(_ROW)
        except IllegalMove as error:
            raise opponent_failure(error) from None
        if self._has_game:
            self._tables.game(_ROW)
        self._can_step = True
