"""What an agent is, and the base of those that compiled loops can run."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from fivecrowns_env._checks import seed_word
from fivecrowns_env.agents._core import players
from fivecrowns_env.agents._core.network import NETWORK
from fivecrowns_env.agents.faults import OutsideBot
from fivecrowns_env.errors import IllegalAction
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View, checked_view


@runtime_checkable
class Agent(Protocol):
    """Any object with `act`. It may also have `reset(seed)`, which is called before each game."""

    def act(self, view: View) -> int: ...


def reset_agent(agent: Agent, seed: int) -> None:
    if (reset := getattr(agent, "reset", None)) is not None:
        reset(seed)


def check_agent(agent: Agent, rules: Rules) -> None:
    """Raise `AgentError` now if one of our agents cannot play these rules."""
    if isinstance(agent, CompiledAgent):
        agent._networks(rules)
    elif isinstance(agent, OutsideBot):
        agent.check_rules(rules)


def check_turn(view: View) -> None:
    if checked_view(view).over:
        raise IllegalAction("there is no move to choose: the game is over")
    if view.player != view.seat:
        raise IllegalAction(f"there is no move to choose: it is not the turn of seat {view.seat}")


class CompiledAgent:
    """An agent whose whole state is a `PLAYER` record and, for a policy, a network."""

    def __init__(self, kind: int, setting: int = 0) -> None:
        self._player = np.zeros(1, players.PLAYER)
        self._player["kind"], self._player["setting"] = kind, setting

    def reset(self, seed: int) -> None:
        self._player["seed"], self._player["moves"] = seed_word(seed), 0

    def _networks(self, rules: Rules) -> np.ndarray | None:
        """An array of the agent's network, if it has one; None for the simplest agents."""
        return None

    def act(self, view: View) -> int:
        check_turn(view)
        networks = self._networks(view.rules)
        return players.choose_for_view(self._player, view._table, networks, view._packed)


def is_compiled(agent: object) -> bool:
    """Whether a compiled loop would play just as the agent does. A subclass's `act` may differ."""
    kind = type(agent)
    unchanged = (
        getattr(kind, name, None) is vars(CompiledAgent)[name] for name in ("act", "reset")
    )
    return isinstance(agent, CompiledAgent) and all(unchanged)


def pack_agents(agents: Sequence[Agent], rules: Rules) -> tuple[np.ndarray, np.ndarray | None]:
    """Compiled agents as `PLAYER` records, and the networks that those refer to."""
    packed = np.zeros(len(agents), players.PLAYER)
    networks: list[np.ndarray] | None = None
    for place, agent in enumerate(agents):
        assert isinstance(agent, CompiledAgent)
        packed[place] = agent._player[0]
        if (own := agent._networks(rules)) is not None:
            networks = networks or []
            if len(own):
                packed["setting"][place] = len(networks)
                networks.append(own[0])
    return packed, None if networks is None else np.array(networks, NETWORK)


class RandomAgent(CompiledAgent):
    """Plays each legal action with equal chance."""

    def __init__(self) -> None:
        super().__init__(players.RANDOM)


class GreedyAgent(CompiledAgent):
    """The fixed yardstick: it makes its score as low as it can, now."""

    def __init__(self) -> None:
        super().__init__(players.GREEDY)
