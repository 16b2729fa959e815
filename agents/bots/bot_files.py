"""The user's files that a class or a program depends on, each under a label.

A label does not depend on where the files are, so a bot can be moved or copied.
"""

import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fivecrowns_env._util import platforms
from fivecrowns_env.agents.bots.file_trace import Trace
from fivecrowns_env.agents.bots.import_scope import callers_import_path
from fivecrowns_env.agents.bots.own_files import is_own, with_bot_folder
from fivecrowns_env.agents.bots.sources import Source, file_named, module_files

MAX_FOLDER_FILES = 1000
_RUN_FILES = {"tournament.json", "league.json"}  # a run changes its own folder


def _files_under(folder: Path) -> Iterator[Path]:
    for parent, inner, names in os.walk(folder):
        if _RUN_FILES.intersection(names) or not is_own(parent):
            inner.clear()
            continue
        inner[:] = sorted(name for name in inner if not name.startswith("."))
        shown = (name for name in sorted(names) if not name.startswith("."))
        yield from filter(None, (file_named(f"./{name}", [Path(parent)]) for name in shown))


@dataclass
class BotFiles:
    texts: dict[str, Any] = field(default_factory=dict)  # a file of the same label replaces one
    files: dict[str, Path] = field(default_factory=dict)
    certain: set[Path] = field(default_factory=set)  # code, or seen being read; others are named
    listed: set[str] = field(default_factory=set)  # the labels of the files in named folders

    def _add_folder(self, label: str, text: str, places: list[Path]) -> None:
        folders = (place / os.path.expanduser(text) for place in places if text)
        if folder := next(filter(os.path.isdir, folders), None):
            for path in itertools.islice(_files_under(folder), MAX_FOLDER_FILES):
                inner = f"{label}/{Path(os.path.relpath(path, folder)).as_posix()}"
                self.files[inner] = path
                self.listed.add(inner)

    def _follow(self, roots: list[Path], import_path: list[str], trace: Trace | None) -> None:
        """Add all that `roots` lead to."""
        home = roots[0].parent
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


def class_files(
    source: str, class_name: str, options: dict[str, Any], trace: Trace | None
) -> BotFiles:
    bot = BotFiles({"class": class_name} | {f"option {key}": options[key] for key in options})
    import_path = trace["import_path"] if trace else []
    if source.endswith(".py"):
        entry = Path(os.path.expanduser(source)).resolve()
        roots = [entry] if os.path.isfile(entry) else []
        import_path = import_path or with_bot_folder(callers_import_path(), str(entry.parent))
    else:
        import_path = import_path or [*callers_import_path(), os.getcwd()]
        roots = list(module_files(source, import_path))[::-1]
        bot.texts["source"] = source  # all that is known of an installed module
    if roots:
        bot.files["source"] = roots[0]
    folders = [Path.cwd(), *(root.parent for root in roots[:1])]
    texts = {f"option {key}": value for key, value in options.items() if isinstance(value, str)}
    for label, text in texts.items():
        if path := file_named(text, folders):
            bot.files[label] = path
    bot.certain.update(roots)
    starts = [*roots, *bot.files.values()] or [Path.cwd() / "-"]
    bot._follow(starts, import_path, trace)
    for label, text in texts.items():
        bot._add_folder(label, text, folders)
    written = {Path(path).resolve() for path in trace["written"]} if trace else set()
    for label, path in list(bot.files.items()):
        if path.resolve() in written or not os.path.isfile(path):
            del bot.files[label]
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
    others: dict[str, str] = {}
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
        if path := file_named(word, here):
            bot.files[label] = path
        elif before != "-m":
            others[label] = word
    if roots := [*modules, *bot.files.values()]:
        roots.sort(key=lambda path: not Source(path, is_main=True).is_script)
        folder = os.getcwd() if modules else str(roots[0].parent)
        bot._follow(roots, [folder, *import_path], None)
    for label, word in others.items():
        bot._add_folder(label, word, here)
    return bot
