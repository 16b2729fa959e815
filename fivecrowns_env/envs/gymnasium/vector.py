"""The Gymnasium vector environment: many one-seat tables in one compiled call."""

import functools
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from fivecrowns_env._util.checks import one_of
from fivecrowns_env.envs.episodes import checked_flags
from fivecrowns_env.envs.gymnasium.one_table import OneTable
from fivecrowns_env.envs.gymnasium.seat import SeatEnv, checked_options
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
    """One-seat tables for Gymnasium, with the options of `FiveCrowns-v0`."""
    name = getattr(autoreset_mode, "value", autoreset_mode)
    mode = AutoresetMode(one_of("autoreset_mode", name, [each.value for each in AutoresetMode]))
    limit = None if max_episode_steps == -1 else max_episode_steps  # as in `gymnasium.make`
    checked = checked_options(options, "threads", "max_episode_steps", "autoreset_mode")
    return GymVectorEnv(SeatTables(num_envs, [checked], threads, limit), mode)


def _with_masks(info: dict[str, Any], present: np.ndarray) -> dict[str, Any]:
    return info | {f"_{key}": present.copy() for key in info}


class GymVectorEnv(DealtByNpRandom, VectorEnv):
    """It behaves as Gymnasium's `SyncVectorEnv` of single environments does."""

    def __init__(self, tables: SeatTables, mode: AutoresetMode = AutoresetMode.NEXT_STEP) -> None:
        self._tables, self.autoreset_mode = tables, mode
        self.metadata = SeatEnv.metadata | {"autoreset_mode": mode}
        self.render_mode, self.num_envs = tables.options.render_mode, tables.count
        self.single_observation_space = tables.options.encoding.space()
        self.single_action_space = spaces.Discrete(tables.options.rules.action_count)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._finished = np.zeros(self.num_envs, np.bool_)
        self._masks = np.zeros(0, np.int8)

    @functools.cached_property
    def envs(self) -> list[OneTable]:
        own = self.single_observation_space, self.single_action_space
        return [OneTable(self._tables, row, own) for row in range(self.num_envs)]

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        if (chosen := (options or {}).get("reset_mask")) is not None:
            chosen = checked_flags("reset_mask", chosen, self.num_envs)
        if not isinstance(seed, list | tuple | np.ndarray):
            seed = self._seed_to_deal(seed, started=self._tables.started)
        step = self._tables.reset(seed, chosen)
        self._finished[slice(None) if chosen is None else chosen] = False
        return step.observation, self._info(step)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if self.autoreset_mode == AutoresetMode.DISABLED and self._finished.any():
            raise ResetNeeded(
                f"table {self._finished.argmax()} has finished, and autoreset is disabled: "
                "call reset(options={'reset_mask': ...})"
            )
        step, truncated = self._tables.step(actions, self._finished), self._tables.truncated()
        self._finished, final = step.terminated | truncated, {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP and self._finished.any():
            final = self._restart_finished(step)
        return step.observation, step.reward, step.terminated, truncated, self._info(step) | final

    def _restart_finished(self, step: SeatStep) -> dict[str, Any]:
        finished, rows = self._finished.copy(), np.flatnonzero(self._finished)
        observations, info = np.full(self.num_envs, None, object), {}
        for row in rows.tolist():
            observations[row] = step.observation[row].copy()
        for key, values in self._tables.info(step, rows).items():
            info[key] = np.zeros((self.num_envs, *values.shape[1:]), values.dtype)
            info[key][rows] = values
        self._tables.restart(rows, step)
        self._finished[:] = False
        final = {"final_obs": observations, "final_info": _with_masks(info, finished)}
        return _with_masks(final, finished)

    def _info(self, step: SeatStep) -> dict[str, Any]:
        self._masks = step.action_mask.copy()
        if self.render_mode == "human":
            self.render()
        return _with_masks(self._tables.info(step), np.ones(self.num_envs, np.bool_))

    def action_masks(self) -> np.ndarray:
        self._tables.check_started()
        return self._masks.copy()

    def render(self) -> tuple[Any, ...]:
        return self.call("render")

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """What each table's method returns, or each table's attribute."""
        if name == "action_masks":  # a learner may ask at every step
            return tuple(self.action_masks())
        found = [getattr(table, name) for table in self.envs]
        return tuple(each(*args, **kwargs) if callable(each) else each for each in found)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise FiveCrownsError(f"expected one value or {self.num_envs}, not {len(values)}")
        for table, value in zip(self.envs, values, strict=True):
            setattr(table, name, value)

    def close_extras(self, **_: Any) -> None:
        self._tables.close()
