"""Find the bot among the files that someone handed in. `check` and `league` both do it here.

The bot is the first of these that the files hold:

1. `bot.toml`, or else `bot.py`.
2. A TOML file that names a spec.
3. A Python file or a notebook that defines an agent class which no file beside it builds on.
4. `model.safetensors`, or else `model.onnx`.
5. A Python file or a notebook that imports an agent class from another of the files.

Zips count as folders, and a folder that has such a bot hides any in its subfolders. Classes are
found by loading each file in a process of its own, and never by reading its syntax.
"""

import filecmp
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fivecrowns_env._util.files import read_toml
from fivecrowns_env.agents.outside.bots.class_bot import ClassBot
from fivecrowns_env.agents.outside.diagnosis import CannotMakeAgent
from fivecrowns_env.agents.outside.faults import BotFault, shortages_as_ours
from fivecrowns_env.agents.outside.folders import Copy, files_in
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.agents.outside.servers.warm_up import warm_up
from fivecrowns_env.agents.outside.survey import Survey
from fivecrowns_env.agents.outside.workspace import Confinement, Workspace
from fivecrowns_env.agents.specs import (
    SKIPPED_PREFIXES,
    Spec,
    is_file_name,
    is_notebook,
    spec_of_file,
)
from fivecrowns_env.errors import AgentError, FileError, FiveCrownsError
from fivecrowns_env.eval.classroom.archives import Allowance, unpack

MOST_FILES = 20_000  # that one entry's zips may hold
MOST_MEGABYTES = 500
MOST_LOADED = 100  # files of one entry
DEEPEST = 10  # levels of folders and zips
LIBRARY_FOLDERS = {"venv", "env", "site-packages", "node_modules"}
_TEST_STEM = re.compile(r"test_.*|.*_test")
_MOST_NAMED = 5  # in a message


class FoundBot(NamedTuple):
    """The bot that someone handed in.

    Attributes:
        spec: The bot's spec, whose paths start from the copy.
        copy: The files of the folder that holds the bot.
        place: Where that folder lies among the files handed in, such as `hw.zip/src/`. It is
            empty for the top.
    """

    spec: Spec
    copy: Copy
    place: str = ""


def find_bot(handed_in: Copy, confinement: Confinement | None, limits: Limits) -> FoundBot:
    """Find the one bot among some files.

    Args:
        handed_in: A copy of all the files.
        confinement: The limits under which a file is loaded, or None to use the user's rights.
        limits: The time that a file has to load.

    Returns:
        The bot, which may still fail to start.

    Raises:
        FiveCrownsError: There are several bots, or there is none. Then the error is that of any
            file that could not be loaded or unpacked.
        HarnessError: The machine is short of something, which is no fault of the files.
    """
    search = _Search(handed_in, confinement, limits)
    folder, file = search.only_bot()
    copy = Copy(files_in(folder.path)) if folder.place else handed_in
    return FoundBot(spec_of_file(file), copy, folder.place)


class _Folder(NamedTuple):
    """A folder among the files handed in, or an unpacked zip. `place` is as in `FoundBot`."""

    path: Path
    place: str

    def files(self) -> list[Path]:
        """List the folder's own files, apart from hidden and private ones and backups."""
        paths = sorted(self.path.iterdir())
        visible = [path for path in paths if not path.name.startswith(SKIPPED_PREFIXES)]
        return [path for path in visible if path.is_file()]


class _Candidate(NamedTuple):
    """A file that may be the bot, and the folder that holds it."""

    folder: _Folder
    file: Path

    @property
    def name(self) -> str:
        """The file's path among the files handed in."""
        return self.folder.place + self.file.name


_Rule = Callable[[_Folder], list[Path]]  # gives the bots of one kind in one folder


def _first_named(names: Sequence[str], folder: _Folder) -> list[Path]:
    """Return the file with the first of some names that a folder has, in any case."""
    by_name = {file.name.lower(): file for file in folder.files()}
    return [by_name[name] for name in names if name in by_name][:1]


_main_file = functools.partial(_first_named, ("bot.toml", "bot.py"))
_model_file = functools.partial(_first_named, ("model.safetensors", "model.onnx"))


def _models(folder: _Folder) -> list[Path]:
    """List a folder's model files, whatever they are called."""
    return [file for file in folder.files() if file.suffix.lower() in (".safetensors", ".onnx")]


def _spec_files(folder: _Folder) -> list[Path]:
    """List a folder's TOML files that name a spec."""
    return [file for file in folder.files() if _names_spec(file)]


def _names_spec(file: Path) -> bool:
    """Say whether a file is TOML with the key `spec`."""
    try:
        return file.suffix.lower() == ".toml" and "spec" in read_toml(file)
    except FiveCrownsError:
        return False


def _code_files(folder: _Folder) -> list[Path]:
    """List a folder's Python files and notebooks. `x.py` stands for the `x.ipynb` beside it."""
    files = [file for file in folder.files() if is_file_name(file.name)]
    script_stems = {file.stem for file in files if not is_notebook(file.name)}
    return [file for file in files if not (is_notebook(file.name) and file.stem in script_stems)]


def _without_copies(candidates: Sequence[_Candidate]) -> list[_Candidate]:
    """Keep the first of any files that are the same byte for byte."""
    kept: list[_Candidate] = []
    for candidate in candidates:
        if not any(filecmp.cmp(candidate.file, other.file, shallow=False) for other in kept):
            kept.append(candidate)
        if len(kept) > MOST_LOADED:  # which is plenty to refuse
            break
    return kept


class _Search:
    """The steps of `find_bot`. No zip is unpacked and no file is loaded twice, or without need."""

    def __init__(self, handed_in: Copy, confinement: Confinement | None, limits: Limits) -> None:
        self._top = _Folder(handed_in.path, "")
        self._confinement = confinement
        self._limits = limits
        self._allowance = Allowance(MOST_FILES, MOST_MEGABYTES)
        self._unpacked: list[Copy] = []
        self._subfolders: dict[_Folder, list[_Folder]] = {}
        self._surveys: dict[Path, Survey] = {}
        self._failures: list[FiveCrownsError] = []

    def only_bot(self) -> _Candidate:
        """Return the bot, or raise FiveCrownsError if there are several or none."""
        bots = _without_copies(self._bots())
        if not bots:
            raise self._why_no_bot()
        if len(bots) > 1:
            names = sorted(bot.name for bot in bots)
            raise AgentError(
                f"there are {len(bots)} bots in it: {', '.join(names[:_MOST_NAMED])}. Hand in only "
                "the one that should play, or call it bot.py and put it above the others."
            )
        return bots[0]

    def _bots(self) -> list[_Candidate]:
        """Return the bots of the first kind that the files hold."""
        return (
            self._outermost(_main_file, self._top)
            or self._outermost(_spec_files, self._top)
            or self._sole_code_file()
            or self._outermost(self._files_with_classes, self._top)
            or self._outermost(_model_file, self._top)
            or self._outermost(self._files_importing_classes, self._top)
            or self._models_by_any_name()
        )

    def _outermost(self, rule: _Rule, folder: _Folder) -> list[_Candidate]:
        """Apply a rule to a folder or, if it finds nothing there, to each of its subfolders."""
        found = [_Candidate(folder, file) for file in rule(folder)]
        if found:
            return found
        return [bot for inner in self._inside(folder) for bot in self._outermost(rule, inner)]

    def _all_folders(self, folder: _Folder) -> Iterator[_Folder]:
        """Yield a folder and all that lie within it."""
        yield folder
        for inner in self._inside(folder):
            yield from self._all_folders(inner)

    def _inside(self, folder: _Folder) -> list[_Folder]:
        """List a folder's subfolders and its zips, which are unpacked on the first call."""
        if folder.place.count("/") >= DEEPEST:
            return []
        if folder not in self._subfolders:
            self._subfolders[folder] = list(self._open(folder))
        return self._subfolders[folder]

    def _open(self, folder: _Folder) -> Iterator[_Folder]:
        """Yield a folder's subfolders, and each of its zips that can be unpacked."""
        for path in sorted(folder.path.iterdir()):
            place = f"{folder.place}{path.name}/"
            if path.name.startswith(".") or path.name in LIBRARY_FOLDERS:
                continue
            if path.is_dir():
                yield _Folder(path, place)
            elif path.suffix.lower() == ".zip":
                copy = Copy({})
                try:
                    unpack(path, copy.path, self._allowance)
                except FileError as error:
                    self._failures.append(error)
                    continue
                self._unpacked.append(copy)
                yield _Folder(copy.path, place)

    def _models_by_any_name(self) -> list[_Candidate]:
        """Return the model files, unless some code failed to load and may be what reads them."""
        if self._failures:
            return []
        return self._outermost(_models, self._top)

    def _sole_code_file(self) -> list[_Candidate]:
        """Return the only file that could be the bot, if so. Starting it will load it."""
        folders = list(self._all_folders(self._top))
        files = [_Candidate(folder, file) for folder in folders for file in _code_files(folder)]
        if len(files) > 1 or self._failures or any(map(_models, folders)):
            return []
        return files

    def _files_with_classes(self, folder: _Folder) -> list[Path]:
        """List a folder's files that define an agent class, unless another builds on theirs."""
        surveys = self._surveys_in(folder)
        base_files = {name for survey in surveys.values() for name in survey.base_files}
        bots = []
        for file, survey in surveys.items():
            # A notebook may only write a file that was handed in too.
            other_names = {other.name for other in surveys if other != file}
            if survey.own_file and survey.own_file not in other_names | base_files:
                bots.append(file)
        return bots

    def _files_importing_classes(self, folder: _Folder) -> list[Path]:
        """List a folder's files that import an agent class from the folder's other files."""
        return [file for file, survey in self._surveys_in(folder).items() if survey.class_files]

    def _surveys_in(self, folder: _Folder) -> dict[Path, Survey]:
        """Load each of a folder's Python files and notebooks, apart from its tests."""
        files = [file for file in _code_files(folder) if not _TEST_STEM.fullmatch(file.stem)]
        if len({*self._surveys, *files}) > MOST_LOADED:
            raise AgentError(
                f"it has more than {MOST_LOADED} Python files, and no bot.py. Call the one that "
                "should play bot.py."
            )
        for file in files:
            if file not in self._surveys:
                self._surveys[file] = self._survey(_Candidate(folder, file))
        return {file: self._surveys[file] for file in files}

    def _survey(self, candidate: _Candidate) -> Survey:
        """Load one file in a throwaway copy of its folder. If it fails, keep its error."""
        if self._confinement and not self._surveys:
            warm_up(may_compile=True)  # a confined process cannot keep what it compiles
        workspace = Workspace(str(candidate.folder.path), True, self._confinement)
        bot = ClassBot(candidate.file.name, "", {}, self._limits, workspace)
        try:
            with shortages_as_ours(), bot:
                survey = Survey.from_json(bot.survey())
        except BotFault as fault:
            cause = f"{candidate.name} does not load: {fault.detail.rstrip('.')}"
            self._failures.append(CannotMakeAgent(cause, fault.diagnosis))
            return Survey("", [], [])
        if bot.left_out_cells and not survey.own_file:  # the class may be in one of them
            cells = " ".join(map(str, bot.left_out_cells[:_MOST_NAMED]))
            self._failures.append(AgentError(f"{candidate.name} gives no agent class. {cells}"))
        return survey

    def _why_no_bot(self) -> FiveCrownsError:
        """Return the errors of the files that failed, or else say what the files lack."""
        if len(self._failures) == 1:
            return self._failures[0]
        if self._failures:
            causes = [str(failure).rstrip(".") for failure in self._failures[:_MOST_NAMED]]
            return AgentError(". ".join(causes))
        folders = self._all_folders(self._top)
        names = [folder.place + file.name for folder in folders for file in folder.files()]
        held = f"only {', '.join(names[:_MOST_NAMED])}" if names else "and no file"
        return AgentError(
            f"there is no bot in it, {held}. Hand in a file called bot.py that has a class with an "
            "act method, alone or in a .zip."
        )
