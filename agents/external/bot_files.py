"""The user's files that a class or a program depends on, each under a label.

A label does not depend on where the files are, so a bot can be moved or copied.
"""

import itertools
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fivecrowns_env._util import platforms
from fivecrowns_env.agents.external.file_trace import Trace
from fivecrowns_env.agents.external.import_scope import callers_import_path
from fivecrowns_env.agents.external.own_files import with_bot_folder
from fivecrowns_env.agents.external.sources import Source, file_named, is_log, module_files

_OUTPUT_FLAG = re.compile(r"-o|--out(put)?(-\w+)?")


@dataclass
class BotFiles:
    texts: dict[str, Any] = field(default_factory=dict)  # a file of the same label replaces one
    files: dict[str, Path] = field(default_factory=dict)
    certain: set[Path] = field(default_factory=set)  # code, or seen being read; others are named

    def _follow(self, roots: list[Path], import_path: list[str], trace: Trace | None) -> set[str]:
        """Add all that `roots` lead to. Returns the sources' outputs."""
        home, outputs = roots[0].parent, set[str]()
        read = [Path(path) for path in trace["read"]] if trace else []
        self.certain.update(read)
        waiting, seen = [*roots, *read], set()
        while waiting:
            if (path := waiting.pop()) in seen:
                continue
            seen.add(path)
            source = Source(path, is_main="class" not in self.texts)
            if source.is_script and "class" not in self.texts:
                import_path = list(dict.fromkeys([*import_path, str(path.parent)]))
            modules = list(source.imports(import_path))
            self.certain.update(modules, [path] if source.is_script else [])
            waiting += [*modules, *source.named_files()]
            outputs |= source.outputs()
        # By real path, so that a file reached in two ways counts once.
        labelled = {path.resolve() for path in self.files.values()}
        self.certain = {path.resolve() for path in self.certain}
        for path in sorted(seen):
            if path.resolve() not in labelled:
                labelled.add(path.resolve())
                inside = path.is_relative_to(home)
                label = path.relative_to(home).as_posix() if inside else f".../{path.name}"
                while f"file {label}" in self.files:
                    label += "'"
                self.files[f"file {label}"] = path
        return outputs

    def _drop(self, labels: list[str]) -> None:
        for label in labels:
            del self.files[label]


def class_files(
    source: str, class_name: str, options: dict[str, Any], trace: Trace | None
) -> BotFiles:
    bot = BotFiles({"class": class_name} | {f"option {key}": options[key] for key in options})
    import_path = trace["import_path"] if trace else []
    if source.endswith(".py"):
        entry = Path(source).expanduser().resolve()
        roots = [entry] if os.path.isfile(entry) else []
        import_path = import_path or with_bot_folder(callers_import_path(), str(entry.parent))
    else:
        import_path = import_path or [*callers_import_path(), os.getcwd()]
        roots = list(module_files(source, import_path))[::-1]
        bot.texts["source"] = source  # all that is known of an installed module
    if roots:
        bot.files["source"] = roots[0]
    folders = [Path.cwd(), *(root.parent for root in roots[:1])]
    for key, value in options.items():
        named = isinstance(value, str) and not is_log(f"{key} {os.path.basename(value)}")
        if named and (path := file_named(value, folders)):
            bot.files[f"option {key}"] = path
    bot.certain.update(roots)
    starts = [*roots, *bot.files.values()] or [Path.cwd() / "-"]
    outputs = bot._follow(starts, import_path, trace)
    written = {Path(path).resolve() for path in trace["written"]} if trace else set()
    bot._drop(
        [
            label
            for label, path in bot.files.items()
            if path.resolve() in written
            or not os.path.isfile(path)
            or (label.replace("option ", "$") in outputs and path.resolve() not in bot.certain)
        ]
    )
    return bot


def program_files(command: str) -> BotFiles:
    try:
        words, here = platforms.split_command(command), [Path.cwd()]
    except ValueError:  # starting it will say what is wrong
        return BotFiles({"program": command})
    bot = BotFiles({"program": os.path.basename(words[0])} if words else {})
    program = words and platforms.find_program(os.path.expanduser(words[0]))
    if program and (path := file_named(program, here)):
        bot.files["program"] = path
        bot.certain.add(path)
    import_path, modules = callers_import_path(), list[Path]()
    for place, (before, word) in enumerate(itertools.pairwise(words), 1):
        label = f"argument {place}"
        bot.texts[label] = word
        flag, equals, value = word.partition("=")
        if equals and not os.path.isfile(word):
            before, word, label = flag, value, f"{label} ({flag})"
            bot.texts |= {f"argument {place}": flag, label: value}
        if before == "-m":
            import_path.insert(0, os.getcwd())
            modules += module_files(f"{word}.__main__", import_path)
        flag = before if before.startswith("-") or equals else ""
        is_output = _OUTPUT_FLAG.fullmatch(flag) or is_log(f"{flag} {os.path.basename(word)}")
        if (word.endswith(".py") or not is_output) and (path := file_named(word, here)):
            bot.files[label] = path
    if roots := [*modules, *bot.files.values()]:
        roots.sort(key=lambda path: not Source(path, is_main=True).is_script)
        folder = os.getcwd() if modules else str(roots[0].parent)
        bot._follow(roots, [folder, *import_path], None)
    return bot
