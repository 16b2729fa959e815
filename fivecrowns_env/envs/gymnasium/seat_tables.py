"""What both vector environments share: resetting and stepping many one-seat tables."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded

from fivecrowns_env._util.checks import whole_number
from fivecrowns_env._util.threads import checked_threads, run_in_slices
from fivecrowns_env.envs._core import seats
from fivecrowns_env.envs.episodes import (
    MaskWarning,
    checked_actions,
    checked_tables,
    is_seed_list,
    later_game_seeds,
    table_seeds,
)
from fivecrowns_env.envs.gymnasium.learner_tables import LearnerTables, opponent_failure
from fivecrowns_env.envs.gymnasium.seat_options import SeatOptions
from fivecrowns_env.errors import AgentError, IllegalAction
from fivecrowns_env.game import Game
from fivecrowns_env.play.seat import IllegalMove

_NO_STEP_LIMIT = 2**62
_EVERY_ROW = slice(None)


class SeatStep(NamedTuple):
    """What the learner sees at every table after a step or a reset.

    Attributes:
        observation: The observations, of shape (tables, slots).
        action_mask: The legal actions, as int8 of shape (tables, actions).
        reward: What the learner has earned since its last step, of shape (tables,).
        terminated: Whether the game is over, of shape (tables,).
        illegal_action: Whether the learner's action was replaced, of shape (tables,).
        totals: Each seat's points, of shape (tables, seats).
        seat: The learner's seat, of shape (tables,).
    """

    observation: np.ndarray
    action_mask: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    illegal_action: np.ndarray
    totals: np.ndarray
    seat: np.ndarray


def _starts_game(actions: np.ndarray) -> np.ndarray:
    """Flag the entries of `actions` that are orders to deal a game."""
    return (actions == seats.NEXT_GAME) | (actions == seats.SEEDED_GAME)


class SeatTables:
    """Many tables, at each of which a learner plays one seat.

    Args:
        count: The number of tables.
        variants: The options, which the tables take in turn. They may differ in rules, opponents
            and seat. The first one gives every other option.
        threads: The number of threads, or "all".
        max_episode_steps: The learner's steps after which a game is cut short, if there is a limit.

    Attributes:
        count: The number of tables.
        options: The first of the variants.
        started: Whether `reset` has been called.
        reset_seeds: The seed that each table was last reset with, of shape (tables,).

    Raises:
        FiveCrownsError: If a number is out of range, or the tables do not fit in memory.
    """

    def __init__(
        self,
        count: int,
        variants: Sequence[SeatOptions],
        threads: int | str,
        max_episode_steps: int | None = None,
    ) -> None:
        self.options = variants[0]
        self.count = checked_tables(count, self.options.encoding)
        self.started = False
        self.reset_seeds = np.zeros(self.count, np.uint64)
        self._variants = variants
        self._threads = checked_threads(threads)
        step_limit = _NO_STEP_LIMIT if max_episode_steps is None else max_episode_steps
        self._step_limit = whole_number("max_episode_steps", step_limit, 1, _NO_STEP_LIMIT)
        self._tables = LearnerTables(self.count, variants, is_vector=True, threads=self._threads)
        self._all_rows = np.arange(self.count)
        self._mask_warning = MaskWarning()
        self._can_step = False

    def reset(self, seed: Any, chosen: np.ndarray | None = None) -> SeatStep:
        """Start a game at every table, or at some.

        Args:
            seed: A number, to which each table adds its own, or a list with an entry for each
                table. A table whose seed is None plays its next game, or a random first one.
            chosen: A flag for each table that is to start a game. Without it, all of them do.

        Returns:
            What the learner sees at every table.
        """
        if chosen is not None:
            self.check_started()
        seeds = table_seeds(seed, self.count)
        orders = np.where(self._takes_seed(seed), seats.SEEDED_GAME, seats.NEXT_GAME)
        if chosen is not None:
            orders[~chosen] = seats.NO_ACTION
        is_seeded = orders == seats.SEEDED_GAME
        self._tables.records["seed"][is_seeded] = seeds[is_seeded]
        self.reset_seeds[is_seeded] = seeds[is_seeded].view(np.uint64)
        self.started = True
        return self._advance(self._all_rows, orders, self._new_step())

    def step(self, actions: Any, restart: np.ndarray | None = None) -> SeatStep:
        """Play the learner's action at each table, and the opponents up to its next turn.

        Args:
            actions: An action for each table.
            restart: A flag for each table that is to start its next game, and ignore its action.

        Returns:
            What the learner sees at every table.

        Raises:
            IllegalAction: If an action is out of range, or illegal with `on_illegal="raise"`. No
                table has changed then.
            AgentError: If an opponent makes an illegal move.
        """
        self.check_started()
        actions = checked_actions(actions, self.count, self.options.rules.action_count)
        if restart is not None:
            actions[restart] = seats.NEXT_GAME
        if self.options.raise_on_illegal:
            row = seats.first_illegal(self._tables.state, actions)
            if row >= 0:
                reason = self._tables.why_illegal(row, int(actions[row]))
                raise IllegalAction(f"table {row}: {reason}")
        step = self._advance(self._all_rows, actions, self._new_step())
        self._mask_warning.count(int(np.count_nonzero(step.illegal_action)))
        return step

    def restart(self, rows: np.ndarray, step: SeatStep) -> None:
        """Start the next game at some tables, and show the new games in the latest step.

        Args:
            rows: The tables' numbers.
            step: The latest step, which is changed in place. Its rewards and `terminated` stay.
        """
        step.illegal_action[rows] = False
        self._advance(rows, np.full(len(rows), seats.NEXT_GAME), step)

    def truncated(self) -> np.ndarray:
        """Return a flag for each table at which the learner has used up `max_episode_steps`."""
        return self._tables.statuses["learner_steps"] >= self._step_limit

    def info(self, step: SeatStep, rows: Any = _EVERY_ROW) -> dict[str, np.ndarray]:
        """Gather what a single environment's `info` holds, for many tables.

        Args:
            step: The latest step.
            rows: The tables, as an array of their numbers or as a slice.

        Returns:
            For each key of `info`, an array with a row for each of those tables.
        """
        info = {
            "action_mask": step.action_mask[rows],
            "illegal_action": step.illegal_action[rows],
            "seat": step.seat[rows],
            "totals": step.totals[rows],
        }
        if self.options.has_pools:
            info["opponents"] = self._tables.drawn[rows].copy()
        if self.options.state:
            info["state"] = self._tables.hidden_states(self._all_rows[rows])
        return info

    def variant(self, row: int) -> SeatOptions:
        """Return the options of table `row`."""
        return self._variants[row % len(self._variants)]

    def seat(self, row: int) -> int:
        """Return the learner's seat at table `row`."""
        return int(self._tables.statuses["learner_seat"][row])

    def game(self, row: int) -> Game:
        """Return the game at table `row` as it stands now. The caller must not change it."""
        return self._tables.game(row)

    def close(self) -> None:
        """Call `close` on each opponent that has such a method."""
        self._tables.close()

    def check_started(self) -> None:
        """Raise `ResetNeeded` if no games have been dealt, or an opponent has failed in one."""
        if not self.started:
            raise ResetNeeded("call reset() first")
        if not self._can_step:
            raise ResetNeeded("call reset(), since the last step failed")

    def _takes_seed(self, seed: Any) -> np.ndarray:
        """Flag the tables that `reset(seed)` gives a seed. The others play their next games."""
        if not self.started:
            return np.full(self.count, True)
        if is_seed_list(seed):
            return np.array([entry is not None for entry in seed])
        return np.full(self.count, seed is not None)

    def _new_step(self) -> SeatStep:
        """Allocate the arrays of a step, with no rewards, ends or illegal actions in them."""
        count = self.count
        encoding = self.options.encoding
        return SeatStep(
            observation=np.empty((count, encoding.size), encoding.dtype),
            action_mask=np.empty((count, self.options.rules.action_count), np.int8),
            reward=np.zeros(count, np.float64),
            terminated=np.zeros(count, np.bool_),
            illegal_action=np.zeros(count, np.bool_),
            totals=np.empty(self._tables.players.shape, np.int64),
            seat=np.empty(count, np.int64),
        )

    def _advance(self, rows: np.ndarray, actions: np.ndarray, step: SeatStep) -> SeatStep:
        """Take some tables to the learner's next turn.

        Args:
            rows: The tables' numbers.
            actions: For each of those tables, an action or an order such as `NEXT_GAME`.
            step: The arrays in which to write those tables' rows.

        Returns:
            The same `step`.
        """
        tables = self._tables
        self._can_step = False  # an opponent may raise, and leave tables at its own turn
        if self.options.has_pools:
            self._draw_opponents(rows, actions)
        self._run_loop(rows, actions, step)
        if tables.has_games:
            tables.begin_games(rows[_starts_game(actions)].tolist())
        paused = tables.paused(rows)
        if len(paused):
            self._play_opponents(paused)
            self._run_loop(paused, np.full(len(paused), seats.NO_ACTION), step)
        tables.tell_listeners()
        self._can_step = True
        return step

    def _draw_opponents(self, rows: np.ndarray, actions: np.ndarray) -> None:
        """Draw from the pools at those of the tables `rows` whose action is to deal a game."""
        records = self._tables.records
        is_new = _starts_game(actions)
        new_rows = rows[is_new]
        is_seeded = actions[is_new] == seats.SEEDED_GAME
        seeds = np.where(is_seeded, records["seed"][new_rows], later_game_seeds(records, new_rows))
        self._tables.draw_opponents(new_rows, seeds)

    def _run_loop(self, rows: np.ndarray, actions: np.ndarray, step: SeatStep) -> None:
        """Step the tables `rows` in compiled code, and write to `step` those that do not pause."""
        tables = self._tables
        writer = self.options.encoding._address
        arguments = (rows, actions, tables.state, tables.lineups, tuple(step), writer)
        run_in_slices(seats.step_tables, len(rows), self._threads, *arguments)

    def _play_opponents(self, rows: np.ndarray) -> None:
        """Ask the opponents in Python for their moves at the paused tables `rows`."""
        try:
            self._tables.play(rows)
        except IllegalMove as error:
            raise AgentError(f"table {error.table}: {opponent_failure(error)}") from None
