"""What an agent would do in each of many positions, which belong to no game.

The *answers* are an int64 action for each position. For an agent that mixes its moves, they are a
row of probabilities for each position, with a column for each action.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fivecrowns_env._util.checks import brief
from fivecrowns_env.actions import ACTION_NAMES, checked_action
from fivecrowns_env.agents.batched import BatchedAgent, users_object, wanted_encoding
from fivecrowns_env.agents.compiled import is_compiled
from fivecrowns_env.agents.networks.logit_agent import LogitAgent
from fivecrowns_env.agents.networks.policy import NetworkAgent
from fivecrowns_env.errors import AgentError, IllegalAction
from fivecrowns_env.exact.positions import Positions
from fivecrowns_env.game import why_illegal

ROWS_A_CALL = 1024  # of a batched method, which has the time of one move for them
_ROUNDING = 1e-4  # by which probabilities may miss a sum of 1
_NEGLIGIBLE = 1e-7  # the most that a softmax may leave on an illegal action


class BadAnswer(AgentError):
    """An agent has given an illegal action, or probabilities that it could not play by."""


def mixes_moves(agent: object) -> bool:
    """Say whether an agent in this process gives the probabilities of its moves."""
    model = users_object(agent)
    if isinstance(model, LogitAgent | NetworkAgent):
        return model.temperature > 0 and not states_a_memory(model)
    return _has_method(agent, "probabilities") or _has_method(agent, "probabilities_batch")


def states_a_memory(agent: object) -> bool:
    """Say whether an agent in this process is a model that carries a state from move to move."""
    model = users_object(agent)
    return isinstance(model, LogitAgent) and model.state_size > 0


def answers_of(
    agent: Any, positions: Positions, after_call: Callable[[], None] = lambda: None
) -> np.ndarray:
    """Ask an agent what it does in each position, by the quickest method that it has.

    Args:
        agent: The agent. One with `act_batch` must be wrapped in a `BatchedAgent`.
        positions: The positions.
        after_call: Called each time that one of the agent's methods has returned.

    Returns:
        The answers, which are legal.

    Raises:
        BadAnswer: If an answer is illegal, or has the wrong form.
    """
    if is_compiled(agent):
        return agent.answers(positions)
    if mixes_moves(agent):
        if _has_method(agent, "probabilities_batch"):
            return _in_batches(_batch_probabilities, agent, positions, after_call)
        return _view_probabilities(agent, positions, after_call)
    if isinstance(agent, BatchedAgent):
        actions = _in_batches(_batch_actions, agent, positions, after_call)
    else:
        actions = _view_actions(agent, positions, after_call)
    check_actions(actions, positions)
    return actions


def _has_method(agent: object, name: str) -> bool:
    """Say whether an agent has a method of this name."""
    return callable(getattr(agent, name, None))


def _in_batches(
    ask: Callable[[Any, Positions], np.ndarray],
    agent: Any,
    positions: Positions,
    after_call: Callable[[], None],
) -> np.ndarray:
    """Join the answers that `ask` gets from the agent for one batch after another."""
    parts = []
    for start in range(0, len(positions), ROWS_A_CALL):
        parts.append(ask(agent, positions[start : start + ROWS_A_CALL]))
        after_call()
    return np.concatenate(parts)


def _batch_actions(agent: BatchedAgent, positions: Positions) -> np.ndarray:
    """Call `act_batch`, with a copy of the masks, since the agent may write on them."""
    return agent.act_in_new_games(positions.observations(agent.encoding), positions.masks.copy())


def _batch_probabilities(agent: Any, positions: Positions) -> np.ndarray:
    """Call `probabilities_batch`, and check what it gives."""
    observations = positions.observations(wanted_encoding(agent))
    reply = agent.probabilities_batch(observations, positions.masks.copy())
    probabilities = _as_numbers(reply, positions.masks.shape, "probabilities_batch")
    return _checked_probabilities(probabilities, positions.masks)


def _view_actions(agent: Any, positions: Positions, after_call: Callable[[], None]) -> np.ndarray:
    """Call `act` on each position's view."""
    actions = []
    for view in positions.views():
        reply = agent.act(view)
        try:
            actions.append(checked_action(reply))
        except IllegalAction as error:
            raise BadAnswer(str(error)) from None
        after_call()
    return np.array(actions, np.int64)


def _view_probabilities(
    agent: Any, positions: Positions, after_call: Callable[[], None]
) -> np.ndarray:
    """Call `probabilities` on each position's view, and check what it gives."""
    probabilities = np.empty(positions.masks.shape)
    row_shape = probabilities.shape[1:]
    for row, view in enumerate(positions.views()):
        probabilities[row] = _as_numbers(agent.probabilities(view), row_shape, "probabilities")
        after_call()
    return _checked_probabilities(probabilities, positions.masks)


def _as_numbers(reply: Any, shape: tuple[int, ...], method: str) -> np.ndarray:
    """Return what a method gave as an array of floats, which must have this shape."""
    try:
        numbers = np.asarray(reply, np.float64)
    except (ValueError, TypeError, RuntimeError) as error:
        found = f"{brief(reply)}: {error}"
    else:
        if numbers.shape == shape:
            return numbers
        found = f"the shape {numbers.shape}" if numbers.ndim else brief(reply)
    raise BadAnswer(
        f"{method} must return numbers of shape {shape}, with one for each action, not {found}"
    )


def _checked_probabilities(probabilities: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Return probabilities without their rounding errors, or raise `BadAnswer` for worse ones."""
    is_possible = probabilities >= 0  # which NaN is not
    if not is_possible.all():
        row, action = np.argwhere(~is_possible)[0]
        raise BadAnswer(
            f"it gives {ACTION_NAMES[action]} a probability of {probabilities[row, action]:g}"
        )
    is_illegal = (probabilities > _NEGLIGIBLE) & (masks == 0)
    if is_illegal.any():
        row, action = np.argwhere(is_illegal)[0]
        raise BadAnswer(
            f"it gives a probability of {probabilities[row, action]:g} to "
            f"{ACTION_NAMES[action]} (action {action}), which is illegal"
        )
    legal = probabilities * masks
    sums = legal.sum(axis=1, keepdims=True)
    is_whole = np.abs(sums - 1) <= _ROUNDING
    if not is_whole.all():
        raise BadAnswer(f"its probabilities add up to {sums[~is_whole][0]:g}, and not to 1")
    return legal / sums


def check_actions(actions: np.ndarray, positions: Positions) -> None:
    """Raise `BadAnswer` unless each action is legal in its position."""
    masks = positions.masks
    is_in_range = (actions >= 0) & (actions < masks.shape[1])
    columns = np.where(is_in_range, actions, 0)
    is_legal = is_in_range & (masks[np.arange(len(actions)), columns] != 0)
    if is_legal.all():
        return
    row = is_legal.argmin()
    try:
        action = checked_action(int(actions[row]))
    except IllegalAction as error:
        raise BadAnswer(str(error)) from None
    raise BadAnswer(why_illegal(positions.tables[row], action, positions.rules.declare == "manual"))
