"""Start each game of a class that has only `act` in the state that its constructor left.

Otherwise a counter that is never cleared would make a result depend on which worker played what.
"""

import contextlib
import copy
import weakref
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

from fivecrowns_env.agents.listening import listens
from fivecrowns_env.agents.outside.loading.snapshot import NotState, Snapshot
from fivecrowns_env.view import View


def has_only_act(agent: object) -> bool:
    """Say whether an agent has no way to learn that a new game has begun.

    Args:
        agent: An object with `act` or `act_batch`.

    Returns:
        False if the agent has `reset` or `act_batch`, or listens, and so manages its own memory.
    """
    if getattr(agent, "reset", None) is not None:
        return False
    return not hasattr(agent, "act_batch") and not listens(agent)


def _package_of(agent: object) -> str:
    """Return the name of the top-level package or module that defines an agent's class."""
    return type(agent).__module__.partition(".")[0]


class SharedState(NotState):
    """The globals and class attributes of one folder's modules, which all of its agents share.

    They are restored whenever an agent starts a game and no other agent is in mid-game.
    """

    def __init__(self) -> None:
        self._modules: list[ModuleType] = []
        self._package = ""
        self._playing: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._modules_snapshot: Snapshot | None = None
        # The first agent's snapshot, for as long as that agent lives.
        self._shared_snapshots: weakref.WeakSet[Snapshot] = weakref.WeakSet()
        self._changed_by_loading: Callable[[], set[int]] = set

    def before_loading(self) -> None:
        """Let the next constructor find clean modules, or else watch what it does to them."""
        if self._modules_snapshot is None:
            return
        if self._playing:
            self._changed_by_loading = self._modules_snapshot.watch()
        else:
            self._modules_snapshot.restore()
            self._modules_snapshot = None

    def after_loading(self, modules: Iterable[ModuleType]) -> None:
        """Add what a constructor did to the starting state, without what a game in progress did.

        Args:
            modules: All the user's modules that have been imported for this folder's agents.
        """
        self._modules = list(modules)
        self._shared_snapshots.clear()
        if self._modules_snapshot is not None:
            with self._modules_snapshot.rewound(spared_ids=self._changed_by_loading()):
                self._modules_snapshot = Snapshot([], self._package, self._modules)
        self._changed_by_loading = set

    def join_game(self, agent: object) -> None:
        """Count an agent as in mid-game, until it leaves its game or is deleted."""
        with contextlib.suppress(TypeError):  # a class with `__slots__` has no weak references
            self._playing[id(agent)] = agent

    def leave_game(self, agent: object) -> None:
        """Count an agent as in mid-game no longer."""
        self._playing.pop(id(agent), None)

    def save_modules(self, agent: object) -> Snapshot:
        """Return the snapshot of the modules of a user's object, taking it now if there is none."""
        if self._modules_snapshot is None:
            self._package = _package_of(agent)
            self._modules_snapshot = Snapshot([], self._package, self._modules)
        return self._modules_snapshot

    def save(self, agent: object) -> Snapshot:
        """Save an agent's own state, and the modules' state unless that is saved already.

        What the agent shares with the modules or with the first agent is left out of its own
        snapshot, so that a thousand tables do not keep a thousand copies of one model.

        Args:
            agent: The object that the user's constructor made.

        Returns:
            The snapshot of the agent's own state.
        """
        others = [self.save_modules(agent), *self._shared_snapshots]
        snapshot = Snapshot([agent], _package_of(agent), others=others)
        is_first_living_agent = not self._shared_snapshots
        if is_first_living_agent:
            self._shared_snapshots.add(snapshot)
        return snapshot

    def restore(self) -> None:
        """Restore the modules' state, unless an agent is in mid-game."""
        if self._modules_snapshot is not None and not self._playing:
            self._modules_snapshot.restore()


class _StartingState(NotState):
    """The state in which one agent starts each game."""

    def __init__(self, shared: SharedState) -> None:
        self.shared = shared
        self.snapshot: Snapshot | None = None  # until the agent's first move
        self.later_settings: dict[str, Any] = {}  # attributes that the user set after the snapshot
        self.has_moved = False  # in the present game
        # For a copy that was made in mid-game, the object that takes over at the next game.
        self.successor: Any = None


class FreshStartAgent:
    """Stands in for an agent that has only `act`, and gives it a `reset` that makes it forget.

    Its attributes can be read and set as before, and `isinstance` sees its class. The state is
    saved just before the first move, so whatever a user adjusts until then holds in every game.

    It is no `ManagedAgent`, whose attributes would hide the user's own `weights` or `version`.
    """

    __slots__ = ("__weakref__", "_fivecrowns_agent", "_fivecrowns_start")
    _fivecrowns_agent: Any
    _fivecrowns_start: _StartingState

    def __init__(
        self, agent: Any, shared: SharedState | None = None, successor: Any = None
    ) -> None:
        """Wrap an agent.

        Args:
            agent: The object that the user's constructor made.
            shared: The state of the agent's modules. Without it, only the object is restored.
            successor: If `agent` is in mid-game, a copy in its starting state for later games.
        """
        object.__setattr__(self, "_fivecrowns_agent", agent)
        object.__setattr__(self, "_fivecrowns_start", _StartingState(shared or SharedState()))
        self._fivecrowns_start.successor = successor

    def act(self, view: View) -> int:
        """Return the agent's action for a view, having saved its state if this is its first."""
        start = self._fivecrowns_start
        if not start.has_moved:
            save_starting_state(self)
            start.shared.join_game(self)
            start.has_moved = True
        return self._fivecrowns_agent.act(view)

    def reset(self, seed: int) -> None:
        """Put the agent back into its starting state.

        Args:
            seed: The game's seed for this agent, which a class without `reset` has no use for.
        """
        start = self._fivecrowns_start
        leave_game(self)
        start.shared.restore()
        if start.successor is not None:
            object.__setattr__(self, "_fivecrowns_agent", start.successor)
            start.successor = None
        if start.snapshot is not None:
            start.snapshot.restore()
        for name, value in start.later_settings.items():
            setattr(self._fivecrowns_agent, name, value)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """The class of the user's object, which is what `isinstance` asks for."""
        return type(self._fivecrowns_agent)

    def __getattr__(self, name: str) -> Any:
        """Read an attribute of the user's object."""
        return getattr(self._fivecrowns_agent, name)

    def __setattr__(self, name: str, value: Any) -> None:
        """Set an attribute of the user's object, for this game and for all later ones."""
        setattr(self._fivecrowns_agent, name, value)
        start = self._fivecrowns_start
        if start.snapshot is not None or start.successor is not None:
            start.later_settings[name] = value

    def __repr__(self) -> str:
        """Describe the user's object."""
        return repr(self._fivecrowns_agent)

    def __deepcopy__(self, memo: dict[int, Any]) -> "FreshStartAgent":
        """Copy the user's object, together with the state in which it starts each game."""
        agent = copy.deepcopy(self._fivecrowns_agent, memo)
        return FreshStartAgent(agent, self._fivecrowns_start.shared, _successor_for_copy(self))

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        """Pickle the user's object, together with the state in which it starts each game."""
        return FreshStartAgent, (self._fivecrowns_agent, None, _successor_for_copy(self))


def _successor_for_copy(agent: FreshStartAgent) -> Any:
    """Copy the user's object in its starting state, or return None if it has yet to move."""
    start = agent._fivecrowns_start
    if start.successor is not None:
        successor = copy.deepcopy(start.successor)
    elif start.snapshot is not None:
        with start.snapshot.rewound():
            successor = copy.deepcopy(agent._fivecrowns_agent)
    else:
        return None
    for name, value in start.later_settings.items():
        setattr(successor, name, copy.deepcopy(value))
    return successor


def leave_game(agent: FreshStartAgent) -> None:
    """Note that an agent's game is over, so that the globals that it shares may be restored.

    Args:
        agent: The agent, which need not have been playing.
    """
    start = agent._fivecrowns_start
    start.shared.leave_game(agent)
    start.has_moved = False


def save_starting_state(agent: object) -> None:
    """Save now the state in which a `FreshStartAgent` starts each game.

    Args:
        agent: Any agent. Nothing happens to one of another kind, or to one that is saved already.
    """
    if not isinstance(agent, FreshStartAgent):
        return
    start = agent._fivecrowns_start
    start.shared.save_modules(agent._fivecrowns_agent)
    if start.snapshot is None and start.successor is None:
        start.snapshot = start.shared.save(agent._fivecrowns_agent)


def with_fresh_starts(agent: Any, shared: SharedState, modules: Iterable[ModuleType]) -> Any:
    """Make an agent that was just loaded from a spec start every game afresh, if it has only `act`.

    Args:
        agent: The object that the user's constructor made.
        shared: The state that the agent shares with any others from its folder.
        modules: All the user's modules that have been imported for that folder's agents.

    Returns:
        A `FreshStartAgent` around the agent, or the agent itself if it manages its own memory.
    """
    shared.after_loading(modules)
    if has_only_act(agent):
        return FreshStartAgent(agent, shared)
    shared.join_game(agent)  # for good, since it may keep its own memory in the globals
    return agent
