"""The settings of every learner that trains the network which `--network` names."""

from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field, model_validator

from fivecrowns_env._util import platforms
from fivecrowns_env._util.checks import one_of
from fivecrowns_env._util.config_files import Flag
from fivecrowns_env.agents.networks.kinds import ARCHITECTURES
from fivecrowns_env.encodings.registry import encoding_named
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.train.settings import MAX_COUNT, TrainingSettings
from fivecrowns_env.train.user_code import file_and_class, file_of, names_a_file

BUILT_IN_NETWORKS = ("cards", "graph", "rule-graph")


class NetworkSettings(TrainingSettings):
    """The settings that `ppo`, `distill`, `selfplay` and the user's own learners share.

    This subclass of `TrainingSettings` adds the network's settings, such as `network`, `tables` and
    `learning_rate`. The manual's reference (docs/reference.md) describes them under "train" and
    "Training settings".

    To give a `NetworkLearner` settings of its own, subclass this class with further pydantic
    fields, and name the subclass in the learner's attribute `Settings`.
    """

    DEFAULT_NETWORK: ClassVar[str] = "graph"
    FREE: ClassVar[frozenset[str]] = TrainingSettings.FREE | {"bfloat16"}

    network: Annotated[str, Flag(default="by learner")] = Field(
        "graph", description="The network to train: cards, graph, rule-graph, or my.py:Net."
    )
    encoding: Annotated[str | None, Flag(default="the network's")] = Field(
        None, description="What the network reads. Given alone, it chooses our network for it."
    )
    start_from: str | None = Field(
        None,
        description="A model file that gives the first weights, or a checkpoint for my.py:Net.",
    )
    tables: int = Field(
        1024, ge=1, le=MAX_COUNT, description="Tables that each process plays at once."
    )
    learning_rate: float = Field(
        4e-3, gt=0, le=1, description="The rate at the start, which falls linearly to 2% of that."
    )
    bfloat16: Annotated[bool | None, Flag(default="for our networks, where it is faster")] = Field(
        None,
        description="Whether training multiplies matrices in bfloat16. By default, only our own "
        "networks do, where that is faster.",
    )

    @model_validator(mode="before")
    @classmethod
    def _with_network(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """Name the network and its encoding, and add the defaults that go with that network."""
        network, encoding = fields.get("network"), fields.get("encoding")
        if encoding is not None:
            encoding = encoding_named(encoding).name
        if network is None:
            network = cls.DEFAULT_NETWORK if encoding is None else _network_for(encoding)
        if names_a_file(network):
            file_and_class(network)
        else:
            encoding = _checked_encoding(network, encoding)
        return cls.defaults_for(network) | fields | {"network": network, "encoding": encoding}

    @classmethod
    def defaults_for(cls, network: str) -> dict[str, Any]:
        """Return the settings whose defaults differ for this network."""
        return {}

    @property
    def has_users_network(self) -> bool:
        """Whether the network is a class in the user's file."""
        return names_a_file(self.network)

    @property
    def action_count(self) -> int:
        """The number of actions under the rules that have the most."""
        return max(rules.action_count for rules in self.all_rules)

    @property
    def first_model(self) -> str | None:
        """The model that the run is held to. A checkpoint is not one, as its run may go on."""
        return None if self.has_users_network else super().first_model

    @property
    def model_name(self) -> str:
        """The name of the run's model file, which is an ONNX file for the user's network."""
        return "model.onnx" if self.has_users_network else super().model_name

    @property
    def source_files(self) -> list[Path]:
        """The file of the user's network, if there is one."""
        return [file_of(self.network)] if self.has_users_network else []

    def uses_gpu(self) -> bool:
        """Say whether the network trains on a GPU.

        Returns:
            True if torch finds a CUDA device, and the setting `device` is not "cpu".
        """
        import torch  # settings are checked without it

        return self.device != "cpu" and torch.cuda.is_available()

    def torch_threads(self, threads: int) -> int:
        """Say how many threads torch may use in one process.

        Our networks gain nothing from a second thread. On a busy machine, torch's threads wait for
        each other, and training is several times slower.

        Args:
            threads: The number of cores that the process may use.

        Returns:
            One, unless the network or the learner is the user's, whose model may be large.
        """
        if self.has_users_network or names_a_file(self.learner):
            return threads
        return 1

    def process_count(self, threads: int) -> int:
        """Say how many processes train together, if the learner sets `parallel`.

        The networks are too small to gain from threads, so each core gets a process. Each process
        adds its own tables to every batch. So a budget in steps uses one process unless the setting
        `threads` is given, and then learns as much on any number of cores. So does Windows, where
        we have not seen torch's processes work together. A run on a GPU always uses one process.

        Args:
            threads: The number of cores that the run may use.

        Returns:
            The number of processes.
        """
        if self.uses_gpu():
            return 1
        if self.threads is None and (self.steps is not None or platforms.WINDOWS):
            return 1
        return threads


def _network_for(encoding: str) -> str:
    """Name our network that reads an encoding, or raise `FiveCrownsError` if none does."""
    by_encoding = {ARCHITECTURES[name].encoding: name for name in BUILT_IN_NETWORKS}
    if encoding not in by_encoding:
        raise FiveCrownsError(
            f"the trainer has no network for {encoding}. Choose {' or '.join(by_encoding)}, "
            "or give a network of your own, as in --network my.py:Net."
        )
    return by_encoding[encoding]


def _checked_encoding(network: Any, given: str | None) -> str:
    """Return what one of our networks reads, or raise `FiveCrownsError` if another was given."""
    try:
        name = one_of("network", network, BUILT_IN_NETWORKS)
    except FiveCrownsError as error:
        raise FiveCrownsError(f"{error} Or give your own, as in my.py:Net.") from None
    encoding = ARCHITECTURES[name].encoding
    if given not in (None, encoding):
        raise FiveCrownsError(
            f"this run's network is {name}, which reads {encoding} and not {given}. "
            "Give only one of network and encoding, and another --out for another network."
        )
    return encoding
