"""Where a bot's process runs, and what it may do there."""

from collections.abc import Mapping
from dataclasses import dataclass, field

DEFAULT_MEMORY = 2048
MOST_PROCESSES, MOST_WRITTEN = 64, 256


@dataclass(frozen=True)
class Confinement:
    memory: int = DEFAULT_MEMORY  # in MB, as `MOST_WRITTEN` is
    network: bool = False
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)  # that it was granted


@dataclass(frozen=True)
class Room:
    folder: str  # that the spec's paths start from
    is_copied: bool = False  # whether each process gets a throwaway copy of that folder
    confinement: Confinement | None = None
