"""The options that every one-seat environment takes, checked once."""

import functools
import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fivecrowns_env._util.checks import checked_flag, one_of, whole_number
from fivecrowns_env.agents.base import Agent, check_agent
from fivecrowns_env.agents.making import as_agent
from fivecrowns_env.encodings.registry import DEFAULT_ENCODING, Encoding, encoding_named
from fivecrowns_env.envs._core.seats import RANDOM_SEAT
from fivecrowns_env.envs.episodes import reward_named
from fivecrowns_env.envs.pool import Pool
from fivecrowns_env.errors import AgentError
from fivecrowns_env.render.modes import checked_render_mode
from fivecrowns_env.rules import Rules, RulesLike, as_rules, checked_players

Opponent = Agent | str | Pool  # as a user gives one


@dataclass(frozen=True)
class SeatOptions:
    """The checked options of a one-seat environment. Positions count from the learner's left.

    Attributes:
        rules: The rules of every game.
        opponents: For each position, the agents that may play there: one, or a pool's members.
        entries: For each position, the opponent as it was given.
        seat: The learner's seat, or `RANDOM_SEAT`.
        encoding: The encoding of the learner's observations.
        reward: The kind of reward, as compiled code numbers it.
        raise_on_illegal: Whether an illegal action raises, and is not replaced.
        render_mode: Gymnasium's render mode.
        state: Whether `info` holds the hidden state.
    """

    rules: Rules
    opponents: tuple[tuple[Agent, ...], ...]
    entries: tuple[Opponent, ...]
    seat: int
    encoding: Encoding
    reward: int
    raise_on_illegal: bool
    render_mode: str | None
    state: bool

    @property
    def players(self) -> int:
        """The number of seats, with the learner's."""
        return len(self.opponents) + 1

    @functools.cached_property
    def has_pools(self) -> bool:
        """Whether the opponent in any position is drawn for each game."""
        return any(isinstance(entry, Pool) for entry in self.entries)

    def draw(self, game_seeds: np.ndarray) -> np.ndarray:
        """Draw the opponents of some games.

        Args:
            game_seeds: The games' seeds, as int64 of shape (games,).

        Returns:
            Which of each position's agents plays, of shape (games, positions).
        """
        drawn = np.zeros((len(game_seeds), len(self.entries)), np.int64)
        for position, entry in enumerate(self.entries):
            if isinstance(entry, Pool):
                drawn[:, position] = entry._draw(game_seeds, position)
        return drawn


def members(entry: Opponent) -> Sequence[Any]:
    """Return the specs or agents of a pool, or a list of just the entry if it is no pool."""
    if isinstance(entry, Pool):
        return entry.agents
    return [entry]


def _entry_for_each_position(opponents: Any, players: int | None, rules: Rules) -> list[Opponent]:
    """Turn one opponent or a list of them into a full table's, repeating the last as needed."""
    is_list = isinstance(opponents, Sequence) and not isinstance(opponents, str)
    entries = list(opponents) if is_list else [opponents]
    if not entries:
        raise AgentError("opponents must name at least one agent")
    if players is None:
        players = len(entries) + 1
    players = checked_players(rules, players)
    if len(entries) >= players:
        raise AgentError(f"{len(entries)} opponents do not fit at a table of {players} players")
    spare_seats = players - 1 - len(entries)
    return entries + [entries[-1]] * spare_seats


def _agents_of(entry: Opponent, rules: Rules, players: int) -> tuple[Agent, ...]:
    """Make the agents that may play for one entry, and check that they can play this game."""
    agents = tuple(as_agent(member) for member in members(entry))
    for agent in agents:
        check_agent(agent, rules, players)
    return agents


def seat_options(
    rules: RulesLike = "five-crowns",
    opponents: Sequence[Opponent] | Opponent = "greedy",
    players: int | None = None,
    seat: int | None = None,
    encoding: str = DEFAULT_ENCODING,
    reward: str = "margin",
    on_illegal: str = "replace",
    render_mode: str | None = None,
    state: bool = False,
    preset: str = "five-crowns",
) -> SeatOptions:
    """Check the options of a one-seat environment, and make its opponents.

    Args:
        rules: A preset's name, a `Rules`, or house rules as a dictionary or a file.
        opponents: Specs, agents or pools, from the learner's left.
        players: The number of seats. The last opponent fills any spare ones.
        seat: The learner's seat. Without one, it is drawn for each game.
        encoding: The name of the observations' encoding.
        reward: "margin", "points" or "win".
        on_illegal: "replace" to play the lowest legal action for an illegal one, or "raise".
        render_mode: "human", "ansi", "rgb_array" or None.
        state: Whether to add the hidden state to `info`.
        preset: The preset that house rules change.

    Returns:
        The checked options.

    Raises:
        FiveCrownsError: If an option has a wrong value, or an opponent cannot be made.
    """
    rules = as_rules(rules, preset)
    entries = _entry_for_each_position(opponents, players, rules)
    last_seat = len(entries)
    return SeatOptions(
        rules=rules,
        opponents=tuple(_agents_of(entry, rules, players=len(entries) + 1) for entry in entries),
        entries=tuple(entries),
        seat=RANDOM_SEAT if seat is None else whole_number("seat", seat, 0, last_seat),
        encoding=encoding_named(encoding),
        reward=reward_named(reward),
        raise_on_illegal=one_of("on_illegal setting", on_illegal, ("replace", "raise")) == "raise",
        render_mode=checked_render_mode(render_mode),
        state=checked_flag("state", state),
    )


def checked_options(options: dict[str, Any], *callers_options: str) -> SeatOptions:
    """Call `seat_options`, but answer a misspelt option with the nearest right one.

    Args:
        options: The keywords for `seat_options`.
        *callers_options: The names of the caller's further options, which may be suggested too.

    Returns:
        The checked options.

    Raises:
        FiveCrownsError: If an option is unknown, or has a wrong value.
    """
    names = [*inspect.signature(seat_options).parameters, *callers_options]
    for name in options:
        one_of("option", name, names)
    return seat_options(**options)
