"""One spec for many models, such as `runs/a/checkpoints/*`, and the names of checkpoints."""

import glob
import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from fivecrowns_env.errors import AgentError
from fivecrowns_env.eval.runs.entrants import MAX_AGENTS, Entry

_CHECKPOINTS = "checkpoints"
_CHECKPOINT_STEM = re.compile(r"step-(\d+)")
_PATH_AND_OPTIONS = re.compile(r"(?P<path>.+?)(?P<options>:\s*\w+\s*=.*)?", re.DOTALL)
_NOT_A_PATH = re.compile(r"\s*(cmd|https?):", re.IGNORECASE)
_MODEL_SUFFIXES = (".safetensors", ".onnx")


def checkpoint_path(run_folder: Path, steps: int, suffix: str) -> Path:
    """Return where a training run keeps its model after so many steps. The names sort by steps."""
    return run_folder / _CHECKPOINTS / f"step-{steps:012d}{suffix}"


def _path_and_options(spec: str) -> tuple[str, str]:
    """Split a spec before the colon of its options. Both parts are empty if it has no path."""
    match = _PATH_AND_OPTIONS.fullmatch(spec)
    if match is None or _NOT_A_PATH.match(spec):
        return "", ""
    return match["path"], match["options"] or ""


def is_model_spec(spec: str) -> bool:
    """Say whether a spec names a model file or an ONNX file, with or without options."""
    path, _ = _path_and_options(spec)
    return path.lower().endswith(_MODEL_SUFFIXES)


def _matching_specs(spec: str) -> list[str] | None:
    """List the specs of the models that a pattern matches, or return None if it is no pattern."""
    path, options = _path_and_options(spec)
    if "*" not in path or os.path.exists(os.path.expanduser(path)):
        return None
    # Only `*` is special, since a folder's name may hold brackets.
    pattern = "*".join(map(glob.escape, os.path.expanduser(path).split("*")))
    files = sorted(file for file in glob.glob(pattern) if is_model_spec(file))
    if not files:
        raise AgentError(f"{path} matches no .safetensors or .onnx file")
    return [file + options for file in files]


def _checkpoint_name(spec: str) -> str | None:
    """Name a run's checkpoint as in `a/step-4096`, or return None for any other agent."""
    path, options = _path_and_options(spec)
    file = Path(os.path.abspath(path))
    match = _CHECKPOINT_STEM.fullmatch(file.stem)
    if not is_model_spec(path) or file.parent.name != _CHECKPOINTS or match is None:
        return None
    return f"{file.parent.parent.name}/step-{int(match[1])}{options}"


def pattern_found(spec: str, find: Callable[[str], str]) -> str:
    """Replace a pattern's first folder by what `find` gives, and leave any other spec alone."""
    path, _ = _path_and_options(spec)
    folder = os.path.dirname(path.partition("*")[0])
    if "*" not in path or not folder:
        return spec
    return find(folder) + spec.removeprefix(folder)


def with_patterns_expanded(entries: Sequence[Entry]) -> list[Entry]:
    """Put in the place of each pattern the models that it matches, and name the checkpoints.

    Args:
        entries: A run's agents.

    Returns:
        The agents, with the models of each pattern in the order of their paths. A checkpoint has
        a short name, unless another agent would have the same one.

    Raises:
        AgentError: A pattern matches no model, or there are too many agents.
    """
    expanded = []
    for entry in entries:
        specs = _matching_specs(entry.spec)
        if specs is None:
            expanded.append(entry)
            continue
        for spec in specs:
            name = None
            if entry.name is not None:
                name = f"{entry.name}/{_checkpoint_name(spec) or spec}"
            expanded.append(entry.model_copy(update={"spec": spec, "name": name}))
    if len(expanded) > MAX_AGENTS:
        raise AgentError(f"these are {len(expanded):,} agents, and the most is {MAX_AGENTS}")

    names = [entry.name or _checkpoint_name(entry.spec) for entry in expanded]
    uses = Counter(names)
    return [
        entry.model_copy(update={"name": name}) if uses[name] == 1 else entry
        for entry, name in zip(expanded, names, strict=True)
    ]
