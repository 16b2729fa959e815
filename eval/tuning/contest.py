"""Play several candidates against one opponent, all on the same deals."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fivecrowns_env._util.names import printable
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.errors import AgentError, FiveCrownsError
from fivecrowns_env.eval.runner.dispatch import find_refusals, play_deals
from fivecrowns_env.eval.runner.watcher import Watcher
from fivecrowns_env.eval.settings import TournamentSettings
from fivecrowns_env.eval.storage.outcomes import Played, margins


class Length(NamedTuple):
    """How long a contest lasts: `most` deals, or with `seconds` perhaps as few as `least`."""

    most: int
    least: int = 1
    seconds: float | None = None


Results = list[np.ndarray | str]  # for each candidate: its margin on each deal, or how it failed


class _Field(TournamentSettings):
    """Copies of the opponent fill all seats but one, and each later agent takes that in turn."""

    def lineups(self) -> list[tuple[int, ...]]:
        copies = self.players - 1
        return [(*range(copies), candidate) for candidate in range(copies, len(self.agents))]


class _Tally:
    """Hands out deals, and keeps the margins. A candidate gets no more after a fault."""

    def __init__(self, field: _Field, length: Length) -> None:
        count = len(field.lineups())
        self._field, self._length, self._deals = field, length, length.most
        self._margins = np.zeros((count, length.most))
        self._done, self._seconds = np.zeros(count), np.zeros(count)
        self._failures: dict[int, str] = {}
        self._began, self._timed = time.monotonic(), length.seconds is not None
        self._deadline: float | None = None

    def deals_due(self, lineup: int) -> Iterator[int]:
        for deal in range(self._length.most):
            if deal >= self._deals or lineup in self._failures:
                return
            yield deal

    def add(self, played: Played) -> None:
        lineup, outcomes, copies = played.lineup, played.outcomes, self._field.players - 1
        for fault in played.faults:
            failure = f"{fault.kind}: {fault.cause}"
            if fault.entrant < copies:
                opponent = without_passwords(self._field.specs()[0])
                raise AgentError(
                    printable(f"the opponent {opponent} faulted ({failure}), so margins over it ")
                    + "would mislead. Mend it, or choose another with --against."
                )
            self._failures.setdefault(lineup, failure)
        by_seat = margins(outcomes) - (0 if played.luck is None else played.luck["margin"])
        own = by_seat[outcomes["entrant"] >= copies].reshape(len(outcomes), -1)
        self._margins[lineup, played.deals] = own.mean(axis=1).round(9)  # so that twins tie
        self._done[lineup] += len(outcomes)
        self._seconds[lineup] += (1 + outcomes["nanoseconds"].sum()) / 1e9 + played.luck_seconds
        if self._timed and self._done.all():
            self._watch_clock()

    def _watch_clock(self) -> None:
        now, seconds = time.monotonic(), self._length.seconds or 0.0
        if self._deadline is None:  # a slow start is wasted unless some play follows it
            self._deadline = max(self._began + seconds, now + min(now - self._began, seconds))
        playing = [each for each in range(len(self._done)) if each not in self._failures]
        if now >= self._deadline and playing:
            # Those that are behind catch up to where the same work, evenly shared, would be.
            done = self._done[playing]
            level = int(np.average(done, weights=self._seconds[playing] / done))
            self._deals, self._timed = min(self._deals, max(self._length.least, level)), False

    def results(self) -> Results:
        return [self._failures.get(at, row[: self._deals]) for at, row in enumerate(self._margins)]


def play_contest(
    table: TournamentSettings,
    candidates: Sequence[str],
    against: str,
    length: Length,
    watcher: Watcher,
    count: Callable[[int], None],
) -> Results:
    """They share one run, because workers are slow to start. `count` is told of finished games."""
    if not candidates:
        return []
    agents = [against] * (table.players - 1) + list(candidates)
    # All stay running, so that they advance together and the clock can stop them at any time.
    field = _Field.model_validate(dict(table) | {"agents": agents, "live_bots": len(agents)})
    tally = _Tally(field, length)
    try:
        with contextlib.closing(play_deals(field, tally.deals_due, watcher)) as finished:
            for played in finished:
                count(played.outcomes.size)
                tally.add(played)
    except FiveCrownsError:
        count(0)  # which stops the run if a bot's file was edited
        # Checking beforehand would start every class twice, and most runs never need it.
        refused = {each.spec: each.cause for each in find_refusals(field, watcher)}
        if not refused or against in refused:
            raise
        rest = [spec for spec in candidates if spec not in refused]
        results = iter(play_contest(table, rest, against, length, watcher, count))
        return [
            f"cannot start: {refused[s]}" if s in refused else next(results) for s in candidates
        ]
    return tally.results()
