"""Play whole games between agents, side by side or one at a time."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.batched import users_object
from fivecrowns_env.errors import AgentError
from fivecrowns_env.play._core import loop
from fivecrowns_env.play.referee import FaultHandler, ignore_fault
from fivecrowns_env.play.seat import IllegalMove, Seat, seat_for
from fivecrowns_env.play.tables import Tables
from fivecrowns_env.results import SeatFault
from fivecrowns_env.rules import Rules

_MOST_TABLES = 4096  # that play side by side


class Games(NamedTuple):
    """Games that are to be played. Each array is of int64, and has a row for each game.

    Attributes:
        seeds: The games' seeds, of shape (games,).
        seated: Who plays where, as places in a list of seats, of shape (games, seats).
        seeded_as: The entrants' numbers that the agents' seeds come from, of shape (games, seats).
    """

    seeds: np.ndarray
    seated: np.ndarray
    seeded_as: np.ndarray


class GameResults(NamedTuple):
    """How some games went. Each array is of int64, and has a row for each game.

    Attributes:
        scores: The points of each ordinary round, of shape (games, rounds, seats).
        went_out: The seat that went out, or -1 in a capped round, of shape (games, rounds).
        winners: A bit for each seat that won at the table, of shape (games,).
        capped: The number of rounds that ran into `max_turns`, of shape (games,).
        moves: The moves made in each seat, of shape (games, seats).
        timed_moves: Those of the moves that no stand-in made, of shape (games, seats).
        nanoseconds: The time that the timed moves took, of shape (games, seats).
    """

    scores: np.ndarray
    went_out: np.ndarray
    winners: np.ndarray
    capped: np.ndarray
    moves: np.ndarray
    timed_moves: np.ndarray
    nanoseconds: np.ndarray


class PlayedGames(NamedTuple):
    """All that is known of some finished games.

    Attributes:
        results: The scores, moves and times.
        actions: The actions of each game, one byte for each.
        faults: The bots' faults, by game and then by seat. A game without any is left out.
    """

    results: GameResults
    actions: list[bytes]
    faults: dict[int, dict[int, SeatFault]]


class Match:
    """Some games between the same agents, each at a table of its own.

    Args:
        seats: The agents. Any outside bots must have started, since that reveals their kind.
        rules: The rules of every game.
        games: The games to play.
        in_batches: Whether the games are for `play_all`, and not for `play_game`. Every seat must
            then serve many tables, and a batched one must not be given the same deal twice.
    """

    def __init__(
        self, seats: Sequence[Seat], rules: Rules, games: Games, *, in_batches: bool
    ) -> None:
        count, players = games.seated.shape
        self._seats = seats
        self._games = games
        self._tables = Tables(count, [(rules, players)], ignore_fault, has_learner=False)
        self._tables.may_repeat_deals = False
        places = [self._tables.add_seat(seat, rules, in_batches=in_batches) for seat in seats]
        self._tables.players["agent"] = np.array(places)[games.seated]
        self._stand_in_moves = np.zeros((count, players), np.int64)
        self._faults: dict[int, dict[int, SeatFault]] = {}

    def play_all(self) -> None:
        """Play all the games side by side.

        Raises:
            AgentError: If an agent in this process chooses an illegal action.
            FailedCall: If an outside bot fails in a batched call.
        """
        rows = np.arange(len(self._games.seeds))
        self._deal(rows)
        self._tables.run_loop(rows)
        try:
            self._tables.play(rows)
        except IllegalMove as error:
            raise self._naming_the_game(error) from None
        for row in list(self._tables.referees):
            self._take_referees_notes(row)

    def play_game(self, game: int, on_fault: FaultHandler) -> None:
        """Play one of the games from its deal to its end, even if it has been begun before.

        Args:
            game: The game's row.
            on_fault: Called before `random` takes over a bot's seat. It may raise.

        Raises:
            IllegalMove: If an agent in this process chooses an illegal action.
        """
        rows = np.array([game])
        self._deal(rows)
        self._tables.on_fault = on_fault
        self._tables.begin_games([game])
        self._tables.run_loop(rows)
        self._tables.play_table(game)
        self._tables.tell_listeners()
        if game in self._tables.referees:
            self._take_referees_notes(game)

    def played(self, count: int) -> PlayedGames:
        """Return the first `count` of the games, which must all have been played."""
        tables = self._tables
        players = self._games.seated.shape[1]
        moves = tables.players["moves"][:count]
        results = GameResults(
            scores=tables.rounds["scores"][:count, :, :players].astype(np.int64),
            went_out=tables.rounds["went_out"][:count].astype(np.int64),
            winners=tables.records["playing"][:count].astype(np.int64),
            capped=tables.statuses["capped"][:count].astype(np.int64),
            moves=moves.copy(),
            timed_moves=moves - self._stand_in_moves[:count],
            nanoseconds=tables.statuses["nanoseconds"][:count, :players].copy(),
        )
        return PlayedGames(results, tables.all_actions()[:count], self._faults)

    def _deal(self, rows: np.ndarray) -> None:
        """Deal the games of these rows at their tables, and seed their agents."""
        loop.deal_match_games(rows, self._games.seeds, self._games.seeded_as, self._tables.state)

    def _naming_the_game(self, error: IllegalMove) -> AgentError:
        """Reword an illegal move with the agent's class and the seed, so it can be played again."""
        seat = self._seats[self._games.seated[error.table, error.seat]]
        class_name = seat.users_object.__class__.__name__
        seed = self._games.seeds[error.table]
        return AgentError(
            f"{class_name} made an illegal move in the game with seed {seed}: {error.cause}"
        )

    def _take_referees_notes(self, row: int) -> None:
        """Keep the times and faults that a finished game's referee noted, and drop the referee."""
        referee = self._tables.referees[row]
        self._tables.statuses["nanoseconds"][row, : referee.game.players] += referee.nanoseconds
        if referee.game.faults:
            self._faults[row] = referee.game.faults
            self._stand_in_moves[row] = referee.stand_in_moves
        self._tables.forget_game(row)


def _groups(seeds: np.ndarray, *, keep_deals_apart: bool) -> list[np.ndarray]:
    """Cut games into groups that can play side by side.

    Args:
        seeds: The games' seeds.
        keep_deals_apart: Whether games with the same seed must be in different groups. A batched
            agent would otherwise see, in one game, the cards that are hidden in the other.

    Returns:
        The rows of each group's games.
    """
    groups: dict[tuple[int, int], list[int]] = defaultdict(list)
    earlier_games_of_deal: Counter[int] = Counter()
    for game, seed in enumerate(seeds.tolist()):
        groups[game // _MOST_TABLES, earlier_games_of_deal[seed]].append(game)
        if keep_deals_apart:
            earlier_games_of_deal[seed] += 1
    return [np.array(rows) for rows in groups.values()]


def _joined(groups: Sequence[np.ndarray], parts: Sequence[PlayedGames]) -> PlayedGames:
    """Put games played in groups back in order. `groups[i]` has the rows of `parts[i]`."""
    rows_as_played = np.concatenate(groups)
    order = rows_as_played.argsort()
    columns = zip(*(part.results for part in parts), strict=True)
    results = GameResults(*(np.concatenate(column)[order] for column in columns))
    actions_as_played = [actions for part in parts for actions in part.actions]
    faults = {}
    for rows, part in zip(groups, parts, strict=True):
        for place, faults_of_game in part.faults.items():
            faults[int(rows[place])] = faults_of_game
    return PlayedGames(results, [actions_as_played[place] for place in order.tolist()], faults)


def play_side_by_side(seats: Sequence[Seat], rules: Rules, games: Games) -> PlayedGames:
    """Play games between compiled and batched agents, thousands at a time.

    After an outside bot's illegal move, `random` finishes that one game in the bot's seat.

    Args:
        seats: The agents, each of which must serve many tables.
        rules: The rules of every game.
        games: The games to play, of which there must be at least one.

    Returns:
        The games, in the order in which they were given.

    Raises:
        AgentError: If an agent in this process chooses an illegal action.
        FailedCall: If an outside bot fails in a batched call.
    """
    groups = _groups(games.seeds, keep_deals_apart=any(seat.is_batched for seat in seats))
    parts = [_play_group(seats, rules, games, rows) for rows in groups]
    if len(parts) == 1:
        return parts[0]
    return _joined(groups, parts)


def _play_group(seats: Sequence[Seat], rules: Rules, games: Games, rows: np.ndarray) -> PlayedGames:
    """Play these rows of the games, all at once."""
    group = Games(games.seeds[rows], games.seated[rows], games.seeded_as[rows])
    match = Match(seats, rules, group, in_batches=True)
    match.play_all()
    return match.played(len(rows))


def play_matches(
    agents: Sequence[Agent],
    rules: Rules,
    seeds: np.ndarray,
    seated: np.ndarray,
    seeded_as: np.ndarray,
) -> tuple[GameResults, bytes]:
    """Play games between compiled or batched agents that have no seats yet.

    Args:
        agents: The agents.
        rules: The rules of every game.
        seeds: The games' seeds, of shape (games,).
        seated: Who plays where, as places in `agents`, of shape (games, seats).
        seeded_as: The entrants' numbers that the agents' seeds come from, in the same shape.

    Returns:
        The results, and the actions of all the games, one game after another.

    Raises:
        AgentError: If an agent chooses an illegal action.
    """
    seats = [seat_for(agent, users_object(agent).__class__.__name__) for agent in agents]
    games = Games(
        np.asarray(seeds, np.int64), np.asarray(seated, np.int64), np.asarray(seeded_as, np.int64)
    )
    played = play_side_by_side(seats, rules, games)
    return played.results, b"".join(played.actions)
