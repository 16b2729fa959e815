"""SplitMix64 random numbers. They are our own so that a seed deals the same in every release."""

import numpy as np

from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.state import MAX_PLAYERS, Array

# The separate uses of one seed.
SHUFFLE, RESHUFFLE, NEXT_GAME, AGENT, SEAT, DEAL, SAMPLE = range(7)

_STEP = np.uint64(0x9E3779B97F4A7C15)


@compiled
def _mix(word: int) -> int:
    bits = np.uint64(word)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))  # type: ignore[return-value]


@compiled
def random_word(seed: int, index: int) -> int:
    """The 64 bits at `index` in the seed's stream."""
    return _mix(np.uint64(seed) + _STEP * np.uint64(index + 1))  # type: ignore[arg-type]


@compiled
def random_below(seed: int, index: int, limit: int) -> int:
    return ((random_word(seed, index) & 0xFFFFFFFFFF) * limit) >> 40


@compiled
def random_fraction(seed: int, index: int) -> float:
    return (random_word(seed, index) & 0xFFFFFFFFFF) / 2.0**40


@compiled
def derive(seed: int, purpose: int, index: int) -> int:
    """A new seed of 63 bits. Folding two streams together makes it one-way."""
    stream = random_word(seed, purpose)
    return (random_word(stream, index) ^ _mix(stream ^ seed)) & 0x7FFFFFFFFFFFFFFF


@compiled
def agent_seed(game_seed: int, index: int) -> int:
    """A seed for an agent: 32 bits, which every library accepts and which name no one deal."""
    return derive(game_seed, AGENT, index) & 0xFFFFFFFF


@compiled
def shuffle(cards: Array, size: int, seed: int) -> None:
    for last in range(size - 1, 0, -1):
        other = random_below(seed, last, last + 1)
        cards[last], cards[other] = cards[other], cards[last]


@compiled
def next_game_seed(seed: int) -> int:
    return derive(seed, NEXT_GAME, 0)


@compiled
def deal_seed(tournament_seed: int, deal: int) -> int:
    return derive(tournament_seed, DEAL, deal)


@compiled
def entrant_seed(game_seed: int, entrant: int, seat: int) -> int:
    return agent_seed(game_seed, entrant * MAX_PLAYERS + seat)
