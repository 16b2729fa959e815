"""Start each game of a class that has only `act` in the state that its constructor left.

Otherwise a counter that is never cleared would make a result depend on which worker played what.
"""

import contextlib
import copy
import weakref
from collections.abc import Iterable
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


class SharedState(NotState):
    """The globals and class attributes of one folder's modules, which all of its agents share.

    They are restored only for an agent that is alone, since another could be in mid-game.
    """

    def __init__(self) -> None:
        self._modules: list[ModuleType] = []
        self._agents: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._modules_snapshot: Snapshot | None = None
        # The first agent's snapshot, for as long as that agent lives.
        self._shared_snapshots: weakref.WeakSet[Snapshot] = weakref.WeakSet()

    def before_loading(self) -> None:
        """Undo what agents that are now gone did to the modules, so that the next starts clean."""
        if self._modules_snapshot is not None and not self._agents:
            self._modules_snapshot.restore()

    def add_agent(self, agent: object, modules: Iterable[ModuleType]) -> None:
        """Take in an agent that has just been made, and forget what was saved before it.

        Args:
            agent: The agent as the caller will hold it.
            modules: All the user's modules that have been imported for this folder's agents.
        """
        self._modules = list(modules)
        self._modules_snapshot = None  # the constructor may have changed them
        self._shared_snapshots.clear()
        self.count_user(agent)

    def count_user(self, agent: object) -> None:
        """Count an agent, or a copy of one, as a user of the modules for as long as it lives."""
        with contextlib.suppress(TypeError):  # a class with `__slots__` has no weak references
            self._agents[id(agent)] = agent

    def save(self, agent: object) -> Snapshot:
        """Save an agent's own state, and the modules' state unless that is saved already.

        What the agent shares with the modules or with the first agent is left out of its own
        snapshot, so that a thousand tables do not keep a thousand copies of one model.

        Args:
            agent: The object that the user's constructor made.

        Returns:
            The snapshot of the agent's own state.
        """
        package = type(agent).__module__.partition(".")[0]
        if self._modules_snapshot is None:
            self._modules_snapshot = Snapshot(roots=[], package=package, modules=self._modules)
        snapshot = Snapshot(
            [agent], package, others=[self._modules_snapshot, *self._shared_snapshots]
        )
        is_first_living_agent = not self._shared_snapshots
        if is_first_living_agent:
            self._shared_snapshots.add(snapshot)
        return snapshot

    def restore(self) -> None:
        """Restore the modules' state, unless several agents share it."""
        if self._modules_snapshot is not None and len(self._agents) <= 1:
            self._modules_snapshot.restore()


class _StartingState(NotState):
    """The state in which one agent starts each game."""

    def __init__(self, shared: SharedState) -> None:
        self.shared = shared
        self.snapshot: Snapshot | None = None  # until the agent's first move
        self.later_settings: dict[str, Any] = {}  # attributes that the user set after the snapshot


class FreshStartAgent:
    """Stands in for an agent that has only `act`, and gives it a `reset` that makes it forget.

    Its attributes can be read and set as before, and `isinstance` sees its class. The state is
    saved just before the first move, so whatever a user adjusts until then holds in every game.

    It is no `ManagedAgent`, whose attributes would hide the user's own `weights` or `version`.
    """

    __slots__ = ("__weakref__", "_fivecrowns_agent", "_fivecrowns_start")
    _fivecrowns_agent: Any
    _fivecrowns_start: _StartingState

    def __init__(self, agent: Any, shared: SharedState | None = None) -> None:
        """Wrap an agent.

        Args:
            agent: The object that the user's constructor made.
            shared: The state of the agent's modules. Without it, only the object is restored.
        """
        object.__setattr__(self, "_fivecrowns_agent", agent)
        object.__setattr__(self, "_fivecrowns_start", _StartingState(shared or SharedState()))

    def act(self, view: View) -> int:
        """Return the agent's action for a view, having saved its state if this is its first."""
        if self._fivecrowns_start.snapshot is None:
            save_starting_state(self)
        return self._fivecrowns_agent.act(view)

    def reset(self, seed: int) -> None:
        """Put the agent back into its starting state.

        Args:
            seed: The game's seed for this agent, which a class without `reset` has no use for.
        """
        start = self._fivecrowns_start
        if start.snapshot is None:
            return
        start.shared.restore()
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
        if self._fivecrowns_start.snapshot is not None:
            self._fivecrowns_start.later_settings[name] = value

    def __repr__(self) -> str:
        """Describe the user's object."""
        return repr(self._fivecrowns_agent)

    def __deepcopy__(self, memo: dict[int, Any]) -> "FreshStartAgent":
        """Copy the user's object. The copy starts its games as the object is now."""
        shared = self._fivecrowns_start.shared
        twin = FreshStartAgent(copy.deepcopy(self._fivecrowns_agent, memo), shared)
        shared.count_user(twin)
        return twin

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        """Pickle the user's object. Once loaded, it starts its games as the object is now."""
        return FreshStartAgent, (self._fivecrowns_agent,)


def save_starting_state(agent: object) -> None:
    """Save now the state in which a `FreshStartAgent` starts each game.

    Args:
        agent: Any agent. Nothing happens to one of another kind, or to one that is saved already.
    """
    if not isinstance(agent, FreshStartAgent):
        return
    start = agent._fivecrowns_start
    if start.snapshot is None:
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
    if has_only_act(agent):
        agent = FreshStartAgent(agent, shared)
    shared.add_agent(agent, modules)
    return agent
