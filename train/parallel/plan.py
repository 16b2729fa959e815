"""What the leader tells the followers as a run begins. It is plain data, and holds no pickle."""

import pkgutil
from typing import Any

import torch
import torch.distributed as dist

from fivecrowns_env._util.config_files import Settings, checked_settings
from fivecrowns_env.train.checkpoint import Checkpoint
from fivecrowns_env.train.learners.registry import settings_of
from fivecrowns_env.train.progress import Progress
from fivecrowns_env.train.settings import TrainingSettings
from fivecrowns_env.train.user_code import names_a_file


class Plan(Settings):
    """A run, as a follower needs to know it.

    Attributes:
        settings_class: The module and name of the settings' class, unless the learner is a user's.
        fields: The settings, as JSON values.
        source_digests: The `digests` of the user's files on the leader's machine.
        progress: How far the run has come, as `Progress.to_json` gives it.
        has_checkpoint: Whether the leader will send a state to restore.
        uses_gpus: Whether the learner computes on GPUs.
        backend: The backend of the learner's process group.
    """

    settings_class: str
    fields: dict[str, Any]
    source_digests: dict[str, str]
    progress: dict[str, Any]
    has_checkpoint: bool
    uses_gpus: bool
    backend: str

    def training_settings(self) -> TrainingSettings:
        """Make the leader's settings again, or raise `FiveCrownsError` if this machine cannot."""
        learner = self.fields["learner"]
        if names_a_file(learner):
            kind = settings_of(learner)
        else:
            kind = pkgutil.resolve_name(self.settings_class)
        return checked_settings(kind, self.fields)


def plan_of(
    settings: TrainingSettings,
    source_digests: dict[str, str],
    checkpoint: Checkpoint | None,
    local_size: int,
) -> Plan:
    """Describe a run for its followers.

    Args:
        settings: The run's settings.
        source_digests: The `digests` of the user's files.
        checkpoint: What the run carries on from, or None if it is new.
        local_size: The number of processes on the leader's machine.

    Returns:
        The plan.
    """
    uses_gpus = settings.device != "cpu" and torch.cuda.is_available()
    backend = "gloo"  # which is slower on GPUs, but lets processes share one
    if uses_gpus and dist.is_nccl_available() and local_size <= torch.cuda.device_count():
        backend = "cpu:gloo,cuda:nccl"
    progress = checkpoint.progress if checkpoint else Progress()
    return Plan(
        settings_class=f"{type(settings).__module__}:{type(settings).__qualname__}",
        fields=settings.model_dump(mode="json"),
        source_digests=source_digests,
        progress=progress.to_json(),
        has_checkpoint=checkpoint is not None,
        uses_gpus=uses_gpus,
        backend=backend,
    )
