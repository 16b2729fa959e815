"""Agents that play inside compiled loops, with no call back to Python."""

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from fivecrowns_env._core.jit import address_of
from fivecrowns_env._core.state import RULES, TABLE, record
from fivecrowns_env._util.checks import seed_word
from fivecrowns_env.agents._core.many_tables import choose_at_tables
from fivecrowns_env.agents._core.players import NOT_COMPILED, PLAYER, ROSTER_ROW, choose_for_view
from fivecrowns_env.agents.base import ManagedAgent, check_turn
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View

if TYPE_CHECKING:
    from fivecrowns_env.exact.positions import Positions

_NO_PARAMETERS = np.zeros(1, record(unused="i8"))


class CompiledMove(NamedTuple):
    """A compiled agent under one set of rules: its function, and what that function reads."""

    move: Callable[..., int]
    parameters: np.ndarray


class CompiledAgent(ManagedAgent):
    """A subclass sets `move` to a compiled function, and may override `parameters`.

    `move(parameters, player, table, rules)` returns a legal action for `table.seat`. Loops hand it
    the whole table, of which it may read only what that seat knows. It takes any randomness from
    `player.seed` and `player.moves`, which counts its moves in this game.
    """

    move: ClassVar[Callable[..., int]]

    def __init__(self) -> None:
        self._player = np.zeros(1, PLAYER)
        self._roster: Roster | None = None  # of this agent alone, made at its first move

    def parameters(self, rules: Rules) -> np.ndarray:
        """Return what `move` is given as its `parameters` under these rules.

        Returns:
            An array of one record, which `move` reads in place.

        Raises:
            AgentError: If the agent cannot play these rules.
        """
        return _NO_PARAMETERS

    def compiled_move(self, rules: Rules) -> CompiledMove:
        """Return the function that a loop calls for the agent's move, with its parameters."""
        return CompiledMove(type(self).move, self.parameters(rules))

    def check_rules(self, rules: Rules) -> None:
        """Raise `AgentError` if the agent has no parameters for these rules."""
        self.parameters(rules)

    def reset(self, seed: int) -> None:
        """Begin a new game, in which the agent's random numbers come from `seed`."""
        self._player["seed"] = seed_word(seed)
        self._player["moves"] = 0

    def act(self, view: View) -> int:
        """Return the agent's action for the view of the seat to move.

        Raises:
            IllegalAction: If the game is over, or it is not the turn of the view's seat.
        """
        check_turn(view)
        return self.choose(view.rules, view._table, view._packed)

    def choose(self, rules: Rules, table: np.ndarray, packed: np.ndarray) -> int:
        """Return the agent's action for the seat to move, without checking that one is to move.

        Args:
            rules: The game's rules.
            table: An array of one `TABLE` record, from a game or from the mover's view.
            packed: An array of one record, with the same rules as compiled code reads them.
        """
        self.note_call()
        return choose_for_view(self._player, table, self._roster_rows(rules), packed)

    def answers(self, positions: "Positions") -> np.ndarray:
        """Return the agent's action in each position, or its probabilities if it mixes moves."""
        self.note_call()
        actions = np.empty(len(positions), np.int64)
        roster = self._roster_rows(positions.rules)
        choose_at_tables(self._player, positions.tables, roster, positions.packed, actions)
        return actions

    def _roster_rows(self, rules: Rules) -> np.ndarray:
        """Return the rows of a roster that has only this agent, under these rules."""
        parameters = self.compiled_move(rules).parameters
        if self._roster is None or not self._roster.starts_with(parameters):
            self._roster = Roster([self], rules)
        return self._roster.rows


def is_compiled(agent: object) -> bool:
    """Say whether a compiled loop would play just as the agent's own methods do.

    That is not so for a subclass of `CompiledAgent` that overrides `act` or `reset`.
    """
    if not isinstance(agent, CompiledAgent):
        return False
    agent_class = type(agent)
    return agent_class.act is CompiledAgent.act and agent_class.reset is CompiledAgent.reset


@functools.cache
def _address(move: Callable[..., int], parameters_type: np.dtype) -> int:
    """Compile an agent's `move` for this type of parameters, and return the code's address."""
    record_types = (parameters_type, PLAYER, TABLE, RULES)
    examples = [np.zeros(1, record_type)[0] for record_type in record_types]
    return address_of(move, *examples)


class Roster:
    """Agents as a compiled loop takes them. It keeps alive the parameters that `rows` points to.

    Args:
        agents: Compiled agents, which take the first places in this order.
        rules: The rules that those agents will play by.
    """

    def __init__(self, agents: Sequence[Any], rules: Rules) -> None:
        self._entries: list[CompiledMove | None] = []  # None is the place of an agent in Python
        for agent in agents:
            self.add(agent, rules)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the addresses, which hold only in this process."""
        return {name: value for name, value in vars(self).items() if name != "rows"}

    def add(self, agent: Any, rules: Rules) -> int:
        """Add a compiled agent under these rules, and return its place. Do so before `rows`."""
        self._entries.append(agent.compiled_move(rules))
        return len(self._entries) - 1

    def add_empty_place(self) -> int:
        """Add a place for an agent that moves in Python, and return it. Do so before `rows`."""
        self._entries.append(None)
        return len(self._entries) - 1

    def starts_with(self, parameters: np.ndarray) -> bool:
        """Say whether the agent in the first place reads this very array of parameters."""
        first = self._entries[0]
        return first is not None and first.parameters is parameters

    @functools.cached_property
    def rows(self) -> np.ndarray:
        """A `ROSTER_ROW` for each place. Reading it first compiles the agents."""
        rows = []
        for entry in self._entries:
            if entry is None:
                rows.append((NOT_COMPILED, NOT_COMPILED))
            else:
                function = _address(entry.move, entry.parameters.dtype)
                rows.append((function, entry.parameters.ctypes.data))
        return np.array(rows, ROSTER_ROW)

    def new_players(self) -> np.ndarray:
        """Return a `PLAYER` record for each place, with the seed 0 and no moves."""
        players = np.zeros(len(self._entries), PLAYER)
        players["agent"] = np.arange(len(players))
        return players
