"""Bots that run outside this process, and the ways that they fail."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from fivecrowns_env.agents.base import Agent, ManagedAgent
from fivecrowns_env.errors import AgentError, IllegalAction
from fivecrowns_env.view import View

MAX_REPLY_BYTES = 65_536
MAX_LOG_CHARACTERS = 200_000  # between two readings of the log


@dataclass(frozen=True)
class Limits:
    move_seconds: float = 5.0
    startup_seconds: float = 20.0


class BotFault(AgentError):
    """`kind` is crash, timeout, exit, flood, bad reply, illegal move or unreachable."""

    def __init__(self, kind: str, cause: str) -> None:
        super().__init__(kind, cause)
        self.kind, self.cause = kind, cause[:500].encode(errors="replace").decode()

    def __str__(self) -> str:
        return f"{self.kind}: {self.cause}"


def too_slow(seconds: float) -> BotFault:
    return BotFault("timeout", f"no reply within {seconds:g} s")


class OutsideBot(ManagedAgent):
    """An agent whose `act` raises `BotFault`, where another would crash or hang."""

    def __init__(self, limits: Limits | None) -> None:
        self.limits = limits or Limits()
        self.startup_nanoseconds = 0  # spent inside `act`, but off the move's clock
        self._log: list[str] = []
        self._logged = 0

    def note(self, text: str) -> None:
        if self._logged < MAX_LOG_CHARACTERS:
            self._logged += len(text)
            cut = "\n[further output was dropped]\n" * (self._logged >= MAX_LOG_CHARACTERS)
            self._log.append(text + cut)

    def take_log(self) -> str:
        """The bot's debugging text since the last call."""
        taken, self._log, self._logged = self._log, [], 0
        return "".join(taken)

    def close(self) -> None:
        """Stop the bot. It starts afresh on its next move."""

    @contextlib.contextmanager
    def closing_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()


def checked_move(agent: Agent, view: View) -> int:
    """The agent's action. An outside bot that fails to give a legal one raises `BotFault`."""
    action = agent.act(view)
    if isinstance(agent, OutsideBot) and action not in view.legal_actions:
        agent.close()
        try:
            view.sample().apply(action)  # for the engine's own words
        except IllegalAction as error:
            raise BotFault("illegal move", str(error)) from None
    return action
