"""Find and read TOML configs, and turn what is wrong with them into plain messages."""

import os
from typing import Annotated, Any, TypeVar

import pydantic

from fivecrowns_env._checks import brief, unknown
from fivecrowns_env._files import read_toml
from fivecrowns_env.configs import find_config, find_rules
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.rules import PRESETS, Rules, check_config_version

RulesField = Annotated[Rules, pydantic.PlainValidator(find_rules)]
Seed = Annotated[int, pydantic.Field(ge=0, lt=2**64)]


class Settings(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False
    )


AnySettings = TypeVar("AnySettings", bound=Settings)


def read_config(name: str | os.PathLike[str] | None) -> dict[str, Any]:
    """A config's fields. A rules file that it names is looked for beside it first."""
    if name is None:
        return {}
    path = find_config(name)
    fields = read_toml(path)
    check_config_version(fields, path)
    rules = fields.get("rules")
    if isinstance(rules, str) and rules not in PRESETS and os.path.isfile(path.parent / rules):
        fields["rules"] = path.parent / rules
    return fields


def beside_config(spec: Any, config: str | os.PathLike[str] | None) -> Any:
    """A config's spec, with its file looked for beside the config if it is not found from here."""
    if config is None or not isinstance(spec, str):
        return spec
    file = spec if spec.endswith(".safetensors") else spec.partition(".py:")[0] + ".py"
    folder = find_config(config).parent
    return (
        str(folder / spec) if not os.path.isfile(file) and os.path.isfile(folder / file) else spec
    )


def checked_settings(
    kind: type[AnySettings], fields: dict[str, Any], source: object = None
) -> AnySettings:
    try:
        return kind(**fields)
    except pydantic.ValidationError as invalid:
        error = min(invalid.errors(), key=lambda each: each["type"] != "extra_forbidden")
        key = ".".join(map(str, error["loc"]))
        if error["type"] == "extra_forbidden":
            message = unknown("setting", key, kind.model_fields)
        elif error["type"] == "value_error":
            message = str(error["ctx"]["error"])
        elif error["type"] == "missing":
            message = f"the setting {key!r} is missing"
        else:
            wanted = error["msg"].removeprefix("Input ")
            message = f"{key} {wanted[0].lower()}{wanted[1:]}, not {brief(error['input'])}"
        raise FiveCrownsError(f"{source}: {message}" if source else message) from None
