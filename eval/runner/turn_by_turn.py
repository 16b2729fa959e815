"""Play deals a move at a time, with any agents, and deal with their faults."""

import time
from typing import NamedTuple

import numpy as np

from fivecrowns_env._seeds import entrant_seed
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.agents.base import Agent, reset_agent
from fivecrowns_env.agents.builtin.random import RandomAgent
from fivecrowns_env.agents.external.faults import BotFault, BotLost, OutsideBot
from fivecrowns_env.agents.external.program import ProcessBot
from fivecrowns_env.agents.external.startup import start_again
from fivecrowns_env.agents.listening import RoundWatch, listeners_among
from fivecrowns_env.agents.movers import Mover, mover_for
from fivecrowns_env.eval.runner.agent_cache import repeated_games
from fivecrowns_env.eval.schedule import seatings
from fivecrowns_env.eval.storage.outcomes import Fault, Played, outcome_type
from fivecrowns_env.game import Game
from fivecrowns_env.rules import Rules

_LONGEST_SECONDS = 5.0  # after which a job hands in what it has, so that a slow one is heard from
_MOST_REPEATS = 3  # of games, for one entrant in one worker


class Seat(NamedTuple):
    entrant: int
    spec: str
    agent: Agent


def play_in_turn(
    entrants: list[Seat], rules: Rules, seeds: np.ndarray, deals: list[int], lineup: int
) -> Played:
    players, deadline = len(entrants), time.monotonic() + _LONGEST_SECONDS
    outcomes = np.zeros((len(deals), players), outcome_type(players, len(rules.rounds)))
    played = Played(lineup, [], outcomes, [], [], {})
    for row, (deal, rotations) in enumerate(zip(deals, seatings(players, deals), strict=True)):
        actions_on_deal = b""
        for rotation, places in enumerate(rotations):
            seats = [entrants[each] for each in places]
            seed = int(seeds[row, rotation])
            try:
                game, outcome, faults = _play_game(seats, rules, seed, may_repeat=True)
            except _Disturbed:
                game, outcome, faults = _play_game(seats, rules, seed, may_repeat=False)
            outcomes[row, rotation] = outcome
            played.faults.extend(Fault(deal, lineup, rotation, *fault) for fault in faults)
            actions_on_deal += bytes(game.actions)
        played.deals.append(deal)
        played.actions.append(actions_on_deal)
        if time.monotonic() > deadline:
            break
    return played._replace(outcomes=outcomes[: len(played.deals)])


class _Disturbed(Exception):
    """A bot was killed, or its server was down, which need not have been its own doing."""


def _restart_after(fault: BotFault, seat: Seat) -> bool:
    """Whether something else may be to blame. If the bot cannot start again, the run stops."""
    assert isinstance(seat.agent, OutsideBot)
    seat.agent.close()
    was_down = start_again(seat.spec, seat.agent)
    return fault.killed or (was_down and not isinstance(seat.agent, ProcessBot))


def _count_repeat(fault: BotFault, seat: Seat, seed: int) -> None:
    """Log a repeat, or stop the run, so that repeats cannot hide a bot that keeps failing."""
    assert isinstance(seat.agent, OutsideBot)
    if repeated_games()[seat.entrant] >= _MOST_REPEATS:
        raise BotLost(
            f"{without_passwords(seat.spec)} keeps being killed or losing its server: "
            f"{_MOST_REPEATS} games were played again for it, and now it has failed with "
            f"{str(fault)!r}. Check whether it runs out of memory, or what else stops it.",
            seat.spec,
        )
    repeated_games()[seat.entrant] += 1
    seat.agent.note(f"\n[the game with seed {seed} is played again, after {fault}]\n")


def _play_game(
    seats: list[Seat], rules: Rules, seed: int, may_repeat: bool
) -> tuple[Game, np.void, list[tuple[int, int, int, str, str]]]:
    """The game, its outcome, and each fault's seat, entrant, move, kind and cause."""
    entrants = [each.entrant for each in seats]
    game, faults = Game(rules, len(seats), seed), []
    outcome = np.zeros(1, outcome_type(len(seats), len(rules.rounds)))[0]
    outcome["entrant"] = entrants
    moves, timed_moves, nanoseconds = ([0] * len(seats) for _ in range(3))  # faster than `outcome`
    faulted = 0

    def seated(agent: Agent, seat: int) -> Mover:
        reset_agent(agent, entrant_seed(seed, entrants[seat], seat))
        return mover_for(agent, game, seats[seat].spec)

    def replace_after(fault: BotFault, seat: int) -> None:
        nonlocal faulted
        if _restart_after(fault, seats[seat]) and may_repeat:
            _count_repeat(fault, seats[seat], seed)
            raise _Disturbed from None
        faults.append((seat, entrants[seat], len(game.actions), fault.kind, fault.cause))
        faulted |= 1 << seat
        movers[seat] = seated(RandomAgent(), seat)
        listeners.pop(seat, None)

    movers = [seated(each.agent, seat) for seat, each in enumerate(seats)]
    listeners = listeners_among({seat: each.agent for seat, each in enumerate(seats)})
    watch = RoundWatch(game)
    while not game.over:
        seat = game.player
        try:
            took = movers[seat]()
        except BotFault as fault:
            replace_after(fault, seat)
            continue
        moves[seat] += 1
        if not faulted >> seat & 1:
            timed_moves[seat] += 1
            nanoseconds[seat] += took
        if listeners and watch.ended:
            for seat, listener in list(listeners.items()):
                try:
                    watch.tell(seat, listener)
                except BotFault as fault:
                    replace_after(fault, seat)
            watch = RoundWatch(game)
    outcome["moves"], outcome["timed_moves"] = moves, timed_moves
    outcome["nanoseconds"], outcome["faulted"] = nanoseconds, faulted
    ordinary = game.round_results[: len(rules.rounds)]
    outcome["scores"] = game.round_scores
    outcome["went_out"] = [-1 if each.went_out is None else each.went_out for each in ordinary]
    outcome["winners"] = sum(1 << seat for seat in game.winners)
    outcome["capped"] = sum(result.capped for result in game.round_results)
    return game, outcome, faults
