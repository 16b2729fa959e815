"""Thousands of tables in one compiled call, with every seat played by the caller."""

from typing import Any, NamedTuple

import numpy as np

from fivecrowns_env._core.rng import agent_seed, next_game_seed
from fivecrowns_env._core.state import TABLE
from fivecrowns_env._util.threads import checked_threads, run_in_slices
from fivecrowns_env.encodings.registry import DEFAULT_ENCODING, encoding_named
from fivecrowns_env.envs._core import batch
from fivecrowns_env.envs.episodes import checked_actions, checked_tables, reward_named, table_seeds
from fivecrowns_env.errors import IllegalAction
from fivecrowns_env.game import why_illegal
from fivecrowns_env.rules import RulesLike, as_rules, checked_players, packed_rules


class Step(NamedTuple):
    """A row for each table. A finished table already shows its next game."""

    observation: np.ndarray  # (tables, size), for `player`
    action_mask: np.ndarray  # (tables, actions) int8, for `player`
    player: np.ndarray  # (tables,) the seat to move
    rewards: np.ndarray  # (tables, players) float32
    terminated: np.ndarray  # (tables,) bool
    totals: np.ndarray  # (tables, players); where terminated, the finished game's


class BatchEnv:
    """Table `i` first plays the game with the seed `seed + i`.

    Its later games are those that a single environment plays on each `reset()` without a seed.
    `threads` is a number or `"all"`. With `reuse_arrays`, each step overwrites the one before.
    """

    def __init__(
        self,
        num_envs: int = 1024,
        rules: RulesLike = "five-crowns",
        players: int = 2,
        seed: int | None = 0,
        encoding: str = DEFAULT_ENCODING,
        reward: str = "margin",
        *,
        threads: int | str = 1,
        reuse_arrays: bool = False,
    ) -> None:
        self._rules = as_rules(rules)
        self._players = checked_players(self._rules, players)
        self._packed = packed_rules(self._rules, self._players)
        self._encoding = encoding_named(encoding)
        self._tables = np.zeros(checked_tables(num_envs, self._encoding), TABLE)
        self._reward = reward_named(reward)
        self._threads = checked_threads(threads)
        self._first_seeds = table_seeds(seed, self.num_envs)
        self._reused = self._new_step() if reuse_arrays else None
        self._started = False
        self._random_seed = self._random_draws = 0

    @property
    def num_envs(self) -> int:
        return len(self._tables)

    @property
    def players(self) -> int:
        return self._players

    @property
    def observation_size(self) -> int:
        return self._encoding.size

    @property
    def action_count(self) -> int:
        return self._rules.action_count

    @property
    def seeds(self) -> np.ndarray:
        """The seed of the game now at each table. It is for replays, and not for agents."""
        return self._tables["seed"].astype(np.uint64)

    def reset(self, seed: int | None = None) -> Step:
        """Start a game at every table: from `seed` if given, else each table's next."""
        if seed is not None:
            seeds = table_seeds(seed, self.num_envs)
        elif self._started:
            seeds = np.array([next_game_seed(old) for old in self._tables["seed"].tolist()])
        else:
            seeds = self._first_seeds
        batch.start_tables(self._tables, seeds, self._packed)
        self._started = True
        self._random_seed, self._random_draws = agent_seed(int(seeds[0]), 0), 0
        return self._advance(np.full(self.num_envs, -1))

    def step(self, actions: Any) -> Step:
        """Play one action at each table. If any is illegal, raise and change no table."""
        self._check_started()
        actions = checked_actions(actions, self.num_envs, self.action_count)
        if (row := batch.first_illegal(self._tables, actions, self._packed)) >= 0:
            reason = why_illegal(self._tables[row], actions[row], self._rules.declare == "manual")
            raise IllegalAction(f"table {row}: {reason}")
        return self._advance(actions)

    def random_actions(self) -> np.ndarray:
        """A legal action for each table, chosen uniformly."""
        self._check_started()
        actions = np.empty(self.num_envs, np.int64)
        seed, drawn = self._random_seed, self._random_draws
        batch.random_actions(self._tables, seed, drawn, actions, self._packed)
        self._random_draws += self.num_envs
        return actions

    def _check_started(self) -> None:
        if not self._started:
            raise RuntimeError("call reset() first")

    def _new_step(self) -> Step:
        rows = self.num_envs
        return Step(
            np.empty((rows, self.observation_size), self._encoding.dtype),
            np.empty((rows, self.action_count), np.int8),
            np.empty(rows, np.int64),
            np.empty((rows, self._players), np.float32),
            np.empty(rows, np.bool_),
            np.empty((rows, self._players), np.int64),
        )

    def _advance(self, actions: np.ndarray) -> Step:
        step = self._reused or self._new_step()
        options = self._reward, self._encoding._address, self._packed
        arguments = self._tables, actions, tuple(step), *options
        run_in_slices(batch.step_tables, self.num_envs, self._threads, *arguments)
        return step
