"""Take in one entry: copy its own files, find its bot, and check what the bot's spec asks for."""

import math
import os
from collections.abc import Mapping
from pathlib import Path

from fivecrowns_env.agents.networks.onnx_files import outside_weights
from fivecrowns_env.agents.outside.diagnosis import CannotMakeAgent
from fivecrowns_env.agents.outside.folders import Copy, files_in
from fivecrowns_env.agents.outside.named_files import lone_files, spec_texts
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.agents.outside.processes.confinement import readable_paths
from fivecrowns_env.agents.outside.workspace import Confinement
from fivecrowns_env.agents.specs import KIND_OF_SUFFIX, Spec, parse_options, spec_of_file
from fivecrowns_env.errors import AgentError
from fivecrowns_env.eval.classroom.exports import Submission
from fivecrowns_env.eval.classroom.finding import FoundBot, find_bot

ENTRY_SUFFIXES = (*KIND_OF_SUFFIX, ".toml", ".zip")
_MODEL_KINDS = ("model", "onnx")
_CODE_KINDS = ("class", "command")
_MOST_SEARCH = {"simulations": 10_000, "seconds": 1}
ONLY_ITS_OWN = (
    "An entry has only its own files and the installed packages. Leave out what it lacks, or check "
    "and hand in a whole folder that holds bot.py and all that it needs, with no hidden names."
)
MEND_AND_CHECK = "Mend that, and try it with fivecrowns check."


def is_entry(path: Path) -> bool:
    """Return whether a path is a folder, or a file of a kind that can be an entry."""
    return path.is_dir() or (path.is_file() and path.suffix.lower() in ENTRY_SUFFIXES)


def take_in(
    name: str, source: Path | Submission, confinement: Confinement | None, limits: Limits
) -> FoundBot:
    """Find an entry's bot and copy its files, so that a resubmission changes nothing in this run.

    Args:
        name: The entry's name, for messages.
        source: The entry's file or folder, or a student's submission.
        confinement: The limits under which its code runs, or None if it is trusted.
        limits: The time that each of its files has to load.

    Returns:
        The bot, which has not been started.

    Raises:
        FiveCrownsError: The entry holds no one bot, or its spec asks for what it may not have.
        OSError: Its files cannot be read.
    """
    try:
        bot = _bot_of(source, confinement, limits)
    except CannotMakeAgent as error:
        cure = ONLY_ITS_OWN if error.diagnosis.lacks_something else MEND_AND_CHECK
        raise AgentError(f"{error.detail}. {cure}") from None
    _check_search_budget(bot.spec)
    if confinement:
        _check_reach(bot.spec, name, confinement)
    return bot


def _bot_of(source: Path | Submission, confinement: Confinement | None, limits: Limits) -> FoundBot:
    """Find the bot of a submission, a folder, a zip or a lone file."""
    if isinstance(source, Submission):
        return find_bot(Copy(files_of_parts(source.parts)), confinement, limits)
    is_confined = confinement is not None
    if (is_confined and source.is_symlink()) or not os.path.exists(source):
        raise AgentError(f"{source.name} is a link. Put the entry itself in the folder.")
    if source.is_dir():
        return find_bot(Copy(files_in(source, stay_inside=is_confined)), confinement, limits)
    if not source.is_file():
        raise AgentError(f"{source.name} is not a plain file")
    if source.suffix.lower() == ".zip":
        return find_bot(Copy({source.name: source}), confinement, limits)
    return _lone_bot(source, is_confined)


def files_of_parts(parts: Mapping[str, Path]) -> dict[str, Path]:
    """List every file of a submission's parts by its relative name, and leave out links."""
    files = {}
    for part_name, path in parts.items():
        if path.is_symlink():
            continue
        if path.is_dir():
            for name, file in files_in(path, stay_inside=True).items():
                files[f"{part_name}/{name}".lstrip("/")] = file
        elif path.is_file() and part_name.strip("."):
            files[part_name] = path
    return files


def _lone_bot(file: Path, is_confined: bool) -> FoundBot:
    """Copy a lone file, with those beside it that it uses and may have."""
    spec = spec_of_file(file)
    folder = file.parent.absolute()
    files = {}
    for path in _files_used(spec, folder):
        name = Path(os.path.relpath(path, folder)).as_posix()
        if name.startswith("..") or not path.is_file():
            continue
        if not is_confined or (_belongs_to(name, file, spec) and not path.is_symlink()):
            files[name] = path
    return FoundBot(spec, Copy(files))


def _files_used(spec: Spec, folder: Path) -> list[Path]:
    """List the files that a spec names, with their modules or their weights."""
    if spec.kind in _CODE_KINDS:
        return list(lone_files(spec, str(folder)).files.values())
    if spec.kind == "onnx":
        return [folder / spec.target, *outside_weights(folder / spec.target)]
    if spec.kind == "model":
        return [folder / spec.target]
    return []


def _belongs_to(name: str, entry: Path, spec: Spec) -> bool:
    """Say whether a file beside a lone entry is shared by all, or is named after the entry."""
    if name.startswith("_") or os.path.splitext(name)[0] == entry.stem:
        return True
    return spec.kind == "onnx" and name == f"{Path(spec.target).name}.data"


def _check_reach(spec: Spec, name: str, confinement: Confinement) -> None:
    """Raise AgentError if a confined entry's spec names a URL or a file that it cannot reach."""
    if spec.kind == "web":
        if not confinement.network:
            raise AgentError(f'it names a URL, which needs --allow-network "{name}"')
        return
    texts = spec_texts(spec).values() if spec.kind in _CODE_KINDS else [spec.target]
    for text in map(str, texts):
        is_outside = os.path.isabs(text) or text.startswith("~") or ".." in Path(text).parts
        if is_outside and (spec.kind in _MODEL_KINDS or not _is_installed(text)):
            raise AgentError(f"it names {text}, which is outside the entry")


def _is_installed(path: str) -> bool:
    """Say whether a path leads to the programs and packages that every entry can read."""
    real_path = Path(os.path.realpath(path))
    return any(real_path.is_relative_to(readable) for readable in readable_paths())


def _check_search_budget(spec: Spec) -> None:
    """Refuse a long search, which could stall the league since built-in agents are not timed."""
    if spec.kind != "built-in":
        return
    for key, value in parse_options(spec.options).items():
        if isinstance(value, int | float) and value > _MOST_SEARCH.get(key, math.inf):
            raise AgentError(f"an entry's {key} can be at most {_MOST_SEARCH[key]:,}")
