"""Play one seat of a `Game`, move by move, at the least cost for each kind of agent."""

from collections.abc import Callable
from time import perf_counter_ns
from typing import Any

from fivecrowns_env.agents._core.players import choose_for_view
from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.compiled import Roster, is_compiled
from fivecrowns_env.agents.external.bot_clock import nanoseconds
from fivecrowns_env.agents.external.faults import BotFault, OutsideBot, raise_if_shortage
from fivecrowns_env.errors import AgentError, IllegalAction
from fivecrowns_env.game import Game

# Applies the agent's move, and returns the nanoseconds that it took on the agent's own clock.
Mover = Callable[[], int]


def mover_for(agent: Agent, game: Game, name: str) -> Mover:
    """An outside bot's failure raises `BotFault`, and another's illegal move `AgentError`."""
    if isinstance(agent, OutsideBot):
        return _outside_mover(agent, game)
    if is_compiled(agent):
        return _compiled_mover(agent, game, name)

    def move() -> int:
        view, began = game.view(), perf_counter_ns()
        action = agent.act(view)
        took = perf_counter_ns() - began
        _apply(game, action, name)
        return took

    return move


def _apply(game: Game, action: int, name: str) -> None:
    try:
        game.apply(action)
    except IllegalAction as error:
        raise AgentError(f"{name} made an illegal move: {error}") from None


def _compiled_mover(agent: Any, game: Game, name: str) -> Mover:
    """It needs no view, since it is given the whole table, as in a compiled loop."""
    roster = Roster([agent], game.rules)

    def move() -> int:
        began = perf_counter_ns()
        action = choose_for_view(agent._player, game._table, roster.rows, game._packed)
        took = perf_counter_ns() - began
        _apply(game, action, name)
        return took

    return move


def _outside_mover(bot: Any, game: Game) -> Mover:
    def move() -> int:
        view, began = game.view(), nanoseconds() - bot.startup_nanoseconds
        try:
            action = bot.act(view)
        except Exception as error:
            raise_if_shortage(error)
            raise
        took = nanoseconds() - bot.startup_nanoseconds - began
        try:
            game.apply(action)
        except IllegalAction as error:
            raise BotFault("illegal move", str(error)) from None
        return took

    return move
