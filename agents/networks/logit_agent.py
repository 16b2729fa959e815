"""The base of every batched agent that plays by a network's logits, and may sample and remember."""

import functools
from typing import Any

import numpy as np

from fivecrowns_env._core.state import ACTIONS, DECLARE
from fivecrowns_env.agents._core.drawing import draw_actions
from fivecrowns_env.agents.base import ManagedAgent, check_turn
from fivecrowns_env.agents.networks.temperature import probabilities_at, tempered
from fivecrowns_env.encodings.registry import encoding_named, observe
from fivecrowns_env.errors import AgentError
from fivecrowns_env.view import View, action_mask


class _Memories:
    """What an agent keeps for each of its games, by the game's number in `rows.table`.

    Numbers are used again as soon as they are free, so the arrays never outgrow the games in play.

    Attributes:
        moves: `[game]`, the moves that the agent has made.
        states: `[game, state_size]`, the network's state after the last of those moves.
    """

    def __init__(self, state_size: int) -> None:
        self.moves = np.zeros(0, np.int64)
        self.states = np.zeros((0, state_size), np.float32)

    def make_room(self, games: np.ndarray) -> None:
        """Lengthen the arrays with zeros, until they have a place for each of these numbers."""
        missing = games.max() + 1 - len(self.moves)
        if missing > 0:
            self.moves = np.pad(self.moves, (0, missing))
            self.states = np.pad(self.states, ((0, missing), (0, 0)))

    def forget(self, games: np.ndarray) -> None:
        """Begin new games under these numbers."""
        self.moves[games] = 0
        self.states[games] = 0


class LogitAgent(ManagedAgent):
    """Plays a network. A subclass sets the first three attributes, and writes `forward`.

    A move depends only on the agent's seed for the game and on what its seat has seen in that game,
    so `act` and `act_batch` give the same moves.

    Attributes:
        encoding: The name of the encoding that the network reads.
        state_size: How many numbers the network carries from one move to the next, or 0.
        temperature: What the logits are divided by before a move is drawn. 0 plays the best move.
        name: What messages call the agent.
    """

    encoding: str
    state_size = 0
    temperature = 0.0
    name = "the network"

    # Of the game that `act` plays.
    _seed = 0
    _moves_made = 0

    def forward(self, observations: np.ndarray, states: np.ndarray) -> tuple[np.ndarray, Any]:
        """Run the network.

        Args:
            observations: `[row, slot]`, in the encoding's own type.
            states: `[row, state_size]` of float32, which are zeros at a game's first move.

        Returns:
            The `[row, action]` logits, of which illegal ones may be anything, and the next states.
            The states are ignored if `state_size` is 0.
        """
        raise NotImplementedError

    def reset(self, seed: int) -> None:
        """Begin a new game for `act`, in which the agent's random numbers come from `seed`."""
        self._seed = seed % 2**63
        self._moves_made = 0
        self._states_by_seat.clear()

    def act(self, view: View) -> int:
        """Return the agent's action for the view of the seat to move.

        Raises:
            IllegalAction: If the game is over, or it is not the turn of the view's seat.
            AgentError: If the network fails, or cannot play the view's rules.
        """
        check_turn(view)
        observations = observe(view, self.encoding)[np.newaxis]
        masks = action_mask(view)[np.newaxis]
        states = self._states_by_seat.get(view.seat, self._first_states(1))
        actions, states = self._move_in_own_game(observations, masks, states)
        if self.state_size:
            self._states_by_seat[view.seat] = np.array(states, np.float32)
        return int(actions[0])

    def act_batch(
        self, observations: np.ndarray, masks: np.ndarray, rows: np.ndarray | None = None
    ) -> np.ndarray:
        """Choose an action at each of several tables.

        Args:
            observations: `[row, slot]`, in the agent's encoding.
            masks: `[row, action]`, which is not zero where an action is legal.
            rows: Each row's `table`, `new_game` and `seed`. Without these, the random numbers go on
                from the seed that `reset` was given.

        Returns:
            `[row]` actions.

        Raises:
            AgentError: If the network fails, or has a memory and is given no `rows`.
        """
        observations, masks = self._checked_batch(observations, masks)
        if len(masks) == 0:
            return np.zeros(0, np.int64)
        if self.temperature == 0 and not self.state_size:
            return self._best_actions(observations, masks)
        if rows is None:
            self._refuse_memory("act_batch needs rows, to tell its games apart")
            return self._move_in_own_game(observations, masks, self._first_states(len(masks)))[0]

        if rows.shape != (len(masks),):
            raise AgentError(f"act_batch got {len(masks)} masks, but rows of shape {rows.shape}")
        games, memories = rows["table"], self._memories
        memories.make_room(games)
        memories.forget(games[rows["new_game"]])
        logits, states = self._legal_logits(observations, masks, memories.states[games])
        if self.state_size:
            memories.states[games] = states
        memories.moves[games] += 1
        return self._choose(logits, rows["seed"], memories.moves[games])

    def probabilities_batch(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Give the probability with which the agent plays each action, at its temperature.

        Args:
            observations: `[row, slot]`, in the agent's encoding.
            masks: `[row, action]`, which is not zero where an action is legal.

        Returns:
            `[row, action]` probabilities, which are 0 where an action is illegal.

        Raises:
            AgentError: If the network fails, or has a memory.
        """
        self._refuse_memory("an observation alone does not decide its probabilities")
        observations, masks = self._checked_batch(observations, masks)
        if self.temperature == 0:
            return np.eye(masks.shape[1])[self._best_actions(observations, masks)]
        logits, _ = self._legal_logits(observations, masks, self._first_states(len(masks)))
        return probabilities_at(logits, self.temperature)

    @functools.cached_property
    def _memories(self) -> _Memories:
        """The games that `act_batch` plays."""
        return _Memories(self.state_size)

    @functools.cached_property
    def _states_by_seat(self) -> dict[int, np.ndarray]:
        """The states in the game that `act` plays, where one seat must not learn from another."""
        return {}

    def _first_states(self, count: int) -> np.ndarray:
        """Return the states of `count` games that have just begun."""
        return np.zeros((count, self.state_size), np.float32)

    def _refuse_memory(self, consequence: str) -> None:
        """Raise `AgentError` if the network has a memory."""
        if self.state_size:
            raise AgentError(f"{self.name} has a memory, so {consequence}")

    def _checked_batch(self, observations: Any, masks: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return observations and masks as arrays, or raise `AgentError` for the wrong shapes."""
        observations, masks = np.asarray(observations), np.asarray(masks)
        size = encoding_named(self.encoding).size
        mask_shapes = [(*observations.shape[:1], count) for count in (DECLARE, ACTIONS)]
        if observations.shape[1:] != (size,) or masks.shape not in mask_shapes:
            raise AgentError(
                f"a {self.encoding} model takes observations of shape (rows, {size}) with a mask "
                f"for each row, not the shapes {observations.shape} and {masks.shape}"
            )
        return observations, masks

    def _legal_logits(
        self, observations: np.ndarray, masks: np.ndarray, states: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        """Return float64 logits that are finite where legal and -inf elsewhere, and the states."""
        logits, states = self.forward(observations, states)
        is_legal = masks != 0
        self._check_action_count(logits.shape[1], masks.shape[1])
        logits = np.asarray(logits[:, : masks.shape[1]], np.float64)
        if not np.isfinite(logits).all():
            if np.isnan(logits[is_legal]).any():
                raise AgentError(f"{self.name} gives NaN for a legal action")
            logits = np.nan_to_num(logits)  # so that a legal action always beats an illegal one
        return np.where(is_legal, logits, -np.inf), states

    def _check_action_count(self, logit_count: int, action_count: int) -> None:
        """Raise `AgentError` if the network has fewer logits than the rules have actions."""
        if logit_count < action_count:
            raise AgentError(
                f"{self.name} has {logit_count} logits, but declaring needs {action_count}"
            )

    def _best_actions(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Return the legal actions with the highest logits, for a network without memory."""
        logits, _ = self._legal_logits(observations, masks, self._first_states(len(masks)))
        return logits.argmax(axis=1)

    def _move_in_own_game(
        self, observations: np.ndarray, masks: np.ndarray, states: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        """Take each row as the next move since `reset`, and return the actions and the states."""
        if self.temperature == 0 and not self.state_size:
            return self._best_actions(observations, masks), states
        logits, states = self._legal_logits(observations, masks, states)
        count = len(masks)
        moves = self._moves_made + 1 + np.arange(count)
        self._moves_made += count
        return self._choose(logits, np.full(count, self._seed), moves), states

    def _choose(self, logits: np.ndarray, seeds: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """Choose each row's action, from its legal logits, its seed and the number of its move."""
        if self.temperature == 0:
            return logits.argmax(axis=1)
        scores = np.ascontiguousarray(tempered(logits, self.temperature))
        actions = np.zeros(len(logits), np.int64)
        draw_actions(scores, np.array(seeds, np.int64), np.array(moves, np.int64), actions)
        return actions
