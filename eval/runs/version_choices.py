"""The settings by which a user says whether a bot has changed, where a run cannot tell."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Self

from pydantic import BeforeValidator, Field

from fivecrowns_env._util.checks import brief, one_of
from fivecrowns_env._util.config_files import Flag, Settings
from fivecrowns_env._util.names import safe_text
from fivecrowns_env.errors import FiveCrownsError


def _as_names(given: object) -> object:
    """Turn one name or several into a list of names as results show them. Leave all else as is."""
    names = [given] if isinstance(given, str) else given
    if not isinstance(names, list | tuple):
        return given
    return [safe_text(name) if isinstance(name, str) else name for name in names]


_Names = Annotated[list[str], BeforeValidator(_as_names), Flag(list[str], metavar="NAME")]


def _with_copies(names: Sequence[str], spec_by_name: Mapping[str, str]) -> list[str]:
    """List the named entrants and their copies, which differ only by an ending such as `#2`."""
    entry_by_name = {
        name: (re.sub(r"#\d+$", "", name), spec) for name, spec in spec_by_name.items()
    }
    named_entries = [entry_by_name.get(name) for name in names]
    return [name for name, entry in entry_by_name.items() if entry in named_entries]


class SameBots(Settings):
    """For a run that cannot go on with a changed bot. No folder remembers the choice."""

    same_bot: _Names = Field(
        default_factory=list,
        exclude=True,
        description="A bot that keeps its games, although a file beside it has changed.",
    )

    def check_names(self, names: Sequence[str]) -> None:
        """Check the names that the user gave.

        Args:
            names: The names of the run's entrants.

        Raises:
            FiveCrownsError: A name is no entrant's.
        """
        for name in self.same_bot:
            one_of("agent", name, names)

    def with_copies(self, spec_by_name: Mapping[str, str]) -> Self:
        """Extend the choice about each bot to its copies in other seats.

        Args:
            spec_by_name: The spec of each of the run's entrants.

        Returns:
            These settings, with the copies named too.
        """
        return self.model_copy(update={"same_bot": _with_copies(self.same_bot, spec_by_name)})


class VersionChoices(SameBots):
    """For a run in which a changed bot plays again. No folder remembers the choices."""

    changed_bot: _Names = Field(
        default_factory=list,
        exclude=True,
        description="A bot that has changed in a way that no run can see, and must play again.",
    )

    def check_names(self, names: Sequence[str]) -> None:
        """Check the names that the user gave.

        Args:
            names: The names of the run's entrants.

        Raises:
            FiveCrownsError: A name is no entrant's, or is given both as the same and as changed.
        """
        super().check_names(names)
        for name in self.changed_bot:
            one_of("agent", name, names)
            if name in self.same_bot:
                raise FiveCrownsError(f"{brief(name)} cannot be both the same bot and changed")

    def with_copies(self, spec_by_name: Mapping[str, str]) -> Self:
        """Extend the choice about each bot to its copies in other seats.

        Args:
            spec_by_name: The spec of each of the run's entrants.

        Returns:
            These settings, with the copies named too.

        Raises:
            FiveCrownsError: One copy of a bot is given as the same, and another as changed.
        """
        changed_bots = _with_copies(self.changed_bot, spec_by_name)
        choices = super().with_copies(spec_by_name).model_copy(update={"changed_bot": changed_bots})
        choices.check_names(list(spec_by_name))
        return choices
