"""Where a bot's process runs, and what it may do there."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fivecrowns_env.agents.specs import Spec, parse_spec, spec_in_folder, with_options

DEFAULT_MEMORY = 2048
MOST_PROCESSES, MOST_WRITTEN = 64, 256


@dataclass(frozen=True)
class Confinement:
    memory: int = DEFAULT_MEMORY  # in MB, as `MOST_WRITTEN` is
    network: bool = False
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)  # that it was granted


@dataclass(frozen=True)
class Workspace:
    folder: str  # that the spec's paths start from
    is_copied: bool = False  # whether each process gets a throwaway copy of that folder
    confinement: Confinement | None = None


def located(spec: str | Spec, workspace: Workspace | None = None) -> tuple[Spec, Workspace]:
    """What a spec comes to, with a folder opened, and where it plays."""
    parsed, workspace = (
        spec if isinstance(spec, Spec) else parse_spec(spec),
        workspace or Workspace(os.getcwd()),
    )
    if parsed.kind != "folder":
        return parsed, workspace
    folder = Path(workspace.folder, os.path.expanduser(parsed.target))
    inner = with_options(spec_in_folder(folder), parsed.options)
    return inner, Workspace(os.path.abspath(folder), is_copied=True)
