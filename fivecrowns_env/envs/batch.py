"""Thousands of tables in one compiled call, with every seat played by the caller."""

import functools
import secrets
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fivecrowns_env._core.rng import agent_seed, next_game_seed
from fivecrowns_env._core.state import DRAW, RULES, TABLE
from fivecrowns_env._util.checks import checked_flag, checked_seed, seed_word, whole_number
from fivecrowns_env._util.threads import checked_threads, run_in_slices
from fivecrowns_env.encodings.registry import DEFAULT_ENCODING, encoding_named
from fivecrowns_env.encodings.state import STATE
from fivecrowns_env.envs._core import batch
from fivecrowns_env.envs.episodes import (
    MAX_TABLES,
    checked_actions,
    checked_flags,
    checked_tables,
    reward_named,
    table_seeds,
)
from fivecrowns_env.envs.snapshot import Snapshot, Variant, checked_rows, snapshot_of_views
from fivecrowns_env.errors import FiveCrownsError, IllegalAction
from fivecrowns_env.game import why_illegal
from fivecrowns_env.rules import RulesLike, as_rules, checked_players, packed_rules
from fivecrowns_env.view import View

if TYPE_CHECKING:
    from fivecrowns_env.envs.teaching import Teachers

_MOST_VARIANTS = 4096


class _Fields(NamedTuple):
    observation: np.ndarray  # what the seat to move sees
    action_mask: np.ndarray  # its legal actions, as int8
    player: np.ndarray  # the seat to move
    rewards: np.ndarray  # the reward of every seat, whoever moved
    terminated: np.ndarray  # whether the game has just ended
    totals: np.ndarray  # every seat's points, which are final where the game has just ended


class Step(_Fields):
    """A row for each table. With `autoreset`, a finished table already shows its next game.
    It unpacks into six fields, which leave out `round_over` and `luck`.
    """

    round_over: np.ndarray = None  # type: ignore[assignment]  # whether a round has just ended
    luck: np.ndarray | None = None  # every seat's luck in points, if the batch measures it

    def _replace(self, /, **fields: Any) -> "Step":
        step = super()._replace(**fields)
        vars(step).update(vars(self))
        return step


def _variants(rules: Any, players: Any) -> tuple[Variant, ...]:
    """Every pair of the rules and the table sizes, each of which may be a list."""
    rule_sets: Any
    rule_sets, sizes = (
        each if isinstance(each, list | tuple | range) or getattr(each, "shape", False) else [each]
        for each in (rules, players)
    )
    if not 0 < len(rule_sets) * len(sizes) <= _MOST_VARIANTS:
        raise FiveCrownsError(f"rules and players must make from 1 to {_MOST_VARIANTS:,} pairs")
    return tuple(
        (each, checked_players(each, size)) for each in map(as_rules, rule_sets) for size in sizes
    )


class BatchEnv:
    """Plays every seat of many tables. Table `i` first plays the game with the seed `seed + i`.

    Its later games are those that a single environment plays on each `reset()` without a seed.
    `threads` is a number or `"all"`. With `reuse_arrays`, each step overwrites the one before.
    Without `autoreset`, a finished table stays as it is, and ignores its actions.
    With lists of `rules` or `players`, the tables take each pair of them in turn.
    """

    def __init__(
        self,
        num_envs: int = 1024,
        rules: RulesLike | Sequence[RulesLike] = "five-crowns",
        players: int | Sequence[int] = 2,
        seed: int | None = 0,
        encoding: str = DEFAULT_ENCODING,
        reward: str = "margin",
        *,
        threads: int | str = 1,
        reuse_arrays: bool = False,
        autoreset: bool = True,
        luck: bool = False,
    ) -> None:
        self._variants = _variants(rules, players)
        self._players = max(size for _, size in self._variants)
        self._action_count = max(each.action_count for each, _ in self._variants)
        self._packed = np.concatenate([packed_rules(*each) for each in self._variants], dtype=RULES)
        self._has_luck = checked_flag("luck", luck)
        self._encoding = encoding_named(encoding)
        self._tables = np.zeros(checked_tables(num_envs, self._encoding), TABLE)
        if self.num_envs < len(self._variants):
            raise FiveCrownsError(
                f"{len(self._variants)} pairs of rules and players need at least as many tables"
            )
        self._kinds = np.arange(self.num_envs) % len(self._variants)
        self._movers = np.zeros(self.num_envs, batch.MOVER)
        self._reward, self._autoreset = reward_named(reward), checked_flag("autoreset", autoreset)
        self._threads = checked_threads(threads)
        self._tables["seed"] = table_seeds(seed, self.num_envs)
        self._reused = self._new_step() if reuse_arrays else None
        self._started = False
        self._random_seed = self._random_draws = 0

    @classmethod
    def from_views(
        cls, views: Iterable[View], copies: int = 1, seed: Any = 0, **options: Any
    ) -> "BatchEnv":
        """`copies` tables in a row for each mover's view, with the hidden cards dealt at random.

        It has started, so call `observe` and not `reset`. It takes the later options of `BatchEnv`.
        """
        saved, copies = snapshot_of_views(views), whole_number("copies", copies, 1, MAX_TABLES)
        for key in options.keys() & {"num_envs", "rules", "players"}:
            raise FiveCrownsError(f"from_views takes no {key}, because the views decide that")
        made = cls(len(saved) * copies, *saved._variants[0], **options)
        seed = secrets.randbits(63) if seed is None else seed
        made._load(saved[np.arange(len(saved)).repeat(copies)], None, seed)
        made.observe()  # which notes the movers
        return made

    @property
    def num_envs(self) -> int:
        return len(self._tables)

    @property
    def players(self) -> int:
        """The seats at the largest table."""
        return self._players

    @property
    def variants(self) -> list[Variant]:
        """The rules and the number of players at each table."""
        return [self._variants[kind] for kind in self._kinds.tolist()]

    @functools.cached_property
    def _teachers(self) -> "Teachers":
        from fivecrowns_env.envs.teaching import Teachers  # the agents are slow to import

        return Teachers([rules for rules, _ in self._variants], self._threads)

    @property
    def _state(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self._tables, self._kinds, self._packed

    @property
    def observation_size(self) -> int:
        return self._encoding.size

    @property
    def state_size(self) -> int:
        return STATE.size

    @property
    def action_count(self) -> int:
        return self._action_count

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
            seeds = self._tables["seed"].copy()
        self._kinds[:] = np.arange(self.num_envs) % len(self._variants)  # `restore` may move them
        batch.start_tables(self._tables, seeds, self._kinds, self._packed)
        self._started = True
        self._random_seed, self._random_draws = agent_seed(int(seeds[0]), 0), 0
        step = self.observe()
        if step.luck is not None:
            self._teachers.measure_luck(self._state, np.ones(self.num_envs, bool), True, step.luck)
        return step

    def step(self, actions: Any, active: Any = None) -> Step:
        """Play one action at each table, or only where `active` is true.

        If any is illegal, raise and change no table.
        """
        self._check_started()
        if active is not None:
            active = checked_flags("active", active, self.num_envs)
        actions = checked_actions(actions, self.num_envs, self.action_count, active)
        if active is not None:
            actions[~active] = batch.NO_ACTION
        if (row := batch.first_illegal(self._movers, actions, self._packed)) >= 0:
            reason = why_illegal(
                self._tables[row], actions[row], self._packed["manual"][self._kinds[row]]
            )
            raise IllegalAction(f"table {row}: {reason}")
        return self._advance(actions)

    def observe(self) -> Step:
        """The tables as they stand, with no rewards."""
        self._check_started()
        return self._advance(np.full(self.num_envs, batch.NO_ACTION))

    def state(self) -> np.ndarray:
        """Every hand, from the place of each table's mover: for critics, and not for agents."""
        self._check_started()
        rows = np.arange(self.num_envs)
        return STATE._write_rows(
            self._tables, rows, self._tables["seat"], self._packed, self._kinds
        )

    def snapshot(self, rows: Any = None) -> Snapshot:
        """A copy of all the tables, or of some rows."""
        self._check_started()
        rows = checked_rows(rows, self.num_envs)
        tables, places = np.empty(len(rows), TABLE), np.arange(len(rows))
        batch.copy_tables(tables, places, self._tables, rows)
        return Snapshot(self._variants, tables, self._kinds[rows], places)

    def restore(self, saved: Snapshot, rows: Any = None, *, seed: Any = None) -> Step:
        """Put saved tables into all the rows, or into some. With `seed`, also resample those."""
        self._load(saved, rows, seed)
        return self.observe()

    def resample(self, seed: Any) -> Step:
        """Deal again whatever each table's mover cannot see, and the later rounds too.

        One seed gives each table a deal of its own. With a seed for each table, equal tables with
        equal seeds get the same deal, which is the one that `view.sample(seed)` gives.
        """
        self._check_started()
        self._resample(np.arange(self.num_envs), _sample_seeds(seed, self.num_envs))
        return self.observe()

    def _load(self, saved: Snapshot, rows: Any, seed: Any) -> None:
        if not isinstance(saved, Snapshot):
            raise TypeError(f"expected a Snapshot, as from snapshot(), not {type(saved).__name__}")
        kinds = saved._kinds_among(self._variants)
        if (kinds < 0).any():
            raise FiveCrownsError("the snapshot has other rules or players than this batch")
        if rows is not None:
            self._check_started()
        targets = checked_rows(rows, self.num_envs)
        if len(targets) != len(saved):
            raise FiveCrownsError(f"the snapshot has {len(saved)} tables, for {len(targets)} rows")
        if rows is not None and len(np.unique(targets)) < len(targets):
            raise FiveCrownsError("a row is named twice, and can hold only one table")
        seeds = None if seed is None else _sample_seeds(seed, len(targets))
        batch.copy_tables(self._tables, targets, saved._tables, saved._rows)
        self._kinds[targets] = kinds
        self._started = True
        if seeds is not None:
            self._resample(targets, seeds)

    def _resample(self, rows: np.ndarray, seeds: np.ndarray) -> None:
        arguments = self._tables, rows, seeds, self._kinds, self._packed
        run_in_slices(batch.resample_tables, len(rows), self._threads, *arguments)
        if len(seeds):  # so that not even random play depends on the real deal
            self._random_seed, self._random_draws = agent_seed(int(seeds[0]), 0), 0

    def random_actions(self) -> np.ndarray:
        """A legal action for each table, chosen uniformly."""
        self._check_started()
        actions = np.empty(self.num_envs, np.int64)
        seed, drawn = self._random_seed, self._random_draws
        batch.random_actions(self._movers, seed, drawn, actions, self._packed)
        self._random_draws += self.num_envs
        return actions

    def actions_of(self, agent: Any) -> np.ndarray:
        """The move of a compiled agent, or of its spec, at each table."""
        self._check_started()
        actions = self._teachers.actions(agent, self._state, self._random_seed, self._random_draws)
        self._random_draws += self.num_envs
        return actions

    def action_values(self, agent: Any = "master") -> np.ndarray:
        """The agent's value of each action at each table, in points, and -inf where illegal."""
        self._check_started()
        return self._teachers.values(agent, self._state, self.action_count)

    def _check_started(self) -> None:
        if not self._started:
            raise RuntimeError("call reset() first")

    def _new_step(self) -> Step:
        rows = self.num_envs
        step = Step(
            np.empty((rows, self.observation_size), self._encoding.dtype),
            np.empty((rows, self.action_count), np.int8),
            np.empty(rows, np.int64),
            np.empty((rows, self._players), np.float32),
            np.empty(rows, np.bool_),
            np.empty((rows, self._players), np.int64),
        )
        step.round_over = np.empty(rows, np.bool_)
        step.luck = np.empty((rows, self._players)) if self._has_luck else None
        return step

    def _advance(self, actions: np.ndarray) -> Step:
        step = self._reused or self._new_step()
        options = self._autoreset, self._reward, self._encoding._address, self._kinds, self._packed
        arguments = self._tables, actions, self._movers, (*step, step.round_over), *options
        if step.luck is not None:
            step.luck[:] = 0
            self._teachers.measure_luck(self._state, actions == DRAW, False, step.luck)
        run_in_slices(batch.step_tables, self.num_envs, self._threads, *arguments)
        if step.luck is not None:
            self._teachers.measure_luck(self._state, step.round_over, True, step.luck)
        return step


def _sample_seeds(seed: Any, count: int) -> np.ndarray:
    seeds = np.empty(count, np.int64)
    if not isinstance(seed, list | tuple | range) and np.ndim(seed) == 0:
        batch.spread_seed(seed_word(checked_seed(seed)), seeds)
    elif np.shape(seed) != (count,):
        raise FiveCrownsError(f"expected one seed or {count}, not the shape {np.shape(seed)}")
    elif isinstance(seed, np.ndarray) and seed.dtype.kind in "iu" and not (seed < 0).any():
        seeds[:] = seed
    else:
        seeds[:] = [seed_word(checked_seed(each)) for each in seed]
    return seeds
