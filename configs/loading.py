"""Read a config, and find the files that it names."""

import os
from typing import Annotated, Any

import pydantic

from fivecrowns_env._util.config_files import Flag
from fivecrowns_env._util.files import read_toml
from fivecrowns_env.configs import find_config, find_rules
from fivecrowns_env.errors import FileError
from fivecrowns_env.rules import PRESETS, RULE_FIELDS, Rules, check_config_version

RulesField = Annotated[
    Rules,
    pydantic.PlainValidator(find_rules),
    pydantic.PlainSerializer(Rules.to_dict),
    pydantic.Field(description="A preset, or a TOML file of rules."),
    Flag(str, default="five-crowns"),
]


def read_config(name: str | os.PathLike[str] | None) -> dict[str, Any]:
    """A config's fields. A rules file that it names is looked for beside it first."""
    if name is None:
        return {}
    path = find_config(name)
    fields = read_toml(path)
    check_config_version(fields, path)
    keys = fields.keys() - {"version"}
    if keys and keys <= {"preset", *RULE_FIELDS}:
        raise FileError(f"{name} holds house rules. Give such a file as --rules {name}.")

    def found(rules: Any) -> Any:
        if isinstance(rules, list):
            return list(map(found, rules))
        is_file = isinstance(rules, str) and rules not in PRESETS
        return path.parent / rules if is_file and os.path.isfile(path.parent / rules) else rules

    return fields | {key: found(fields[key]) for key in fields.keys() & {"rules", "more_rules"}}


def beside_config(file: str, config: str | os.PathLike[str] | None) -> str:
    """A file that a config names, looked for beside the config if it is not found from here."""
    if config is None or os.path.exists(os.path.expanduser(file)):
        return file
    beside = find_config(config).parent / file
    return str(beside) if os.path.exists(beside) else file
