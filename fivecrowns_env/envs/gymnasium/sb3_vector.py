"""The Stable-Baselines3 `VecEnv`, on the same tables as the Gymnasium one."""

from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv

from fivecrowns_env.envs.gymnasium.one_table import OneTable
from fivecrowns_env.envs.gymnasium.seat_options import checked_options
from fivecrowns_env.envs.gymnasium.seat_tables import SeatStep, SeatTables

Infos = list[dict[str, Any]]  # Stable-Baselines3 wants a dictionary for each table


def make_vec_env(
    num_envs: int = 1024,
    *,
    seed: int | None = None,
    threads: int | str = 1,
    max_episode_steps: int | None = None,
    **options: Any,
) -> VecEnv:
    """Make a Stable-Baselines3 vector environment, in which the learner has one seat a table.

    Args:
        num_envs: The number of tables.
        seed: Table `i` first plays the game with the seed `seed + i`. None gives random games.
        threads: The number of threads, or "all".
        max_episode_steps: The number of steps after which a game is truncated, if there is a limit.
        **options: The options of `FiveCrowns-v0`, such as `rules`, `opponents`, `players`, `seat`,
            `encoding` and `reward`.

    Returns:
        The vector environment. A table whose game ends starts its next game in the same step.

    Raises:
        FiveCrownsError: If an option is unknown, or has a wrong value.
    """
    checked = checked_options(options, "seed", "threads", "max_episode_steps")
    env = SB3VecEnv(SeatTables(num_envs, [checked], threads, max_episode_steps))
    if seed is not None:
        env.seed(seed)
    return env


class SB3VecEnv(VecEnv):
    """Like a `DummyVecEnv` of monitored environments, but `totals` and `seat` come at the end.

    In the methods that take `indices`, that is a table's number, a list of them, or None for all.

    Args:
        tables: The tables.
    """

    def __init__(self, tables: SeatTables) -> None:
        self.tables = tables
        action_count = tables.options.rules.action_count
        observation_space = tables.options.encoding.space()
        action_space: gymnasium.Space = gymnasium.spaces.Discrete(action_count)
        self.envs = [
            OneTable(tables, row, observation_space, action_space) for row in range(tables.count)
        ]
        self._masks = np.zeros((tables.count, action_count), np.int8)
        self._episode_returns = np.zeros(tables.count)
        self._episode_lengths = np.zeros(tables.count, np.int64)
        super().__init__(tables.count, observation_space, action_space)

    def reset(self) -> np.ndarray:
        """Start a game at every table, from any seeds given to `seed`. Return the observations."""
        step = self.tables.reset(self._seeds)
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = self._full_infos(step, np.arange(self.num_envs))
        self._episode_returns[:] = 0
        self._episode_lengths[:] = 0
        self._show(step)
        return step.observation

    def step_async(self, actions: np.ndarray) -> None:
        """Keep an action for each table, for `step_wait` to play."""
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, Infos]:
        """Play the actions from `step_async`, and start the next game at each table that ends.

        Returns:
            The observations, the rewards, whether each episode has ended, and the infos.

        Raises:
            IllegalAction: If an action is out of range, or illegal with `on_illegal="raise"`.
            AgentError: If an opponent makes an illegal move.
        """
        step = self.tables.step(self._actions)
        self._episode_returns += step.reward
        self._episode_lengths += 1
        infos = self._brief_infos(step)
        dones = step.terminated | self.tables.truncated()
        ended_rows = np.flatnonzero(dones)
        if len(ended_rows):
            self._report_episodes(step, ended_rows, infos)
            self._start_episodes(step, ended_rows)
        self._show(step)
        return step.observation, step.reward.astype(np.float32), dones, infos

    def action_masks(self) -> np.ndarray:
        """Return each table's legal actions, as int8 of shape (tables, actions)."""
        return self._masks.copy()

    def get_images(self) -> list[Any]:
        """Return what `render` gives for each table."""
        return self.env_method("render")

    def close(self) -> None:
        """Call `close` on each opponent that has such a method."""
        self.tables.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """Return the attribute with this name of each table in `indices`."""
        return [getattr(self.envs[row], attr_name) for row in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        """Set the attribute with this name to `value` on each table in `indices`."""
        for row in self._get_indices(indices):
            setattr(self.envs[row], attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        """Call the method with this name on each table in `indices`, and list the results."""
        if method_name == "action_masks":  # MaskablePPO asks at every step
            return list(self._masks[list(self._get_indices(indices))])
        return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        """Say for each table in `indices` whether it has this wrapper. Each acts as a `Monitor`."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def _brief_infos(self, step: SeatStep) -> Infos:
        """Build every table's `info` without `totals` and `seat`, which cost more than a move."""
        masks = step.action_mask.copy()
        infos: Infos = [
            {"action_mask": mask, "illegal_action": is_illegal}
            for mask, is_illegal in zip(masks, step.illegal_action.tolist(), strict=True)
        ]
        if self.tables.options.state or self.tables.options.has_pools:
            columns = self.tables.info(step)
            for key in columns.keys() & {"state", "opponents"}:
                for info, value in zip(infos, columns[key], strict=True):
                    info[key] = value
        return infos

    def _full_infos(self, step: SeatStep, rows: np.ndarray) -> Infos:
        """Build the whole `info` of each of the tables `rows`, as a single environment gives it."""
        arrays = self.tables.info(step, rows)
        # A single environment gives Python's own numbers and bools, and not NumPy's.
        columns = [array.tolist() if array.ndim == 1 else array for array in arrays.values()]
        return [dict(zip(arrays, values, strict=True)) for values in zip(*columns, strict=True)]

    def _report_episodes(self, step: SeatStep, rows: np.ndarray, infos: Infos) -> None:
        """Replace the `infos` of the tables `rows`, whose episodes have ended, with final ones."""
        final_infos = self._full_infos(step, rows)
        observations = step.observation[rows]
        terminated = step.terminated[rows].tolist()
        returns = self._episode_returns[rows].tolist()
        lengths = self._episode_lengths[rows].tolist()
        for index, row in enumerate(rows.tolist()):
            info = final_infos[index]
            info["terminal_observation"] = observations[index]
            info["TimeLimit.truncated"] = not terminated[index]
            info["episode"] = {"r": returns[index], "l": lengths[index]}
            infos[row] = info

    def _start_episodes(self, step: SeatStep, rows: np.ndarray) -> None:
        """Start the next game at the tables `rows`, and show it in `step` and `reset_infos`."""
        self.tables.restart(rows, step)
        for row, info in zip(rows.tolist(), self._full_infos(step, rows), strict=True):
            self.reset_infos[row] = info
        self._episode_returns[rows] = 0
        self._episode_lengths[rows] = 0

    def _show(self, step: SeatStep) -> None:
        """Keep a step's masks for `action_masks`, and render the tables if a person is watching."""
        self._masks = step.action_mask
        if self.render_mode == "human":
            self.env_method("render")
