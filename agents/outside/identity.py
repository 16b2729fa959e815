"""What makes an agent this one and no other: its options, its version and its files' content."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from fivecrowns_env import typical_player
from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.agents.networks.onnx_files import outside_weights
from fivecrowns_env.agents.networks.tensor_file import WEIGHTS, tensor_digest
from fivecrowns_env.agents.outside.file_watch import FileWatch
from fivecrowns_env.agents.outside.folders import files_in
from fivecrowns_env.agents.outside.named_files import lone_files, spec_texts
from fivecrowns_env.agents.outside.workspace import Workspace, located
from fivecrowns_env.agents.specs import (
    Spec,
    built_in_class,
    built_in_defaults,
    model_temperature,
    parse_options,
)
from fivecrowns_env.rules import Rules

# Labelled JSON values, such as {"kind": "class", "option depth": 2, "source": "sha256:..."}.
# Runs store them and their digest, so an untouched agent must always get the same parts.
Parts = dict[str, Any]
OUTSIDE_WEIGHTS = "outside weights "  # starts the label of a file that an ONNX model names
MOVES = "moves"  # the label under which earlier releases stored a digest of a bot's moves
_HASH_PREFIX = "sha256:"


def digest_of(parts: Parts) -> str:
    """Return the 16 hexadecimal digits that stand for an identity with these parts."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


@dataclass
class Identity:
    """All that an agent is known by.

    Attributes:
        parts: The agent's kind, its options and a hash of each of its files, by label.
        files: The files that the agent plays from where they lie, by label. A folder has none,
            because it plays from a copy.
        code: Those of the files that are the code of a class or a program.
        watch: The watch on those files, which began before they were hashed.
    """

    parts: Parts
    files: Mapping[str, Path] = field(default_factory=dict)
    code: tuple[Path, ...] = ()
    watch: FileWatch = field(default_factory=FileWatch)

    @property
    def digest(self) -> str:
        """The 16 hexadecimal digits that results show as the agent's `identity`."""
        return digest_of(self.parts)

    def edited_file(self) -> Path | None:
        """Return one of the agent's files that was edited since it was identified, or None."""
        return self.watch.edited_file()

    def change_since(self, stored: Parts) -> str | None:
        """Describe the first way in which this identity differs from a stored one.

        Args:
            stored: The parts that a run stored, in this release or in an earlier one.

        Returns:
            Words such as "its option depth was 2, and is now 3", or None if nothing differs.
        """
        for label in self._labels_to_compare(stored):
            old = stored.get(label)
            new = self.parts.get(label)
            if json.dumps(old) == json.dumps(new):  # which tells 1 from 1.0 and from true
                continue
            if _is_hash(old) or _is_hash(new):
                changed = self.files.get(label, f"its {label}")
                return f"{changed} has changed"
            return f"its {label} was {_shown(old)}, and is now {_shown(new)}"
        return None

    def change_besides_upgrades(self, stored: Parts) -> str | None:
        """As `change_since`, but a built-in agent is the same in every release.

        Only its user's choices count, since nobody can undo a new version of such an agent.
        """
        if stored.get("kind") == "built-in" and stored.get("name") == self.parts.get("name"):
            labels = [label for label in self.parts | stored if _comes_with_the_release(label)]
            stored = stored | {label: self.parts.get(label) for label in labels}
        return self.change_since(stored)

    def _labels_to_compare(self, stored: Parts) -> list[str]:
        """List the labels of this identity and of the stored parts that can be compared."""
        labels = []
        for label in self.parts | stored:
            if label == MOVES:
                continue  # which is checked by having the bot play
            if label not in self.parts and (label.startswith("file ") or "/" in label):
                continue  # earlier releases listed more of a bot's files
            if label not in stored and label.startswith(OUTSIDE_WEIGHTS):
                continue  # earlier releases did not list these
            labels.append(label)
        return labels


def _comes_with_the_release(label: str) -> bool:
    """Return whether a part of a built-in agent's identity is its version or shipped weights."""
    return label == "version" or label.startswith("weights ")


def _is_hash(part: Any) -> bool:
    """Return whether a part of an identity is a hash, and so is not worth showing."""
    return str(part).startswith(_HASH_PREFIX)


def _shown(part: Any) -> str:
    """Return a part of an identity as a message shows it. None stands for a part not given."""
    return "not given" if part is None else brief(part)


class _Ingredients(NamedTuple):
    """What an agent's identity is made from.

    Attributes:
        texts: The values that go in as they are, by label.
        files: The files whose hashes go in, by label. A file replaces a text of the same label.
        code: Those of the files that are the code of a class or a program.
    """

    texts: Parts
    files: dict[str, Path]
    code: tuple[Path, ...] = ()


def identify(spec: str | Spec, rules: Rules, workspace: Workspace | None = None) -> Identity:
    """Work out an agent's identity from its spec and its files, without starting it.

    Args:
        spec: The agent's spec.
        rules: The rules to be played, which decide the weights that a built-in agent loads.
        workspace: Where the spec's paths start from. The default is the working directory.

    Returns:
        The identity, which watches the agent's files from now on.

    Raises:
        FiveCrownsError: The spec is not valid, or names a folder that cannot be a bot.
    """
    spec, workspace = located(spec, workspace)
    ingredients = _ingredients_of(spec, rules, workspace)
    files_in_place = {} if workspace.is_copied else ingredients.files
    watch = FileWatch(files_in_place.values())
    parts = {"kind": spec.kind} | without_passwords(ingredients.texts)
    for label, file in ingredients.files.items():
        parts[label] = _content_hash(file)
    return Identity(parts, files_in_place, ingredients.code, watch)


def _ingredients_of(spec: Spec, rules: Rules, workspace: Workspace) -> _Ingredients:
    """Choose the texts and files that identify an agent, according to its kind."""
    if spec.kind == "built-in":
        return _built_in_ingredients(spec, rules)
    if spec.kind in ("model", "onnx"):
        return _model_ingredients(spec, workspace)
    if spec.kind == "web":
        return _web_ingredients(spec)
    if workspace.is_copied:
        return _folder_ingredients(spec, workspace)
    return _lone_bot_ingredients(spec, workspace)


def _built_in_ingredients(spec: Spec, rules: Rules) -> _Ingredients:
    """Identify a built-in agent by its name, version, changed options and shipped weights."""
    agent_class = built_in_class(spec.target)
    texts = {"name": spec.target, "version": getattr(agent_class, "version", 1)}
    defaults = built_in_defaults(spec.target)
    for key, value in parse_options(spec.options).items():
        if value != defaults.get(key):
            texts[f"option {key}"] = value
    files = {}
    for name_pattern in getattr(agent_class, "weights", ()):
        file_name = f"{name_pattern.format(preset=rules.full_game)}.safetensors"
        files[f"weights {file_name}"] = WEIGHTS / file_name
    if getattr(agent_class, "reads_hands", False):
        files["weights of the typical player"] = typical_player.weights_file(rules.full_game)
    return _Ingredients(texts, files)


def _model_ingredients(spec: Spec, workspace: Workspace) -> _Ingredients:
    """Identify a model by its file, its option, and any other files that hold its weights."""
    model = workspace.path_of(spec.target)
    files = {"weights": model}
    if spec.kind == "onnx":
        for number, file in enumerate(outside_weights(model), start=1):
            files[f"{OUTSIDE_WEIGHTS}{number}"] = file
    texts = {}
    temperature = model_temperature(spec)
    if temperature is not None:
        texts["option temperature"] = temperature
    return _Ingredients(texts, files)


def _web_ingredients(spec: Spec) -> _Ingredients:
    """Identify a web bot by its URL. The query may hold a secret, so only its hash is stored."""
    texts = {"address": spec.target}
    query = spec.target.partition("?")[2]
    if query:
        texts["query"] = _HASH_PREFIX + hashlib.sha256(query.encode(errors="replace")).hexdigest()
    return _Ingredients(texts, {})


def _folder_ingredients(spec: Spec, workspace: Workspace) -> _Ingredients:
    """Identify a class or a program in a folder by its spec and by every file of the folder."""
    paths = files_in(Path(workspace.folder))
    files = {f"own {name}": path for name, path in paths.items() if path.is_file()}
    return _Ingredients(spec_texts(spec), files)


def _lone_bot_ingredients(spec: Spec, workspace: Workspace) -> _Ingredients:
    """Identify a class or a program by its spec, the files that it names, and their imports."""
    texts = spec_texts(spec)
    if "program" in texts:  # an interpreter is the same wherever it is installed
        texts["program"] = os.path.basename(texts["program"])
    found = lone_files(spec, workspace.folder)
    return _Ingredients(texts, found.files, tuple(found.code))


def _content_hash(file: Path) -> str | None:
    """Hash a file, or only the weights of one of our models. Return None if it cannot be read."""
    if file.suffix == ".safetensors":
        weights_digest = tensor_digest(file)
        if weights_digest is not None:
            return _HASH_PREFIX + weights_digest
    try:
        with open(file, "rb") as content:
            return _HASH_PREFIX + hashlib.file_digest(content, "sha256").hexdigest()
    except OSError:
        return None
