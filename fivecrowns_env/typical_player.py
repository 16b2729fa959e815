"""The weights of the typical player, by whose moves the hidden hands are read."""

import functools
from pathlib import Path

import numpy as np
import safetensors.numpy

from fivecrowns_env._core.typical_player import PLAYER
from fivecrowns_env.rules import Rules


def weights_file(preset: str) -> Path:
    """The file of the typical player of a full game's preset."""
    return Path(__file__).with_name("weights") / f"typical-player-{preset}.safetensors"


@functools.cache
def _shipped(preset: str) -> np.ndarray:
    player = np.zeros(1, PLAYER)
    for name, tensor in safetensors.numpy.load_file(weights_file(preset)).items():
        player[name] = tensor
    return player


def typical_player(rules: Rules) -> np.ndarray:
    """An array of one `PLAYER` record. It serves any table size and house rules of its preset."""
    return _shipped(rules.full_game)
