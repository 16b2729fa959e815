"""A checkpoint: all that a run needs to carry on, in one safetensors file."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fivecrowns_env.agents.networks.tensor_file import read_tensors, write_tensors
from fivecrowns_env.errors import AgentError, FileError
from fivecrowns_env.train.progress import Progress

CHECKPOINT = "checkpoint.safetensors"  # in a run's folder
FORMAT = "fivecrowns-checkpoint"
VERSION = "2"  # 1 has no digests of source files, no exploitability and no interval of a margin


class Checkpoint(NamedTuple):
    """What a checkpoint's file holds.

    Attributes:
        state: What the learner's `state` returned.
        progress: How far the run had come.
        source_digests: The `digests` of the user's files that the learner was made from.
    """

    state: dict[str, np.ndarray]
    progress: Progress
    source_digests: dict[str, str]


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    """Write a checkpoint in the place of the last one, or raise `FileError`."""
    header = {
        "format": FORMAT,
        "version": VERSION,
        "progress": json.dumps(checkpoint.progress.to_json()),
        "sources": json.dumps(checkpoint.source_digests),
    }
    write_tensors(path, checkpoint.state, header)


def read_checkpoint(path: Path) -> Checkpoint:
    """Read a checkpoint of any size, or raise `FileError`."""
    state, header = read_tensors(path, FORMAT, VERSION, limit=path.stat().st_size)
    with blamed_on(path):
        progress = Progress.from_json(json.loads(header["progress"]))
        return Checkpoint(state, progress, dict(json.loads(header.get("sources", "{}"))))


@contextlib.contextmanager
def blamed_on(path: Path) -> Iterator[None]:
    """Turn the errors of using a checkpoint's content into a `FileError` that calls it damaged."""
    try:
        yield
    except AgentError:  # which names a line of the user's own learner
        raise
    except (KeyError, ValueError, TypeError, RuntimeError) as error:
        raise FileError(f"{path} is damaged: {error!r}") from None
