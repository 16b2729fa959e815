"""Thousands of tables in one compiled call, with every seat played by the caller."""

import functools
import secrets
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fivecrowns_env._core.rng import agent_seed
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
    later_game_seeds,
    reward_named,
    table_seeds,
)
from fivecrowns_env.envs.snapshot import Snapshot, Variant, checked_rows, snapshot_of_views
from fivecrowns_env.errors import FiveCrownsError, IllegalAction
from fivecrowns_env.game import why_illegal
from fivecrowns_env.rules import RulesLike, as_rules, checked_players, packed_rules
from fivecrowns_env.typical_player import typical_player
from fivecrowns_env.view import View

if TYPE_CHECKING:
    from fivecrowns_env.envs.guests import Guests
    from fivecrowns_env.envs.teaching import BatchState, Teachers

_MOST_VARIANTS = 4096


class _Fields(NamedTuple):
    """The six fields into which a `Step` unpacks."""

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
        """Return a copy with some of the six fields changed, and `round_over` and `luck` kept."""
        step = super()._replace(**fields)
        vars(step).update(vars(self))
        return step


def _as_list(option: Any) -> Sequence[Any]:
    """Return an option's values, whether it was given as one value, a list or an array."""
    if isinstance(option, list | tuple | range):
        return option
    is_array = bool(getattr(option, "shape", ()))
    return option if is_array else [option]


def _variants(rules: Any, players: Any) -> tuple[Variant, ...]:
    """Check and list every pair of the rules and the table sizes, each of which may be a list."""
    rule_sets = _as_list(rules)
    sizes = _as_list(players)
    if not 0 < len(rule_sets) * len(sizes) <= _MOST_VARIANTS:
        raise FiveCrownsError(f"rules and players must make from 1 to {_MOST_VARIANTS:,} pairs")
    variants = []
    for rule_set in map(as_rules, rule_sets):
        for size in sizes:
            variants.append((rule_set, checked_players(rule_set, size)))
    return tuple(variants)


def _sample_seeds(seed: Any, count: int) -> np.ndarray:
    """Return `count` int64 seeds for resampling: those of a list, or hashes of a single seed."""
    seeds = np.empty(count, np.int64)
    is_single = not isinstance(seed, list | tuple | range) and np.ndim(seed) == 0
    if is_single:
        batch.spread_seed(seed_word(checked_seed(seed)), seeds)
    elif np.shape(seed) != (count,):
        raise FiveCrownsError(f"expected one seed or {count}, not the shape {np.shape(seed)}")
    elif isinstance(seed, np.ndarray) and seed.dtype.kind in "iu" and not (seed < 0).any():
        seeds[:] = seed  # all of them are valid, which saves checking them one by one
    else:
        seeds[:] = [seed_word(checked_seed(entry)) for entry in seed]
    return seeds


class BatchEnv:
    """Plays every seat of many tables. Table `i` first plays the game with the seed `seed + i`.

    A table's later games come from its first seed and its number, so batches with different seeds
    share none of them. Table 0 plays the games that a single environment plays.

    Args:
        num_envs: The number of tables.
        rules: The rules, or a list of them.
        players: The number of seats, or a list of them. With lists, the tables take each pair of
            rules and players in turn.
        seed: The first table's seed, a list with a seed for each table, or None for a random one.
        encoding: The name of the observations' encoding.
        reward: "margin", "points" or "win".
        threads: The number of threads, or "all".
        reuse_arrays: Whether each step overwrites the arrays of the one before.
        autoreset: Whether a finished table starts its next game at once. If not, it stays as it
            is, and ignores its actions.
        luck: Whether each step has the seats' luck.

    Raises:
        FiveCrownsError: If an option has a wrong value, or the tables do not fit in memory.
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
        self._action_count = max(rule_set.action_count for rule_set, _ in self._variants)
        self._packed = np.concatenate(
            [packed_rules(*variant) for variant in self._variants], dtype=RULES
        )
        self._has_luck = checked_flag("luck", luck)
        self._encoding = encoding_named(encoding)
        self._tables = np.zeros(checked_tables(num_envs, self._encoding), TABLE)
        if self.num_envs < len(self._variants):
            raise FiveCrownsError(
                f"{len(self._variants)} pairs of rules and players need at least as many tables"
            )
        self._kinds = np.arange(self.num_envs) % len(self._variants)  # places among the variants
        self._movers = np.zeros(self.num_envs, batch.MOVER)
        self._reward = reward_named(reward)
        self._autoreset = checked_flag("autoreset", autoreset)
        self._threads = checked_threads(threads)
        self._tables["seed"] = table_seeds(seed, self.num_envs)
        self._reused_step = self._new_step() if reuse_arrays else None
        self._started = False
        self._streams = np.zeros(self.num_envs, batch.STREAM)  # for random moves
        self._guests: Guests | None = None  # made by the first `actions_of`

    @classmethod
    def from_views(
        cls,
        views: Iterable[View],
        copies: int = 1,
        seed: Any = 0,
        *,
        informed: bool = False,
        **options: Any,
    ) -> "BatchEnv":
        """`copies` tables in a row for each mover's view, with the hidden cards dealt at random.

        Args:
            views: Views of seats that are to move, all with the same rules and players.
            copies: The number of tables for each view.
            seed: Decides the hidden cards, as in `resample`. None gives a random seed.
            informed: Whether the hands are dealt by the rivals' moves, as in `resample`.
            **options: The options of `BatchEnv` from `encoding` on.

        Returns:
            A batch that has started, so call `observe` and not `reset`.

        Raises:
            FiveCrownsError: If the views do not fit together, or an option is wrong.
        """
        saved = snapshot_of_views(views)
        copies = whole_number("copies", copies, 1, MAX_TABLES)
        for key in ("num_envs", "rules", "players"):
            if key in options:
                raise FiveCrownsError(f"from_views takes no {key}, because the views decide that")
        rules, players = saved._variants[0]
        env = cls(len(saved) * copies, rules, players, **options)
        if seed is None:
            seed = secrets.randbits(63)
        env.restore(saved[np.arange(len(saved)).repeat(copies)], seed=seed, informed=informed)
        return env

    @property
    def num_envs(self) -> int:
        """The number of tables."""
        return len(self._tables)

    @property
    def players(self) -> int:
        """The seats at the largest table."""
        return self._players

    @property
    def variants(self) -> list[Variant]:
        """The rules and the number of players at each table."""
        return [self._variants[kind] for kind in self._kinds.tolist()]

    @property
    def observation_size(self) -> int:
        """The number of slots in an observation."""
        return self._encoding.size

    @property
    def state_size(self) -> int:
        """The number of slots in a table's `state`."""
        return STATE.size

    @property
    def action_count(self) -> int:
        """The number of actions, which is the width of a mask."""
        return self._action_count

    @property
    def seeds(self) -> np.ndarray:
        """The seed of the game now at each table. It is for replays, and not for agents."""
        return self._tables["seed"].astype(np.uint64)

    def reset(self, seed: int | None = None) -> Step:
        """Start a game at every table: from `seed` if given, else each table's next.

        Args:
            seed: The first table's seed, or a list with a seed for each table.

        Returns:
            The tables as they have been dealt.
        """
        if seed is not None:
            seeds = table_seeds(seed, self.num_envs)
        elif self._started:
            seeds = later_game_seeds(self._tables, np.arange(self.num_envs))
        else:
            seeds = self._tables["seed"].copy()
        self._kinds[:] = np.arange(self.num_envs) % len(self._variants)  # `restore` may move them
        batch.start_tables(self._tables, seeds, self._kinds, self._packed)
        self._started = True
        every_row = np.arange(self.num_envs)
        self._restart_random_numbers(every_row, int(seeds[0]))
        self._forget_games(every_row)
        step = self.observe()
        if step.luck is not None:
            every_table = np.ones(self.num_envs, bool)
            self._teachers.measure_deal_luck(self._state, every_table, step.luck)
        return step

    def step(self, actions: Any, active: Any = None) -> Step:
        """Play one action at each table, or only where `active` is true.

        Args:
            actions: An action for the mover at each table.
            active: A bool for each table. An inactive table stays as it is.

        Returns:
            The tables after the actions.

        Raises:
            IllegalAction: If any action is illegal. No table has changed then.
        """
        self._check_started()
        if active is not None:
            active = checked_flags("active", active, self.num_envs)
        actions = checked_actions(actions, self.num_envs, self.action_count, active)
        if active is not None:
            actions[~active] = batch.NO_ACTION
        row = batch.first_illegal(self._movers, actions, self._packed)
        if row >= 0:
            is_manual = self._packed["manual"][self._kinds[row]]
            reason = why_illegal(self._tables[row], actions[row], is_manual)
            raise IllegalAction(f"table {row}: {reason}")
        return self._advance(actions)

    def observe(self) -> Step:
        """The tables as they stand, with no rewards."""
        self._check_started()
        return self._advance(np.full(self.num_envs, batch.NO_ACTION))

    def state(self) -> np.ndarray:
        """Every hand, from the place of each table's mover: for critics, and not for agents.

        Returns:
            An array of shape (tables, `state_size`).
        """
        self._check_started()
        rows = np.arange(self.num_envs)
        movers = self._tables["seat"]
        return STATE._write_rows(self._tables, rows, movers, self._packed, self._kinds)

    def snapshot(self, rows: Any = None) -> Snapshot:
        """A copy of all the tables, or of some rows.

        Args:
            rows: A table's number, a list of them, a slice, or a bool for each table.

        Returns:
            The tables with their hidden cards, for `restore`.
        """
        self._check_started()
        rows = checked_rows(rows, self.num_envs)
        copies = np.empty(len(rows), TABLE)
        places = np.arange(len(rows))
        batch.copy_records(copies, places, self._tables, rows)
        streams = self._streams.take(rows)
        return Snapshot(self._variants, copies, self._kinds[rows], places, streams)

    def restore(
        self, saved: Snapshot, rows: Any = None, *, seed: Any = None, informed: bool = False
    ) -> Step:
        """Put saved tables into all the rows, or into some. With `seed`, also resample those.

        The random numbers of `random_actions` and `actions_of` go back with the tables. A batched
        agent's next move at each of their seats is the first of a new game.

        Args:
            saved: As many tables as there are rows to fill.
            rows: The rows to fill, in any form that `snapshot` takes.
            seed: A seed, or one for each of the rows, as in `resample`.
            informed: As in `resample`. It needs a `seed`.

        Returns:
            All the tables as they then stand.

        Raises:
            FiveCrownsError: If the snapshot has other rules than the batch, or does not fit.
        """
        if not isinstance(saved, Snapshot):
            raise TypeError(f"expected a Snapshot, as from snapshot(), not {type(saved).__name__}")
        kinds = saved._kinds_among(self._variants)
        if (kinds < 0).any():
            raise FiveCrownsError("the snapshot has other rules or players than this batch")
        if checked_flag("informed", informed) and seed is None:
            raise FiveCrownsError("informed=True deals the hidden cards again, so it needs a seed")
        targets = self._rows_to_fill(rows, len(saved))
        seeds = None if seed is None else _sample_seeds(seed, len(targets))
        batch.copy_records(self._tables, targets, saved._tables, saved._rows)
        if saved._streams is not None:
            batch.copy_records(self._streams, targets, saved._streams, saved._rows)
        self._forget_games(targets)
        self._kinds[targets] = kinds
        self._started = True
        if seeds is not None:
            self._resample(targets, seeds, informed)
        return self.observe()

    def resample(self, seed: Any, *, informed: bool = False) -> Step:
        """Deal again whatever each table's mover cannot see, and the later rounds too.

        Args:
            seed: One seed gives each table a deal of its own. With a seed for each table, equal
                tables with equal seeds get the same deal, which is that of `view.sample(seed)`.
            informed: Whether the rivals' hands are dealt by how well they explain the round's
                moves, as by `view.sample(seed, informed=True)`.

        Returns:
            The tables as they then stand.
        """
        self._check_started()
        seeds = _sample_seeds(seed, self.num_envs)
        self._resample(np.arange(self.num_envs), seeds, checked_flag("informed", informed))
        return self.observe()

    def random_actions(self) -> np.ndarray:
        """A legal action for each table, chosen uniformly."""
        self._check_started()
        actions = np.empty(self.num_envs, np.int64)
        batch.random_actions(self._movers, self._streams, actions, self._packed)
        return actions

    def actions_of(self, agent: Any, rows: Any = None) -> np.ndarray:
        """The move of a compiled or batched agent at each table, or only at some rows.

        Args:
            agent: The agent, or its spec. A batched agent's spec is loaded once for each batch.
            rows: The tables to ask about, in any form that `snapshot` takes. The agent sees no
                other table.

        Returns:
            An action for each of those tables, which is `draw` at a finished one.

        Raises:
            AgentError: If the agent cannot move at many tables, or chooses an illegal action.
        """
        from fivecrowns_env.envs.guests import Guest, Guests  # the agents are slow to import

        self._check_started()
        rows = self._distinct_rows(rows)
        if self._guests is None:
            self._guests = Guests(self._variants)
        player = self._guests.player_for(agent, self._tables)
        if isinstance(player, Guest):
            return player.actions(self._state, rows, self.action_count)
        return self._teachers.actions(player, self._state, rows, self._streams)

    def action_values(self, agent: Any = "master", *, gaps: bool = False) -> np.ndarray:
        """The agent's value of each action at each table, in points, and -inf where illegal.

        Args:
            agent: `master` or a guided model, as an agent or as a spec.
            gaps: Whether to give each value less the best one, which is faster.

        Returns:
            An array of shape (tables, actions).

        Raises:
            AgentError: If the agent has no values of moves.
        """
        self._check_started()
        return self._teachers.values(
            agent, self._state, self.action_count, checked_flag("gaps", gaps)
        )

    @functools.cached_property
    def _teachers(self) -> "Teachers":
        """The agents and the critic that this batch consults, made when they are first needed."""
        from fivecrowns_env.envs.teaching import Teachers  # the agents are slow to import

        return Teachers([rules for rules, _ in self._variants], self._threads)

    @property
    def _state(self) -> "BatchState":
        """The arrays that the teachers read."""
        return self._tables, self._kinds, self._packed

    def _check_started(self) -> None:
        """Raise `RuntimeError` if the tables hold no games yet."""
        if not self._started:
            raise RuntimeError("call reset() first")

    def _rows_to_fill(self, rows: Any, saved_tables: int) -> np.ndarray:
        """Check the `rows` given to `restore` against the snapshot's size, and list them."""
        if rows is not None:
            self._check_started()
        targets = self._distinct_rows(rows)
        if len(targets) != saved_tables:
            raise FiveCrownsError(
                f"the snapshot has {saved_tables} tables, for {len(targets)} rows"
            )
        return targets

    def _distinct_rows(self, rows: Any) -> np.ndarray:
        """List the rows that a user chose, or raise `FiveCrownsError` if one is there twice."""
        numbers = checked_rows(rows, self.num_envs)
        if rows is not None and np.bincount(numbers, minlength=1).max() > 1:
            raise FiveCrownsError("a row is named twice, and can hold only one table")
        return numbers

    def _forget_games(self, rows: np.ndarray) -> None:
        """Start batched agents anew at the tables `rows`, whose games have been replaced."""
        if self._guests is not None:
            self._guests.forget_games(rows)

    def _resample(self, rows: np.ndarray, seeds: np.ndarray, informed: bool) -> None:
        """Deal the hidden cards of the tables `rows` again, each from its own one of the seeds."""
        arguments = (self._tables, rows, seeds, self._kinds, self._packed)
        if informed:
            players = np.concatenate([typical_player(rules) for rules, _ in self._variants])
            run_in_slices(batch.resample_informed, len(rows), self._threads, *arguments, players)
        else:
            run_in_slices(batch.resample_tables, len(rows), self._threads, *arguments)
        if len(seeds):  # so that not even random play depends on the real deal
            self._restart_random_numbers(rows, int(seeds[0]))
        self._forget_games(rows)

    def _restart_random_numbers(self, rows: np.ndarray, game_seed: int) -> None:
        """Take the random moves at the tables `rows` from a hash of this seed."""
        self._streams["seed"][rows] = agent_seed(game_seed, 0)
        self._streams["used"][rows] = 0

    def _new_step(self) -> Step:
        """Allocate the arrays of a step, without filling them."""
        count = self.num_envs
        step = Step(
            observation=np.empty((count, self.observation_size), self._encoding.dtype),
            action_mask=np.empty((count, self.action_count), np.int8),
            player=np.empty(count, np.int64),
            rewards=np.empty((count, self._players), np.float32),
            terminated=np.empty(count, np.bool_),
            totals=np.empty((count, self._players), np.int64),
        )
        step.round_over = np.empty(count, np.bool_)
        step.luck = np.empty((count, self._players)) if self._has_luck else None
        return step

    def _advance(self, actions: np.ndarray) -> Step:
        """Play a legal action, or `NO_ACTION`, at each table, and return the step that results."""
        step = self._new_step() if self._reused_step is None else self._reused_step
        if step.luck is not None:
            step.luck[:] = 0
            self._teachers.measure_draw_luck(self._state, actions == DRAW, step.luck)
        run_in_slices(
            batch.step_tables,
            self.num_envs,
            self._threads,
            self._tables,
            actions,
            self._movers,
            (*step, step.round_over),
            self._autoreset,
            self._reward,
            self._encoding._address,
            self._kinds,
            self._packed,
        )
        if step.luck is not None:
            self._teachers.measure_deal_luck(self._state, step.round_over, step.luck)
        return step
