"""Where a bot's process runs, and what it may do there."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from fivecrowns_env.agents.outside.diagnosis import CannotMakeAgent, Diagnosis, Reason
from fivecrowns_env.agents.specs import Spec, parse_spec, spec_in_folder, with_options

DEFAULT_MEMORY = 2048  # megabytes
MOST_WRITTEN = 256  # megabytes
MOST_PROCESSES = 64
_SHORTEST_SECRET = 8  # to hide a shorter one would hide much innocent text too


@dataclass(frozen=True)
class Confinement:
    """What a league's entry may use, since its code is not trusted.

    Attributes:
        memory: The most memory that the entry may use, in megabytes.
        network: Whether the entry may use the network.
        variables: The environment variables that the entry was granted, with their values.
    """

    memory: int = DEFAULT_MEMORY
    network: bool = False
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)

    def without_secrets(self, text: str) -> str:
        """Return something that the entry said, with `***` for its granted variables' values."""
        for secret in self.variables.values():
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "***")
        return text


@dataclass(frozen=True)
class Workspace:
    """The place in which a bot plays.

    Attributes:
        folder: The folder that the paths in the bot's spec start from.
        is_copied: Whether each of the bot's processes gets a throwaway copy of that folder.
        confinement: The bot's limits, or None if it runs with the user's own rights.
    """

    folder: str
    is_copied: bool = False
    confinement: Confinement | None = None

    def path_of(self, name: str) -> Path:
        """Return where a path from the bot's spec leads. The path may start with `~`."""
        return Path(self.folder, os.path.expanduser(name))


class LocatedSpec(NamedTuple):
    """A bot's spec, and the place in which it plays.

    Attributes:
        spec: The spec. Its kind is never `folder`.
        workspace: The workspace that the spec's paths start from.
    """

    spec: Spec
    workspace: Workspace


def located(spec: str | Spec, workspace: Workspace | None = None) -> LocatedSpec:
    """Parse a spec and, if it names a folder, find the bot in that folder.

    Args:
        spec: The spec, as text or parsed.
        workspace: Where the spec's paths start from. The default is the working directory.

    Returns:
        The bot's spec and workspace. A folder's bot plays in throwaway copies of the folder.

    Raises:
        FiveCrownsError: The spec is not valid, or its folder is missing or holds no bot.
    """
    if not isinstance(spec, Spec):
        spec = parse_spec(spec)
    if workspace is None:
        workspace = Workspace(os.getcwd())
    if spec.kind != "folder":
        return LocatedSpec(spec, workspace)
    folder = workspace.path_of(spec.target)
    if not folder.is_dir():
        cause = f"cannot find the folder {folder}"
        if folder.suffix:
            cause = f"{folder} is no folder, and no .py, .ipynb, .safetensors or .onnx file"
        raise CannotMakeAgent(cause, Diagnosis(Reason.MISSING_FILE))
    bot_spec = with_options(spec_in_folder(folder), spec.options)
    return LocatedSpec(bot_spec, Workspace(os.path.abspath(folder), is_copied=True))
