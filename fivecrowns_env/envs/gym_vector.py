"""The Gymnasium vector environment: many one-seat tables in one compiled call."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space

from fivecrowns_env.agents.compiled import is_compiled
from fivecrowns_env.envs.episodes import checked_tables
from fivecrowns_env.envs.seat import SeatEnv, checked_options
from fivecrowns_env.envs.seat_options import SeatOptions
from fivecrowns_env.envs.seat_tables import SeatStep, SeatTables
from fivecrowns_env.errors import FiveCrownsError

Vector = TypeVar("Vector")


def compiled_or_looped(
    count: int,
    variants: Sequence[SeatOptions],
    threads: int | str,
    single_env: Callable[[int], SeatEnv],
    compiled: Callable[[SeatTables], Vector],
    looped: Callable[[list[Any]], Vector],
) -> Vector:
    """Compiled tables if every opponent is compiled and nothing is rendered; otherwise a loop.

    The tables take the variants in turn. In a loop, `single_env(i)` makes a table of variant `i`.
    """
    count = checked_tables(count, variants[0].encoding)
    if all(each.render_mode is None and all(map(is_compiled, each.opponents)) for each in variants):
        return compiled(SeatTables(count, variants, threads))
    return looped([functools.partial(single_env, table % len(variants)) for table in range(count)])


def separate_envs(options: dict[str, Any]) -> Callable[[int], SeatEnv]:
    """A `single_env` whose tables share no opponent, since an opponent may have a memory."""
    return lambda _: SeatEnv(**copy.deepcopy(options))


def make_vector_env(num_envs: int = 1, threads: int | str = 1, **options: Any) -> VectorEnv:
    """One-seat tables for Gymnasium, with the options of `FiveCrowns-v0`."""
    variants, single_env = [checked_options(options)], separate_envs(options)
    return compiled_or_looped(num_envs, variants, threads, single_env, GymVectorEnv, SyncVectorEnv)


class GymVectorEnv(VectorEnv):
    """A finished table starts its next game on the following step, whose action it ignores."""

    def __init__(self, tables: SeatTables) -> None:
        self._tables = tables
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}
        self.num_envs = tables.count
        self.single_observation_space = tables.options.encoding.space()
        self.single_action_space = spaces.Discrete(tables.options.rules.action_count)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._finished = np.zeros(self.num_envs, np.bool_)
        self._masks: np.ndarray | None = None

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        if options and "reset_mask" in options:
            raise FiveCrownsError("reset_mask is not supported: finished tables reset themselves")
        step = self._tables.reset(seed)
        super().reset(seed=seed if isinstance(seed, int) else None)
        return step.observation, self._info(step)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        step = self._tables.step(actions, self._finished)
        truncated = np.zeros(self.num_envs, np.bool_)
        return step.observation, step.reward, step.terminated, truncated, self._info(step)

    def action_masks(self) -> np.ndarray:
        if self._masks is None:
            raise RuntimeError("call reset() first")
        return self._masks.copy()

    def _info(self, step: SeatStep) -> dict[str, Any]:
        self._finished, self._masks = step.terminated.copy(), step.action_mask.copy()
        info = {
            "action_mask": step.action_mask,
            "illegal_action": step.illegal_action,
            "seat": step.seat,
            "totals": step.totals[:, : self._tables.options.players],
        }
        return info | {f"_{key}": np.ones(self.num_envs, np.bool_) for key in info}
