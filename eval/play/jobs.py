"""A job: one line-up playing some deals, in whichever process gets it."""

import functools
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fivecrowns_env._seeds import entrant_seed
from fivecrowns_env.agents.bots.faults import BotFault, BotLost
from fivecrowns_env.agents.matches import FailedCall, IllegalMove, play_matches
from fivecrowns_env.eval.play.luck import measured
from fivecrowns_env.eval.play.referee import Referee, stand_in
from fivecrowns_env.eval.play.seat import Seat
from fivecrowns_env.eval.play.seat_cache import repeated_games, seats_of
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.outcomes import Fault, Played, outcome_type
from fivecrowns_env.game import Game
from fivecrowns_env.rules import Rules

_LONGEST_SECONDS = 5.0  # after which a job hands in what it has, so that a slow one is heard from
_MOST_REPEATS = 3  # of games, for one entrant in one worker


@dataclass(frozen=True)
class Job:
    rules: Rules
    folder: str  # what the specs' paths are relative to
    live_bots: int  # the most that a worker keeps running
    critic: str | None  # the name of the one that is to measure the games' luck
    lineup: int
    entrants: Mapping[
        int, Entrant
    ]  # by number. `random` stands in for a seated one that is absent.
    deals: list[int]
    seeds: np.ndarray  # [deal, rotation]
    seated: np.ndarray  # [deal, rotation, seat]: the entrants' numbers
    stored: Played | None = None  # the games, if they lack only their luck


def play_job(job: Job) -> Played:
    """Play the job's deals, or only the first few if they prove slow, and measure their luck."""
    seats = seats_of(job.entrants, job.folder, job.live_bots)

    def clock() -> float:
        return time.perf_counter() - sum(seat.startup_seconds for seat in seats.values())

    began, played = clock(), job.stored or _play_deals(job, seats)
    if job.critic is not None:
        played = measured(played, job.critic, job.rules, job.seeds[: len(played.deals)])
    logs = {number: text for number, seat in seats.items() if (text := seat.take_log())}
    return played._replace(logs=logs, seconds=clock() - began)


def _play_deals(job: Job, own_seats: Mapping[int, Seat]) -> Played:
    seats = {each: own_seats.get(each) or stand_in() for each in sorted(job.seated[0, 0].tolist())}
    others = [seat for seat in seats.values() if not seat.is_compiled]
    batched = bool(others) and all(seat.is_batched for seat in others)
    if others and not (batched and len(job.deals) > 1):
        played = _play_in_turn(job, seats)
        played = played._replace(batched=batched and not played.faults)
    else:
        try:
            played = _play_at_once(job, seats)._replace(batched=batched)
        except FailedCall as failure:  # one game at a time shows in which the fault lies
            failed_call = list(seats)[failure.place], str(failure)
            played = _play_in_turn(job, seats)._replace(failed_call=failed_call)
    absent = np.isin(played.outcomes["entrant"], list(seats.keys() - own_seats.keys()))
    for row, rotation, seat in np.argwhere(absent).tolist():
        _add_fault(played, row, rotation, seat, 0, "withdrawn", "random stood in for it")
    return played


def _add_fault(
    played: Played, row: int, rotation: int, seat: int, move: int, kind: str, cause: str
) -> None:
    outcome = played.outcomes[row, rotation]
    outcome["faulted"] |= 1 << seat
    place = played.deals[row], played.lineup, rotation, seat, int(outcome["entrant"][seat])
    played.faults.append(Fault(*place, move, kind, cause))


def _new_outcomes(job: Job) -> np.ndarray:
    outcomes = np.zeros(job.seeds.shape, outcome_type(job.seeds.shape[1], len(job.rules.rounds)))
    outcomes["entrant"] = job.seated
    return outcomes


def _play_at_once(job: Job, seats: Mapping[int, Seat]) -> Played:
    """In a compiled loop, between compiled agents and agents with `act_batch`."""
    agents, players = [seat.agent for seat in seats.values()], len(seats)
    entrants, illegal = job.seated.reshape(-1, players), list[IllegalMove]()
    places = np.searchsorted(list(seats), entrants)
    results, actions = play_matches(agents, job.rules, job.seeds.ravel(), places, entrants, illegal)
    outcomes = _new_outcomes(job)
    for name, values in results._asdict().items():
        outcomes.reshape(-1)[name] = values
    outcomes["timed_moves"] = outcomes["moves"]
    ends = outcomes["moves"].sum(axis=(1, 2)).cumsum().tolist()
    by_deal = [actions[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    played = Played(job.lineup, job.deals, outcomes, by_deal, [], {})
    for game, move, seat, own_moves, own_nanoseconds, cause in sorted(illegal):
        outcome = outcomes.reshape(-1)[game]
        outcome["timed_moves"][seat], outcome["nanoseconds"][seat] = own_moves, own_nanoseconds
        _add_fault(played, *divmod(game, players), seat, move, "illegal move", cause)
    return played


def _play_in_turn(job: Job, seats: Mapping[int, Seat]) -> Played:
    deadline = time.monotonic() + _LONGEST_SECONDS
    played = Played(job.lineup, [], _new_outcomes(job), [], [], {})
    for row, deal in enumerate(job.deals):
        played.deals.append(deal)
        actions = b""
        for rotation, seed in enumerate(job.seeds[row].tolist()):
            numbers = job.seated[row, rotation].tolist()
            play = functools.partial(
                _play_game, [seats[n] for n in numbers], numbers, job.rules, seed
            )
            try:
                referee = play(may_repeat=True)
            except _Disturbed:
                referee = play(may_repeat=False)
            _note_outcome(played.outcomes[row, rotation], referee)
            for seat, fault in referee.game.faults.items():
                _add_fault(played, row, rotation, seat, *fault)
            actions += bytes(referee.game.actions)
        played.actions.append(actions)
        if time.monotonic() > deadline:
            break
    return played._replace(outcomes=played.outcomes[: len(played.deals)])


class _Disturbed(Exception):
    """A bot was killed, or its server was down, which need not have been its own doing."""


def _play_game(
    seats: Sequence[Seat], entrants: Sequence[int], rules: Rules, seed: int, may_repeat: bool
) -> Referee:
    def restart(number: int, fault: BotFault) -> None:
        seat = seats[number]
        if (seat.start() or fault.killed) and may_repeat:
            if repeated_games()[seat.name] >= _MOST_REPEATS:
                raise BotLost(
                    f"{seat.name} keeps being killed or losing its server: {_MOST_REPEATS} games "
                    f"were played again for it, and now it has failed with {str(fault)!r}. Check "
                    "whether it runs out of memory, or what else stops it.",
                    seat.name,
                )
            repeated_games()[seat.name] += 1
            seat.note(f"\n[the game with seed {seed} is played again, after {fault}]\n")
            raise _Disturbed from None

    game = Game(rules, len(seats), seed)
    seeds = [entrant_seed(seed, entrant, number) for number, entrant in enumerate(entrants)]
    referee = Referee(game, dict(enumerate(seats)), seeds, restart)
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
