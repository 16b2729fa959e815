"""The JSON file that says what a run's folder holds. It is named after the kind of run."""

from pathlib import Path
from typing import Any

from pydantic import Field

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.config_files import Settings, checked_settings
from fivecrowns_env._util.files import read_json, write_json
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.runs.storage.upgrades import upgraded_manifest

VERSION = 3
_MAX_BYTES = 10_000_000
_KINDS = (
    "tournament",
    "comparison",
    "league",
    "benchmark",
    "tuning",
    "exploit",
    "training",
    "solve",
)


class KnownAgent(Settings):
    """An agent of a run that refuses any change to its agents.

    Attributes:
        spec: The agent's spec, as it is shown.
        parts: The parts of the agent's identity, or None from a release that did not store them.
        evidence: What else a later run can recognise the agent by, or None if nothing was stored.
    """

    spec: str
    parts: dict[str, Any] | None
    evidence: dict[str, Any] | None = None


class Manifest(Settings):
    """What a run's folder holds.

    Attributes:
        settings: The settings that the folder remembers. They are empty until the run begins.
        data: The names of the files that the run cannot do without.
        agents: The agents of a run that refuses any change to them, or None for any other run.
    """

    settings: dict[str, Any]
    data: list[str] = Field(default_factory=list)
    agents: list[KnownAgent] | None = None

    def save(self, folder: Path, kind: str) -> None:
        """Write the manifest, without any passwords.

        Args:
            folder: The run's folder.
            kind: The kind of run, such as `tournament`.
        """
        fields = {"format": f"fivecrowns-{kind}", "version": VERSION} | self.model_dump()
        write_json(folder / f"{kind}.json", without_passwords(fields))


def read_manifest(folder: Path, kind: str) -> Manifest | None:
    """Read a folder's manifest, in today's form even if an earlier release wrote it.

    Args:
        folder: The folder.
        kind: The kind of run, such as `tournament`.

    Returns:
        The manifest, or None if the folder holds no run of that kind.

    Raises:
        FileError: The manifest is damaged, or is from a later release.
    """
    path = folder / f"{kind}.json"
    if not path.is_file():
        return None
    fields = without_passwords(read_json(path, _MAX_BYTES))
    try:
        version = fields.pop("version")
        del fields["format"]
        if version in range(1, VERSION):
            fields = upgraded_manifest(folder, kind, fields["settings"])
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        raise FileError(f"{path} is damaged: {error!r}") from None
    if version not in range(1, VERSION + 1):
        raise FileError(
            f"{path} has format version {brief(version)}; this release reads up to version "
            f"{VERSION}. Upgrade fivecrowns-env."
        )
    return checked_settings(Manifest, fields, f"{path} is damaged", FileError)


def refuse_run_data(path: Path | None) -> None:
    """Check that a file which is about to be written is not one that a run needs.

    Args:
        path: The file, or None if nothing is to be written.

    Raises:
        FileError: The file is a run's manifest, or is listed in one.
    """
    if path is None:
        return
    path = path.resolve()
    if not path.is_file():
        return
    for kind in _KINDS:
        manifest = read_manifest(path.parent, kind)
        if manifest and path.name in (f"{kind}.json", *manifest.data):
            raise FileError(f"{path} is part of that folder's {kind}. Choose another name.")
