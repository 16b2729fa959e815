"""Ready-made tournaments, training runs and house rules, and how to find one by name."""

if __name__ != "fivecrowns_env.configs":
    raise ImportError("import this package as fivecrowns_env.configs")

import os
from pathlib import Path
from typing import Any

from fivecrowns_env._util.checks import unknown
from fivecrowns_env.errors import FileError
from fivecrowns_env.rules import PRESETS, Rules, as_rules

SHIPPED = Path(__file__).parent
_AGENT_SUFFIXES = (".py", ".ipynb", ".safetensors", ".onnx")


def find_config(name: str | os.PathLike[str]) -> Path:
    """A file, or the shipped config of that name."""
    path = Path(name).expanduser()
    if path.suffix in _AGENT_SUFFIXES:
        raise FileError(
            f"{name} is no config. Give a flag before each agent or network, as in "
            "tournament --agents a.py --agents b.py."
        )
    if os.path.isfile(path):
        return path
    shipped = {each.stem: each for each in sorted(SHIPPED.glob("*.toml"))}
    if str(path.parent) in (".", "configs") and path.name.removesuffix(".toml") in shipped:
        return shipped[path.name.removesuffix(".toml")]
    if path.suffix or len(path.parts) > 1:
        raise FileError(f"cannot find the file {name}")
    raise FileError(unknown("config", str(name), shipped))


def find_rules(rules: Any) -> Rules:
    """Like `as_rules`, with the shipped house rules too."""
    if isinstance(rules, str) and rules not in PRESETS:
        house_rules = [path.stem for path in SHIPPED.glob("rules-*.toml")]
        if Path(rules).stem in house_rules:
            return Rules.load(find_config(rules))
    return as_rules(rules)
