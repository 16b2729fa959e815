"""Agents with `act_batch`, which move at many tables in one call."""

import inspect
from typing import Any, Protocol

import numpy as np

from fivecrowns_env._util.checks import brief
from fivecrowns_env.agents.base import ManagedAgent, check_agent, check_turn
from fivecrowns_env.agents.listening import Ending, Relay, listens, tell
from fivecrowns_env.agents.table_numbers import TableNumbers
from fivecrowns_env.encodings.base import Encoding
from fivecrowns_env.encodings.registry import DEFAULT_ENCODING, encoding_named, observe
from fivecrowns_env.errors import AgentError, FiveCrownsError
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View, action_mask

ROWS = np.dtype([("table", "i8"), ("new_game", "?"), ("seed", "i8")], align=True)


class Batched(Protocol):
    """What a loop asks for many moves, in this process or in another."""

    encoding: Encoding

    def act_rows(self, observations: np.ndarray, masks: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """An int64 action for each row, which need not be legal. `rows` is of the type `ROWS`."""


def has_batches(agent: object) -> bool:
    """A class with `act` must also name its encoding, since it may be older than `act_batch`."""
    is_meant = hasattr(agent, "encoding") or not callable(getattr(agent, "act", None))
    return is_meant and callable(getattr(agent, "act_batch", None))


class BatchedAgent(Relay):
    """Plays an object with `act_batch`. Its `act` is a batch of one row."""

    def __init__(self, inner: Any) -> None:
        self.inner: Any = own_object(inner)
        self._name, self.listens = type(self.inner).__name__, listens(self.inner)
        self._table: TableNumbers | None = None
        wanted = getattr(self.inner, "encoding", DEFAULT_ENCODING)
        try:
            self.encoding = encoding_named(wanted.name if isinstance(wanted, Encoding) else wanted)
        except FiveCrownsError as error:
            raise AgentError(f"{self._name}: {error}") from None
        signature = inspect.signature(self.inner.act_batch)
        self._wants_rows = "rows" in signature.parameters
        try:
            signature.bind(None, None, **({"rows": None} if self._wants_rows else {}))
        except TypeError:
            raise AgentError(
                f"{self._name}.act_batch must take (observations, masks) or "
                f"(observations, masks, rows), not {signature}"
            ) from None
        if hasattr(self.inner, "reset") and not (self._wants_rows and hasattr(self.inner, "act")):
            raise AgentError(
                f"{self._name} has reset, which cannot serve act_batch's many games at once. Give "
                "act_batch a third parameter, rows, and use rows.new_game and rows.seed instead."
            )
        self.reset(0)

    def __getattr__(self, name: str) -> Any:
        if name == "inner" or name.startswith("__"):  # as while it is being copied
            raise AttributeError(name)
        return getattr(self.inner, name)

    def check_rules(self, rules: Rules) -> None:
        check_agent(self.inner, rules)

    def round_over(self, ending: Ending) -> None:
        tell(self.inner, "round_over", ending)

    def game_over(self, ending: Ending) -> None:
        tell(self.inner, "game_over", ending)

    def reset(self, seed: int) -> None:
        self._seed, self._new_game = seed % 2**63, True

    def act(self, view: View) -> int:
        check_turn(view)
        self._table = self._table or TableNumbers(self.inner, 1)
        rows = np.array([(self._table.first, self._new_game, self._seed)], ROWS)
        self._new_game = False
        observations, masks = observe(view, self.encoding)[None], action_mask(view)[None]
        return int(self.act_rows(observations, masks, rows)[0])

    def act_rows(self, observations: np.ndarray, masks: np.ndarray, rows: np.ndarray) -> np.ndarray:
        extra = {"rows": rows.view(np.recarray)} if self._wants_rows else {}
        count, reply = len(rows), self.inner.act_batch(observations, masks, **extra)
        wanted = f"{self._name}.act_batch must return integers of shape ({count},)"
        try:
            actions = np.asarray(reply)
        except (ValueError, TypeError, RuntimeError) as error:
            raise AgentError(f"{wanted}, not {brief(reply)}: {error}") from None
        if actions.shape != (count,) or actions.dtype.kind not in "iu":
            found = f"{actions.dtype} of shape {actions.shape}" if actions.ndim else brief(reply)
            raise AgentError(f"{wanted}, not {found}")
        return actions.astype(np.int64)


def own_object(agent: object) -> Any:
    """The object that the user gave."""
    return agent.inner if isinstance(agent, BatchedAgent) else agent


def is_batched(agent: object) -> bool:
    """Whether it is `Batched`. A class in its own process says so once it has started.

    A listener is not, because compiled loops do not stop when a round ends.
    """
    if not isinstance(agent, ManagedAgent) or listens(agent):
        return False
    return hasattr(agent, "act_rows") and bool(agent.encoding)  # type: ignore[attr-defined]
