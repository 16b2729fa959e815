"""Start bots, and say why one cannot start. Failing to start is never a fault in a game."""

import re
import threading
import time
from collections.abc import Mapping
from typing import NamedTuple

from fivecrowns_env._util.names import safe_text
from fivecrowns_env.agents.outside.bots.class_bot import ClassBot
from fivecrowns_env.agents.outside.bots.program import ProcessBot
from fivecrowns_env.agents.outside.faults import (
    BotFault,
    BotLost,
    OutsideBot,
    shortages_as_ours,
)

_STARTS_PER_CORE = 8  # within one start-up limit, when none of them finishes
_RETRY_SECONDS = 0.5
_IF_SLOW = "If it is only slow, raise --startup-seconds, where the command takes it."


class Refusal(NamedTuple):
    """An agent that cannot start."""

    name: str
    cause: str
    cure: str = ""  # empty where the cause says it all
    workers: tuple[str, ...] = ()  # the Dask workers that it failed on

    def _place(self) -> str:
        return f" (on {', '.join(self.workers)})" if self.workers else ""

    def reason(self) -> str:
        """The cause and the cure, on one line."""
        return f"{self.cause.rstrip('.')}{self._place()}. {self.cure}".strip()

    def __str__(self) -> str:
        lines = f"{self.name}{self._place()}: {self.cause}", self.cure
        # A bot's own words must not steer the terminal.
        return "\n    ".join(map(safe_text, filter(None, lines)))


def likely_cure(cause: str) -> str:
    """What the words of a failure suggest, for an agent of any kind."""
    if missing := re.search(r"No module named '([\w.]+)'", cause):
        return f"Put {missing[1]} beside the bot, or install it for the Python that runs the bot."
    if re.search("cannot find|No such file|no such program", cause):
        return "Check the path."
    if re.search("not executable|Exec format error", cause):
        return 'Make it executable, or name its interpreter, as in "cmd:python bot.py".'
    return ""


def _bot_cure(bot: OutsideBot, fault: BotFault) -> str:
    if fault.kind == "over limit":
        return ""
    if isinstance(bot, ClassBot):
        if fault.kind == "timeout":
            return f"Look for a loop or a wait in its imports and __init__. {_IF_SLOW}"
        return "Repeat the failure in Python, with make_agent and this spec."
    if isinstance(bot, ProcessBot):
        greeting = 'It must answer the first line with {"protocol": 1}'
        if fault.kind == "timeout":
            return f"{greeting}, end the line and flush its output. {_IF_SLOW}"
        return f"{greeting}, and go on reading. Run the command yourself to see it fail."
    if fault.kind == "timeout":
        return f"Check the URL's host and port. {_IF_SLOW}"
    return "Check that the server is running, and the URL's scheme, host, port and path."


def _try_start(name: str, bot: OutsideBot) -> Refusal | None:
    try:
        with shortages_as_ours():
            bot.start()
    except BotFault as fault:
        cause = fault.cause.removeprefix("at start-up: ")
        if fault.kind != "crash" and (printed := bot.last_words()):
            cause += f", after printing: {printed}"
        return Refusal(name, cause, likely_cure(cause) or _bot_cure(bot, fault))
    return None


def try_together(bots: Mapping[str, OutsideBot], cores: int) -> list[Refusal]:
    """Start and stop each name's bot, and return those that failed.

    Starts overlap, so that silent bots share their wait. Beyond one for each core they are
    staggered, so that a crowd of busy ones does not make each other late.
    """
    free_cores = threading.Semaphore(cores)
    outcomes: dict[str, Refusal | Exception | None] = {}

    def attempt(name: str, holds_core: bool) -> None:
        try:
            with bots[name] as bot:
                outcomes[name] = _try_start(name, bot)
        except Exception as error:
            outcomes[name] = error
        if holds_core:
            free_cores.release()

    threads = []  # daemons, unlike an executor's, so that Ctrl-C waits for none
    for name, bot in bots.items():
        patience = bot.limits.startup_seconds / (_STARTS_PER_CORE * cores)
        arguments = name, free_cores.acquire(timeout=patience)
        threads.append(threading.Thread(target=attempt, args=arguments, daemon=True))
        with shortages_as_ours():
            threads[-1].start()
    for thread in threads:
        thread.join()
    for outcome in outcomes.values():
        if isinstance(outcome, Exception):
            raise outcome
    return [outcome for name in bots if isinstance(outcome := outcomes[name], Refusal)]


def start_again(name: str, bot: OutsideBot) -> bool:
    """Start a bot that has passed the check, and say whether it had to be waited for.

    A process gets a second try, and a server gets the start-up limit to come back in.
    """
    deadline, retried = time.monotonic() + bot.limits.startup_seconds, False
    while refusal := _try_start(name, bot):
        if retried and (isinstance(bot, ProcessBot) or time.monotonic() > deadline):
            raise BotLost(f"an agent no longer starts:\n  {refusal}", name)
        retried = True
        time.sleep(_RETRY_SECONDS)
    return retried
