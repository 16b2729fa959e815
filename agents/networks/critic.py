"""The critic's file, and the luck that it measures in recorded games."""

import functools
import hashlib
import json
from typing import Any, NamedTuple

import numpy as np

from fivecrowns_env._util import call_tally
from fivecrowns_env._util.files import PathLike
from fivecrowns_env.agents._core.critic import CRITIC
from fivecrowns_env.agents._core.luck import add_luck_of_games, add_luck_of_table
from fivecrowns_env.agents.networks.tensor_file import (
    WEIGHTS,
    network_from,
    read_tensors,
    shipped_name,
    tensors_of,
    write_tensors,
)
from fivecrowns_env.errors import FileError, FiveCrownsError
from fivecrowns_env.game import Game
from fivecrowns_env.rules import Rules, packed_rules

FORMAT, VERSION = "fivecrowns-critic", "1"


class Luck(NamedTuple):
    """What the cards gave each seat. Subtract it from a result."""

    margin: np.ndarray  # (games, rounds, seats), in points
    win: np.ndarray  # (games, seats), as a share of the win


def critic_name(critic: np.ndarray) -> str:
    """The same for the same weights."""
    return hashlib.sha256(critic.tobytes()).hexdigest()[:16]


def write_critic(
    path: PathLike, critic: np.ndarray, rules: Rules, training: dict[str, Any]
) -> None:
    made = {"rules": json.dumps(rules.to_dict()), "training": json.dumps(training)}
    write_tensors(path, tensors_of(critic), {"format": FORMAT, "version": VERSION, **made})


def read_critic(path: PathLike) -> np.ndarray:
    return network_from(read_tensors(path, FORMAT, VERSION)[0], CRITIC)


@functools.cache
def _shipped(preset: str) -> np.ndarray:
    return read_critic(WEIGHTS / f"critic-{preset}.safetensors")


def shipped_critic(rules: Rules) -> np.ndarray:
    """An array of one `CRITIC` record. It serves any table size and house rules of its preset."""
    return _shipped(rules.full_game)


def luck_of_games(
    critic: np.ndarray,
    rules: Rules,
    players: int,
    seeds: np.ndarray,
    actions: bytes,
    moves: np.ndarray,
) -> Luck:
    """The luck of games with these seeds, where game `i` has the next `moves[i]` of the actions."""
    games, ends = len(seeds), np.cumsum(moves, dtype=np.int64)
    if len(ends) != games or np.min(moves, initial=0) < 0 or ends[-1:].sum() != len(actions):
        raise FileError("the games' actions are missing or damaged")
    if call_tally.is_counting():
        call_tally.note_call(shipped_name(critic))
    luck = Luck(np.zeros((games, len(rules.rounds), players)), np.zeros((games, players)))
    played, words = np.frombuffer(bytes(actions), np.uint8), np.array(seeds, np.int64)
    bad = add_luck_of_games(critic, words, played, ends, tuple(luck), packed_rules(rules, players))
    if bad >= 0:
        raise FileError(f"the game with seed {seeds[bad]} has an illegal action")
    return luck


def luck(game: Game) -> tuple[tuple[float, ...], ...]:
    """Measure how many points of margin the cards gave each seat in each finished round.

    A seat's margin is the others' mean points minus its own, so positive luck is good luck.

    Args:
        game: The game, finished or not.

    Returns:
        The luck in points, as `luck(game)[round][seat]`. Tie-break rounds are left out.

    Raises:
        FiveCrownsError: If the game came from `View.sample`.
    """
    if not isinstance(game, Game):
        raise TypeError(f"expected a Game, not {type(game).__name__}")
    if game._seed is None:
        raise FiveCrownsError("a game made by view.sample has no deal, so it has no luck")
    call_tally.note_call("critic")
    dealt = Game(game.rules, game.players, game._seed, game._stack)
    out = np.zeros((len(game.rules.rounds), game.players)), np.zeros(game.players)
    played = np.frombuffer(bytes(game.actions), np.uint8)
    add_luck_of_table(shipped_critic(game.rules), dealt._table, played, out, game._packed)
    return tuple(map(tuple, out[0][: len(game.round_scores)].tolist()))
