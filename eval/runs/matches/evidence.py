"""What a run keeps about an outside bot, beyond its identity, to tell later whether it changed."""

import dataclasses
import enum
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from fivecrowns_env._util.checks import brief
from fivecrowns_env.agents.outside.files_beside import (
    FilesBeside,
    FileState,
    changed_names,
    mentioned_among,
    paths_beside,
    paths_mentioned,
    states_of,
    without_files_like,
)
from fivecrowns_env.agents.outside.workspace import LocatedSpec
from fivecrowns_env.errors import FileError
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches.recorded_games import RecordedGame, play_trial_games, repeats
from fivecrowns_env.eval.runs.storage import upgrades
from fivecrowns_env.rules import Rules

_MOST_NAMES_SHOWN = 3


class Repeatability(enum.Enum):
    """Whether a bot makes the same moves when it plays a game again."""

    UNTESTED = enum.auto()
    REPEATS = enum.auto()
    NEVER_REPEATS = enum.auto()


@dataclass(frozen=True)
class Evidence:
    """What a run keeps about one version of an outside bot.

    Attributes:
        repeatability: Whether the bot was seen to repeat its moves.
        games: The games that the bot must repeat. There are none unless it was seen to.
        files_beside: The files beside a lone bot when it last played, or None if not recorded.
        is_mixed: Whether the bot changed while it played, so that its games must never count.
        is_retired: Whether a change of the bot has been applied to all the rows of its benchmark.
        files_in_doubt: The files that changed while the bot played, if it has no games to repeat
            and the user has not yet said that it is the same bot.
        files_made_in_play: The files that first appeared while the bot played.
    """

    repeatability: Repeatability = Repeatability.UNTESTED
    games: Sequence[RecordedGame] = ()
    files_beside: FilesBeside | None = None
    is_mixed: bool = False
    is_retired: bool = False
    files_in_doubt: tuple[str, ...] = ()
    files_made_in_play: tuple[str, ...] = ()

    def with_repeated_games(self, games: Sequence[RecordedGame]) -> Self:
        """Return this evidence for a bot that was seen to repeat these games, which may be none."""
        repeatability = Repeatability.REPEATS if games else Repeatability.NEVER_REPEATS
        return dataclasses.replace(self, repeatability=repeatability, games=games)

    def to_json(self) -> dict[str, Any]:
        """Return the stored form, in which `games` is null for a bot that is untested."""
        games = [list(game) for game in self.games]
        files = None
        if self.files_beside is not None:
            files = {name: list(state) for name, state in self.files_beside.items()}
        return {
            "games": None if self.repeatability is Repeatability.UNTESTED else games,
            "files_beside": files,
            "is_mixed": self.is_mixed,
            "is_retired": self.is_retired,
            "files_in_doubt": list(self.files_in_doubt),
            "files_made_in_play": list(self.files_made_in_play),
        }

    @classmethod
    def from_json(cls, fields: dict[str, Any], source: object) -> Self:
        """Read the form that `to_json` gives. Any of its keys may be missing.

        Args:
            fields: The stored form.
            source: The folder that it came from, for the message of an error.

        Returns:
            The evidence.

        Raises:
            FileError: The stored form is damaged.
        """
        try:
            files = fields.get("files_beside")
            if files is not None:
                files = {name: FileState(*state) for name, state in files.items()}
            evidence = cls(
                files_beside=files,
                is_mixed=fields.get("is_mixed", False),
                is_retired=fields.get("is_retired", False),
                files_in_doubt=tuple(fields.get("files_in_doubt", ())),
                files_made_in_play=tuple(fields.get("files_made_in_play", ())),
            )
            if fields.get("games") is None:
                return evidence
            return evidence.with_repeated_games([RecordedGame(*game) for game in fields["games"]])
        except (TypeError, AttributeError) as error:
            raise FileError(f"what {source} keeps about its bots is damaged: {error}") from None


class ChangesInPlay(NamedTuple):
    """What happened beside a bot while it played.

    Attributes:
        evidence: The evidence from before play, now marked if the bot is mixed or in doubt.
        file_names: The files that changed, are new or are gone, and that no bot is seen to write.
    """

    evidence: Evidence
    file_names: list[str]


def is_lone_bot(entrant: Entrant) -> bool:
    """Return whether an entrant is a class or a program that plays where it lies, uncopied."""
    if entrant.content is None:
        return False
    spec, workspace = entrant.located()
    return spec.kind in ("class", "command") and not workspace.is_copied


def listed(file_names: Sequence[str]) -> str:
    """Join the names of files for a message, as in "a, b, c and 4 more"."""
    text = ", ".join(file_names[:_MOST_NAMES_SHOWN])
    names_left = len(file_names) - _MOST_NAMES_SHOWN
    if names_left > 0:
        return f"{text} and {names_left:,} more"
    return text


@dataclass(frozen=True)
class LoneBotChecks:
    """Finds out which of the files beside a run's lone bots have changed, and who changed them.

    Attributes:
        entrants: All the run's entrants, whose own files are no sign of a change in another bot.
        rules: The run's rules.
        players: The run's number of seats.
        run_folder: The folder in which the run is kept.
    """

    entrants: Sequence[Entrant]
    rules: Rules
    players: int
    run_folder: Path

    def files_beside(self, bot: Entrant) -> FilesBeside:
        """Record the present state of the files beside a lone bot, outside the run's own folder."""
        return states_of(self._paths_beside(bot), self._entrants_files())

    def _paths_beside(self, bot: Entrant) -> dict[str, Path]:
        """List the files beside a lone bot by name, without those in the run's own folder."""
        assert bot.content is not None
        run_folder = self.run_folder.absolute()
        paths = paths_beside(LocatedSpec(*bot.located()), bot.content.code)
        return {name: path for name, path in paths.items() if run_folder not in path.parents}

    def _entrants_files(self) -> set[Path]:
        """Return the files that any of the run's entrants is known by."""
        files: set[Path] = set()
        for entrant in self.entrants:
            if entrant.content is not None:
                files.update(entrant.content.files.values())
        return files

    def repeats(self, bot: Entrant, games: Sequence[RecordedGame]) -> bool:
        """Return whether a bot repeats some games, in its shared trials if it has any."""
        if bot.trials is None:
            return repeats(bot, self.rules, games)
        files_beside = self.files_beside(bot) if is_lone_bot(bot) else {}
        return bot.trials.repeats(bot, self.rules, games, files_beside)

    def with_present_files(self, bot: Entrant, evidence: Evidence) -> Evidence:
        """Return the evidence with the files that are now beside a lone bot, and none in doubt."""
        if not is_lone_bot(bot):
            return evidence
        return dataclasses.replace(evidence, files_beside=self.files_beside(bot), files_in_doubt=())

    def after_play(self, bot: Entrant, evidence: Evidence) -> Evidence:
        """Return the evidence with the files beside a bot that has just played, noting new ones."""
        renewed = self.with_present_files(bot, evidence)
        if evidence.files_beside is None or renewed.files_beside is None:
            return renewed
        made_in_play = tuple(
            name
            for name in renewed.files_beside
            if name in evidence.files_made_in_play or name not in evidence.files_beside
        )
        return dataclasses.replace(renewed, files_made_in_play=made_in_play)

    def changed_since_it_played(self, bot: Entrant, evidence: Evidence) -> list[str]:
        """Name the files beside a bot that someone has changed, added or removed since it played.

        Args:
            bot: The entrant. Only a lone bot has files beside it.
            evidence: What the run kept when the bot last played.

        Returns:
            The files' names, without those that the run's bots write themselves. A file that
            changed while the bot played is named even if the change has been undone.
        """
        if not is_lone_bot(bot):
            return []
        if evidence.files_in_doubt:
            return list(evidence.files_in_doubt)
        if evidence.files_beside is None:
            names = self._mentioned_files_newer_than_the_run(bot)
        else:
            names = changed_names(evidence.files_beside, self.files_beside(bot))
        return self._without_bots_output(bot, names)

    def changed_inputs(self, bot: Entrant, evidence: Evidence) -> list[str]:
        """Name the files that a lone bot's code mentions, and that have changed since it played.

        Repeating a few games does not clear such a bot, since new weights may alter only rare
        moves.

        Args:
            bot: The entrant. Only a lone bot has files beside it.
            evidence: What the run kept when the bot last played.

        Returns:
            The files' names, without those that the bot may write itself.
        """
        if not is_lone_bot(bot) or evidence.files_beside is None:
            return []
        assert bot.content is not None
        changed = changed_names(evidence.files_beside, self.files_beside(bot))
        names = mentioned_among(LocatedSpec(*bot.located()), bot.content.code, changed)
        return self._without_bots_output(bot, self._without_possible_logs(bot, evidence, names))

    def _mentioned_files_newer_than_the_run(self, bot: Entrant) -> list[str]:
        """For a run that recorded no files, name those that a bot mentions and that look newer."""
        assert bot.content is not None
        cutoff = upgrades.last_played_time(self.run_folder, bot.content.code)
        mentioned = paths_mentioned(LocatedSpec(*bot.located()), bot.content.code)
        return [
            name
            for name, state in self.files_beside(bot).items()
            if name in mentioned and state.modified > cutoff and not state.is_accounted_for
        ]

    def changes_in_play(self, bot: Entrant, evidence: Evidence) -> ChangesInPlay:
        """Find out whether a bot changed with the files beside it while it was playing.

        After any difference, a bot that has games to repeat is mixed unless it repeats them, and
        is then still in doubt if its code mentions a changed file. Any other bot is in doubt,
        unless the files may be logs that the bot writes only now and then.

        Args:
            bot: The entrant. Only a lone bot has files beside it.
            evidence: What the run kept before the bot began to play.

        Returns:
            The files that differ, and the evidence with any mark.
        """
        if not is_lone_bot(bot) or evidence.files_beside is None:
            return ChangesInPlay(evidence, [])
        differing = changed_names(evidence.files_beside, self.files_beside(bot))
        names = self._without_bots_output(bot, differing)
        if not evidence.games:
            in_doubt = tuple(self._without_possible_logs(bot, evidence, names))
            evidence = dataclasses.replace(evidence, files_in_doubt=in_doubt)
        elif names and not repeats(bot, self.rules, evidence.games):
            evidence = dataclasses.replace(evidence, is_mixed=True)
        elif names:
            in_doubt = tuple(self.changed_inputs(bot, evidence))
            evidence = dataclasses.replace(evidence, files_in_doubt=in_doubt)
        return ChangesInPlay(evidence, names)

    def _without_possible_logs(
        self, bot: Entrant, evidence: Evidence, names: list[str]
    ) -> list[str]:
        """Leave out the files that first appeared while a bot played, or were only added to."""
        old_states = evidence.files_beside or {}
        paths = self._paths_beside(bot)
        remaining = []
        for name in names:
            if name not in old_states or name in evidence.files_made_in_play:
                continue
            if name not in paths or not _was_appended_to(paths[name], old_states[name]):
                remaining.append(name)
        return remaining

    def _without_bots_output(self, bot: Entrant, names: list[str]) -> list[str]:
        """Leave out the files beside a bot that any lone bot is seen to write in a trial game."""
        others = [entrant for entrant in self.entrants if entrant.name != bot.name]
        for writer in filter(is_lone_bot, [bot, *others]):
            if not names:
                break
            files_before = self.files_beside(bot)
            play_trial_games(writer, self.rules, self.players, most=1)
            names = without_files_like(names, files_before, self.files_beside(bot))
        return names


def _was_appended_to(file: Path, old_state: FileState) -> bool:
    """Return whether a file still begins with all of its old content, which must have a digest."""
    if old_state.digest is None:
        return False
    try:
        with open(file, "rb") as content:
            beginning = content.read(old_state.size)
    except OSError:
        return False
    return hashlib.sha256(beginning).hexdigest().startswith(old_state.digest)


class VersionInDoubt(FileError):
    """A bot's moves cannot show whether the changed files beside it matter, so the user must say.

    Attributes:
        file_names: The files beside the bot that have changed, are new or are gone.
    """

    file_names: Sequence[str] = ()


def cannot_tell(
    bot: Entrant, file_names: Sequence[str], folder: Path, if_changed: str
) -> VersionInDoubt:
    """Make the error for a bot whose moves cannot show whether the files beside it matter.

    Args:
        bot: The lone bot.
        file_names: The files beside the bot that have changed, are new or are gone.
        folder: The folder in which the run is kept.
        if_changed: What the user should do if the bot has changed.

    Returns:
        The error, which says how to choose.
    """
    error = VersionInDoubt(
        f"cannot tell whether {brief(bot.name)} is the bot that played in {folder}. Its moves "
        f"cannot settle that, and the files beside it have changed: {listed(file_names)}. "
        f'If it is the same bot, run once with --same-bot "{bot.name}". If it has changed, '
        f"{if_changed}. A bot in a folder of its own is known by all its files, and needs neither."
    )
    error.file_names = file_names
    return error


def changed_in_mid_run(bot: Entrant, file_names: Sequence[str], cure: str) -> FileError:
    """Make the error for a bot that plays otherwise since files beside it changed in mid-run.

    Args:
        bot: The lone bot.
        file_names: The files beside the bot that changed.
        cure: A sentence on what the user can do.

    Returns:
        The error.
    """
    return FileError(
        f"{listed(file_names)} changed while {brief(bot.name)} was playing, and it now makes other "
        f"moves. Its games are those of two versions, so none of them counts. {cure}"
    )
