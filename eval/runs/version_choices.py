"""The settings by which a user says whether a bot has changed, where a run cannot tell."""

from collections.abc import Sequence
from typing import Annotated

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
