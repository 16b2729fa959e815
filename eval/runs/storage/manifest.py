"""The JSON file that says what a run's folder holds."""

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
_KINDS = ("tournament", "comparison", "league", "benchmark", "tuning", "exploit", "training")


class KnownAgent(Settings):
    spec: str
    parts: dict[str, Any] | None  # of its identity, which the first release did not store


class Manifest(Settings):
    settings: dict[str, Any]
    data: list[str] = Field(default_factory=list)  # the files that the run cannot do without
    agents: list[KnownAgent] | None = None  # of a run that refuses any change to them

    def save(self, folder: Path, kind: str) -> None:
        fields = {"format": f"fivecrowns-{kind}", "version": VERSION} | self.model_dump()
        write_json(folder / f"{kind}.json", without_passwords(fields))


def read_manifest(folder: Path, kind: str) -> Manifest | None:
    if not (path := folder / f"{kind}.json").is_file():
        return None
    fields = without_passwords(read_json(path, _MAX_BYTES))
    try:
        version, _ = fields.pop("version"), fields.pop("format")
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
    """For a file that is about to be written."""
    if path is not None and (path := path.resolve()).is_file():
        for kind in _KINDS:
            manifest = read_manifest(path.parent, kind)
            if manifest and path.name in (f"{kind}.json", *manifest.data):
                raise FileError(f"{path} is part of that folder's {kind}. Choose another name.")
