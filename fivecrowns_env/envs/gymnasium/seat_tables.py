"""The tables behind both vector environments: one seat each, against any opponents."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded

from fivecrowns_env._core.rng import next_game_seed
from fivecrowns_env._core.state import NOBODY, TABLE
from fivecrowns_env._util.checks import whole_number
from fivecrowns_env._util.threads import checked_threads, run_in_slices
from fivecrowns_env.agents._core.players import PLAYER
from fivecrowns_env.agents.base import reset_agent
from fivecrowns_env.agents.compiled import Roster
from fivecrowns_env.agents.listening import Listener, RoundWatch, listeners_among
from fivecrowns_env.encodings.state import STATE
from fivecrowns_env.envs._core import seats
from fivecrowns_env.envs.episodes import MaskWarning, checked_actions, checked_tables, table_seeds
from fivecrowns_env.envs.gymnasium.outside_opponents import (
    OutsideOpponents,
    choices_of,
    choices_shape,
    plays_inside,
)
from fivecrowns_env.envs.gymnasium.seat_options import SeatOptions
from fivecrowns_env.errors import AgentError, IllegalAction
from fivecrowns_env.game import Game
from fivecrowns_env.play.paused_tables import ActionLog, Waiting, why_refused
from fivecrowns_env.rules import packed_rules


class SeatStep(NamedTuple):
    observation: np.ndarray
    action_mask: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    illegal_action: np.ndarray
    totals: np.ndarray
    seat: np.ndarray


def _starts_game(actions: np.ndarray) -> np.ndarray:
    return (actions == seats.NEXT_GAME) | (actions == seats.SEEDED_GAME)


class SeatTables:
    """Table `i` uses `variants[i % len(variants)]`.

    Variants may differ in rules, opponents and seat. The first one gives every other option.
    """

    def __init__(
        self,
        count: int,
        variants: Sequence[SeatOptions],
        threads: int | str,
        max_episode_steps: int | None = None,
    ) -> None:
        self.count = checked_tables(count, variants[0].encoding)
        self.options, self._variants = variants[0], variants
        self._threads = checked_threads(threads)
        self._most_steps = 2**62 if max_episode_steps is None else max_episode_steps
        whole_number("max_episode_steps", self._most_steps, 1, 2**62)
        self._roster, self._mask_warning = Roster([], self.options.rules), MaskWarning()
        self._inside = np.full(choices_shape(variants), seats.OUTSIDE)  # places in the roster
        for index, variant in enumerate(variants):
            for choice, agent in choices_of(variant):
                if plays_inside(agent):
                    self._inside[index, *choice] = self._roster.place_of(agent, variant.rules)
        self._outside = OutsideOpponents(self.count, variants)
        self._tables, self._all = np.zeros(self.count, TABLE), np.arange(self.count)
        self._seatings = np.zeros(self.count, seats.SEATING)
        self._opponents = np.zeros(self._outside.batched_at.shape, PLAYER)
        self._packed = np.zeros(len(variants), packed_rules(self.options.rules, None).dtype)
        for index, variant in enumerate(variants):
            rows = slice(index, None, len(variants))
            self._packed[index] = packed_rules(variant.rules, variant.players)[0]
            self._seatings["rules"][rows], self._seatings["wanted_seat"][rows] = index, variant.seat
        self._drawn = np.zeros(self._opponents.shape, np.int64)  # from the pools
        self._seat_opponents(self._all)
        self._log, self._games = ActionLog(self.count), dict[int, Game]()
        self._listeners: dict[int, dict[int, Listener]] = {}  # by table and seat
        self.reset_seeds = np.zeros(self.count, np.uint64)  # the latest that each table was given
        self.started = self._in_order = False

    def reset(self, seed: Any, chosen: np.ndarray | None = None) -> SeatStep:
        """Start a game at each table, or at the chosen ones. One with no seed plays its next."""
        if chosen is not None:
            self.check_started()
        is_list = isinstance(seed, list | tuple | np.ndarray)
        seeds = table_seeds(seed, self.count)
        is_seeded = np.array([each is not None for each in seed] if is_list else seed is not None)
        actions = np.full(self.count, seats.NEXT_GAME)
        actions[is_seeded | (not self.started)] = seats.SEEDED_GAME
        if chosen is not None:
            actions[~chosen] = seats.NO_ACTION
        np.copyto(self._tables["seed"], seeds, where=actions == seats.SEEDED_GAME)
        np.copyto(self.reset_seeds, seeds.view(np.uint64), where=actions == seats.SEEDED_GAME)
        self.started = True
        return self._advance(self._all, actions, self._new_step())

    def step(self, actions: Any, restart: np.ndarray | None = None) -> SeatStep:
        """Play an action at each table, but start the next game wherever `restart` is set."""
        self.check_started()
        actions = checked_actions(actions, self.count, self.options.rules.action_count)
        if restart is not None:
            actions[restart] = seats.NEXT_GAME
        if self.options.raise_on_illegal:
            row = seats.first_refused(self._tables, self._seatings, actions, self._packed)
            if row >= 0:
                reason = why_refused(self._tables[row], actions[row], self.options.rules)
                raise IllegalAction(f"table {row}: {reason}")
        step = self._advance(self._all, actions, self._new_step())
        self._mask_warning.count(int(np.count_nonzero(step.illegal_action)))
        return step

    def restart(self, rows: np.ndarray, step: SeatStep) -> None:
        """Start the next game at these tables, and show it in `step`, whose rewards stay."""
        step.illegal_action[rows] = False
        self._advance(rows, np.full(len(rows), seats.NEXT_GAME), step)

    def truncated(self) -> np.ndarray:
        return self._seatings["steps"] >= self._most_steps

    def info(self, step: SeatStep, rows: Any = slice(None)) -> dict[str, np.ndarray]:
        """What a single environment's `info` holds, for these rows of the latest step."""
        fields = ("action_mask", "illegal_action", "seat", "totals")
        info = {name: getattr(step, name)[rows] for name in fields}
        if self.options.has_pools:
            info["opponents"] = self._drawn[rows].copy()
        if self.options.state:
            tables = self._all[rows]
            kinds = self._seatings["rules"][tables]
            info["state"] = STATE._write_rows(
                self._tables, tables, info["seat"], self._packed, kinds
            )
        return info

    def variant(self, row: int) -> SeatOptions:
        return self._variants[row % len(self._variants)]

    def seat(self, row: int) -> int:
        return int(self._seatings["seat"][row])

    def game(self, row: int) -> Game:
        """A table's game, brought up to date from its log."""
        if row not in self._games:
            variant = self.variant(row)
            seed = int(self._tables["seed"][row]) % 2**64
            self._games[row] = Game(variant.rules, variant.players, seed)
        game = self._games[row]
        for action in self._log.of(row, len(game._actions)):
            self._apply(row, game, action)
        return game

    def close(self) -> None:
        self._outside.close()

    def check_started(self) -> None:
        if not self._in_order:
            after = ", since the last step failed" if self.started else " first"
            raise ResetNeeded(f"call reset(){after}")

    def _new_step(self) -> SeatStep:
        options, rows = self.options, self.count
        return SeatStep(
            np.empty((rows, options.encoding.size), options.encoding.dtype),
            np.empty((rows, options.rules.action_count), np.int8),
            np.zeros(rows, np.float64),
            np.zeros(rows, np.bool_),
            np.zeros(rows, np.bool_),
            np.empty((rows, self._opponents.shape[1] + 1), np.int64),
            np.empty(rows, np.int64),
        )

    def _advance(self, rows: np.ndarray, actions: np.ndarray, step: SeatStep) -> SeatStep:
        self._in_order = False  # an opponent may raise, and leave tables paused
        if self.options.has_pools:
            self._draw_opponents(rows, actions)
        self._run(rows, actions, step)
        if self._games or self._outside.single:
            for row in rows[_starts_game(actions)].tolist():
                self._games.pop(row, None)
                if row in self._outside.single:
                    self._reset_opponents(row)
        while len(rows := rows[self._seatings["waiting"][rows] != NOBODY]):
            self._run(rows, self._opponents_actions(rows), step)
        for row in self._listeners:
            self.game(row)  # which tells them of any round that has just ended
        self._in_order = True
        return step

    def _seat_opponents(self, rows: np.ndarray) -> None:
        kinds, places = self._seatings["rules"][rows, None], np.arange(self._inside.shape[1])
        self._opponents["agent"][rows] = self._inside[kinds, places, self._drawn[rows]]
        self._outside.seat(rows, self._drawn[rows])

    def _draw_opponents(self, rows: np.ndarray, actions: np.ndarray) -> None:
        """At the tables that are about to start a game."""
        is_new = _starts_game(actions)
        rows = rows[is_new]
        seeds: Any = self._tables["seed"][rows]
        is_next = actions[is_new] == seats.NEXT_GAME
        seeds[is_next] = [next_game_seed(seed) for seed in seeds[is_next].tolist()]
        self._drawn[rows] = self.options.draw(seeds)
        self._seat_opponents(rows)

    def _reset_opponents(self, row: int) -> None:
        players, seated = self.variant(row).players, {}
        for place, agent in self._outside.single[row].items():
            reset_agent(agent, int(self._opponents["seed"][row, place]))
            seated[(self.seat(row) + 1 + place) % players] = agent
        self._listeners.pop(row, None)
        if listeners := listeners_among(seated):
            self._listeners[row] = listeners

    def _apply(self, row: int, game: Game, action: int) -> None:
        watch = RoundWatch(game) if row in self._listeners else None
        game.apply(action)
        if watch:
            watch.tell_if_ended(self._listeners[row])

    def _run(self, rows: np.ndarray, actions: np.ndarray, step: SeatStep) -> None:
        state = self._tables, self._seatings, self._opponents, self._packed, *self._log.with_room()
        settings = self.options.reward, self.options.encoding._address, self._roster.rows
        arguments = rows, actions, state, tuple(step), *settings
        run_in_slices(seats.step_seats, len(rows), self._threads, *arguments)

    def _opponents_actions(self, rows: np.ndarray) -> np.ndarray:
        """For the tables that wait. One that gets no action is tried again."""
        places, actions = self._seatings["waiting"][rows], np.full(len(rows), seats.NO_ACTION)
        batched = self._outside.batched_at[rows, places]
        for index in range(len(self._outside.batched)):
            own = np.flatnonzero(batched == index)
            # A second game of one deal waits for the next call, or it would show the first's stock.
            own = own[np.sort(np.unique(self._tables["seed"][rows[own]], return_index=True)[1])]
            if len(own):
                actions[own] = self._ask_batched(index, rows[own], places[own])
        if self._outside.single:
            for index, (row, place) in enumerate(zip(rows.tolist(), places.tolist(), strict=True)):
                if (single := self._outside.single.get(row, {}).get(place)) is not None:
                    actions[index] = self._ask_single(single, row)
        return actions

    def _ask_batched(self, which: int, rows: np.ndarray, places: np.ndarray) -> np.ndarray:
        rules, kinds = self.options.rules, self._seatings["rules"][rows]
        agent, first = self._outside.batched[which], self._outside.numbers[which].first
        numbers = first + rows * self._opponents.shape[1] + places
        waiting = Waiting(self._tables, rows, rules, self._packed, kinds)
        actions = agent.act_rows(*waiting.question(agent, numbers, self._opponents[rows, places]))
        if (index := waiting.first_illegal(actions)) >= 0:
            raise self._failure(
                rows[index], why_refused(self._tables[rows[index]], actions[index], rules)
            )
        return actions

    def _ask_single(self, agent: Any, row: int) -> int:
        game = self.game(row)
        try:
            self._apply(row, game, agent.act(game.view()))
        except IllegalAction as error:
            raise self._failure(row, str(error)) from None
        return game._actions[-1]

    def _failure(self, row: int, reason: str) -> AgentError:
        seat = self._tables["seat"][row]
        return AgentError(f"table {row}: the opponent in seat {seat} failed: {reason}")
