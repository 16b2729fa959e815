"""The user's own networks and learners: load them, report their errors, and notice their edits."""

import contextlib
import hashlib
import os
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from fivecrowns_env._util.checks import brief, unknown
from fivecrowns_env.agents.outside.diagnosis import error_chain
from fivecrowns_env.agents.outside.loading.import_scope import ImportScope
from fivecrowns_env.agents.outside.loading.user_classes import (
    checked_import,
    describe_failure,
    import_source,
    module_name,
    place_in,
)
from fivecrowns_env.agents.outside.named_files import lone_files
from fivecrowns_env.agents.specs import Spec
from fivecrowns_env.errors import AgentError, FileError, FiveCrownsError

_files_being_loaded: list[str] = []


def names_a_file(spec: object) -> bool:
    """Tell a setting such as `my.py:Net` or `my.py` from the name of one of ours."""
    if not isinstance(spec, str):
        return False
    return spec.lower().endswith(".py") or ".py:" in spec.lower()


def file_and_class(spec: str) -> tuple[str, str]:
    """Take a spec such as `my.py:Net` apart, without opening the file.

    Args:
        spec: The path of a Python file, a colon, and the name of a class.

    Returns:
        The path as it was written, and the name.

    Raises:
        FiveCrownsError: The spec has another form.
    """
    file, _, class_name = spec.rpartition(":")
    if not file.lower().endswith(".py") or not class_name.isidentifier():
        raise FiveCrownsError(f"name a file and its class, as in my.py:MyClass, not {brief(spec)}")
    return file, class_name


def without_folder(setting: Any) -> Any:
    """Drop the folder from a setting such as `nets/my.py:Net`, since the content is what counts."""
    return os.path.basename(setting) if names_a_file(setting) else setting


def file_of(spec: str) -> Path:
    """Return the real path of the file that a spec such as `my.py:Net` names."""
    file, _ = file_and_class(spec)
    return Path(os.path.realpath(os.path.expanduser(file)))


def class_from(spec: str) -> type:
    """Load a class from the user's file, which may import the files beside it.

    The file runs once in this process, and again only after it has been edited.

    Args:
        spec: The file and the class, as in `my.py:Net`.

    Returns:
        The class.

    Raises:
        FiveCrownsError: The file is missing, fails as it runs, or has no such class.
    """
    file, class_name = file_and_class(spec)
    path = file_of(spec)
    if not os.path.isfile(path):
        raise FileError(f"cannot load {spec}: there is no file {file}")
    scope = ImportScope.of(str(path.parent))
    name = module_name(str(path))  # outside the scope, which hides other folders' modules
    _files_being_loaded.append(file)
    try:
        with scope.entered():
            module = checked_import(lambda: import_source(str(path), name, scope.run_file), file)
    finally:
        _files_being_loaded.pop()

    classes = {key: value for key, value in vars(module).items() if isinstance(value, type)}
    if class_name in classes:
        return classes[class_name]
    own_names = [key for key, value in classes.items() if value.__module__ == module.__name__]
    if not own_names:
        raise AgentError(f"{file} defines no class, so it has no {class_name}")
    raise AgentError(f"{file}: {unknown('class', class_name, own_names)}")


def refuse_while_loading() -> None:
    """Refuse to start a run from a file that `class_from` is running, which would never end.

    Raises:
        FiveCrownsError: Such a file is running.
    """
    if _files_being_loaded:
        raise FiveCrownsError(
            f"{_files_being_loaded[-1]} starts to train as soon as it is loaded. "
            'Put that call under `if __name__ == "__main__":`'
        )


def _with_imports(files: Iterable[Path]) -> dict[str, Path]:
    """List files and the user's modules that they import, by labels that survive a move."""
    found = {}
    for file in files:
        for label, path in lone_files(Spec("class", str(file)), os.getcwd()).files.items():
            found[f"{Path(file).name} {label}"] = path
    return found


class SourceCode:
    """The user's files that a run depends on, with those that they import, as they are now.

    Args:
        files: The files that the run's settings name.

    Attributes:
        digests: A hash of each file, by a label that does not depend on where the files lie.
    """

    def __init__(self, files: Iterable[Path]) -> None:
        self._paths = _with_imports(files)
        self.digests = {
            label: hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
            for label, path in self._paths.items()
        }

    def changed_file(self, digests: dict[str, str]) -> Path | None:
        """Return a file whose content is not what these earlier digests say, or None."""
        for label, digest in self.digests.items():
            if digests.get(label) != digest:
                return self._paths[label]
        return None

    @contextlib.contextmanager
    def errors_reported(self) -> Iterator[None]:
        """Turn an exception that passed through these files into one line with its place there.

        Raises:
            AgentError: The block raised such an exception.
        """
        try:
            yield
        except FiveCrownsError as error:
            if not self._saw(error):
                raise
            place = place_in(traceback.extract_tb(error.__traceback__))
            raise AgentError(f"{error}{place}") from error
        except (Exception, SystemExit) as error:
            for link in error_chain(error):  # torch wraps some errors in its own
                if self._saw(link):
                    raise AgentError(f"training failed: {describe_failure(link)}") from error
            raise

    def _saw(self, error: BaseException) -> bool:
        """Say whether an error was raised in one of these files, or passed through one."""
        files = {os.path.realpath(path) for path in self._paths.values()}
        frames = traceback.extract_tb(error.__traceback__)
        return any(os.path.realpath(frame.filename) in files for frame in frames)
