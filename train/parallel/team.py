"""The processes of one run, and all that they say to each other.

The *leader* is rank 0. It holds the folder and the clock, and the *followers* only learn. The plan
and any failure go through a key-value store. The rest goes through a gloo group of the run's own,
in which a process waits without using a core. The default group is left to the learner.
"""

import contextlib
import datetime
import json
import math
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
import torch
import torch.distributed as dist

from fivecrowns_env import errors
from fivecrowns_env.agents.outside.diagnosis import error_chain
from fivecrowns_env.agents.outside.loading.user_classes import describe_failure
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.train.parallel.plan import Plan

# The followers wait through the longest evaluation. A process that ends is noticed at once.
PATIENCE = datetime.timedelta(days=7)
_PLAN = "plan"
_FAILURE = "failure"
_ERROR_KINDS = (errors.AgentError, errors.FileError, errors.RulesError, FiveCrownsError)


class Place(NamedTuple):
    """Where one process stands among those of its run.

    Attributes:
        rank: The number of the process, from 0.
        size: The number of processes in all.
        local_rank: The number of the process among those on its machine.
        local_size: The number of processes on its machine.
    """

    rank: int
    size: int
    local_rank: int
    local_size: int

    def share_of(self, threads: int) -> int:
        """Give this process its share of the machine's threads."""
        return max(1, threads // self.local_size)


class Failure(NamedTuple):
    """The error that ended a run, as the other processes hear of it.

    Attributes:
        rank: The process that failed.
        kind: The name of the class, among ours, to raise it as.
        message: The error's text.
    """

    rank: int
    kind: str
    message: str

    @classmethod
    def of(cls, error: BaseException, rank: int) -> "Failure":
        """Describe an error of the process with this rank."""
        for kind in _ERROR_KINDS:
            if isinstance(error, kind):
                return cls(rank, kind.__name__, str(error))
        message = f"training process {rank} failed: {describe_failure(error)}"
        return cls(rank, FiveCrownsError.__name__, message)

    def as_error(self) -> FiveCrownsError:
        """Make the error again, in this process."""
        kinds = {kind.__name__: kind for kind in _ERROR_KINDS}
        return kinds[self.kind](self.message)


def is_lost_contact(error: BaseException) -> bool:
    """Say whether an error only shows that another process has gone."""
    for link in error_chain(error):
        if isinstance(link, dist.DistNetworkError | dist.DistStoreError):
            return True
        if isinstance(link, RuntimeError) and "gloo/transport" in str(link).replace("\\", "/"):
            return True  # gloo's errors have no class of their own
    return False


class Alone:
    """A run of one process, which has nobody to tell. `Team` has the same methods."""

    place = Place(rank=0, size=1, local_rank=0, local_size=1)

    def lead(self, plan: Plan) -> None:
        """Tell the followers what the run is, and form the process groups with them."""

    def send_state(self, state: dict[str, np.ndarray]) -> None:
        """Send the followers the learner's state from the checkpoint."""

    def order_update(self, share_done: float) -> None:
        """Have the followers update their learners, with this share of the budget spent."""

    def total(self, steps: int) -> int:
        """Wait until every process has given its steps, and return their sum."""
        return steps

    def dismiss(self) -> None:
        """Tell the followers that the run is over."""


class Team(Alone):
    """One process's link to the others.

    Args:
        store: The store that all the processes share.
        place: Where this process stands.
    """

    def __init__(self, store: dist.Store, place: Place) -> None:
        self.place = place
        self._store = store
        self._control: Any = None

    def lead(self, plan: Plan) -> None:
        """Tell the followers what the run is, and form the process groups with them."""
        self._store.set(_PLAN, plan.model_dump_json())
        self._connect(plan)

    def follow(self) -> Plan:
        """Wait for the leader's plan, and form the process groups with the others.

        Returns:
            The plan.

        Raises:
            FiveCrownsError: The leader failed before it had a plan.
        """
        self._store.wait([_PLAN], PATIENCE)
        text = self._store.get(_PLAN)
        if text == b"null":
            raise FiveCrownsError("the first process was stopped before the run began")
        plan = Plan.model_validate_json(text)
        self._connect(plan)
        return plan

    def _connect(self, plan: Plan) -> None:
        """Form the learner's default group and the run's own, and take a GPU if there are any."""
        hook = sys.excepthook
        dist.init_process_group(
            plan.backend,
            store=dist.PrefixStore("groups", self._store),
            rank=self.place.rank,
            world_size=self.place.size,
        )
        sys.excepthook = hook  # torch's would mark a caller's later tracebacks with a rank
        self._control = dist.new_group(backend="gloo", timeout=PATIENCE)
        if plan.uses_gpus and torch.cuda.is_available():
            torch.cuda.set_device(self.place.local_rank % torch.cuda.device_count())

    def _broadcast(self, tensor: torch.Tensor) -> torch.Tensor:
        """Fill a tensor with the leader's values, and return it."""
        dist.broadcast(tensor, src=0, group=self._control)
        return tensor

    def send_state(self, state: dict[str, np.ndarray]) -> None:
        """Send the followers the learner's state from the checkpoint."""
        content = bytearray(safetensors.numpy.save(state))
        self._broadcast(torch.tensor([len(content)]))
        self._broadcast(torch.frombuffer(content, dtype=torch.uint8))

    def receive_state(self) -> dict[str, np.ndarray]:
        """Return what the leader gives to `send_state`."""
        size = int(self._broadcast(torch.tensor([0])))
        content = self._broadcast(torch.empty(size, dtype=torch.uint8))
        return safetensors.numpy.load(content.numpy().tobytes())

    def order_update(self, share_done: float) -> None:
        """Have the followers update their learners, with this share of the budget spent."""
        self._broadcast(torch.tensor([share_done], dtype=torch.float64))

    def dismiss(self) -> None:
        """Tell the followers that the run is over."""
        self.order_update(math.inf)

    def orders(self) -> Iterator[float]:
        """Yield the share of each update that the leader orders, until the run is over."""
        while True:
            share_done = float(self._broadcast(torch.zeros(1, dtype=torch.float64)))
            if share_done == math.inf:
                return
            yield share_done

    def total(self, steps: int) -> int:
        """Wait until every process has given its steps, and return their sum."""
        tensor = torch.tensor([steps])
        dist.all_reduce(tensor, group=self._control)
        return int(tensor)

    def first_failure(self, error: BaseException) -> Failure | None:
        """Report an error of this process, unless it only shows that another has gone.

        Args:
            error: What this process has raised.

        Returns:
            The first failure that any process reported, or None if there is none to be read.
        """
        with contextlib.suppress(RuntimeError):  # the store may have gone with its machine
            if not is_lost_contact(error):
                self._store.compare_set(
                    _FAILURE, "", json.dumps(Failure.of(error, self.place.rank))
                )
            if self._store.check([_FAILURE]):
                return Failure(*json.loads(self._store.get(_FAILURE)))
        return None

    def close(self) -> None:
        """Leave the process groups, and so end any other process's wait for this one."""
        if self.place.rank == 0:
            with contextlib.suppress(RuntimeError):
                self._store.compare_set(_PLAN, "", "null")
        self._control = None
        if dist.is_initialized():
            dist.destroy_process_group()
