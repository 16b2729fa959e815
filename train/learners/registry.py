"""Every learner, by name or by the user's file. Its module is imported only when it is chosen."""

import functools
import inspect
import pkgutil
from pathlib import Path
from typing import Any

from fivecrowns_env._util.checks import one_of
from fivecrowns_env.errors import AgentError, FiveCrownsError
from fivecrowns_env.train.learners.base import Learner
from fivecrowns_env.train.network_settings import NetworkSettings
from fivecrowns_env.train.settings import TrainingSettings
from fivecrowns_env.train.user_code import class_from, file_of, names_a_file

# Each names a subclass of `TrainingSettings`, whose `make_learner` builds the learner.
LEARNERS = {
    "ppo": "fivecrowns_env.train.learners.ppo.settings:PPOSettings",
    "guided": "fivecrowns_env.train.learners.guided.settings:GuidedSettings",
    "distill": "fivecrowns_env.train.learners.distill.settings:DistillSettings",
    "selfplay": "fivecrowns_env.train.learners.selfplay:SelfPlaySettings",
}


def settings_of(learner: str) -> type[TrainingSettings]:
    """Find the class of a learner's settings.

    Args:
        learner: A key of `LEARNERS`, or the user's file and class, as in `my.py:Learner`.

    Returns:
        The class, whose `make_learner` builds that learner.

    Raises:
        FiveCrownsError: There is no such learner, or the user's class cannot be one.
    """
    if names_a_file(learner):
        return _users_settings(_checked_learner(learner))
    try:
        name = one_of("learner", learner, LEARNERS)
    except FiveCrownsError as error:
        raise FiveCrownsError(f"{error} Or give your own, as in my.py:Learner.") from None
    return pkgutil.resolve_name(LEARNERS[name])


def _checked_learner(spec: str) -> type[Learner]:
    """Load the user's class, or raise `AgentError` if a run could not make and use it."""
    kind = class_from(spec)
    if not issubclass(kind, Learner):
        raise AgentError(f"{spec} must be a subclass of fivecrowns_env.train.Learner")
    if inspect.isabstract(kind):
        raise AgentError(f"{spec} must define {', '.join(sorted(kind.__abstractmethods__))}")
    try:
        inspect.signature(kind).bind("settings", "threads")
    except TypeError:
        raise AgentError(f"{spec} needs __init__(self, settings, threads)") from None
    own_settings = getattr(kind, "Settings", TrainingSettings)
    if not isinstance(own_settings, type) or not issubclass(own_settings, TrainingSettings):
        raise AgentError(
            f"{spec}.Settings must be a subclass of fivecrowns_env.train.TrainingSettings"
        )
    return kind


@functools.cache
def _users_settings(kind: Any) -> type[TrainingSettings]:
    """Extend the settings that a user's learner names, so that they build that learner."""
    base: Any = getattr(kind, "Settings", NetworkSettings)

    class UsersSettings(base):
        """The settings of a learner from the user's file."""

        def make_learner(self, threads: int) -> Learner:
            """Build the user's learner."""
            return kind(self, threads)

        @property
        def source_files(self) -> list[Path]:
            """The learner's file, and any that its settings name."""
            return [file_of(self.learner), *super().source_files]

        def process_count(self, threads: int) -> int:
            """Use one process, unless the learner says that it averages its gradients."""
            if getattr(kind, "parallel", False):
                return super().process_count(threads)
            return 1

    return UsersSettings
