"""A job: one line-up playing some deals, in whichever process gets it."""

import functools
import itertools
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fivecrowns_env._seeds import entrant_seed
from fivecrowns_env.agents.outside.faults import BotFault, Demands
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches.luck import measured
from fivecrowns_env.eval.runs.matches.seat_cache import seats_of
from fivecrowns_env.eval.runs.outcomes import Fault, Played, outcome_type
from fivecrowns_env.game import Game
from fivecrowns_env.play.matches import FailedCall, IllegalMove, play_matches
from fivecrowns_env.play.referee import Referee, stand_in
from fivecrowns_env.play.seat import Seat
from fivecrowns_env.rules import Rules

_LONGEST_SECONDS = 5.0  # after which a job hands in what it has, so that a slow one is heard from


@dataclass(frozen=True)
class Job:
    rules: Rules
    live_bots: int  # the most that a worker keeps running
    critic: str | None  # the name of the one that is to measure the games' luck
    lineup: int
    entrants: Mapping[int, Entrant]  # `random` stands in for a seated one that is absent
    deals: list[int]
    seeds: np.ndarray  # [deal, rotation]
    seated: np.ndarray  # [deal, rotation, seat]: the entrants' numbers
    patience: float = 0.0  # the seconds that it should last, if its bots are slow to start
    stored: Played | None = None  # the games, if they lack only their luck
    first_games: Sequence[int] | None = None  # the number of each deal's first game
    independent: bool = False  # as in `Schedule`

    @functools.cached_property
    def seeded_as(self) -> np.ndarray:
        """The numbers that the seated agents' seeds come from."""
        return self.seated.argsort(axis=-1).argsort(axis=-1) if self.independent else self.seated


def play_job(job: Job) -> Played:
    """Play the job's deals, or only the first few if they prove slow, and measure their luck."""
    began, played = time.perf_counter(), job.stored or _Deals(job).play()
    if job.critic is not None:
        played = measured(played, job.critic, job.rules, job.seeds[: len(played.deals)])
    return played._replace(seconds=time.perf_counter() - began - played.startup_seconds)


class _Disturbed(Exception):
    """A bot was killed, or its server was down, which need not have been its own doing."""


class _Deals:
    """One rotation after another, since each needs processes that have not seen these deals."""

    def __init__(self, job: Job) -> None:
        self._job, self._deals, self._players = job, len(job.deals), job.seeds.shape[1]
        self._outcomes = np.zeros(
            job.seeds.shape, outcome_type(self._players, len(job.rules.rounds))
        )
        self._outcomes["entrant"] = job.seated
        self._actions = [[b""] * self._players for _ in job.deals]
        self._faults: list[Fault] = []
        self._failed_call: tuple[int, str] | None = None
        self._batched = False
        self._demands = defaultdict[int, Demands](Demands)

    def play(self) -> Played:
        job, logs, startup = self._job, defaultdict[int, str](str), 0.0
        is_shared = job.seeds[0, 0] == job.seeds[0, 1]
        has_bots = any(entrant.can_fault for entrant in job.entrants.values())
        everyone = list(range(self._players))
        for rotations in [[each] for each in everyone] if has_bots and is_shared else [everyone]:
            own = seats_of(
                job.entrants, (job.lineup, *rotations) if is_shared else None, job.live_bots
            )
            startup -= sum(seat.startup_seconds for seat in own.values())
            self._play(
                {n: own.get(n) or stand_in() for n in sorted(job.seated[0, 0].tolist())}, rotations
            )
            startup += sum(seat.startup_seconds for seat in own.values())
            for number in own:
                logs[number] += own[number].take_log()
                self._demands[number] |= own[number].take_demands()
        outcomes = self._outcomes[: self._deals]
        for row, rotation, seat in np.argwhere(
            ~np.isin(outcomes["entrant"], list(job.entrants))
        ).tolist():
            self._add_fault(row, rotation, seat, 0, "withdrawn", "random stood in for it")
        return Played(
            job.lineup,
            job.deals[: self._deals],
            outcomes,
            list(map(b"".join, self._actions[: self._deals])),
            sorted(self._faults),
            {number: job.entrants[number].redacted(text) for number, text in logs.items() if text},
            startup_seconds=startup,
            batched=self._batched,
            failed_call=self._failed_call,
            demands=dict(self._demands),
        )

    def _play(self, seats: Mapping[int, Seat], rotations: list[int]) -> None:
        for seat in seats.values():
            seat.start()
        others = [seat for seat in seats.values() if not seat.is_compiled]
        self._batched = bool(others) and all(seat.is_batched for seat in others)
        if not others or (self._batched and self._deals > 1):
            try:
                return self._play_at_once(seats, rotations)
            except FailedCall as failure:  # one game at a time shows in which the fault lies
                self._failed_call = list(seats)[failure.place], str(failure)
        self._play_in_turn(seats, rotations)
        self._batched &= not (self._faults or self._failed_call)

    def _add_fault(
        self, row: int, rotation: int, seat: int, move: int, kind: str, cause: str
    ) -> None:
        outcome = self._outcomes[row, rotation]
        outcome["faulted"] |= 1 << seat
        place = (
            self._job.deals[row],
            self._job.lineup,
            rotation,
            seat,
            int(outcome["entrant"][seat]),
        )
        if entrant := self._job.entrants.get(place[-1]):
            cause = entrant.redacted(cause)
        self._faults.append(Fault(*place, move, kind, cause))

    def _play_at_once(self, seats: Mapping[int, Seat], rotations: list[int]) -> None:
        """In a compiled loop, between compiled agents and agents with `act_batch`."""
        job, at = self._job, np.s_[: self._deals, rotations[0] : rotations[-1] + 1]
        seeds, entrants = job.seeds[at].ravel(), job.seated[at].reshape(-1, self._players)
        seeded_as = job.seeded_as[at].reshape(entrants.shape)
        for each in seats.values():
            each.prepare(seeds.tolist())
        agents, illegal = [each.agent for each in seats.values()], list[IllegalMove]()
        places, outcomes = np.searchsorted(list(seats), entrants), self._outcomes[at]
        results, actions = play_matches(agents, job.rules, seeds, places, seeded_as, illegal)
        for name, values in results._asdict().items():
            outcomes[name] = values.reshape(outcomes[name].shape)
        outcomes["timed_moves"] = outcomes["moves"]
        ends = [0, *results.moves.sum(axis=1).cumsum().tolist()]
        games = list(itertools.product(range(self._deals), rotations))
        for (row, rotation), start, end in zip(games, ends, ends[1:], strict=False):
            self._actions[row][rotation] = actions[start:end]
        for game, move, seat, own_moves, own_nanoseconds, cause in illegal:
            outcome = self._outcomes[games[game]]
            outcome["timed_moves"][seat], outcome["nanoseconds"][seat] = own_moves, own_nanoseconds
            self._add_fault(*games[game], seat, move, "illegal move", cause)

    def _play_in_turn(self, seats: Mapping[int, Seat], rotations: list[int]) -> None:
        job = self._job
        seconds = max(_LONGEST_SECONDS, 2 * job.patience) * len(rotations) / self._players
        deadline = time.monotonic() + seconds
        for row in range(self._deals):
            for rotation in rotations:
                numbers, seed = job.seated[row, rotation].tolist(), int(job.seeds[row, rotation])
                table, seeded_as = [seats[n] for n in numbers], job.seeded_as[row, rotation]
                for each in table:
                    each.game_number = job.first_games[row] + rotation if job.first_games else None
                play = functools.partial(_play_game, table, seeded_as.tolist(), job.rules, seed)
                try:
                    referee = play(may_repeat=True)
                except _Disturbed:
                    referee = play(may_repeat=False)
                _note_outcome(self._outcomes[row, rotation], referee)
                for seat, fault in referee.game.faults.items():
                    self._add_fault(row, rotation, seat, *fault)
                self._actions[row][rotation] = bytes(referee.game.actions)
            if rotations[0] == 0 and time.monotonic() > deadline:
                self._deals = row + 1
                return


def _play_game(
    seats: Sequence[Seat], entrants: Sequence[int], rules: Rules, seed: int, may_repeat: bool
) -> Referee:
    def blame(number: int, fault: BotFault) -> None:
        seat = seats[number]
        if may_repeat and (fault.killed or (not seat.has_process and seat.start())):
            seat.note(f"\n[a game is played again, after {fault}]\n")
            raise _Disturbed from None

    for seat in seats:
        seat.prepare([seed])
    game = Game(rules, len(seats), seed)
    seeds = [entrant_seed(seed, entrant, number) for number, entrant in enumerate(entrants)]
    referee = Referee(game, dict(enumerate(seats)), seeds, blame)
    while not game.over:
        referee.move()
    return referee


def _note_outcome(outcome: np.void, referee: Referee) -> None:
    game = referee.game
    outcome["moves"], outcome["timed_moves"] = referee.moves, referee.own_moves
    outcome["nanoseconds"], outcome["scores"] = referee.nanoseconds, game.round_scores
    ordinary = game.round_results[: len(game.rules.rounds)]
    outcome["went_out"] = [-1 if each.went_out is None else each.went_out for each in ordinary]
    outcome["winners"] = game._table["playing"][0]
    outcome["capped"] = sum(result.capped for result in game.round_results)
