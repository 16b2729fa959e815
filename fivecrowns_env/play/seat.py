"""One interface to every kind of agent. Nothing else that plays games asks what an agent is."""

from collections.abc import Sequence
from time import perf_counter_ns
from typing import Any, NamedTuple

import numpy as np

from fivecrowns_env.agents.base import Agent, ManagedAgent, reset_agent
from fivecrowns_env.agents.batched import is_batched, users_object
from fivecrowns_env.agents.compiled import is_compiled
from fivecrowns_env.agents.listening import Ending, listens, tell
from fivecrowns_env.agents.outside import bot_clock
from fivecrowns_env.agents.outside.bots.process_bot import ProcessBot
from fivecrowns_env.agents.outside.faults import BotFault, FaultKind, raise_if_shortage
from fivecrowns_env.agents.outside.outside_bot import OutsideBot, PeakUsage
from fivecrowns_env.agents.outside.startup import start_again
from fivecrowns_env.errors import AgentError, IllegalAction
from fivecrowns_env.game import Game


class IllegalMove(AgentError):
    """An agent in this process chose an illegal action. That stops the play, and is no fault.

    Attributes:
        name: The agent's name.
        seat: The number of the agent's seat.
        cause: Why the action is illegal.
        table: The number of the table, which `Tables` fills in.
    """

    def __init__(self, name: str, seat: int, cause: str) -> None:
        super().__init__(name, seat, cause)
        self.name = name
        self.seat = seat
        self.cause = cause
        self.table = 0

    def __str__(self) -> str:
        return f"{self.name} made an illegal move: {self.cause}"


class FailedCall(Exception):
    """An outside bot's `act_batch` failed, and we cannot tell which of its games was the cause.

    Attributes:
        seat: The bot's seat.
        cause: What went wrong.
    """

    def __init__(self, seat: "Seat", cause: str) -> None:
        super().__init__(cause)
        self.seat = seat
        self.cause = cause


class BatchReply(NamedTuple):
    """A batched agent's moves at many tables.

    Attributes:
        actions: An int64 action for each table, which need not be legal.
        nanoseconds: The time that the whole call took.
    """

    actions: np.ndarray
    nanoseconds: int


class Seat:
    """An agent as those who run a game see it. Make one with `seat_for`.

    This base class holds an agent in our own process, so whatever the agent raises reaches the
    caller, and the methods that start and stop a bot do nothing.

    Attributes:
        agent: The agent.
        name: The agent's name, for messages.
        is_compiled: Whether the compiled loop can move for the agent.
        can_fault: Whether the agent is an outside bot, whose failures raise `BotFault`.
        has_process: Whether the agent runs in a process that we start.
        game_number: The number or name of the game in play, for a bot's log, if it has one.
    """

    is_compiled = False
    can_fault = False
    has_process = False
    game_number: int | str | None = None

    def __init__(self, agent: Any, name: str) -> None:
        self.agent = agent
        self.name = name

    @property
    def listens(self) -> bool:
        """Whether the agent wants to hear how each round and game ended."""
        return listens(self.agent)

    @property
    def is_batched(self) -> bool:
        """Whether the agent can move at many tables in one call of `move_at_tables`."""
        return is_batched(self.agent)

    @property
    def serves_many_tables(self) -> bool:
        """Whether the agent can play several games at once, being compiled or batched."""
        return self.is_compiled or self.is_batched

    @property
    def users_object(self) -> Any:
        """The object that the user gave, without our wrapper. Several seats may share it."""
        return users_object(self.agent)

    @property
    def startup_seconds(self) -> float:
        """All the time that the agent has spent on starting, which no move is charged with."""
        return 0.0

    def reset(self, seed: int) -> None:
        """Tell the agent that a new game begins, in which its randomness comes from `seed`."""
        reset_agent(self.agent, seed)

    def move(self, game: Game) -> int:
        """Ask the agent for one move, and play the move.

        Args:
            game: A game in which it is this seat's turn. The agent gets only the mover's view.

        Returns:
            The nanoseconds that the agent took.

        Raises:
            IllegalMove: If an agent in this process chooses an illegal action.
            BotFault: If an outside bot fails in any way. The game is then unchanged.
        """
        view = game.view()
        began = perf_counter_ns()
        action = self.agent.act(view)
        took = perf_counter_ns() - began
        self._apply(game, action)
        return took

    def move_at_tables(
        self, observations: np.ndarray, masks: np.ndarray, rows: np.ndarray
    ) -> BatchReply:
        """Ask a batched agent for its moves at many tables.

        Args:
            observations: What the agent sees, in its own encoding, of shape (tables, slots).
            masks: The legal actions, of shape (tables, actions).
            rows: A `batched.ROWS` record for each table.

        Returns:
            The actions, which have been neither checked nor played, and the time that they took.

        Raises:
            FailedCall: If an outside bot fails.
        """
        began = perf_counter_ns()
        actions = self.agent.act_rows(observations, masks, rows)
        return BatchReply(actions, perf_counter_ns() - began)

    def hear(self, ending: Ending, *, is_last: bool) -> None:
        """Tell a listening agent how a round ended.

        Args:
            ending: How the round ended.
            is_last: Whether the game ended too, of which the agent is then told as well.

        Raises:
            BotFault: If an outside bot fails while it listens.
        """
        tell(self.agent, "round_over", ending)
        if is_last:
            tell(self.agent, "game_over", ending)

    def illegal_move(self, seat_number: int, cause: str) -> AgentError:
        """Return the error for this agent's illegal action, which is a `BotFault` for a bot.

        Args:
            seat_number: Where the agent sits in the game.
            cause: Why the action is illegal.
        """
        return IllegalMove(self.name, seat_number, cause)

    def start(self) -> bool:
        """Make an outside bot ready to play, unless it is ready already.

        Returns:
            Whether the bot is a server that was down, and had to be waited for.

        Raises:
            BotLost: If the bot no longer starts.
        """
        return False

    def prepare(self, seeds: Sequence[int]) -> None:
        """Start an outside bot for some games, in a process that has seen none of their cards.

        Args:
            seeds: The seeds of the games. The bot is not given them.

        Raises:
            BotLost: If the bot no longer starts.
        """

    def note(self, text: str) -> None:
        """Add a remark of ours to an outside bot's log."""

    def take_log(self) -> str:
        """Return what an outside bot's log has gained since the last call."""
        return ""

    def peak_usage_so_far(self) -> PeakUsage:
        """Return the most time and memory that an outside bot has used so far."""
        return PeakUsage()

    def take_traceback(self) -> str:
        """Return the traceback of an outside bot's crash, if it had one since the last call."""
        return ""

    def agents_used(self) -> frozenset[str]:
        """Name the built-in agent that this is, or those that a bot has called for its moves."""
        if isinstance(self.agent, ManagedAgent) and self.agent.built_in_name is not None:
            return frozenset([self.agent.built_in_name])
        return frozenset()

    def close(self) -> None:
        """Stop an outside bot, until the next `start`. An agent in this process is left alone."""

    def _apply(self, game: Game, action: int) -> None:
        """Play the agent's action, or raise the error that an illegal one is for this agent."""
        try:
            game.apply(action)
        except IllegalAction as error:
            raise self.illegal_move(game.player, str(error)) from None


class _CompiledSeat(Seat):
    """A compiled agent. The loop usually moves for it, but a referee may ask it too."""

    is_compiled = True

    def move(self, game: Game) -> int:
        """Play one move, chosen straight from the table, and return the nanoseconds it took."""
        began = perf_counter_ns()
        action = self.agent.choose(game.rules, game._table, game._packed)
        took = perf_counter_ns() - began
        self._apply(game, action)
        return took


class _OutsideSeat(Seat):
    """An outside bot, which plays against the bots' clock, and whose failures are faults."""

    can_fault = True

    def __init__(self, agent: OutsideBot, name: str) -> None:
        super().__init__(agent, name)
        self.has_process = isinstance(agent, ProcessBot)
        self._is_started = False
        self._seeds_seen: set[int] = set()  # of the games that the bot's process has been in

    @property
    def startup_seconds(self) -> float:
        """All the time that the bot has spent on starting, which no move is charged with."""
        return self.agent.startup_nanoseconds / 1e9

    def move(self, game: Game) -> int:
        """Play the bot's move and return the nanoseconds that it took, or raise `BotFault`."""
        bot = self.agent
        if self.game_number is not None:
            bot.place = (self.game_number, len(game._actions) + 1)
        view = game.view()
        began = self._clock()
        try:
            action = bot.act(view)
        except Exception as error:
            raise_if_shortage(error)
            raise
        took = self._clock() - began
        bot.catch_up()
        if took > bot.demands.move_seconds * 1e9:
            bot.demands.move_seconds = took / 1e9
        self._apply(game, action)
        return took

    def move_at_tables(
        self, observations: np.ndarray, masks: np.ndarray, rows: np.ndarray
    ) -> BatchReply:
        """Ask the bot for a move for each row of the arrays, or raise `FailedCall` if it fails."""
        began = self._clock()
        try:
            actions = self.agent.act_rows(observations, masks, rows)
        except BotFault as fault:
            cause = f"a call with {len(rows)} rows failed ({fault})"
            self.note(f"\n[{cause}, so its games are played again one at a time]\n")
            raise FailedCall(self, cause) from None
        return BatchReply(actions, self._clock() - began)

    def illegal_move(self, seat_number: int, cause: str) -> AgentError:
        """Return the fault for the bot's illegal action, with `cause` as the reason."""
        return BotFault(FaultKind.ILLEGAL_MOVE, cause)

    def start(self) -> bool:
        """Start the bot if it is stopped, and say whether it is a server that was down."""
        if self._is_started:
            return False
        self.agent.place = None
        had_to_wait = start_again(self.name, self.agent)
        self._is_started = True
        return had_to_wait and not self.has_process

    def prepare(self, seeds: Sequence[int]) -> None:
        """Start the bot for the games with these seeds, anew if its process has seen any."""
        if self.has_process and not self._seeds_seen.isdisjoint(seeds):
            self.close()
        self.start()
        self._seeds_seen.update(seeds)

    def note(self, text: str) -> None:
        """Add a remark of ours to the bot's log."""
        self.agent.note(text)

    def take_log(self) -> str:
        """Return what the bot's log has gained since the last call."""
        return self.agent.take_log()

    def peak_usage_so_far(self) -> PeakUsage:
        """Return the most time and memory that the bot has used so far."""
        return self.agent.peak_usage_so_far()

    def take_traceback(self) -> str:
        """Return the traceback of the bot's crash, if it had one since the last call."""
        traceback = self.agent.last_traceback
        self.agent.last_traceback = ""
        return traceback

    def agents_used(self) -> frozenset[str]:
        """Name the built-in agents and shipped networks that the bot has called for its moves."""
        return self.agent.agents_used()

    def close(self) -> None:
        """Stop the bot. Its next process will have seen no game."""
        self._is_started = False
        self._seeds_seen = set()
        self.agent.close()

    def _clock(self) -> int:
        """Read the bot's clock in nanoseconds. It stands still while the bot starts or compiles."""
        return bot_clock.nanoseconds() - self.agent.startup_nanoseconds


def seat_for(agent: Agent, name: str) -> Seat:
    """Make the seat that suits an agent's kind.

    Args:
        agent: Any agent, as `as_agent` returns it.
        name: What messages call the agent.

    Returns:
        The seat. An outside bot is not started yet.
    """
    if isinstance(agent, OutsideBot):
        return _OutsideSeat(agent, name)
    # The compiled loop does not stop when a round ends, so a listener moves from Python.
    if is_compiled(agent) and not listens(agent):
        return _CompiledSeat(agent, name)
    return Seat(agent, name)
