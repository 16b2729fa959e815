"""Many tables in the compiled loop, and the answers to each of the loop's pauses."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from fivecrowns_env._core.state import NOBODY, RULES, TABLE
from fivecrowns_env._util import call_tally
from fivecrowns_env._util.threads import run_in_slices
from fivecrowns_env.actions import checked_action
from fivecrowns_env.agents._core.players import PLAYER
from fivecrowns_env.agents.batched import ROWS, mark_new_rounds
from fivecrowns_env.agents.compiled import CompiledAgent, Roster
from fivecrowns_env.agents.outside.faults import BotFault
from fivecrowns_env.agents.table_numbers import TableNumbers
from fivecrowns_env.errors import IllegalAction
from fivecrowns_env.game import Game, why_illegal
from fivecrowns_env.play._core import loop
from fivecrowns_env.play.referee import FaultHandler, Referee, stand_in
from fivecrowns_env.play.seat import IllegalMove, Seat
from fivecrowns_env.rules import Rules, packed_rules

_FIRST_LOG_ROOM = 256  # actions at each table
_NO_ACTIONS = np.zeros(0, np.int64)


class Tables:
    """Tables that play side by side, with any kinds of agent.

    The compiled loop moves for compiled agents, and pauses a table at any other agent's turn. A
    batched agent is then asked for all its waiting tables in one call. Every other agent needs a
    view, so its table has a `Referee`, with a `Game` that follows the table's log of actions.

    The owner adds the seats, writes their places to `players["agent"]`, and deals the games. It
    then calls `begin_games`, and `play` or `play_table`.

    Args:
        count: The number of tables.
        variants: Pairs of rules and a number of players, which the tables take in turn.
        on_fault: What the referees do about a bot's fault.
        has_learner: Whether one seat of each table belongs to whoever steps an environment. If
            not, the agents are timed, and each round's scores are kept.
        threads: The number of threads that run the loop.

    Attributes:
        records: The engine's `TABLE` records, of shape (tables,).
        statuses: The loop's `STATUS` records, of shape (tables,).
        players: The `PLAYER` records, of shape (tables, seats).
        rounds: The loop's `ROUND` records, of shape (tables, rounds). A learner's tables have none.
        packed: The packed rules, of shape (variants,).
        kinds: Each table's place among the variants, of shape (tables,).
        on_fault: What the referees of the games that begin from now on do about a fault.
        referees: By table, the referee of the game in play, where that game needs one.
        may_repeat_deals: Whether two tables may hold the same deal. An owner that rules this out
            clears the flag, which saves a search before each batched call.
    """

    def __init__(
        self,
        count: int,
        variants: Sequence[tuple[Rules, int]],
        on_fault: FaultHandler,
        *,
        has_learner: bool,
        threads: int = 1,
    ) -> None:
        self._variants = variants
        self.on_fault = on_fault
        self._threads = threads
        most_players = max(players for _, players in variants)
        self._agents_per_table = most_players - 1 if has_learner else most_players
        first_rules, _ = variants[0]
        rounds_kept = 0 if has_learner else len(first_rules.rounds)

        self.packed = np.concatenate([packed_rules(*variant) for variant in variants], dtype=RULES)
        self.kinds = np.arange(count) % len(variants)
        self.records = np.zeros(count, TABLE)
        self.players = np.zeros((count, most_players), PLAYER)
        self.rounds = np.zeros((count, rounds_kept), loop.ROUND)
        self.statuses = np.zeros(count, loop.STATUS)
        self.statuses["variant"] = self.kinds
        self.statuses["learner_seat"] = NOBODY
        self.statuses["is_timed"] = not has_learner
        self._log = np.zeros((count, _FIRST_LOG_ROOM), np.uint8)

        self.referees: dict[int, Referee] = {}
        self.may_repeat_deals = True
        self._games: dict[int, Game] = {}  # by table, those that someone has needed
        self._roster = Roster([], first_rules)
        self._seats: list[Seat] = []  # by place in the roster
        self._compiled: list[CompiledAgent] = []
        self._batched: dict[int, TableNumbers] = {}  # by place in the roster
        self._refereed: set[int] = set()  # places in the roster
        # A seat that a bot has forfeited gets this place, so that the loop pauses for the referee.
        self._stand_in_place = self._roster.add_empty_place()
        self._seats.append(stand_in())

    def __getstate__(self) -> dict[str, Any]:
        """Leave out `_state`, whose roster holds addresses that mean nothing to a copy."""
        return {name: value for name, value in vars(self).items() if name != "_state"}

    @property
    def state(self) -> loop.State:
        """The arrays that the compiled loop takes. Read them anew for each call of the loop.

        The loop cannot say whom it moved for, so a reading counts as a call of each compiled agent.
        """
        if call_tally.is_counting():
            for agent in self._compiled:
                agent.note_call()
        return self._state

    @functools.cached_property
    def _state(self) -> loop.State:
        """The arrays that the compiled loop takes, in the loop's order."""
        return (
            self.records,
            self.statuses,
            self.players,
            self.packed,
            self._roster.rows,
            self._log,
            self.rounds,
        )

    @property
    def has_games(self) -> bool:
        """Whether any table has a `Game` or may need one. If not, `begin_games` can be skipped."""
        return bool(self._games or self._refereed)

    def add_seat(self, seat: Seat, rules: Rules, *, in_batches: bool) -> int:
        """Let an agent play at these tables. Add all the seats before dealing any game.

        Args:
            seat: The agent's seat. Unless it is compiled or asked in batches, it must play at only
                one table at a time.
            rules: The rules that the agent will play by.
            in_batches: Whether to ask a batched agent for all its tables in one call. If not, a
                referee asks it for one move at a time.

        Returns:
            The agent's place in the roster, for `players["agent"]`.
        """
        self._seats.append(seat)
        if seat.is_compiled:
            self._compiled.append(seat.agent)
            return self._roster.add(seat.agent, rules)
        place = self._roster.add_empty_place()
        if in_batches and seat.is_batched:
            numbers_needed = len(self.records) * self._agents_per_table
            self._batched[place] = TableNumbers(seat.users_object, numbers_needed)
        else:
            self._refereed.add(place)
        return place

    def begin_games(self, rows: Sequence[int]) -> None:
        """Note that new games have been dealt at the tables `rows`, and give them their referees.

        A table gets a referee only if an agent there needs views. The referee resets those agents.
        """
        for row in rows:
            self.forget_game(row)
            _, players = self._variant_of(row)
            places = self.players["agent"][row, :players].tolist()
            seats = {
                number: self._seats[place]
                for number, place in enumerate(places)
                if place in self._refereed
            }
            if seats:
                self._add_referee(row, seats)

    def forget_game(self, row: int) -> None:
        """Drop the `Game` and the referee of table `row`, if it has them."""
        self._games.pop(row, None)
        self.referees.pop(row, None)

    def paused(self, rows: np.ndarray) -> np.ndarray:
        """Return those of the tables `rows` that are neither finished nor at a learner's turn."""
        return rows[self.statuses["waiting"][rows] > loop.FINISHED]

    def run_loop(self, rows: np.ndarray, actions: np.ndarray = _NO_ACTIONS) -> None:
        """Let the compiled agents at some tables move, until each table pauses or ends.

        Args:
            rows: The tables' numbers.
            actions: An action for the mover at each of those tables, to be played first.
        """
        run_in_slices(loop.play_tables, len(rows), self._threads, rows, actions, self.state)

    def play(self, rows: np.ndarray) -> None:
        """Answer the pauses of the tables `rows`, until each is finished or at a learner's turn.

        Raises:
            IllegalMove: If an agent in this process chooses an illegal action.
            FailedCall: If an outside bot fails in a batched call.
        """
        waiting = self.statuses["waiting"]
        while len(rows):
            for place in self._batched:
                asked = rows[waiting[rows] == place]
                if len(asked):
                    self._ask_batched(place, asked)
            if self.referees:
                for row in rows.tolist():
                    if row in self.referees:
                        self.play_table(row)
            rows = self.paused(rows)
            if len(rows):
                self._clear_obstacles(rows)

    def play_table(self, row: int) -> None:
        """Answer the pauses of table `row` alone, which is quicker than `play` for one table.

        It returns when the table is finished, or waits for a learner or for a batched call.

        Raises:
            IllegalMove: If an agent in this process chooses an illegal action.
        """
        waiting = self._waiting_at(row)
        try:
            while waiting > loop.FINISHED and waiting not in self._batched:
                if waiting == loop.LOG_FULL:
                    self._continue_with_longer_log(np.array([row]))
                    waiting = self._waiting_at(row)
                elif waiting == loop.REFUSED:
                    self._rule_on_illegal_action(row)
                    waiting = self._ask_referee(row)
                else:
                    waiting = self._ask_referee(row)
        except IllegalMove as error:
            error.table = row
            raise

    def tell_listeners(self) -> None:
        """Tell the listeners of any rounds that have ended since their tables last paused."""
        for row, referee in self.referees.items():
            if referee.has_listeners:
                self.game(row)

    def game(self, row: int) -> Game:
        """Return the game at table `row`, brought up to date from the table's log.

        The game is built when it is first wanted, and is the same object until the next deal. Its
        referee, if it has one, tells the listeners of the rounds that end on the way.
        """
        if row not in self._games:
            self._games[row] = self._game_as_dealt(row)
        game = self._games[row]
        apply = self.referees[row].apply if row in self.referees else game.apply
        for action in self.actions(row, start=len(game._actions)):
            apply(action)
        return game

    def was_moved_by_others(self, row: int) -> bool:
        """Say whether the `Game` of table `row` has actions that the table itself never played."""
        return len(self._games[row]._actions) > self.statuses["logged"][row]

    def actions(self, row: int, start: int = 0) -> bytes:
        """Return the actions of the game at table `row`, without the first `start` of them."""
        logged = self.statuses["logged"][row]
        return self._log[row, start:logged].tobytes()

    def all_actions(self) -> list[bytes]:
        """Return the actions of the game at every table."""
        lengths = self.statuses["logged"].tolist()
        return [self._log[row, :length].tobytes() for row, length in enumerate(lengths)]

    def why_illegal(self, row: int, action: int) -> str:
        """Say why an action, which may be any integer, is illegal at table `row`."""
        rules, _ = self._variant_of(row)
        try:
            checked_action(action)
        except IllegalAction as error:
            return str(error)
        return why_illegal(self.records[row], action, rules.declare == "manual")

    def _variant_of(self, row: int) -> tuple[Rules, int]:
        """Return the rules and the number of players at table `row`."""
        return self._variants[row % len(self._variants)]

    def _waiting_at(self, row: int) -> int:
        """Return what table `row` waits for: a place in the roster, or a constant of the loop."""
        return int(self.statuses["waiting"][row])

    def _game_as_dealt(self, row: int) -> Game:
        """Build the game of table `row` as it stood before its first move."""
        rules, players = self._variant_of(row)
        unsigned_seed = int(self.records["seed"][row]) % 2**64
        return Game(rules, players, unsigned_seed)

    def _add_referee(self, row: int, seats: dict[int, Seat]) -> None:
        """Give the game at table `row` a referee, who will ask these seats for their moves."""
        game = self._game_as_dealt(row)
        agent_seeds = self.players["seed"][row].tolist()
        self._games[row] = game
        self.referees[row] = Referee(game, seats, agent_seeds, self.on_fault)

    def _ask_referee(self, row: int) -> int:
        """Let the referee of table `row` play its seats, and the loop play on from there.

        Returns:
            What the table then waits for.
        """
        game = self.game(row)
        self.referees[row].play_own_seats()
        self._make_room(len(game._actions))
        return loop.follow_game(row, game._actions, self.state)

    def _ask_batched(self, place: int, rows: np.ndarray) -> None:
        """Ask the batched agent at this place in the roster to move at `rows`, and play on."""
        if self.may_repeat_deals:
            rows = self._one_table_of_each_deal(rows)
        seat = self._seats[place]
        rules, _ = self._variants[0]
        movers = np.empty(len(rows), np.int64)
        masks = np.empty((len(rows), rules.action_count), np.int8)
        loop.write_movers(rows, movers, masks, self.state)
        observations = seat.agent.encoding._write_rows(
            self.records, rows, movers, self.packed, self.kinds[rows]
        )
        reply = seat.move_at_tables(observations, masks, self._describe_rows(place, rows, movers))
        self.statuses["nanoseconds"][rows, movers] += reply.nanoseconds // len(rows)
        self.run_loop(rows, reply.actions)

    def _one_table_of_each_deal(self, rows: np.ndarray) -> np.ndarray:
        """Leave out each table that repeats an earlier one's deal, as it would show that stock."""
        _, first_places = np.unique(self.records["seed"][rows], return_index=True)
        if len(first_places) == len(rows):
            return rows
        return rows[np.sort(first_places)]

    def _describe_rows(self, place: int, rows: np.ndarray, movers: np.ndarray) -> np.ndarray:
        """Build the `rows` argument of `act_batch`, which gives each seat a number of its own.

        Args:
            place: The batched agent's place in the roster.
            rows: The tables at which the agent is to move.
            movers: The agent's seat at each of those tables.
        """
        # Counted from the learner's left, or from seat 0 where the learner's seat is NOBODY.
        from_the_left = movers - self.statuses["learner_seat"][rows] - 1
        positions = from_the_left % self.players.shape[1]
        described = np.zeros(len(rows), ROWS)
        described["table"] = self._batched[place].first + rows * self._agents_per_table + positions
        described["new_game"] = self.players["moves"][rows, movers] == 0
        described["seed"] = self.players["seed"][rows, movers]
        mark_new_rounds(described, self.records, rows)
        return described

    def _clear_obstacles(self, rows: np.ndarray) -> None:
        """Get those of the tables `rows` going again that have a full log or a refused action."""
        waiting = self.statuses["waiting"][rows]
        full = rows[waiting == loop.LOG_FULL]
        if len(full):
            self._continue_with_longer_log(full)
        for row in rows[waiting == loop.REFUSED].tolist():
            self.play_table(row)

    def _rule_on_illegal_action(self, row: int) -> None:
        """Make the bot whose action the loop refused at table `row` forfeit that game.

        Raises:
            IllegalMove: If the mover is no outside bot, and so cannot forfeit.
        """
        number = int(self.records["seat"][row])
        seat = self._seats[self.players["agent"][row, number]]
        action = int(self.statuses["refused_action"][row])
        error = seat.illegal_move(number, self.why_illegal(row, action))
        if not isinstance(error, BotFault):
            raise error
        if row not in self.referees:
            self._add_referee(row, seats={})
        self.game(row)  # so that the fault is recorded at the right move
        self.referees[row].forfeit(number, error)
        self.players["agent"][row, number] = self._stand_in_place

    def _continue_with_longer_log(self, rows: np.ndarray) -> None:
        """Play on at the tables `rows`, which the loop paused because their logs were full."""
        longest = int(self.statuses["logged"][rows].max())
        self._make_room(longest + 1)
        self.run_loop(rows)

    def _make_room(self, actions: int) -> None:
        """Lengthen every table's log until it can hold this many actions."""
        while self._log.shape[1] < actions:
            self._log = np.hstack([self._log, np.zeros_like(self._log)])
            vars(self).pop("_state", None)
