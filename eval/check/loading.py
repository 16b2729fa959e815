"""Load the bot that is to be checked, as a league would."""

import dataclasses
import os
from pathlib import Path
from typing import NamedTuple

from fivecrowns_env.agents.outside.folders import Copy
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.agents.outside.processes.confinement import why_unconfinable
from fivecrowns_env.agents.outside.workspace import Confinement, LocatedSpec, Workspace, located
from fivecrowns_env.agents.specs import Spec, is_file_name, parse_spec, with_options
from fivecrowns_env.eval.check.in_process import InProcessBot
from fivecrowns_env.eval.check.settings import CheckSettings
from fivecrowns_env.eval.classroom.submissions import is_entry, take_in
from fivecrowns_env.eval.runs.entrants import Entrant


class CopiedEntry(NamedTuple):
    """A bot's own files, copied as a league copies an entry's.

    Attributes:
        place: The bot's spec within the copy, and the workspace in which it plays.
        copy: The copied files, which last as long as this object does.
        original: The same bot in the user's own files, for a debugger to show. A bot in a zip
            has only its copy.
    """

    place: LocatedSpec
    copy: Copy
    original: LocatedSpec


class LoadedBot(NamedTuple):
    """The bot that is to be checked, ready to be seated.

    Attributes:
        agent: The bot's spec, or with `--debug` an object that runs its class in this process.
        entry: The copy of its files, or None for an agent that no league takes from its folder.
    """

    agent: str | InProcessBot
    entry: CopiedEntry | None

    @property
    def is_confined(self) -> bool:
        """Whether the bot will be confined as it would be in a league."""
        return self.entry is not None and self.entry.place.workspace.confinement is not None

    def with_its_files(self, entrant: Entrant) -> Entrant:
        """Make the bot's entrant play from the copy of its files, if it has one.

        Args:
            entrant: The entrant that was made from `agent`.

        Returns:
            The entrant to admit.
        """
        if self.entry is None or isinstance(self.agent, InProcessBot):
            return entrant
        return dataclasses.replace(entrant, place=self.entry.place, copy=self.entry.copy)


def load_bot(bot: str, settings: CheckSettings) -> LoadedBot:
    """Find a bot's files and copy them. With `--debug`, also build its class in this process.

    Args:
        bot: A file, a folder, a zip, a notebook or any spec.
        settings: The check's settings, which say whether to confine the bot or to debug it.

    Returns:
        The bot, which has not yet been started unless it is to be debugged.

    Raises:
        FiveCrownsError: If no bot can be found there, or the class to debug cannot be built.
        OSError: If the bot's files cannot be read.
    """
    confinement = None
    if not (settings.debug or settings.trust or why_unconfinable()):
        confinement = Confinement(settings.memory)
    limits = Limits(startup_seconds=settings.startup_seconds)
    entry = _copy_as_entry(bot, confinement, limits)
    if settings.debug:
        spec, workspace = entry.original if entry else located(bot)
        if spec.kind == "class":
            return LoadedBot(InProcessBot(spec, workspace, limits), entry)
    return LoadedBot(bot, entry)


def _copy_as_entry(bot: str, confinement: Confinement | None, limits: Limits) -> CopiedEntry | None:
    """Copy a bot's files as a league would, keeping any class and options that its spec names.

    Returns:
        None for a spec that no league would take from its folder, such as a built-in agent's.
    """
    path = Path(os.path.expanduser(bot))
    if is_entry(path) and path.suffix:  # a bare path, which may be a zip
        given = Spec("folder", bot)
    else:
        given = parse_spec(bot)
        path = Path(os.path.expanduser(given.target))
        if given.kind not in ("class", "folder") or not is_entry(path):
            return None
    found = take_in(bot, path.resolve(), confinement, limits)
    spec = with_options(found.spec, given.options)
    if given.class_name:
        spec = spec._replace(class_name=given.class_name)
    place = LocatedSpec(spec, Workspace(str(found.copy.path), True, confinement))
    if given.kind == "class" or (path.is_file() and is_file_name(bot)):
        original = located(bot)
    elif (path / found.place).is_dir():
        original = LocatedSpec(spec, Workspace(os.path.abspath(path / found.place), True))
    else:
        original = place
    return CopiedEntry(place, found.copy, original)
