"""The options that every one-seat environment takes, checked once."""

import itertools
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


@dataclass(frozen=True)
class SeatOptions:
    rules: Rules
    opponents: tuple[tuple[Agent, ...], ...]  # who may play, for each place to the learner's left
    seat: int
    encoding: Encoding
    reward: int
    raise_on_illegal: bool
    render_mode: str | None
    state: bool
    entries: tuple[Agent | str | Pool, ...]  # the opponents as they were given

    @property
    def players(self) -> int:
        return len(self.opponents) + 1

    @property
    def has_pools(self) -> bool:
        return any(isinstance(entry, Pool) for entry in self.entries)

    def draw(self, game_seeds: np.ndarray) -> np.ndarray:
        """`[game, place]`: which of that place's agents plays."""
        drawn = np.zeros((len(game_seeds), len(self.entries)), np.int64)
        for place, entry in enumerate(self.entries):
            if isinstance(entry, Pool):
                drawn[:, place] = entry._draw(game_seeds, place)
        return drawn


def members(entry: Any) -> Sequence[Any]:
    return entry.agents if isinstance(entry, Pool) else [entry]


def seat_options(
    rules: RulesLike = "five-crowns",
    opponents: Sequence[Agent | str | Pool] | Agent | str | Pool = "greedy",
    players: int | None = None,
    seat: int | None = None,
    encoding: str = DEFAULT_ENCODING,
    reward: str = "margin",
    on_illegal: str = "replace",
    render_mode: str | None = None,
    state: bool = False,
    preset: str = "five-crowns",
) -> SeatOptions:
    rules = as_rules(rules, preset)
    is_list = isinstance(opponents, Sequence) and not isinstance(opponents, str)
    entries: list[Any] = list(opponents) if is_list else [opponents]  # type: ignore[arg-type]
    if not entries:
        raise AgentError("opponents must name at least one agent")
    players = checked_players(rules, len(entries) + 1 if players is None else players)
    if len(entries) >= players:
        raise AgentError(f"{len(entries)} opponents do not fit at a table of {players} players")
    entries += entries[-1:] * (players - 1 - len(entries))
    agents = tuple(tuple(map(as_agent, members(entry))) for entry in entries)
    for agent in itertools.chain(*agents):
        check_agent(agent, rules)
    return SeatOptions(
        rules,
        agents,
        RANDOM_SEAT if seat is None else whole_number("seat", seat, 0, players - 1),
        encoding_named(encoding),
        reward_named(reward),
        one_of("on_illegal setting", on_illegal, ("replace", "raise")) == "raise",
        checked_render_mode(render_mode),
        checked_flag("state", state),
        tuple(entries),
    )
