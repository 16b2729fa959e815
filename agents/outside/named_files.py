"""The files of a bot that is no folder: those that its spec names, and the modules they import.

Each text and file has a label, such as `option depth`, that does not depend on where the bot
lies. Stored identities are made of these labels, so they must never change.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fivecrowns_env._util import platforms
from fivecrowns_env.agents.outside.loading.import_scope import callers_import_path
from fivecrowns_env.agents.outside.loading.own_files import is_own
from fivecrowns_env.agents.outside.loading.own_modules import module_files, own_modules
from fivecrowns_env.agents.specs import Spec, is_file_name, parse_options

_PYTHON_PROGRAM = re.compile(r"python[\d.]*(\.exe)?", re.IGNORECASE)


class LoneFiles(NamedTuple):
    """The user's own files that make up a class or a program that is no folder.

    Attributes:
        files: Every file, by its label.
        code: The files that are code: the main script first, if there is one, and the modules.
    """

    files: dict[str, Path]
    code: list[Path]


def spec_texts(spec: Spec) -> dict[str, Any]:
    """Label each thing that the spec of a class or of a program says.

    Args:
        spec: A spec of the kind `class` or `command`.

    Returns:
        For a class, its `class`, its `source` and each `option KEY`. For a program, the `program`
        and each `argument N`.

    Raises:
        AgentError: A class's options are not written as `key=value`.
    """
    if spec.kind != "class":
        return _command_texts(spec.target)
    texts = {"class": spec.class_name, "source": spec.target}
    for key, value in parse_options(spec.options).items():
        texts[f"option {key}"] = value
    return texts


def _command_texts(command: str) -> dict[str, str]:
    """Label the words of a command line. An argument `flag=value` gets a label for each half.

    The labels become parts of the bot's identity, so that a message can say which word changed.
    """
    try:
        program, *arguments = platforms.split_command(command)
    except ValueError:  # starting the program will say what is wrong
        return {"program": command}
    texts = {"program": program}
    for number, argument in enumerate(arguments, start=1):
        flag, equals, value = argument.partition("=")
        if equals and not os.path.isfile(argument):  # a file's name may hold `=` too
            texts[f"argument {number}"] = flag
            texts[f"argument {number} ({flag})"] = value
        else:
            texts[f"argument {number}"] = argument
    return texts


def lone_files(spec: Spec, folder: str) -> LoneFiles:
    """Find the user's own files that a spec names, and the modules that its script imports.

    Args:
        spec: A spec of the kind `class` or `command`.
        folder: The folder that the spec's paths start from.

    Returns:
        The files, as absolute paths. A module's label is `file` and its relative path.

    Raises:
        AgentError: A class's options are not written as `key=value`.
    """
    files = _files_named(spec, folder)
    script = _main_script(files)
    script_folder = script.parent if script else Path(folder)
    code = [script] if script else []
    if spec.kind == "class" and not is_file_name(spec.target):
        code += module_files(spec.target, [folder, *callers_import_path()])
    modules = own_modules(code, [str(script_folder), *callers_import_path()])
    code += sorted(modules.difference(code))
    for module in sorted(set(code).difference(files.values())):
        files[_module_label(module, script_folder)] = module
    return LoneFiles(files, code)


def _files_named(spec: Spec, folder: str) -> dict[str, Path]:
    """Return, by label, the texts of a spec that are paths of the user's own files.

    A path may start from `folder`, or from the folder of a class's source file.
    """
    texts = spec_texts(spec)
    source_folder = os.path.dirname(os.path.expanduser(texts.get("source", "")))
    start_folders = [folder, os.path.join(folder, source_folder)]
    files = {}
    for label, text in texts.items():
        if label == "class":
            continue
        file = _first_existing_file(str(text), start_folders)
        if file is not None and is_own(file):
            files[label] = file
    return files


def _first_existing_file(name: str, folders: Sequence[str]) -> Path | None:
    """Return the absolute path of a file in the first of the folders that has it, or None."""
    for folder in folders:
        path = os.path.join(folder, os.path.expanduser(name))
        if os.path.isfile(path):
            return Path(os.path.abspath(path))
    return None


def _main_script(named_files: dict[str, Path]) -> Path | None:
    """Return the first file that a spec names, other than in an option, or None if it has none.

    A Python of the user's own is passed over for the script that it runs.
    """
    files = [file for label, file in named_files.items() if not label.startswith("option")]
    scripts = [file for file in files if not _PYTHON_PROGRAM.fullmatch(file.name)]
    return next(iter(scripts or files), None)


def _module_label(module: Path, script_folder: Path) -> str:
    """Label a module by its path from the script's folder, or by its name if it lies elsewhere."""
    if module.is_relative_to(script_folder):
        return f"file {module.relative_to(script_folder).as_posix()}"
    return f"file .../{module.name}"
