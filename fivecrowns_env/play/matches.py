"""Play many whole games at once, between compiled agents and agents with `act_batch`."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fivecrowns_env._core.state import TABLE
from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.batched import is_batched, own_object
from fivecrowns_env.agents.builtin.random import RandomAgent
from fivecrowns_env.agents.compiled import Roster
from fivecrowns_env.agents.outside import bot_clock
from fivecrowns_env.agents.outside.faults import BotFault, OutsideBot
from fivecrowns_env.agents.table_numbers import TableNumbers
from fivecrowns_env.errors import AgentError
from fivecrowns_env.play._core.games import FINISHED, REFUSED, play_games, start_games
from fivecrowns_env.play.paused_tables import ActionLog, Waiting, why_refused
from fivecrowns_env.rules import Rules, packed_rules

_MOST_TABLES = 4096  # at once
_NO_ACTIONS = np.zeros(0, np.int64)


class GameResults(NamedTuple):
    """A row for each game."""

    scores: np.ndarray  # (games, rounds, seats)
    went_out: np.ndarray  # (games, rounds): a seat, or -1 in a capped round
    winners: np.ndarray  # (games,): a bit for each seat
    capped: np.ndarray  # (games,): how many rounds were
    moves: np.ndarray  # (games, seats)
    nanoseconds: np.ndarray  # (games, seats)

    @classmethod
    def zeros(cls, games: int, rounds: int, players: int) -> "GameResults":
        shapes = (rounds, players), (rounds,), (), (), (players,), (players,)
        return cls(*(np.zeros((games, *shape), np.int64) for shape in shapes))


class IllegalMove(NamedTuple):
    """An outside bot's, after which `random` played its seat."""

    game: int
    move: int  # how many actions came before it
    seat: int
    own_moves: int
    own_nanoseconds: int
    cause: str


class FailedCall(Exception):
    """An outside bot's `act_batch` failed, in some game or other."""

    def __init__(self, place: int, cause: str) -> None:
        super().__init__(cause)
        self.place = place


def own_nanoseconds(agent: object) -> int:
    """A clock for timing the agent's moves. An outside bot's leaves out its start-up."""
    if isinstance(agent, OutsideBot):
        return bot_clock.nanoseconds() - agent.startup_nanoseconds
    return time.perf_counter_ns()


class _Tables:
    """Games that are played side by side."""

    def __init__(
        self,
        agents: Sequence[Any],
        rules: Rules,
        seeds: np.ndarray,
        seated: np.ndarray,
        entrants: np.ndarray,
    ) -> None:
        (count, players), batched = seated.shape, np.array([*map(is_batched, agents)])
        self._agents, self._rules, self._seeds = agents, rules, seeds
        self._packed = packed_rules(rules, players)
        # A batched agent's place holds its stand-in.
        self._roster = Roster([RandomAgent() if is_batched(a) else a for a in agents], rules)
        self._tables, self._players = np.zeros(count, TABLE), self._roster.new_players()[seated]
        self._outside, self._waiting = batched[seated], np.zeros(count, np.int64)
        self.log, self.illegal_moves = ActionLog(count), list[IllegalMove]()
        self.results = GameResults.zeros(count, len(rules.rounds), players)
        self._numbers = {
            place: TableNumbers(own_object(agents[place]), count)
            for place in np.flatnonzero(batched).tolist()
        }
        start_games(self._tables, seeds, entrants, self._players, self._packed)

    def play(self) -> None:
        self._advance(np.arange(len(self._tables)))
        while (self._waiting != FINISHED).any():
            for place in range(len(self._agents)):
                games = np.flatnonzero(self._waiting == place)
                seats = self._tables["seat"][games]
                outside = self._outside[games, seats]
                if not outside.all():  # their logs were full
                    self._advance(games[~outside])
                if outside.any():
                    self._ask(place, games[outside], seats[outside])
        self._numbers.clear()

    def _ask(self, place: int, games: np.ndarray, seats: np.ndarray) -> None:
        agent, numbers = self._agents[place], self._numbers[place].first + games
        waiting = Waiting(self._tables, games, self._rules, self._packed, np.zeros_like(games))
        question = waiting.question(agent, numbers, self._players[games, seats])
        began = own_nanoseconds(agent)
        try:
            actions = agent.act_rows(*question)
        except BotFault as fault:
            cause = f"a call with {len(games)} rows failed ({fault})"
            agent.note(f"\n[{cause}, so its games are played again one at a time]\n")
            raise FailedCall(place, cause) from None
        share = (own_nanoseconds(agent) - began) // len(games)
        self.results.nanoseconds[games, seats] += share
        self._advance(games, actions)

    def _advance(self, games: np.ndarray, given: np.ndarray = _NO_ACTIONS) -> None:
        state = self._tables, self._players, self._outside, self._waiting, *self.log.with_room()
        play_games(games, given, state, tuple(self.results), self._roster.rows, self._packed)
        for place in np.flatnonzero(self._waiting[games] == REFUSED).tolist():
            self._stand_in(int(games[place]), given[place : place + 1])

    def _stand_in(self, game: int, given: np.ndarray) -> None:
        seat = int(self._tables["seat"][game])
        agent = self._agents[self._players["agent"][game, seat]]
        name = type(own_object(agent)).__name__
        failure = f"{name} made an illegal move in the game with seed {self._seeds[game]}"
        if not self._outside[game, seat]:
            raise AgentError(failure)
        cause = why_refused(self._tables[game], given[0], self._rules)
        if not isinstance(agent, OutsideBot):
            raise AgentError(f"{failure}: {cause}")
        move, own_moves = int(self.log.lengths[game]), int(self.results.moves[game, seat])
        thought = int(self.results.nanoseconds[game, seat])
        self.illegal_moves.append(IllegalMove(game, move, seat, own_moves, thought, cause))
        self._outside[game, seat], self._players["moves"][game, seat] = False, 0
        self._waiting[game] = self._players["agent"][game, seat]


def _side_by_side(seeds: np.ndarray, has_batched: bool) -> list[np.ndarray]:
    """Groups of games. A batched agent gets no deal twice in one, as it would see hidden cards."""
    groups, seen = defaultdict(list), Counter[int]()
    for game, seed in enumerate(seeds.tolist()):
        groups[game // _MOST_TABLES, seen[seed]].append(game)
        seen[seed] += has_batched
    return [np.array(games) for games in groups.values()]


def play_matches(
    agents: Sequence[Agent],
    rules: Rules,
    seeds: np.ndarray,
    seated: np.ndarray,
    entrants: np.ndarray,
    illegal_moves: list[IllegalMove] | None = None,
) -> tuple[GameResults, bytes]:
    """The results, and all the games' actions in order.

    `seated[game, seat]` is a place in `agents`, and `entrants[game, seat]` seeds that agent.
    An outside bot's illegal move is added to `illegal_moves`, and any other raises `AgentError`.
    """
    seeds, seated, entrants = (np.asarray(each, np.int64) for each in (seeds, seated, entrants))
    results = GameResults.zeros(len(seeds), len(rules.rounds), seated.shape[1])
    actions = [b""] * len(seeds)
    for games in _side_by_side(seeds, any(map(is_batched, agents))):
        tables = _Tables(agents, rules, seeds[games], seated[games], entrants[games])
        tables.play()
        for whole, part in zip(results, tables.results, strict=True):
            whole[games] = part
        for place, game in enumerate(games.tolist()):
            actions[game] = tables.log.of(place)
        if illegal_moves is not None:
            illegal_moves += [m._replace(game=int(games[m.game])) for m in tables.illegal_moves]
    return results, b"".join(actions)
