"""The Gymnasium vector environment: many one-seat tables in one compiled call."""

import functools
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from fivecrowns_env._util.checks import one_of
from fivecrowns_env.envs.episodes import checked_flags, is_seed_list
from fivecrowns_env.envs.gymnasium.one_table import OneTable
from fivecrowns_env.envs.gymnasium.seat import SeatEnv
from fivecrowns_env.envs.gymnasium.seat_options import checked_options
from fivecrowns_env.envs.gymnasium.seat_tables import SeatStep, SeatTables
from fivecrowns_env.envs.gymnasium.seeding import DealtByNpRandom
from fivecrowns_env.errors import FiveCrownsError


def make_vector_env(
    num_envs: int = 1,
    threads: int | str = 1,
    max_episode_steps: int | None = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    **options: Any,
) -> VectorEnv:
    """Make many one-seat tables for Gymnasium. `gymnasium.make_vec` calls this.

    Args:
        num_envs: The number of tables.
        threads: The number of threads, or "all".
        max_episode_steps: The steps after which a game is cut short. None and -1 set no limit.
        autoreset_mode: When a finished table starts its next game, as Gymnasium defines it.
        **options: The options of `FiveCrowns-v0`.

    Returns:
        The vector environment.

    Raises:
        FiveCrownsError: If an option is unknown, or has a wrong value.
    """
    mode_name = getattr(autoreset_mode, "value", autoreset_mode)
    mode_names = [mode.value for mode in AutoresetMode]
    mode = AutoresetMode(one_of("autoreset_mode", mode_name, mode_names))
    step_limit = None if max_episode_steps == -1 else max_episode_steps
    checked = checked_options(options, "threads", "max_episode_steps", "autoreset_mode")
    return GymVectorEnv(SeatTables(num_envs, [checked], threads, step_limit), mode)


def _with_masks(info: dict[str, Any], present: np.ndarray) -> dict[str, Any]:
    """Add Gymnasium's `_key` for each key of `info`, which flags the tables that have a value."""
    return info | {f"_{key}": present.copy() for key in info}


class GymVectorEnv(DealtByNpRandom, VectorEnv):
    """Behaves as Gymnasium's `SyncVectorEnv` of single environments, but for later games' seeds.

    Args:
        tables: The tables.
        mode: When a finished table starts its next game.
    """

    def __init__(self, tables: SeatTables, mode: AutoresetMode = AutoresetMode.NEXT_STEP) -> None:
        self._tables = tables
        self.autoreset_mode = mode
        self.metadata = SeatEnv.metadata | {"autoreset_mode": mode}
        self.render_mode = tables.options.render_mode
        self.num_envs = tables.count
        self.single_observation_space = tables.options.encoding.space()
        self.single_action_space = spaces.Discrete(tables.options.rules.action_count)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._every_table = np.ones(self.num_envs, np.bool_)
        self._finished = np.zeros(self.num_envs, np.bool_)
        self._masks = np.zeros(0, np.int8)

    @functools.cached_property
    def envs(self) -> list[OneTable]:
        """Each table as an environment that can be looked at, but not stepped."""
        return [
            OneTable(self._tables, row, self.single_observation_space, self.single_action_space)
            for row in range(self.num_envs)
        ]

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start a game at every table, or at those that `options["reset_mask"]` flags.

        Args:
            seed: A number, to which each table adds its own, or a list with a seed for each table.
                Without a seed, a table plays its next game.
            options: It may hold `reset_mask`, with a bool for each table.

        Returns:
            The observations and the `info` of all the tables.
        """
        chosen = None
        if options and options.get("reset_mask") is not None:
            chosen = checked_flags("reset_mask", options["reset_mask"], self.num_envs)
        if not is_seed_list(seed):
            seed = self._seed_to_deal(seed, started=self._tables.started)
        step = self._tables.reset(seed, chosen)
        if chosen is None:
            self._finished[:] = False
        else:
            self._finished[chosen] = False
        return step.observation, self._show(step)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Play the learner's action at each table, and the opponents up to its next turn.

        Args:
            actions: An action for each table.

        Returns:
            The observations, rewards, `terminated` and `truncated` flags, and the `info`.

        Raises:
            IllegalAction: If an action is out of range, or illegal with `on_illegal="raise"`.
            AgentError: If an opponent makes an illegal move.
            ResetNeeded: If a table has no game to step.
        """
        if self.autoreset_mode == AutoresetMode.DISABLED and self._finished.any():
            raise ResetNeeded(
                f"table {self._finished.argmax()} has finished, and autoreset is disabled: "
                "call reset(options={'reset_mask': ...})"
            )
        step = self._tables.step(actions, restart=self._finished)
        truncated = self._tables.truncated()
        self._finished = step.terminated | truncated
        final_info = {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP and self._finished.any():
            final_info = self._restart_finished(step)
        info = self._show(step) | final_info
        return step.observation, step.reward, step.terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        """Return each table's legal actions, as int8 of shape (tables, actions)."""
        self._tables.check_started()
        return self._masks.copy()

    def render(self) -> tuple[Any, ...]:
        """Render each table as a single environment would, and return what each one gives."""
        return self.call("render")

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call the method with this name on each table, or read the attribute with this name.

        Returns:
            What each table's method returns, or each table's attribute.
        """
        if name == "action_masks":  # a learner may ask at every step
            return tuple(self.action_masks())
        results = []
        for table in self.envs:
            member = getattr(table, name)
            results.append(member(*args, **kwargs) if callable(member) else member)
        return tuple(results)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Return each table's attribute with this name. A method is called, as in Gymnasium."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of every table, to one value or to a list with a value for each.

        Raises:
            FiveCrownsError: If a list of values has the wrong length.
        """
        if not isinstance(values, list | tuple):
            values = [values] * self.num_envs
        if len(values) != self.num_envs:
            raise FiveCrownsError(f"expected one value or {self.num_envs}, not {len(values)}")
        for table, value in zip(self.envs, values, strict=True):
            setattr(table, name, value)

    def close_extras(self, **_: Any) -> None:
        """Close the opponents. Gymnasium's `close` calls this."""
        self._tables.close()

    def _restart_finished(self, step: SeatStep) -> dict[str, Any]:
        """Start the next game at each finished table, and show that game in `step`.

        Returns:
            The entries `final_obs` and `final_info` for `info`, which keep how the games ended.
        """
        finished = self._finished.copy()
        rows = np.flatnonzero(finished)
        final_observations = np.full(self.num_envs, None, object)
        for row in rows.tolist():
            final_observations[row] = step.observation[row].copy()
        final_info = {}
        for key, values in self._tables.info(step, rows).items():
            final_info[key] = np.zeros((self.num_envs, *values.shape[1:]), values.dtype)
            final_info[key][rows] = values
        self._tables.restart(rows, step)
        self._finished[:] = False
        entries = {"final_obs": final_observations, "final_info": _with_masks(final_info, finished)}
        return _with_masks(entries, finished)

    def _show(self, step: SeatStep) -> dict[str, Any]:
        """Keep a step's masks for `action_masks`, render it for a person, and return its `info`."""
        self._masks = step.action_mask.copy()
        if self.render_mode == "human":
            self.render()
        return _with_masks(self._tables.info(step), self._every_table)
