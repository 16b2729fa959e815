"""Where the agent classes of a loaded file come from. This tells a bot's file from a helper's."""

import os
import sys
from collections.abc import Iterable
from types import ModuleType
from typing import NamedTuple

from fivecrowns_env.agents.outside.loading.user_classes import _is_agent_class


class Survey(NamedTuple):
    """What loading one file showed. Each file is named by its path from that file's folder.

    Attributes:
        own_file: The file itself if it defines an agent class, and otherwise empty. For a notebook
            whose class is in a `%%writefile` cell, it is the file that the cell wrote.
        class_files: The files in that folder that define the agent classes which it imports.
        base_files: The files in that folder that define the bases of its own agent classes.
    """

    own_file: str
    class_files: list[str]
    base_files: list[str]

    @classmethod
    def from_json(cls, value: object) -> "Survey":
        """Read a survey that a bot's process sent.

        Args:
            value: The survey as JSON, or anything else, since the bot may have written it.

        Returns:
            The survey, which shows no class if the value is not one.
        """
        match value:
            case [str(own_file), list(class_files), list(base_files)]:
                return cls(own_file, list(map(str, class_files)), list(map(str, base_files)))
        return cls("", [], [])


def survey_of(module: ModuleType) -> Survey:
    """Look at the agent classes of a module, in the process that has loaded it.

    Args:
        module: The module of a bot's file or notebook.

    Returns:
        Where those classes come from.
    """
    folder, file_name = os.path.split(module.__file__ or "")
    classes = [value for value in list(vars(module).values()) if _is_agent_class(value)]
    own = [kind for kind in classes if kind.__module__ == module.__name__]
    imported = [kind for kind in classes if kind not in own]
    bases = [base for kind in own for base in kind.__mro__ if base.__module__ != module.__name__]
    own_file = file_name if own else ""
    return Survey(own_file, _files_of(imported, folder), _files_of(bases, folder))


def _files_of(classes: Iterable[type], folder: str) -> list[str]:
    """Name the files within a folder in which some classes are defined."""
    names = set()
    for kind in classes:
        file = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
        if file.startswith(folder + os.sep):
            names.add(os.path.relpath(file, folder))
    return sorted(names)
