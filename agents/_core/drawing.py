"""A move drawn by its logit, from the agent's seed and the number of the move.

Each action gets Gumbel noise of its own, and the highest sum wins, which draws by the softmax. So a
move depends neither on the order in which a network lists the actions, nor on any other table.
"""

import math

from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.rng import random_fraction, random_word
from fivecrowns_env._core.state import Array
from fivecrowns_env.agents._core.choices import Choices, favourite
from fivecrowns_env.agents._core.players import Player

_HALF_A_STEP = 2.0**-41  # of `random_fraction`, which may be 0


@compiled
def _noise(seed: int, move: int, action: int) -> float:
    fraction = random_fraction(random_word(seed, move), action) + _HALF_A_STEP
    return -math.log(-math.log(fraction))


@compiled
def draw_choice(choices: Choices, temperature: float, player: Player) -> int:
    """Draw one of a compiled agent's choices, at a temperature above 0, and return its action."""
    top = choices.logit[favourite(choices)]
    drawn, highest = choices.action[0], -math.inf
    for place in range(choices.count):
        action = choices.action[place]
        score = (choices.logit[place] - top) / temperature
        score += _noise(player.seed, player.moves, action)
        if score > highest:
            drawn, highest = action, score
    return drawn


@compiled
def write_logits(choices: Choices, logits: Array) -> None:
    """Put the logit of each choice at its action's place in a row of `logits`."""
    for place in range(choices.count):
        logits[choices.action[place]] = choices.logit[place]


@compiled
def draw_actions(scores: Array, seeds: Array, moves: Array, actions: Array) -> None:
    """Draw an action for each row.

    Args:
        scores: `[row, action]` logits over the temperature, which are -inf where illegal.
        seeds: The agent's seed in each row's game.
        moves: The number of each row's move among the agent's in that game, from 1.
        actions: Receives each row's action.
    """
    for row in range(len(actions)):
        highest = -math.inf
        for action in range(scores.shape[1]):
            if scores[row, action] == -math.inf:
                continue
            score = scores[row, action] + _noise(seeds[row], moves[row], action)
            if score > highest:
                actions[row], highest = action, score
