"""Agents with `act_batch`, which move at many tables in one call."""

import inspect
from typing import Any

import numpy as np

from fivecrowns_env._util.checks import brief
from fivecrowns_env.agents._core.first_moves import write_first_moves
from fivecrowns_env.agents.base import ManagedAgent, check_agent, check_turn
from fivecrowns_env.agents.listening import Ending, Relay, listens, tell
from fivecrowns_env.agents.table_numbers import TableNumbers
from fivecrowns_env.encodings.base import Encoding
from fivecrowns_env.encodings.registry import DEFAULT_ENCODING, encoding_named, observe
from fivecrowns_env.errors import AgentError, FiveCrownsError
from fivecrowns_env.rules import Rules
from fivecrowns_env.view import View, action_mask

# The third argument of `act_batch`: a number for the game, whether this is the agent's first move
# in that game, the seed that `reset` would have got, and whether it is its first in the round.
ROWS = np.dtype(
    [("table", "i8"), ("new_game", "?"), ("seed", "i8"), ("new_round", "?")], align=True
)
_ONLY_ROW = np.zeros(1, np.int64)


def mark_new_rounds(rows: np.ndarray, tables: np.ndarray, places: np.ndarray) -> None:
    """Fill in `new_round`, which is true wherever `new_game` is.

    Args:
        rows: The `ROWS` records, whose `new_game` has been filled in.
        tables: `TABLE` records.
        places: Each row's place among those tables.
    """
    is_first_move = np.empty(len(rows), np.bool_)
    write_first_moves(tables, places, is_first_move)
    rows["new_round"] = is_first_move | rows["new_game"]


def has_batches(agent: object) -> bool:
    """Say whether an object or a class has the method `act_batch`."""
    return callable(getattr(agent, "act_batch", None))


def wanted_encoding(agent: object) -> Encoding:
    """Return the encoding that an agent names, or the default one if it names none.

    Raises:
        AgentError: If the encoding is unknown.
    """
    wanted = getattr(agent, "encoding", DEFAULT_ENCODING)
    name = wanted.name if isinstance(wanted, Encoding) else wanted
    try:
        return encoding_named(name)
    except FiveCrownsError as error:
        raise AgentError(f"{agent.__class__.__name__}: {error}") from None


class BatchedAgent(Relay):
    """Plays a user's object that has `act_batch`. Its own `act` is a batch of one row.

    Any attribute that the wrapper lacks is looked up on the user's object.

    Args:
        inner: The user's object, or another `BatchedAgent`, whose object is then shared.

    Attributes:
        inner: The user's object.
        encoding: The encoding in which the object gets its observations.

    Raises:
        AgentError: If the object names an unknown encoding, its `act_batch` has the wrong
            parameters, or it relies on `reset`.
    """

    def __init__(self, inner: Any) -> None:
        self.inner: Any = users_object(inner)
        self.listens = listens(self.inner)
        self._name = self.inner.__class__.__name__
        self._table_number: TableNumbers | None = None  # reserved at the first `act`
        self.encoding = wanted_encoding(self.inner)
        self._wants_rows = "rows" in inspect.signature(self.inner.act_batch).parameters
        self._check_methods()
        self.reset(0)

    def __getattr__(self, name: str) -> Any:
        if name == "inner" or name.startswith("__"):  # as while the wrapper is being copied
            raise AttributeError(name)
        return getattr(self.inner, name)

    def check_rules(self, rules: Rules) -> None:
        """Raise `AgentError` if the wrapped agent is ours, and cannot play these rules."""
        check_agent(self.inner, rules)

    def round_over(self, ending: Ending) -> None:
        """Pass a round's ending to the user's object, if it has `round_over`."""
        tell(self.inner, "round_over", ending)

    def game_over(self, ending: Ending) -> None:
        """Pass a game's ending to the user's object, if it has `game_over`."""
        tell(self.inner, "game_over", ending)

    def reset(self, seed: int) -> None:
        """Begin a new game for `act`, whose next row will have `new_game` set and this seed."""
        self._seed = seed % 2**63
        self._is_new_game = True

    def act(self, view: View) -> int:
        """Return the action that `act_batch` gives for this one view.

        Raises:
            IllegalAction: If the game is over, or it is not the turn of the view's seat.
            AgentError: If `act_batch` does not return one integer.
        """
        check_turn(view)
        if self._table_number is None:
            self._table_number = TableNumbers(self.inner, 1)
        rows = np.array([(self._table_number.first, self._is_new_game, self._seed, False)], ROWS)
        mark_new_rounds(rows, view._table, _ONLY_ROW)
        self._is_new_game = False
        observations = observe(view, self.encoding)[np.newaxis]
        masks = action_mask(view)[np.newaxis]
        return int(self.act_rows(observations, masks, rows)[0])

    def act_in_new_games(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Call `act_rows` with each row as the first move of a game of its own.

        The games' seeds follow from the one that `reset` was last given.
        """
        count = len(masks)
        rows = np.zeros(count, ROWS)
        table_numbers = TableNumbers(self.inner, count)
        rows["table"] = table_numbers.first + np.arange(count)
        rows["new_game"] = True
        rows["new_round"] = True
        rows["seed"] = np.random.default_rng(self._seed).integers(2**63, size=count)
        return self.act_rows(observations, masks, rows)

    def act_rows(self, observations: np.ndarray, masks: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Call the user's `act_batch`, and check the form of its reply.

        Args:
            observations: What the agent sees, of shape (tables, slots).
            masks: The legal actions, as int8 of shape (tables, actions).
            rows: A `ROWS` record for each table, which is passed on only if it is wanted.

        Returns:
            An int64 action for each table, which need not be legal.

        Raises:
            AgentError: If the reply is not one integer for each table.
        """
        if self._wants_rows:
            reply = self.inner.act_batch(observations, masks, rows=rows.view(np.recarray))
        else:
            reply = self.inner.act_batch(observations, masks)
        wanted = f"{self._name}.act_batch must return integers of shape ({len(rows)},)"
        try:
            actions = np.asarray(reply)
        except (ValueError, TypeError, RuntimeError) as error:
            raise AgentError(f"{wanted}, not {brief(reply)}: {error}") from None
        if actions.ndim == 0:
            raise AgentError(f"{wanted}, not {brief(reply)}")
        if actions.shape != rows.shape or actions.dtype.kind not in "iu":
            raise AgentError(f"{wanted}, not {actions.dtype} of shape {actions.shape}")
        return actions.astype(np.int64)

    def _check_methods(self) -> None:
        """Raise `AgentError` if the user's `act_batch` cannot be called, or relies on `reset`."""
        signature = inspect.signature(self.inner.act_batch)
        keywords = {"rows": None} if self._wants_rows else {}
        try:
            signature.bind(None, None, **keywords)
        except TypeError:
            raise AgentError(
                f"{self._name}.act_batch must take (observations, masks) or "
                f"(observations, masks, rows), not {signature}"
            ) from None
        reset_is_only_for_act = self._wants_rows and hasattr(self.inner, "act")
        if hasattr(self.inner, "reset") and not reset_is_only_for_act:
            raise AgentError(
                f"{self._name} has reset, which cannot serve act_batch's many games at once. Give "
                "act_batch a third parameter, rows, and use rows.new_game and rows.seed instead."
            )


def users_object(agent: object) -> Any:
    """Return the user's object inside a `BatchedAgent`. Any other agent is returned as it is."""
    if isinstance(agent, BatchedAgent):
        return agent.inner
    return agent


def is_batched(agent: object) -> bool:
    """Say whether an agent of ours can be asked for many tables at once, through `act_rows`.

    A class in a process of its own has its `encoding` only once it has started, and only if it has
    `act_batch`. A listener is never batched, since the compiled loop does not stop as rounds end.
    """
    if not isinstance(agent, ManagedAgent) or listens(agent):
        return False
    return hasattr(agent, "act_rows") and getattr(agent, "encoding", None) is not None
