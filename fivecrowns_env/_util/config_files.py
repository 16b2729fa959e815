"""Checked settings, whose faults are told in plain words."""

import secrets
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import pydantic

from fivecrowns_env._util.checks import brief, unknown
from fivecrowns_env.errors import FiveCrownsError

Seed = Annotated[int, pydantic.Field(ge=0, lt=2**64)]


def draw_seed() -> int:
    return secrets.randbits(53)  # which any reader of JSON can hold


@dataclass(frozen=True)
class Flag:
    """How a setting appears on the command line, where its declaration does not show that."""

    kind: Any = None  # the type that the command line takes
    name: str | None = None
    metavar: str | None = None
    default: str | None = None  # in words


class Settings(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False
    )


AnySettings = TypeVar("AnySettings", bound=Settings)


def checked_settings(
    kind: type[AnySettings],
    fields: dict[str, Any],
    source: object = None,
    refusal: type[Exception] = FiveCrownsError,
) -> AnySettings:
    try:
        return kind.model_validate(fields)
    except pydantic.ValidationError as invalid:
        error = min(invalid.errors(), key=lambda each: each["type"] != "extra_forbidden")
        key = ".".join(map(str, error["loc"]))
        if error["type"] == "extra_forbidden":
            message = unknown("setting", key, kind.model_fields)
        elif error["type"] == "value_error":
            message = str(error["ctx"]["error"])
        elif error["type"] == "missing":
            message = f"{key} is missing"
        else:
            wanted = error["msg"].removeprefix("Input ")
            message = f"{key} {wanted[0].lower()}{wanted[1:]}, not {brief(error['input'])}"
        raise refusal(f"{source}: {message}" if source else message) from None
