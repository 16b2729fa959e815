"""Write the lists of commands, settings, rules and slots from the code's own descriptions.

python docs/make_reference.py

Each page is written by hand down to one heading, and by this program from there on.
"""

import inspect
import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import typer

from fivecrowns_env.app.cli import application
from fivecrowns_env.encodings.base import Encoding
from fivecrowns_env.encodings.registry import ENCODINGS
from fivecrowns_env.encodings.slots import Slots
from fivecrowns_env.rules import RULE_FIELDS, rule_description
from fivecrowns_env.train.learners.registry import LEARNERS, settings_of
from fivecrowns_env.train.network_settings import NetworkSettings
from fivecrowns_env.train.settings import TrainingSettings

DOCS = Path(__file__).parent
COMMANDS: dict[str, Any] = typer.main.get_command(application()).commands

Row = tuple[str, ...]


def _table(columns: Row, rows: Iterable[Row]) -> str:
    """Write a table in Markdown."""
    lines = ["| " + " | ".join(row) + " |" for row in [columns, *rows]]
    lines.insert(1, "|---" * len(columns) + "|")
    return "\n".join(lines)


def _flag_default(parameter: Any) -> str:
    """Say what a flag is when it is left out. A switch that is off needs no word."""
    described = getattr(parameter, "show_default", None)
    if described == "off":
        return ""
    if isinstance(described, str):
        return described
    if parameter.default is None or parameter.default is False:
        return ""
    if parameter.default is True:
        return "on"
    return str(parameter.default)


def _flag_row(parameter: Any) -> Row:
    """Give the name, the default and the meaning of one flag or argument."""
    name = parameter.opts[0]
    default = _flag_default(parameter)
    if not name.startswith("-"):
        return f"`{name.upper()}`", default, parameter.help
    if parameter.metavar:
        name += f" {parameter.metavar}"
    names = [name]
    if default.partition(" ")[0] == "on":  # so the flag that turns it off is the useful one
        names += parameter.secondary_opts
    return ", ".join(f"`{each}`" for each in names), default, parameter.help


def _shared_flags(rows_by_command: dict[str, list[Row]]) -> list[Row]:
    """Find the flags that at least four commands describe alike."""
    uses = Counter(row for rows in rows_by_command.values() for row in rows)
    return [row for row, count in uses.items() if count >= 4]


def commands() -> list[str]:
    """Write the flags that many commands share, and then a section for each command."""
    columns = "flag", "default", "meaning"
    rows_by_command = {
        name: [_flag_row(parameter) for parameter in command.params]
        for name, command in COMMANDS.items()
    }
    shared = _shared_flags(rows_by_command)
    blocks = ["### Shared flags", _table(columns, shared)]
    for name, rows in rows_by_command.items():
        own_rows = [row for row in rows if row not in shared]
        own_rows.sort(key=lambda row: row[0].startswith("`-"))  # the arguments come first
        blocks += [f"### {name}", COMMANDS[name].help, _table(columns, own_rows)]
        shared_names = [row[0] for row in rows if row in shared]
        if shared_names:
            blocks.append(f"Its [shared flags](#shared-flags) are {', '.join(shared_names)}.")
    return blocks


def _settings_table(kind: Any, inherited: dict[str, Any]) -> str:
    """List a class's own settings, and any inherited ones to which it gives another default."""
    flags = {parameter.name for parameter in COMMANDS["train"].params}
    rows = []
    for name, field in kind.model_fields.items():
        base_field = inherited.get(name)
        if base_field is None and name in flags:
            continue
        if base_field is not None and base_field.default == field.default:
            continue
        default = ""
        if field.default not in (None, [], ""):
            default = f"`{json.dumps(field.default)}`"
        rows.append((f"`{name}`", default, field.description or base_field.description))
    return _table(("setting", "default", "meaning"), rows)


def _summary(kind: type) -> str:
    """Return the first paragraph of a class's docstring, on one line."""
    first_paragraph = inspect.cleandoc(kind.__doc__ or "").split("\n\n")[0]
    return " ".join(first_paragraph.split())


def training_settings() -> list[str]:
    """Write the settings of every learner, and then those of each."""
    blocks = [
        "## Training settings",
        "Give these with `--set` or in a config, beside the flags of [`train`](#train).",
        _settings_table(TrainingSettings, {}),
        "### Learners of any network",
        _summary(NetworkSettings),
        _settings_table(NetworkSettings, TrainingSettings.model_fields),
    ]
    for learner in LEARNERS:
        kind = settings_of(learner)
        base = NetworkSettings if issubclass(kind, NetworkSettings) else TrainingSettings
        blocks += [f"### {learner}", _summary(kind), _settings_table(kind, base.model_fields)]
    return blocks


def rules() -> list[str]:
    """Write the meaning of each rule."""
    rows = [(f"`{name}`", rule_description(name)) for name in RULE_FIELDS]
    opening = "These are the keys of a file of [house rules](rules.md#house-rules)."
    return ["## Rules", opening, _table(("rule", "meaning"), rows)]


def _slot_lines(slots: Slots, first_slot: int = 0) -> list[str]:
    """List the parts from `first_slot` on, with the parts of a row indented under its table."""
    lines = []
    for name, slot in slots.items():
        if slot.start < first_slot:
            continue
        place = str(slot.start)
        if slot.stop > slot.start + 1:
            place += f"–{slot.stop - 1}"
        lines.append(f"- `{name}` ({place}): {slot.description}")
        if slot.row:
            lines += [f"    {line}" for line in _slot_lines(slot.row)]
    return lines


def _start_of(encoding: Encoding) -> Encoding | None:
    """Find the smaller encoding with whose slots this one begins, if there is one."""
    for other in ENCODINGS.values():
        if other.slots.items() < encoding.slots.items():
            return other
    return None


def slots() -> list[str]:
    """Write the parts of each encoding."""
    blocks = ["Each part has its slots in brackets, which within a row count from the row's start."]
    for encoding in sorted(ENCODINGS.values(), key=lambda each: each.size):
        opening = f"It has {encoding.size} slots."
        first_slot = 0
        start = _start_of(encoding)
        if start is not None:
            opening += f" It begins with those of `{start.name}`."
            first_slot = start.size
        lines = _slot_lines(encoding.slots, first_slot)
        blocks += [f"### {encoding.name}", opening, "\n".join(lines)]
    return blocks


def _page_text(page: Path, heading: str, blocks: list[str]) -> str:
    """Keep a page's text down to a heading, and put these blocks after it."""
    by_hand = page.read_text("utf-8").partition(f"{heading}\n")[0]
    return by_hand + "\n\n".join([heading, *blocks]) + "\n"


def pages() -> dict[Path, str]:
    """Return the text that each page should have."""
    reference = DOCS / "reference.md"
    observations = DOCS / "observations.md"
    reference_blocks = [*commands(), *training_settings(), *rules()]
    return {
        reference: _page_text(reference, "## Commands", reference_blocks),
        observations: _page_text(observations, "## Slots", slots()),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
