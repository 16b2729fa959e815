"""Join the processes that `torchrun` has started, on one machine or on many."""

import contextlib
import itertools
import os
from collections.abc import Iterator

import torch.distributed as dist

from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.train.parallel.team import Place, Team, is_lost_contact
from fivecrowns_env.train.settings import TrainingSettings

_MANY_THREADS = 1024
_run_numbers = itertools.count()  # a script may train several times, with one store


@contextlib.contextmanager
def torchrun_team() -> Iterator[Team]:
    """Join the other processes until the block ends. Each machine tells of a failure once.

    Yields:
        The team, which has no plan yet.

    Raises:
        FiveCrownsError: A process on another machine failed, or contact was lost.
        SystemExit: The run failed, and another process on this machine is saying why.
    """
    if dist.is_initialized():
        raise FiveCrownsError("train forms its own process group, so call it outside yours")
    store, rank, size = next(dist.rendezvous("env://"))
    place = Place(rank, size, int(os.environ["LOCAL_RANK"]), int(os.environ["LOCAL_WORLD_SIZE"]))
    restarts = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    prefix = f"fivecrowns {restarts} {next(_run_numbers)}"
    with contextlib.closing(Team(dist.PrefixStore(prefix, store), place)) as team:
        try:
            yield team
        except Exception as error:
            failure = team.first_failure(error)
            if failure is None:
                if not is_lost_contact(error):
                    raise
                raise FiveCrownsError("another training process has stopped") from None
            if failure.rank == rank:
                raise
            first_here = rank - place.local_rank
            failed_here = first_here <= failure.rank < first_here + place.local_size
            if failed_here or place.local_rank != 0:
                raise SystemExit(2) from None
            raise failure.as_error() from None


def check_parallel(settings: TrainingSettings, place: Place) -> None:
    """Refuse a learner that would never use a second process, however many cores it had.

    Args:
        settings: The run's settings.
        place: Where this process stands among those that `torchrun` started.

    Raises:
        FiveCrownsError: There are several processes, and the learner is such a one.
    """
    # torchrun has chosen the processes, so neither a GPU nor a budget in steps limits them.
    unlimited = settings.model_copy(update={"device": "cpu", "threads": _MANY_THREADS})
    if place.size > 1 and unlimited.process_count(_MANY_THREADS) == 1:
        raise FiveCrownsError(
            f"the learner {settings.learner} trains in one process with these settings, but "
            f"torchrun has started {place.size}. Run it without torchrun."
        )
