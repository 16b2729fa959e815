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
    """The six fields into which a `Step` unpacks. `Step` describes them."""

    observation: np.ndarray
    action_mask: np.ndarray
    player: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    totals: np.ndarray


class Step(_Fields):
    """The state of every table of a `BatchEnv`, as arrays with a row for each table.

    A step unpacks into its first six attributes, which leave out `round_over` and `luck`. With
    `autoreset`, a table whose game has just ended already shows its next game in `observation`,
    `action_mask` and `player`. Where tables differ in size, an empty seat's column has zeros.

    Attributes:
        observation (np.ndarray): What the seat to move sees, of shape (tables, observation_size).
        action_mask (np.ndarray): 1 for each legal action of that seat, as int8 of shape
            (tables, action_count).
        player (np.ndarray): The seat to move, of shape (tables,).
        rewards (np.ndarray): Every seat's reward from this step, whichever seat moved, as float32
            of shape (tables, players).
        terminated (np.ndarray): Whether the game has just ended, of shape (tables,).
        totals (np.ndarray): Every seat's points, of shape (tables, players). Where the game has
            just ended, these are that game's final totals.
        round_over: Whether a round has just ended, of shape (tables,).
        luck: Every seat's luck in this step, in points, of shape (tables, players). It is None
            unless the batch was made with `luck=True`.
    """

    round_over: np.ndarray = None  # type: ignore[assignment]
    luck: np.ndarray | None = None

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
    """Many tables that step together in compiled code, with every seat played by the caller.

    This is the fastest environment, and suits self-play. Each `step` plays one action at every
    table, for whichever seat is to move there. That seat is called the table's mover.

    Table `i` first plays the game with the seed `seed + i`. A table's later games come from its
    first seed and its number, so batches with different seeds share none of them. Table 0 plays the
    games that a single environment plays.

    Args:
        num_envs: The number of tables.
        rules: A preset's name, a `Rules`, or house rules as a dictionary or a TOML file. It may
            also be a list of those.
        players: The number of seats, or a list of them. With lists, the tables take each pair of
            rules and players in turn.
        seed: The first table's seed, a list with a seed for each table, or None for a random one.
        encoding: The name of the observations' encoding.
        reward: "margin" pays the others' mean points minus the seat's own after each round, and
            "points" pays minus the seat's own. Ten points make a reward of 1. "win" pays the seat's
            share of the win, less 1/players.
        threads: The number of threads, or "all".
        reuse_arrays: Whether each step overwrites the arrays of the one before, which saves
            allocating them.
        autoreset: Whether a finished table starts its next game at once. If not, it stays as it is,
            and ignores its actions.
        luck: Whether to measure each seat's luck, and give it as `Step.luck`.

    Raises:
        FiveCrownsError: If an option has a wrong value, or the tables do not fit in memory.

    Examples:
        >>> batch = fc.BatchEnv(num_envs=8, players=2, seed=0)
        >>> step = batch.reset()
        >>> batch.step(batch.random_actions()).rewards.shape
        (8, 2)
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
        """Make a batch whose tables agree with some views, with the hidden cards dealt at random.

        A bot has only its view, so its search starts here. The copies of the first view come first,
        then those of the second, and so on.

        Args:
            views: Views of seats that are to move, all with the same rules and players.
            copies: The number of tables for each view.
            seed: Decides the hidden cards, as in `resample`. None gives a random seed.
            informed: Whether the rivals' hands are dealt to fit their moves, as in `resample`.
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
        """The number of seats at the largest table."""
        return self._players

    @property
    def variants(self) -> list[Variant]:
        """A pair for each table, which holds that table's `Rules` and its number of players."""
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
        """The seed of the present game at each table, as uint64 of shape (tables,).

        A seed gives away every card, so use it to replay a game, and never show it to an agent.
        """
        return self._tables["seed"].astype(np.uint64)

    def reset(self, seed: int | None = None) -> Step:
        """Start a new game at every table.

        Args:
            seed: The first table's seed, or a list with a seed for each table. Without a seed, the
                first call uses the batch's own, and a later call starts each table's next game.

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
        """Play one action at each table, or only at the active tables.

        Args:
            actions: The number of the mover's action at each table, of shape (tables,).
            active: A bool for each table. An inactive table stays as it is, and its action is
                ignored. By default every table is active.

        Returns:
            The tables after the actions.

        Raises:
            IllegalAction: If any action is illegal. No table has changed then.
            RuntimeError: If `reset` has not been called yet.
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
        """Show the tables as they stand, without playing any action.

        Returns:
            A step whose rewards are all zero.
        """
        self._check_started()
        return self._advance(np.full(self.num_envs, batch.NO_ACTION))

    def state(self) -> np.ndarray:
        """Return each table's whole position, with every hand and the cards in the stock.

        The state holds hidden cards, so give it to a critic and never to an agent. The hands are in
        the order of play, beginning with the mover's. `split_state` names the parts.

        Returns:
            A float32 array of shape (tables, state_size).
        """
        self._check_started()
        rows = np.arange(self.num_envs)
        movers = self._tables["seat"]
        return STATE._write_rows(self._tables, rows, movers, self._packed, self._kinds)

    def snapshot(self, rows: Any = None) -> Snapshot:
        """Save a copy of all the tables, or of some of them.

        Args:
            rows: A table's number, a list of them, a slice, or a bool for each table. The default
                is every table.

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
        """Replace all the tables, or some of them, with the tables of a snapshot.

        The random numbers of `random_actions` and `actions_of` go back with the tables. The memory
        of an agent with `act_batch` cannot go back, so such an agent starts a new game there.

        Args:
            saved: A snapshot with as many tables as there are rows to fill.
            rows: The rows to fill, in any form that `snapshot` takes. The default is every row.
            seed: A seed, or one for each of the rows, with which the restored tables' hidden cards
                are dealt again, as in `resample`. By default the saved cards stay.
            informed: Whether the rivals' hands are dealt to fit their moves. It needs a `seed`.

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
        """Choose a legal action at each table, with equal chances.

        Returns:
            The actions' numbers, as int64 of shape (tables,).
        """
        self._check_started()
        actions = np.empty(self.num_envs, np.int64)
        batch.random_actions(self._movers, self._streams, actions, self._packed)
        return actions

    def actions_of(self, agent: Any, rows: Any = None) -> np.ndarray:
        """Ask an agent which action it would play at each table, without playing the actions.

        Args:
            agent: A compiled agent such as `"expert"`, a model file, or an agent with `act_batch`.
                Give the agent or its spec. A batched agent's spec is loaded once for each batch.
            rows: The tables to ask about, in any form that `snapshot` takes. The agent sees no
                other table. The default is every table.

        Returns:
            An action's number for each of those tables, which is `draw` at a finished table.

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
        """Ask an agent what each action at each table is worth to the mover, in points.

        The values rest on the mover's view alone, and a higher value is better.

        Args:
            agent: `master` or a model from the guided learner, as an agent or as a spec.
            gaps: Whether to give each value less its table's best value, which is faster.

        Returns:
            An array of shape (tables, action_count), with -inf for each illegal action.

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
