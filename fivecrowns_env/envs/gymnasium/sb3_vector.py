"""The Stable-Baselines3 `VecEnv`, on the same tables as the Gymnasium one."""

from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv

from fivecrowns_env.envs.gymnasium.one_table import OneTable
from fivecrowns_env.envs.gymnasium.seat import checked_options
from fivecrowns_env.envs.gymnasium.seat_tables import SeatStep, SeatTables


def make_vec_env(
    num_envs: int = 1024,
    *,
    seed: int | None = None,
    threads: int | str = 1,
    max_episode_steps: int | None = None,
    **options: Any,
) -> VecEnv:
    """One-seat tables for Stable-Baselines3, with the options of `FiveCrowns-v0`."""
    checked = checked_options(options, "seed", "threads", "max_episode_steps")
    env = SB3VecEnv(SeatTables(num_envs, [checked], threads, max_episode_steps))
    if seed is not None:
        env.seed(seed)
    return env


class SB3VecEnv(VecEnv):
    """Like a `DummyVecEnv` of monitored environments, but `totals` and `seat` come at the end."""

    def __init__(self, tables: SeatTables) -> None:
        self.tables, actions = tables, tables.options.rules.action_count
        spaces = tables.options.encoding.space(), gymnasium.spaces.Discrete(actions)
        self.envs = [OneTable(tables, row, spaces) for row in range(tables.count)]
        self._masks = np.zeros((tables.count, actions), np.int8)
        self._returns, self._lengths = np.zeros(tables.count), np.zeros(tables.count, np.int64)
        super().__init__(tables.count, *spaces)

    def reset(self) -> np.ndarray:
        step = self.tables.reset(self._seeds)
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = self._infos(step, np.arange(self.num_envs))
        self._returns[:] = self._lengths[:] = 0
        return self._shown(step)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        step = self.tables.step(self._actions)
        self._returns += step.reward
        self._lengths += 1
        # Only these at every step: a dict for each table costs more than the table's move.
        by_table = zip(step.action_mask.copy(), step.illegal_action.tolist(), strict=True)
        infos: list[dict[str, Any]] = [
            {"action_mask": mask, "illegal_action": illegal} for mask, illegal in by_table
        ]
        if self.tables.options.state or self.tables.options.has_pools:
            everything = self.tables.info(step)
            for key in everything.keys() & {"state", "opponents"}:
                for info, value in zip(infos, everything[key], strict=True):
                    info[key] = value
        dones = step.terminated | self.tables.truncated()
        if len(rows := np.flatnonzero(dones)):
            final = self._infos(step, rows), step.observation[rows], step.terminated[rows].tolist()
            episodes = self._returns[rows].tolist(), self._lengths[rows].tolist()
            for row, info, observation, ended, earned, length in zip(
                rows, *final, *episodes, strict=True
            ):
                infos[row] = info | {
                    "terminal_observation": observation,
                    "TimeLimit.truncated": not ended,
                    "episode": {"r": earned, "l": length},
                }
            self.tables.restart(rows, step)
            for row, info in zip(rows, self._infos(step, rows), strict=True):
                self.reset_infos[row] = info
            self._returns[rows] = self._lengths[rows] = 0
        return self._shown(step), step.reward.astype(np.float32), dones, infos

    def _infos(self, step: SeatStep, rows: np.ndarray) -> list[dict[str, Any]]:
        info = self.tables.info(step, rows)
        columns = [each.tolist() if each.ndim == 1 else each for each in info.values()]
        return [dict(zip(info, row, strict=True)) for row in zip(*columns, strict=True)]

    def _shown(self, step: SeatStep) -> np.ndarray:
        self._masks = step.action_mask
        if self.render_mode == "human":
            self.env_method("render")
        return step.observation

    def action_masks(self) -> np.ndarray:
        return self._masks.copy()

    def get_images(self) -> list[Any]:
        return self.env_method("render")

    def close(self) -> None:
        self.tables.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.envs[row], attr_name) for row in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        for row in self._get_indices(indices):
            setattr(self.envs[row], attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        if method_name == "action_masks":  # MaskablePPO asks at every step
            return list(self._masks[list(self._get_indices(indices))])
        return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]
