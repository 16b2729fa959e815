"""The tables behind both vector environments: one seat each, against compiled opponents."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fivecrowns_env._core.state import MAX_PLAYERS, TABLE
from fivecrowns_env._util.threads import checked_threads, run_in_slices
from fivecrowns_env.agents._core.players import PLAYER
from fivecrowns_env.agents.compiled import Roster
from fivecrowns_env.envs._core import seats
from fivecrowns_env.envs.episodes import checked_actions, table_seeds
from fivecrowns_env.envs.seat_options import SeatOptions
from fivecrowns_env.errors import IllegalAction
from fivecrowns_env.game import why_illegal
from fivecrowns_env.rules import packed_rules


class SeatStep(NamedTuple):
    observation: np.ndarray
    action_mask: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    illegal_action: np.ndarray
    totals: np.ndarray
    seat: np.ndarray


class SeatTables:
    """Table `i` uses `variants[i % len(variants)]`.

    Variants may differ in rounds, opponents and seat. The first one gives every other option.
    """

    def __init__(self, count: int, variants: Sequence[SeatOptions], threads: int | str) -> None:
        self.count = count
        self.options = variants[0]
        self._threads = checked_threads(threads)
        agents = list({id(a): a for v in variants for a in v.opponents}.values())
        self._roster = Roster(agents, self.options.rules)
        players = self._roster.new_players()
        places = {id(agent): place for place, agent in enumerate(agents)}
        self._tables = np.zeros(self.count, TABLE)
        self._seatings = np.zeros(self.count, seats.SEATING)
        self._opponents = np.zeros((self.count, max(v.players for v in variants) - 1), PLAYER)
        self._packed = np.zeros(len(variants), packed_rules(self.options.rules, None).dtype)
        for index, variant in enumerate(variants):
            rows = slice(index, None, len(variants))
            self._packed[index] = packed_rules(variant.rules, variant.players)[0]
            self._seatings["rules"][rows], self._seatings["wanted_seat"][rows] = index, variant.seat
            opponents = players[[places[id(agent)] for agent in variant.opponents]]
            self._opponents[rows, : len(opponents)] = opponents
        self._started = False

    def reset(self, seed: Any) -> SeatStep:
        if seed is None and self._started:
            return self._advance(np.full(self.count, seats.NEXT_GAME))
        self._tables["seed"] = table_seeds(seed, self.count)
        self._started = True
        return self._advance(np.full(self.count, seats.SEEDED_GAME))

    def step(self, actions: Any, restart: np.ndarray | None = None) -> SeatStep:
        """Play an action at each table, but start the next game wherever `restart` is set."""
        if not self._started:
            raise RuntimeError("call reset() first")
        actions = checked_actions(actions, self.count, self.options.rules.action_count)
        if restart is not None:
            actions[restart] = seats.NEXT_GAME
        if self.options.raise_on_illegal:
            row = seats.first_refused(self._tables, self._seatings, actions, self._packed)
            if row >= 0:
                manual = self.options.rules.declare == "manual"
                reason = why_illegal(self._tables[row], actions[row], manual)
                raise IllegalAction(f"table {row}: {reason}")
        return self._advance(actions)

    def restart_finished(self, step: SeatStep) -> SeatStep:
        """Start the next game at each finished table. The other rows of the result are unset."""
        return self._advance(np.where(step.terminated, seats.NEXT_GAME, seats.SKIP))

    def _advance(self, actions: np.ndarray) -> SeatStep:
        options, rows = self.options, self.count
        step = SeatStep(
            np.empty((rows, options.encoding.size), options.encoding.dtype),
            np.empty((rows, options.rules.action_count), np.int8),
            np.empty(rows, np.float64),
            np.empty(rows, np.bool_),
            np.empty(rows, np.bool_),
            np.empty((rows, MAX_PLAYERS), np.int64),
            np.empty(rows, np.int64),
        )
        state = self._tables, self._seatings, self._opponents, self._packed
        settings = options.reward, options.encoding._address, self._roster.rows
        run_in_slices(seats.step_seats, rows, self._threads, state, actions, tuple(step), *settings)
        return step
