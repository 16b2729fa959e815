"""The agents of one run: who they are, and whether they are still who its folder says."""

import hashlib
import itertools
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.folders import write_manifest
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.agents.external.faults import Limits
from fivecrowns_env.agents.external.file_trace import Trace
from fivecrowns_env.agents.external.sources import file_named
from fivecrowns_env.agents.identity import Edited, Identity, file_stamps, identify
from fivecrowns_env.agents.specs import parse_options, parse_spec
from fivecrowns_env.errors import AgentError, FileError
from fivecrowns_env.rules import Rules

IF_SELF_WRITTEN = "If the bot writes that file itself, give it a name that ends in .log."


class Roll:
    """Make it before any agent starts, and call `identify` once they have.

    An agent object has no spec, and gets no digest.
    """

    def __init__(
        self,
        specs: Sequence[str | None],
        names: Sequence[str],
        rules: Rules,
        limits: Limits | None = None,
    ) -> None:
        self._entered, self._rules, self._limits = specs, rules, limits
        self._specs = [spec for spec in specs if spec is not None]
        self._names = [name for name, spec in zip(names, specs, strict=True) if spec is not None]
        self._before = file_stamps(self._specs, rules)
        self._identities: list[Identity] = []
        self.digests: list[str | None] = []

    def identify(self, traces: Mapping[str, Trace]) -> None:
        found = {
            spec: identify(spec, self._rules, self._limits, traces.get(spec), self._before)
            for spec in dict.fromkeys(self._specs)
        }
        self._identities = [found[spec] for spec in self._specs]
        self.digests = [None if spec is None else found[spec].digest for spec in self._entered]

    def strike_off(self, spec: str) -> None:
        """Go on without every entrant that has this spec."""
        kept = [each != spec for each in self._specs]
        self._names = list(itertools.compress(self._names, kept))
        self._identities = list(itertools.compress(self._identities, kept))
        self._specs = list(itertools.compress(self._specs, kept))
        kept = [each != spec for each in self._entered]
        self.digests = list(itertools.compress(self.digests, kept))
        self._entered = list(itertools.compress(self._entered, kept))

    def record(self) -> dict[str, Any]:
        """What a manifest stores."""
        return {"identities": [{"digest": i.digest, "parts": i.parts} for i in self._identities]}

    def respelled(self, stored: Any) -> Any:
        """A stored list of specs, each spelled as in this run if it names the same files."""
        for new in self._specs if isinstance(stored, list) else ():
            stored = [new if _is_respelling(old, new) else old for old in stored]
        return stored

    def check_unedited(self, entrants: Iterable[int] | None = None) -> None:
        """Call it after these entrants, or all, have played, and before their games count."""
        wanted = self._specs if entrants is None else [self._entered[each] for each in entrants]
        for spec, name, identity in zip(self._specs, self._names, self._identities, strict=True):
            if spec in wanted and (file := identity.edited_file()):
                raise Edited(
                    f"{file} changed while {brief(name)} was playing",
                    spec,
                    "The run stopped, and no later game counts. Undo the change to carry on, or "
                    f"start afresh. {IF_SELF_WRITTEN}",
                )

    def check_stored(
        self, folder: Path, kind: str, stored: dict[str, Any], specs: Sequence[str], extending: bool
    ) -> None:
        """Refuse a folder that holds other agents, whose specs were `specs`.

        A built-in agent that an upgrade has changed bars only `extending` it.
        """
        try:
            self._compare(folder, kind, stored, specs, extending)
        except (KeyError, TypeError, AttributeError, IndexError) as error:
            raise FileError(f"{folder / kind}.json is damaged: {error!r}") from None
        if extending and "identities" not in stored:
            write_manifest(folder, kind, stored | self.record())

    def _compare(
        self, folder: Path, kind: str, stored: dict[str, Any], specs: Sequence[str], extending: bool
    ) -> None:
        def refusal(reason: str) -> FileError:
            return FileError(
                f"{folder} holds a different {kind}: {reason}. Undo that, or choose another --out."
            )

        wanted = without_passwords(list(self._specs))  # as they are stored
        if len(specs) != len(wanted):
            raise refusal(f"its agents are {brief(list(specs))}, not {brief(wanted)}")
        for place, (name, identity) in enumerate(zip(self._names, self._identities, strict=True)):
            old, new = specs[place], wanted[place]
            respecified = f"it has the agent {brief(old)} in the place of {brief(new)}"
            if "identities" in stored:
                record = stored["identities"][place]
                change, digest = identity.change_since(record["parts"]), record["digest"]
            elif not _is_respelling(old, new):
                raise refusal(respecified)
            else:
                change = _change_since_first_release(new, identity, stored.get("files", {}))
                digest = None if change else identity.digest
            self.digests[place] = digest
            if change is None:
                continue
            if _normalised(old) != _normalised(new):
                raise refusal(f"{respecified}, which is another: {change}")
            if identity.parts["kind"] != "built-in":
                raise refusal(f"{brief(name)} is not the agent that played there: {change}")
            if extending:
                raise FileError(
                    f"{folder} cannot be extended, because {brief(name)} plays differently in this "
                    f"release: {change}. What it holds still opens. Choose another --out."
                )


def _is_respelling(old: str, new: str) -> bool:
    try:
        return _normalised(old, like=new) == _normalised(new)
    except AgentError:  # such as training's "self"
        return False


def _normalised(spec: str, like: str | None = None) -> str:
    """With `like`, an option that was since found beside a config is spelled as it is there."""
    parsed = parse_spec(spec)
    options = parse_options(parsed.options)
    for key, value in parse_options(parse_spec(like).options if like else "").items():
        old, new = str(options.get(key, "")), Path(str(value))
        if parts := Path(old).parts:
            meant = file_named(old, [Path.cwd(), Path(os.path.expanduser(parsed.target)).parent])
            if new.parts[-len(parts) :] == parts and os.path.isfile(new):
                options[key] = value if new.samefile(meant or new) else options[key]
    return json.dumps([*parsed[:3], options], sort_keys=True)


def _change_since_first_release(
    spec: str, identity: Identity, files: Mapping[str, str]
) -> str | None:
    """Release 0.1 stored only a hash of each class file and model, and had version 1 of all."""
    if (version := identity.parts.get("version", 1)) != 1:
        return f"its version was 1, and is now {version}"
    if (target := parse_spec(spec).target) not in files:
        return None
    try:
        content = Path(os.path.expanduser(target)).read_bytes()
    except OSError as error:
        return f"{target} cannot be read ({error.strerror})"
    same = hashlib.sha256(content).hexdigest()[:16] == files[target]
    return None if same else f"{target} has changed"
