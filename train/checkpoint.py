"""A checkpoint: all that a run needs to carry on, in one safetensors file."""

import dataclasses
import json
from pathlib import Path

from fivecrowns_env.agents.networks.tensor_file import read_tensors, write_tensors
from fivecrowns_env.errors import FileError
from fivecrowns_env.train.learners.base import Learner
from fivecrowns_env.train.progress import Evaluation, Progress

FORMAT = "fivecrowns-checkpoint"
VERSION = "1"


def save_checkpoint(path: Path, learner: Learner, progress: Progress) -> None:
    header = {"progress": json.dumps(dataclasses.asdict(progress))}
    write_tensors(path, learner.state(), header | {"format": FORMAT, "version": VERSION})


def load_checkpoint(path: Path, learner: Learner) -> Progress:
    """Restore the learner in place, and return how far it had come."""
    tensors, header = read_tensors(path, FORMAT, VERSION)
    try:
        learner.restore(tensors)
        fields = json.loads(header["progress"])
        return Progress(**fields | {"curve": [Evaluation(**point) for point in fields["curve"]]})
    except (KeyError, ValueError, TypeError, RuntimeError) as error:
        raise FileError(f"{path} is damaged: {error!r}") from None
