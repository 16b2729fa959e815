"""An agent's answers for many positions, as text for the lines of a class's replies."""

import base64

import numpy as np

from fivecrowns_env.agents.outside.faults import MAX_REPLY_BYTES, BotFault, FaultKind

# While a process works through many positions, it says so at most this often. So each of the
# agent's calls is still held to the limit for a move.
SECONDS_BETWEEN_SIGNS = 0.05
_PIECE_CHARACTERS = MAX_REPLY_BYTES // 2


def answers_to_pieces(answers: np.ndarray, masks: np.ndarray) -> list[str]:
    """Encode actions, or the probabilities of the legal actions, in pieces that fit a reply.

    Args:
        answers: What `answers_of` returned.
        masks: The legal actions, of shape (positions, actions).

    Returns:
        The pieces, in order.
    """
    numbers = answers if answers.ndim == 1 else answers[masks != 0]
    text = base64.b64encode(numbers.tobytes()).decode()
    starts = range(0, len(text), _PIECE_CHARACTERS)
    return [text[start : start + _PIECE_CHARACTERS] for start in starts]


def answers_from_pieces(pieces: list[str], masks: np.ndarray, *, are_mixed: bool) -> np.ndarray:
    """Decode what `answers_to_pieces` gave.

    Args:
        pieces: The pieces, in order.
        masks: The legal actions, of shape (positions, actions).
        are_mixed: Whether the answers are probabilities, and not actions.

    Returns:
        The answers.

    Raises:
        BotFault: If the pieces do not hold an answer for each position.
    """
    try:
        content = base64.b64decode("".join(pieces))
        if not are_mixed:
            return np.frombuffer(content, np.int64).reshape(len(masks))
        probabilities = np.zeros(masks.shape)
        probabilities[masks != 0] = np.frombuffer(content, np.float64)
    except (ValueError, TypeError):
        raise BotFault(FaultKind.BAD_REPLY, "not one answer for each position") from None
    return probabilities
