"""Write the commands' part of reference.md from their own descriptions.

python docs/make_reference.py
"""

from collections import Counter
from pathlib import Path
from typing import Any

import typer

from fivecrowns_env.app.cli import application

PAGE = Path(__file__).with_name("reference.md")
HEADING = "## fivecrowns\n"


def _row(parameter: Any) -> tuple[str, str, str]:
    words = [*parameter.opts, *parameter.secondary_opts]
    name = ", ".join(f"`{word if word.startswith('-') else word.upper()}`" for word in words)
    default = getattr(parameter, "show_default", None)
    if not isinstance(default, str):
        default = parameter.default
        default = "" if default in (None, False) else "on" if default is True else str(default)
    return name, default, parameter.help


def _table(rows: list[tuple[str, str, str]]) -> str:
    lines = [("name", "default", "meaning"), ("---",) * 3, *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + "\n" if rows else ""


def commands() -> str:
    program: Any = typer.main.get_command(application())
    rows = {name: list(map(_row, each.params)) for name, each in program.commands.items()}
    uses = Counter(row for own in rows.values() for row in own)
    usual = {row[0]: row for row, count in uses.most_common()[::-1] if count > 1}
    shared = [row for row in uses if row in usual.values()]
    text = (
        f"{HEADING}\nEvery command takes `--help`, and `fivecrowns --version` prints the version. "
    )
    text += "A flag is also a keyword in Python and a key in a config, with `_` for `-`. "
    text += f"Several commands take these.\n\n{_table(shared)}"
    for name, own in rows.items():
        text += f"### fivecrowns {name}\n\n{program.commands[name].help}"
        if also := [row[0].partition(",")[0] for row in own if row in shared]:
            text += f" Of the shared flags, it takes {', '.join(also)}."
        text += f"\n\n{_table([row for row in own if row not in shared])}"
    return text.rstrip() + "\n"


def reference() -> str:
    return PAGE.read_text(encoding="utf-8").partition(HEADING)[0] + commands()


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
