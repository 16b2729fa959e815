"""The `model.safetensors` of a solved game: a strategy, with its rules and how good it is."""

import functools
import json
import os
import threading
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from fivecrowns_env._util.files import PathLike
from fivecrowns_env.agents.networks.tensor_file import read_tensors, stated_format, write_tensors
from fivecrowns_env.errors import FileError
from fivecrowns_env.exact.strategy import Strategy
from fivecrowns_env.exact.tree import PublicTree
from fivecrowns_env.rules import Rules

FORMAT = "fivecrowns-strategy"
VERSION = "1"
_GAMES_KEPT = 4  # in each process
_reading = threading.Lock()  # so that threads do not each build the same tree


class Measurement(NamedTuple):
    """How near a strategy is to an equilibrium.

    Attributes:
        iterations: The solver's iterations that made the strategy.
        value: Seat 0's margin when the strategy plays both seats, in points.
        exploitability: The mean over both seats of a best response's margin, in points.
    """

    iterations: int
    value: float
    exploitability: float


class SolvedModel(NamedTuple):
    """What a solved game's file holds.

    Attributes:
        strategy: How to play both seats.
        measurement: How near that strategy is to an equilibrium.
    """

    strategy: Strategy
    measurement: Measurement


@functools.lru_cache(maxsize=_GAMES_KEPT)
def shared_tree(rules: Rules) -> PublicTree:
    """Build the tree of a game, or return the one that this process has already built.

    Raises:
        NotExact: The game is not one that can be solved.
    """
    return PublicTree(rules)


def is_solved_model(path: PathLike) -> bool:
    """Say whether a file's header calls it a solved game's model."""
    return stated_format(path) == FORMAT


def write_solved_model(path: PathLike, model: SolvedModel) -> None:
    """Write a solved game's file.

    Args:
        path: The file.
        model: A solver's strategy, and its measurement.

    Raises:
        FileError: The file cannot be written.
    """
    header = {
        "format": FORMAT,
        "version": VERSION,
        "rules": json.dumps(model.strategy.tree.rules.to_dict()),
        "measurement": json.dumps(model.measurement._asdict()),
    }
    write_tensors(path, model.strategy.to_arrays(), header)


def read_solved_model(path: PathLike) -> SolvedModel:
    """Read a solved game's file. A process reads it only once, unless the file changes.

    Args:
        path: The file, which must exist.

    Returns:
        The model, which every reader of the file shares.

    Raises:
        FileError: The file is damaged, is of another kind, or is from a later release.
    """
    status = os.stat(path)
    stamp = (status.st_dev, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
    with _reading:
        return _read(os.fspath(path), status.st_size, stamp)


@functools.lru_cache(maxsize=_GAMES_KEPT)
def _read(path: str, size: int, stamp: tuple[int, ...]) -> SolvedModel:
    """Read a file of `size` bytes. The `stamp` is only a key, by which the cache sees a change."""
    arrays, header = read_tensors(path, FORMAT, VERSION, limit=size)
    try:
        rules = Rules.from_dict(json.loads(header["rules"]))
        measurement = TypeAdapter(Measurement).validate_json(header["measurement"])
        strategy = Strategy.from_arrays(shared_tree(rules), arrays)
    except ValidationError:
        raise FileError(f"{path} is damaged: its measurement cannot be read") from None
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise FileError(f"{path} is damaged: {error}") from None
    return SolvedModel(strategy, measurement)
