"""Agents that play inside compiled loops, with no call back to Python."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from fivecrowns_env._core.jit import address_of
from fivecrowns_env._core.state import RULES, TABLE, record
from fivecrowns_env._util.checks import seed_word
from fivecrowns_env.agents._core.players import PLAYER, ROSTER_ROW, choose_for_view
from fivecrowns_env.agents.base import ManagedAgent, check_turn
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View

_NO_PARAMETERS = np.zeros(1, record(unused="i8"))


class CompiledAgent(ManagedAgent):
    """A subclass sets `move` to a compiled function, and may override `parameters`.

    `move(parameters, player, table, rules)` returns a legal action for `table.seat`. Loops hand it
    the whole table, of which it may read only what that seat knows. It takes any randomness from
    `player.seed` and `player.moves`, which counts its moves in this game.
    """

    move: ClassVar[Callable[..., int]]

    def __init__(self) -> None:
        self._player = np.zeros(1, PLAYER)
        self._roster: Roster | None = None

    def parameters(self, rules: Rules) -> np.ndarray:
        """An array of one record, which `move` reads in place."""
        return _NO_PARAMETERS

    def check_rules(self, rules: Rules) -> None:
        self.parameters(rules)

    def reset(self, seed: int) -> None:
        self._player["seed"], self._player["moves"] = seed_word(seed), 0

    def act(self, view: View) -> int:
        check_turn(view)
        return self.choose(view.rules, view._table, view._packed)

    def choose(self, rules: Rules, table: np.ndarray, packed: np.ndarray) -> int:
        if self._roster is None or self._roster.entries[0][1] is not self.parameters(rules):
            self._roster = Roster([self], rules)
        return choose_for_view(self._player, table, self._roster.rows, packed)


def is_compiled(agent: object) -> bool:
    """Whether a compiled loop would play just as the agent does. A subclass's `act` may differ."""
    kind = type(agent)
    unchanged = (
        getattr(kind, name, None) is vars(CompiledAgent)[name] for name in ("act", "reset")
    )
    return isinstance(agent, CompiledAgent) and all(unchanged)


@functools.cache
def _address(move: Callable[..., int], parameters: np.dtype) -> int:
    records = (np.zeros(1, each)[0] for each in (parameters, PLAYER, TABLE, RULES))
    return address_of(move, *records)


class Roster:
    """Compiled agents as a loop takes them. It keeps alive the parameters that `rows` points to."""

    def __init__(self, agents: Sequence[Any], rules: Rules) -> None:
        self.entries = [(type(agent).move, agent.parameters(rules)) for agent in agents]

    def place_of(self, agent: Any, rules: Rules) -> int:
        """Add an agent under these rules, unless it is there. Do so before reading `rows`."""
        move, own = type(agent).move, agent.parameters(rules)
        for place, entry in enumerate(self.entries):
            if entry[0] is move and entry[1] is own:
                return place
        self.entries.append((move, own))
        return len(self.entries) - 1

    def __getstate__(self) -> dict[str, Any]:
        """Without the addresses, which hold only in this process."""
        return {name: value for name, value in vars(self).items() if name != "rows"}

    @functools.cached_property
    def rows(self) -> np.ndarray:
        rows = [(_address(move, own.dtype), own.ctypes.data) for move, own in self.entries]
        return np.array(rows, ROSTER_ROW)

    def new_players(self) -> np.ndarray:
        """A `PLAYER` record for each agent."""
        players = np.zeros(len(self.entries), PLAYER)
        players["agent"] = np.arange(len(players))
        return players
