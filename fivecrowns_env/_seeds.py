"""The seeds that come from other seeds. Each step is one-way."""

from fivecrowns_env._core import rng
from fivecrowns_env._util.checks import seed_word


def next_game_seed(game_seed: int) -> int:
    return rng.next_game_seed(seed_word(game_seed))


def deal_seed(tournament_seed: int, deal: int) -> int:
    return rng.deal_seed(seed_word(tournament_seed), deal)


def agent_seed(game_seed: int, index: int) -> int:
    return rng.agent_seed(seed_word(game_seed), index)


def entrant_seed(game_seed: int, entrant: int, seat: int) -> int:
    return rng.entrant_seed(seed_word(game_seed), entrant, seat)
