"""One interface to every kind of agent, for whoever runs a game."""

from collections.abc import Sequence
from time import perf_counter_ns
from typing import Any

from fivecrowns_env.agents.base import Agent, reset_agent
from fivecrowns_env.agents.batched import is_batched
from fivecrowns_env.agents.compiled import is_compiled
from fivecrowns_env.agents.listening import listens
from fivecrowns_env.agents.outside import bot_clock
from fivecrowns_env.agents.outside.bots.program import ProcessBot
from fivecrowns_env.agents.outside.faults import BotFault, Demands, OutsideBot, raise_if_shortage
from fivecrowns_env.agents.outside.startup import start_again
from fivecrowns_env.errors import AgentError, IllegalAction
from fivecrowns_env.game import Game


class Seat:
    """An agent in this process. It is not guarded, so whatever it raises reaches the caller."""

    is_compiled = has_process = False
    game_number: int | None = None  # of the game in play, for a bot's log

    def __init__(self, agent: Any, name: str) -> None:
        self.agent, self.name = agent, name

    @property
    def listens(self) -> bool:
        return listens(self.agent)

    @property
    def is_batched(self) -> bool:
        return is_batched(self.agent)

    @property
    def startup_seconds(self) -> float:
        """All the time that it has taken off the clock."""
        return 0.0

    def reset(self, seed: int) -> None:
        reset_agent(self.agent, seed)

    def move(self, game: Game) -> int:
        """Apply its move, and return the nanoseconds that it took on its own clock."""
        view, began = game.view(), perf_counter_ns()
        action = self.agent.act(view)
        took = perf_counter_ns() - began
        self._apply(game, action)
        return took

    def _apply(self, game: Game, action: int) -> None:
        try:
            game.apply(action)
        except IllegalAction as error:
            raise AgentError(f"{self.name} made an illegal move: {error}") from None

    def start(self) -> bool:
        """Make it ready to play, and say whether a server had to be waited for."""
        return False

    def prepare(self, seeds: Sequence[int]) -> None:
        """Start it for the games with these seeds, in a process that has seen none of them."""

    def note(self, text: str) -> None:
        """Add to its log."""

    def take_log(self) -> str:
        return ""

    def take_demands(self) -> Demands:
        return Demands()

    def close(self) -> None:
        """Stop whatever it runs. `start` brings it back."""


class _CompiledSeat(Seat):
    is_compiled = True

    def move(self, game: Game) -> int:
        began = perf_counter_ns()
        action = self.agent.choose(game.rules, game._table, game._packed)  # it needs no view
        took = perf_counter_ns() - began
        self._apply(game, action)
        return took


class _GuardedSeat(Seat):
    """An outside bot. Each of its failures raises `BotFault`."""

    def __init__(self, agent: OutsideBot, name: str) -> None:
        super().__init__(agent, name)
        self.has_process, self._is_started = isinstance(agent, ProcessBot), False
        self._seen: set[int] = set()  # the seeds of the games that its process has been in

    @property
    def startup_seconds(self) -> float:
        return self.agent.startup_nanoseconds / 1e9

    def move(self, game: Game) -> int:
        bot = self.agent
        if self.game_number is not None:
            bot.place = self.game_number, len(game._actions) + 1
        view, began = game.view(), bot_clock.nanoseconds() - bot.startup_nanoseconds
        try:
            action = bot.act(view)
        except Exception as error:
            raise_if_shortage(error)
            raise
        took = bot_clock.nanoseconds() - bot.startup_nanoseconds - began
        bot.catch_up()
        if took > bot.demands.move_seconds * 1e9:
            bot.demands.move_seconds = took / 1e9
        try:
            game.apply(action)
        except IllegalAction as error:
            raise BotFault("illegal move", str(error)) from None
        return took

    def start(self) -> bool:
        if not self._is_started:
            self.agent.place = None
        was_down = not self._is_started and start_again(self.name, self.agent)
        self._is_started = True
        return was_down and not self.has_process

    def prepare(self, seeds: Sequence[int]) -> None:
        if self.has_process and not self._seen.isdisjoint(seeds):
            self.close()
        self.start()
        self._seen.update(seeds)

    def note(self, text: str) -> None:
        self.agent.note(text)

    def take_log(self) -> str:
        return self.agent.take_log()

    def take_demands(self) -> Demands:
        return self.agent.take_demands()

    def close(self) -> None:
        self._is_started, self._seen = False, set()
        self.agent.close()


def seat_for(agent: Agent, name: str) -> Seat:
    if isinstance(agent, OutsideBot):
        return _GuardedSeat(agent, name)
    return (_CompiledSeat if is_compiled(agent) and not listens(agent) else Seat)(agent, name)
