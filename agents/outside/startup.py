"""Start bots, and say why one cannot start. Failing to start is never a fault in a game."""

import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from typing import NamedTuple

from fivecrowns_env._util.names import safe_text
from fivecrowns_env.agents.outside.bots.class_bot import ClassBot
from fivecrowns_env.agents.outside.bots.process_bot import ProcessBot
from fivecrowns_env.agents.outside.diagnosis import (
    UNDIAGNOSED,
    CannotMakeAgent,
    Diagnosis,
    Reason,
    diagnose,
    diagnose_output,
)
from fivecrowns_env.agents.outside.faults import (
    BotFault,
    BotLost,
    FaultKind,
    HarnessError,
    raise_if_shortage,
    shortages_as_ours,
)
from fivecrowns_env.agents.outside.outside_bot import OutsideBot

_STARTS_PER_CORE = 8  # within one start-up limit, when none of them finishes
_RETRY_SECONDS = 0.5
_MOST_CELLS_NAMED = 10


class Refusal(NamedTuple):
    """Why an agent cannot start.

    Attributes:
        name: The agent's name in the run.
        cause: What happened.
        cure: Advice for the user, which is empty where the cause says it all.
        workers: The Dask workers that the agent failed on, which is none on this machine.
        diagnosis: The reason, as data.
    """

    name: str
    cause: str
    cure: str = ""
    workers: tuple[str, ...] = ()
    diagnosis: Diagnosis = UNDIAGNOSED

    @classmethod
    def from_error(cls, name: str, error: Exception) -> "Refusal":
        """Describe an error that kept an agent from being made.

        Args:
            name: The agent's name in the run.
            error: What was raised.

        Returns:
            The refusal, with the cure that the error's reason calls for.

        Raises:
            HarnessError: If the error is the machine's, so that no agent may be refused for it.
        """
        if isinstance(error, HarnessError):
            raise error
        raise_if_shortage(error)
        cause = error.detail if isinstance(error, CannotMakeAgent) else str(error)
        diagnosis = diagnose(error)
        return cls(name, cause, diagnosis.cure, diagnosis=diagnosis)

    def _on_workers(self) -> str:
        """Return the Dask workers in brackets, or an empty string if there are none."""
        if not self.workers:
            return ""
        return f" (on {', '.join(self.workers)})"

    def reason(self) -> str:
        """Return the cause and the cure on one line, without the agent's name."""
        return f"{self.cause.rstrip('.')}{self._on_workers()}. {self.cure}".strip()

    def __str__(self) -> str:
        """Return the name and the cause, with any cure indented on a second line."""
        # A bot's own words must not steer the terminal.
        text = safe_text(f"{self.name}{self._on_workers()}: {self.cause}")
        if self.cure:
            text += f"\n    {safe_text(self.cure)}"
        return text


def _general_reason(bot: OutsideBot, kind: FaultKind) -> Reason:
    """Say which sort of bot failed to start and whether it timed out, when no more is known."""
    if kind is FaultKind.OVER_LIMIT:
        return Reason.UNKNOWN  # the fault names the limit, so it needs no advice
    timed_out = kind is FaultKind.TIMEOUT
    if isinstance(bot, ClassBot):
        return Reason.CLASS_TOO_SLOW if timed_out else Reason.CLASS_FAILED
    if isinstance(bot, ProcessBot):
        return Reason.PROGRAM_TOO_SLOW if timed_out else Reason.PROGRAM_FAILED
    return Reason.SERVER_TOO_SLOW if timed_out else Reason.SERVER_FAILED


def _refusal_for(name: str, bot: OutsideBot, fault: BotFault) -> Refusal:
    """Describe a bot's fault at start-up, with the most exact cure that the evidence allows."""
    cause = fault.detail
    diagnosis = fault.diagnosis
    printed = bot.last_words()
    if printed and fault.kind is not FaultKind.CRASH:  # a crash names its own cause
        cause += f", after printing: {printed}"
        if diagnosis == UNDIAGNOSED:
            diagnosis = diagnose_output(printed)
    if isinstance(bot, ClassBot):  # the class may lie in a notebook's cell that is left out
        for cell in bot.left_out_cells[:_MOST_CELLS_NAMED]:
            cause = f"{cause.rstrip('.')}. {cell}"
    if not diagnosis.cure:
        diagnosis = Diagnosis(_general_reason(bot, fault.kind))
    return Refusal(name, cause, diagnosis.cure, diagnosis=diagnosis)


def _try_start(name: str, bot: OutsideBot) -> Refusal | None:
    """Start a bot, and return why it failed, or None if it started."""
    try:
        with shortages_as_ours():
            bot.start()
    except BotFault as fault:
        return _refusal_for(name, bot, fault)
    return None


def _try_in_thread(name: str, bot: OutsideBot) -> Future[Refusal | None]:
    """Start and stop a bot in a new thread. The future gives its refusal, or None if it started."""
    outcome: Future[Refusal | None] = Future()

    def start_and_stop() -> None:
        """Try the bot, and put the result or the error into `outcome`."""
        try:
            with bot:
                refusal = _try_start(name, bot)
        except BaseException as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(refusal)

    with shortages_as_ours():
        # A daemon, unlike an executor's threads, so that Ctrl-C does not wait for it.
        threading.Thread(target=start_and_stop, daemon=True).start()
    return outcome


def try_together(bots: Mapping[str, OutsideBot], cores: int) -> list[Refusal]:
    """Start and stop every bot, to find those that cannot start.

    The starts overlap, so that silent bots share their wait. Beyond one for each core they are
    staggered, so that a crowd of busy bots does not make each other late.

    Args:
        bots: The bots by name, not yet started.
        cores: How many bots may start at once without waiting.

    Returns:
        A refusal for each bot that failed, in the order of `bots`.

    Raises:
        HarnessError: If the machine kept a bot from starting.
    """
    free_cores = threading.Semaphore(cores)
    outcomes = []
    for name, bot in bots.items():
        patience = bot.limits.startup_seconds / (_STARTS_PER_CORE * cores)
        holds_core = free_cores.acquire(timeout=patience)
        outcome = _try_in_thread(name, bot)
        if holds_core:
            outcome.add_done_callback(lambda _: free_cores.release())
        outcomes.append(outcome)
    for outcome in outcomes:
        outcome.exception()  # wait, so that every bot has stopped before any error is raised
    results = [outcome.result() for outcome in outcomes]
    return [refusal for refusal in results if refusal is not None]


def start_again(name: str, bot: OutsideBot) -> bool:
    """Start a bot that has started before in this run.

    A process gets a second try, and a web server gets the start-up limit to come back in.

    Args:
        name: The bot's name in the run.
        bot: The bot to start.

    Returns:
        Whether the first try failed, so that the bot had to be waited for.

    Raises:
        BotLost: If the bot no longer starts.
        HarnessError: If the machine kept the bot from starting.
    """
    deadline = time.monotonic() + bot.limits.startup_seconds
    if _try_start(name, bot) is None:
        return False
    while True:
        time.sleep(_RETRY_SECONDS)
        refusal = _try_start(name, bot)
        if refusal is None:
            return True
        if isinstance(bot, ProcessBot) or time.monotonic() > deadline:
            cause = " ".join(safe_text(refusal.cause).split())
            raise BotLost(
                f"an agent no longer starts:\n  {refusal}", name, f"it no longer starts: {cause}"
            )
