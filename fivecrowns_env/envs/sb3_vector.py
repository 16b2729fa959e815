"""The Stable-Baselines3 `VecEnv`, on the same compiled tables as the Gymnasium one."""

from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from fivecrowns_env.envs.gym_vector import compiled_or_looped, separate_envs
from fivecrowns_env.envs.seat import checked_options
from fivecrowns_env.envs.seat_tables import SeatTables


def make_vec_env(
    num_envs: int = 1024, *, seed: int | None = None, threads: int | str = 1, **options: Any
) -> VecEnv:
    """One-seat tables for Stable-Baselines3, with the options of `FiveCrowns-v0`."""
    variants, single_env = [checked_options(options)], separate_envs(options)
    tables = compiled_or_looped(num_envs, variants, threads, single_env, SB3VecEnv, DummyVecEnv)
    if seed is not None:
        tables.seed(seed)
    return tables


class SB3VecEnv(VecEnv):
    """A finished table starts its next game in the same step."""

    render_mode = None

    def __init__(self, tables: SeatTables) -> None:
        self.tables = tables
        actions = tables.options.rules.action_count
        self._masks = np.zeros((tables.count, actions), np.int8)
        self._returns, self._lengths = np.zeros(tables.count), np.zeros(tables.count, np.int64)
        space = tables.options.encoding.space()
        super().__init__(tables.count, space, gymnasium.spaces.Discrete(actions))

    def reset(self) -> np.ndarray:
        step = self.tables.reset(None if self._seeds[0] is None else self._seeds)
        self._reset_seeds()
        self._masks = step.action_mask
        self._returns[:] = self._lengths[:] = 0
        return step.observation

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        step = self.tables.step(self._actions)
        self._returns += step.reward
        self._lengths += 1
        infos: list[dict[str, Any]] = [{"illegal_action": f} for f in step.illegal_action.tolist()]
        finished = np.flatnonzero(step.terminated)
        if len(finished):
            final = zip(
                finished.tolist(),
                step.observation[finished],
                step.totals[finished, : self.tables.options.players],
                step.seat[finished].tolist(),
                self._returns[finished].tolist(),
                self._lengths[finished].tolist(),
                strict=True,
            )
            for row, observation, totals, seat, earned, length in final:
                infos[row] |= {
                    "terminal_observation": observation,
                    "TimeLimit.truncated": False,
                    "totals": totals,
                    "seat": seat,
                    "episode": {"r": earned, "l": length},
                }
            fresh = self.tables.restart_finished(step)
            step.observation[finished] = fresh.observation[finished]
            step.action_mask[finished] = fresh.action_mask[finished]
            self._returns[finished] = self._lengths[finished] = 0
        self._masks = step.action_mask
        return step.observation, step.reward.astype(np.float32), step.terminated, infos

    def action_masks(self) -> np.ndarray:
        return self._masks.copy()

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(f"cannot set {attr_name!r}: compiled tables have no attributes")

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        if method_name != "action_masks":
            raise AttributeError(f"compiled tables have no method {method_name!r}")
        return list(self._masks[list(self._get_indices(indices))])

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
