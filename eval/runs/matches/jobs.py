"""A job: one line-up playing some deals, in whichever process gets it."""

import functools
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fivecrowns_env.agents.outside.faults import BotFault
from fivecrowns_env.agents.outside.outside_bot import PeakUsage
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.game_names import lasting_name
from fivecrowns_env.eval.runs.matches.luck import measured
from fivecrowns_env.eval.runs.matches.seat_cache import ANY_SERIES, seats_of
from fivecrowns_env.eval.runs.outcomes import Fault, Played, outcome_type
from fivecrowns_env.play.matches import Games, Match, PlayedGames, play_side_by_side
from fivecrowns_env.play.referee import ignore_fault, stand_in
from fivecrowns_env.play.seat import FailedCall, Seat
from fivecrowns_env.results import SeatFault
from fivecrowns_env.rules import Rules

_LONGEST_SECONDS = 5.0  # after which a job hands in what it has, so that a slow one is heard from
_WITHDRAWN = SeatFault(0, "withdrawn", "random stood in for it")


@dataclass(frozen=True)
class Job:
    """Some deals for one line-up. Each deal is played once in each rotation of the seats.

    Attributes:
        rules: The rules of every game.
        live_bots: The most bots that a worker keeps running.
        critic: The name of the critic that is to measure the games' luck, if any is.
        lineup: The line-up's number in the schedule.
        entrants: The entrants, by number. `random` stands in for a seated one that is missing.
        deals: The deals' numbers.
        seeds: The games' seeds, of shape (deals, rotations).
        seated: The entrants' numbers, of shape (deals, rotations, seats).
        patience: The seconds that the job should last, if its bots are slow to start.
        stored: The games, if they have been played and lack only their luck.
        first_games: The number of each deal's first game, for the bots' logs.
        independent: Whether an agent's seed rests on its place in the line-up, and not on its
            number, so that the games do not depend on who else has entered.
        label: The line-up's label, if the bots' logs are to call its games by `lasting_name`.
    """

    rules: Rules
    live_bots: int
    critic: str | None
    lineup: int
    entrants: Mapping[int, Entrant]
    deals: list[int]
    seeds: np.ndarray
    seated: np.ndarray
    patience: float = 0.0
    stored: Played | None = None
    first_games: Sequence[int] | None = None
    independent: bool = False
    label: bytes = b""

    @functools.cached_property
    def members(self) -> list[int]:
        """The numbers of the line-up's entrants, from the lowest."""
        return sorted(self.seated[0, 0].tolist())

    @functools.cached_property
    def places(self) -> np.ndarray:
        """Each seated entrant's place among the `members`, in the shape of `seated`."""
        return np.searchsorted(self.members, self.seated)

    @property
    def seeded_as(self) -> np.ndarray:
        """The numbers that the seated agents' seeds come from, in the shape of `seated`."""
        return self.places if self.independent else self.seated

    def game_in_logs(self, row: int, rotation: int) -> int | str | None:
        """Say what the bots' logs call one of the job's games.

        Args:
            row: The place of the game's deal in `deals`.
            rotation: The game's rotation of the seats.

        Returns:
            The game's lasting name or its number, or None if it has neither.
        """
        if self.label:
            return lasting_name(self.label, self.deals[row], rotation)
        if self.first_games:
            return self.first_games[row] + rotation
        return None


def play_job(job: Job) -> Played:
    """Play a job's games, unless they are stored already, and measure their luck.

    Args:
        job: The job.

    Returns:
        The games of all the job's deals, or of only the first few if they proved slow.

    Raises:
        AgentError: If an agent in this process makes an illegal move.
        HarnessError: If a bot no longer starts, or the machine is short of something.
    """
    began = time.perf_counter()
    played = _JobInPlay(job).play() if job.stored is None else job.stored
    if job.critic is not None:
        played = measured(played, job.critic, job.rules, job.seeds[: len(played.deals)])
    return played._replace(seconds=time.perf_counter() - began - played.startup_seconds)


class _Disturbed(Exception):
    """A bot was killed, or its server was down, which need not have been the bot's own doing."""


def _play_game(match: Match, game: int, seats: Sequence[Seat], seed: int) -> None:
    """Play one game of a match. If a bot is disturbed from outside, play it again, but only once.

    Args:
        match: The match.
        game: The game's row in the match.
        seats: The game's agents, by their seats' numbers.
        seed: The game's seed.
    """

    def abandon_if_disturbed(seat_number: int, fault: BotFault) -> None:
        """Raise `_Disturbed` if the bot was killed, or is a server that has to be waited for."""
        seat = seats[seat_number]
        if fault.killed or (not seat.has_process and seat.start()):
            seat.note(f"\n[a game is played again, after {fault}]\n")
            raise _Disturbed from None

    for on_fault in (abandon_if_disturbed, ignore_fault):
        for seat in seats:
            seat.prepare([seed])
        try:
            match.play_game(game, on_fault)
        except _Disturbed:
            continue
        return


class _JobInPlay:
    """A job while it is played, with all that has come of it so far."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._deal_count = len(job.deals)  # which shrinks if the first rotation proves slow
        self._players = job.seeds.shape[1]
        self._outcomes = np.zeros(
            job.seeds.shape, outcome_type(self._players, len(job.rules.rounds))
        )
        self._outcomes["entrant"] = job.seated
        self._actions = [[b""] * self._players for _ in job.deals]  # by deal and rotation
        self._faults: list[Fault] = []
        self._failed_call: tuple[int, str] | None = None
        self._batched = False
        self._logs: dict[int, str] = defaultdict(str)
        self._demands: dict[int, PeakUsage] = defaultdict(PeakUsage)
        self._uses: dict[int, frozenset[str]] = defaultdict(frozenset)
        self._tracebacks: dict[tuple[int, int, int], str] = {}  # by deal, rotation and seat
        self._startup_seconds = 0.0

    def play(self) -> Played:
        """Play every rotation, and return the games of the deals that all rotations reached."""
        job = self._job
        rotations = range(self._players)
        has_bots = any(entrant.can_fault for entrant in job.entrants.values())
        if has_bots and self._rotations_share_deals():
            # Each rotation needs processes that have not seen these deals.
            for rotation in rotations:
                self._play_rotations(range(rotation, rotation + 1))
        else:
            self._play_rotations(rotations)
        self._mark_withdrawn_entrants()
        logs = {
            number: job.entrants[number].redacted(text)
            for number, text in self._logs.items()
            if text
        }
        return Played(
            lineup=job.lineup,
            deals=job.deals[: self._deal_count],
            outcomes=self._outcomes[: self._deal_count],
            actions=[b"".join(games) for games in self._actions[: self._deal_count]],
            faults=sorted(self._faults),
            logs=logs,
            startup_seconds=self._startup_seconds,
            batched=self._batched,
            failed_call=self._failed_call,
            demands=dict(self._demands),
            uses=dict(self._uses),
            tracebacks=self._tracebacks,
        )

    def _rotations_share_deals(self) -> bool:
        """Say whether a deal's rotations have the same cards, as they do without fresh deals."""
        return bool(self._job.seeds[0, 0] == self._job.seeds[0, 1])

    def _play_rotations(self, rotations: range) -> None:
        """Seat the line-up, play these rotations of each deal, and collect the bots' reports."""
        job = self._job
        series = (job.lineup, *rotations) if self._rotations_share_deals() else ANY_SERIES
        present = seats_of(job.entrants, series, job.live_bots)
        seats = [present[number] if number in present else stand_in() for number in job.members]
        startup_before = sum(seat.startup_seconds for seat in seats)
        for seat in seats:
            seat.start()
        self._play_in_the_fastest_way(seats, rotations)
        self._startup_seconds += sum(seat.startup_seconds for seat in seats) - startup_before
        for number, seat in present.items():
            self._logs[number] += seat.take_log()
            self._demands[number] |= seat.peak_usage_so_far()
            self._uses[number] |= seat.agents_used()

    def _play_in_the_fastest_way(self, seats: Sequence[Seat], rotations: range) -> None:
        """Play side by side if all the `seats` can, and otherwise one game at a time."""
        all_compiled = all(seat.is_compiled for seat in seats)
        self._batched = not all_compiled and all(seat.serves_many_tables for seat in seats)
        if all_compiled or (self._batched and self._deal_count > 1):
            try:
                self._play_side_by_side(seats, rotations)
                return
            except FailedCall as failure:  # one game at a time shows in which the fault lies
                entrant_number = self._job.members[seats.index(failure.seat)]
                self._failed_call = (entrant_number, failure.cause)
        self._play_one_at_a_time(seats, rotations)
        if self._faults or self._failed_call:
            self._batched = False

    def _games(self, rotations: range) -> Games:
        """List these rotations' games, deal by deal, with seats as places among the members."""
        job = self._job
        chosen = np.s_[: self._deal_count, rotations.start : rotations.stop]
        return Games(
            seeds=job.seeds[chosen].astype(np.int64).ravel(),
            seated=job.places[chosen].reshape(-1, self._players),
            seeded_as=job.seeded_as[chosen].astype(np.int64).reshape(-1, self._players),
        )

    def _play_side_by_side(self, seats: Sequence[Seat], rotations: range) -> None:
        """Play these rotations of all the deals at once, between compiled and batched `seats`."""
        games = self._games(rotations)
        for seat in seats:
            seat.prepare(games.seeds.tolist())
        self._keep(play_side_by_side(seats, self._job.rules, games), rotations)

    def _play_one_at_a_time(self, seats: Sequence[Seat], rotations: range) -> None:
        """Play these rotations deal by deal. The first rotation stops early if it proves slow."""
        job = self._job
        games = self._games(rotations)
        match = Match(seats, job.rules, games, in_batches=False)
        share_of_job = len(rotations) / self._players
        deadline = time.perf_counter() + max(_LONGEST_SECONDS, 2 * job.patience) * share_of_job
        game = 0
        for row in range(self._deal_count):
            for rotation in rotations:
                table = [seats[place] for place in games.seated[game].tolist()]
                for seat in table:
                    seat.game_number = job.game_in_logs(row, rotation)
                    seat.take_traceback()  # which a failed call for many tables may have left
                _play_game(match, game, table, int(games.seeds[game]))
                self._keep_tracebacks(table, row, rotation)
                game += 1
            if rotations.start == 0 and time.perf_counter() > deadline:
                self._deal_count = row + 1
                break
        self._keep(match.played(game), rotations)

    def _keep_tracebacks(self, table: Sequence[Seat], row: int, rotation: int) -> None:
        """File the tracebacks of those at the table who crashed in the game just played."""
        job = self._job
        for seat_number, seat in enumerate(table):
            traceback = seat.take_traceback()
            if traceback:
                entrant = job.entrants[int(job.seated[row, rotation, seat_number])]
                key = (job.deals[row], rotation, seat_number)
                self._tracebacks[key] = entrant.redacted(traceback)

    def _keep(self, played: PlayedGames, rotations: range) -> None:
        """File the results, actions and faults of games that are in the order of `_games`."""
        outcomes = self._outcomes[: self._deal_count, rotations.start : rotations.stop]
        for field, values in played.results._asdict().items():
            outcomes[field] = values.reshape(outcomes[field].shape)
        for row in range(self._deal_count):
            first_game = row * len(rotations)
            actions = played.actions[first_game : first_game + len(rotations)]
            self._actions[row][rotations.start : rotations.stop] = actions
        for game, faults in played.faults.items():
            row, offset = divmod(game, len(rotations))
            for seat, fault in faults.items():
                self._add_fault(row, rotations[offset], seat, fault)

    def _mark_withdrawn_entrants(self) -> None:
        """Record a fault for each seat in which `random` stood in for a withdrawn entrant."""
        job = self._job
        is_missing = ~np.isin(job.seated[: self._deal_count], list(job.entrants))
        for row, rotation, seat in np.argwhere(is_missing).tolist():
            self._add_fault(row, rotation, seat, _WITHDRAWN)

    def _add_fault(self, row: int, rotation: int, seat: int, fault: SeatFault) -> None:
        """Record a fault of the entrant in this seat, in this rotation of the job's deal `row`."""
        job = self._job
        self._outcomes["faulted"][row, rotation] |= 1 << seat
        number = int(job.seated[row, rotation, seat])
        cause = fault.cause
        if number in job.entrants:
            cause = job.entrants[number].redacted(cause)
        self._faults.append(
            Fault(job.deals[row], job.lineup, rotation, seat, number, fault.move, fault.kind, cause)
        )
