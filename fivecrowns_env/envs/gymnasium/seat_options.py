"""The options that every one-seat environment takes, checked once."""

from collections.abc import Sequence
from dataclasses import dataclass

from fivecrowns_env._util.checks import checked_flag, one_of, whole_number
from fivecrowns_env.agents.base import Agent, check_agent
from fivecrowns_env.agents.specs import as_agent
from fivecrowns_env.encodings.registry import DEFAULT_ENCODING, Encoding, encoding_named
from fivecrowns_env.envs._core.seats import RANDOM_SEAT
from fivecrowns_env.envs.episodes import reward_named
from fivecrowns_env.errors import AgentError
from fivecrowns_env.render.modes import checked_render_mode
from fivecrowns_env.rules import Rules, RulesLike, as_rules, checked_players


@dataclass(frozen=True)
class SeatOptions:
    rules: Rules
    opponents: tuple[Agent, ...]  # in order of play, from the learner's left
    seat: int
    encoding: Encoding
    reward: int
    raise_on_illegal: bool
    render_mode: str | None
    state: bool
    entries: tuple[Agent | str, ...]  # the opponents as they were given

    @property
    def players(self) -> int:
        return len(self.opponents) + 1


def seat_options(
    rules: RulesLike = "five-crowns",
    opponents: Sequence[Agent | str] | Agent | str = "greedy",
    players: int | None = None,
    seat: int | None = None,
    encoding: str = DEFAULT_ENCODING,
    reward: str = "margin",
    on_illegal: str = "replace",
    render_mode: str | None = None,
    state: bool = False,
) -> SeatOptions:
    rules = as_rules(rules)
    is_list = isinstance(opponents, Sequence) and not isinstance(opponents, str)
    entries: list[Agent | str] = list(opponents) if is_list else [opponents]  # type: ignore[arg-type, list-item]
    if not entries:
        raise AgentError("opponents must name at least one agent")
    players = checked_players(rules, len(entries) + 1 if players is None else players)
    if len(entries) >= players:
        raise AgentError(f"{len(entries)} opponents do not fit at a table of {players} players")
    entries += entries[-1:] * (players - 1 - len(entries))
    agents = tuple(map(as_agent, entries))
    for agent in agents:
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
