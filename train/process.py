"""What every process of a training run does, whether it trains alone or with others."""

import contextlib
import numbers
import random
from collections.abc import Iterator

import numpy as np
import torch
from joblib import cpu_count

from fivecrowns_env._core.rng import NEXT_GAME, derive
from fivecrowns_env._util.checks import brief, seed_word
from fivecrowns_env.errors import AgentError, FiveCrownsError
from fivecrowns_env.train.learners.base import Learner
from fivecrowns_env.train.settings import TrainingSettings

MOST_THREADS = 8  # the networks are too small to gain from more
_UPDATES_A_RANK = 2**40  # more than any run makes, so that no two processes ever share a seed


def machine_threads(settings: TrainingSettings) -> int:
    """Count the cores of this machine that all the run's processes share."""
    return settings.threads or min(cpu_count(), MOST_THREADS)


def check_device(settings: TrainingSettings) -> None:
    """Raise `FiveCrownsError` if the settings ask for a GPU, and this machine has none."""
    if settings.device == "cuda" and not torch.cuda.is_available():
        raise FiveCrownsError("device is 'cuda', but torch finds no GPU")


def seed_generators(settings: TrainingSettings, updates: int = 0, rank: int = 0) -> int:
    """Seed Python, NumPy and torch.

    Args:
        settings: The run's settings.
        updates: The updates so far, so that a run which carries on repeats no deal.
        rank: The number of this process, so that no two processes play the same deals.

    Returns:
        The seed.
    """
    seed = derive(seed_word(settings.seed), NEXT_GAME, rank * _UPDATES_A_RANK + updates + 1)
    random.seed(seed % 2**32)
    np.random.seed(seed % 2**32)
    torch.manual_seed(seed % 2**32)
    return seed


@contextlib.contextmanager
def open_learner(settings: TrainingSettings, threads: int) -> Iterator[Learner]:
    """Make the learner, with the same first weights in every process, and close it afterwards.

    Args:
        settings: The run's settings.
        threads: The threads of this process. torch gets its own back for a caller that goes on.

    Yields:
        The learner, which has learned nothing yet.
    """
    with torch_on(settings.torch_threads(threads)):
        seed_generators(settings)
        with contextlib.closing(settings.make_learner(threads)) as learner:
            yield learner


@contextlib.contextmanager
def torch_on(threads: int) -> Iterator[None]:
    """Set torch up to train on so many threads, and put it back for a caller that goes on."""
    threads_before = torch.get_num_threads()
    had_fast_path = torch.backends.mha.get_fastpath_enabled()
    torch.set_num_threads(threads)
    # Attention's fast path treats padding otherwise than the gradient and the ONNX file do.
    torch.backends.mha.set_fastpath_enabled(False)
    torch.set_flush_denormal(True)  # masked actions make many, and they are slow
    try:
        yield
    finally:
        torch.set_num_threads(threads_before)
        torch.backends.mha.set_fastpath_enabled(had_fast_path)
        torch.set_flush_denormal(False)


def checked_update(learner: Learner, share_done: float) -> int:
    """Update a learner and return its steps, or raise `AgentError` if it does not count them."""
    steps = learner.update(share_done)
    if not isinstance(steps, numbers.Integral) or steps < 0:
        raise AgentError(
            f"{type(learner).__name__}.update must return the number of steps that it took, "
            f"not {brief(steps)}"
        )
    return int(steps)


def checked_state(learner: Learner) -> dict[str, np.ndarray]:
    """Return a learner's state, or raise `AgentError` if a checkpoint cannot hold it."""
    state = learner.state()
    rule = f"{type(learner).__name__}.state must return NumPy arrays of numbers by name"
    if not isinstance(state, dict):
        raise AgentError(f"{rule}, not {brief(state)}")
    for name, array in state.items():
        is_numeric = isinstance(array, np.ndarray | np.generic) and array.dtype.kind in "biuf"
        if not isinstance(name, str) or not is_numeric:
            raise AgentError(f"{rule}, but its {brief(name)} is {brief(array)}")
    return state
