"""Tables at which a learner plays one seat: who its opponents are, and how they are seated."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from fivecrowns_env.agents.base import Agent, copied_agent
from fivecrowns_env.agents.making import as_agent
from fivecrowns_env.agents.outside.loading.fresh_start import FreshStartAgent, leave_game
from fivecrowns_env.encodings.state import STATE
from fivecrowns_env.envs._core.seats import LINEUP
from fivecrowns_env.envs.gymnasium.seat_options import SeatOptions, members
from fivecrowns_env.errors import AgentError
from fivecrowns_env.play.referee import raise_fault
from fivecrowns_env.play.seat import IllegalMove, Seat, seat_for
from fivecrowns_env.play.tables import Tables
from fivecrowns_env.rules import Rules

_OPPONENT = "the opponent"


def opponent_failure(error: IllegalMove) -> AgentError:
    """Return the error that a learner gets for an opponent's illegal move."""
    return AgentError(f"{_OPPONENT} in seat {error.seat} failed: {error.cause}")


class LearnerTables(Tables):
    """The loop's tables, set up from the options of a one-seat environment.

    An opponent's *position* is counted from the learner's left. Each position has one or more
    *members*, of which every game draws one. Whatever an opponent raises reaches the learner.

    Args:
        count: The number of tables.
        variants: The options, which the tables take in turn. The first gives the reward.
        is_vector: Whether this is a vector environment. There, a compiled or batched opponent
            serves all its tables, and any other is copied for each table. In a single environment
            the very objects that were given play, one move at a time.
        threads: The number of threads that run the loop.

    Attributes:
        lineups: A `LINEUP` record for each table, which says who plays in its next game.
        drawn: The member that was last drawn for each position, of shape (tables, positions).
    """

    def __init__(
        self, count: int, variants: Sequence[SeatOptions], *, is_vector: bool, threads: int = 1
    ) -> None:
        rules_and_sizes = [(variant.rules, variant.players) for variant in variants]
        super().__init__(count, rules_and_sizes, raise_fault, has_learner=True, threads=threads)
        self._options = variants[0]
        self._is_vector = is_vector
        self._opponents: list[Agent] = []
        self._fresh_starters: dict[int, FreshStartAgent] = {}  # by place in the roster
        self._places_of_batched: dict[int, int] = {}  # by the id of the user's object
        self.statuses["reward_kind"] = self._options.reward

        positions = self.players.shape[1] - 1
        most_members = max(len(agents) for variant in variants for agents in variant.opponents)
        # Each member's place in the roster, by table, position and member.
        self._places = np.zeros((count, positions, most_members), np.int32)
        self.lineups = np.zeros(count, LINEUP)
        self.drawn = np.zeros((count, positions), np.int64)
        for index, variant in enumerate(variants):
            rows = np.arange(index, count, len(variants))
            self.lineups["wanted_seat"][rows] = variant.seat
            self._add_opponents(variant, rows)
        self._line_up(np.arange(count))

    def draw_opponents(self, rows: np.ndarray, game_seeds: np.ndarray) -> None:
        """Draw from the pools for the games that are about to be dealt.

        Args:
            rows: The tables that are to start a game.
            game_seeds: The seed of each of those games, as int64.
        """
        if self._fresh_starters:
            self._leave_games(rows)  # a member that is not drawn again gets no `reset`
        self.drawn[rows] = self._options.draw(game_seeds)
        self._line_up(rows)

    def hidden_states(self, rows: np.ndarray) -> np.ndarray:
        """Encode every hand at the tables `rows`, from the learner's seat, as (rows, slots)."""
        seats = self.statuses["learner_seat"][rows]
        return STATE._write_rows(self.records, rows, seats, self.packed, self.kinds[rows])

    def close(self) -> None:
        """Call `close` on each opponent that has such a method."""
        for agent in self._fresh_starters.values():
            leave_game(agent)
        for opponent in self._opponents:
            close = getattr(opponent, "close", None)
            if close is not None:
                close()

    def _leave_games(self, rows: np.ndarray) -> None:
        """Note that the games of the opponents with only `act` at the tables `rows` are over."""
        position_count = self.drawn.shape[1]
        for place in self.lineups["opponents"][rows, :position_count].ravel().tolist():
            if place in self._fresh_starters:
                leave_game(self._fresh_starters[place])

    def _line_up(self, rows: np.ndarray) -> None:
        """Put the members that were last drawn for the tables `rows` into those tables' lineups."""
        position_count = self.drawn.shape[1]
        places = self._places[rows[:, np.newaxis], np.arange(position_count), self.drawn[rows]]
        self.lineups["opponents"][rows, :position_count] = places

    def _add_opponents(self, variant: SeatOptions, rows: np.ndarray) -> None:
        """Give each of a variant's opponents a place in the roster, for the variant's tables."""
        to_copy: dict[tuple[int, int], Agent | str] = {}  # by position and member
        for position, agents in enumerate(variant.opponents):
            for member, agent in enumerate(agents):
                seat = seat_for(agent, _OPPONENT)
                if self._is_vector and not seat.serves_many_tables:
                    to_copy[position, member] = members(variant.entries[position])[member]
                else:
                    self._places[rows, position, member] = self._place_for(seat, variant.rules)
        if to_copy:
            for row in rows.tolist():
                self._add_copies(to_copy, row, variant.rules)

    def _add_copies(
        self, entries: dict[tuple[int, int], Agent | str], row: int, rules: Rules
    ) -> None:
        """Make new agents for table `row` alone, from specs or objects by position and member.

        An object in two positions becomes one copy in both, as it is one in a single environment.
        """
        copies_made: dict[int, Any] = {}
        for (position, member), entry in entries.items():
            if isinstance(entry, str | os.PathLike):
                agent = as_agent(entry)
            else:
                agent = as_agent(copied_agent(entry, copies_made))
            self._places[row, position, member] = self._place_for(seat_for(agent, _OPPONENT), rules)

    def _place_for(self, seat: Seat, rules: Rules) -> int:
        """Add an opponent to the roster, and return its place.

        A batched object gets only one place, so that one call covers all its tables and positions.
        """
        in_batches = self._is_vector and seat.is_batched
        identity = id(seat.users_object)
        if in_batches and identity in self._places_of_batched:
            return self._places_of_batched[identity]
        place = self.add_seat(seat, rules, in_batches=in_batches)
        self._opponents.append(seat.agent)
        if isinstance(seat.agent, FreshStartAgent):
            self._fresh_starters[place] = seat.agent
        if in_batches:
            self._places_of_batched[identity] = place
        return place
