"""Checked settings, whose faults are told in plain words."""

from typing import Annotated, Any, TypeVar

import pydantic

from fivecrowns_env._util.checks import brief, unknown
from fivecrowns_env.errors import FiveCrownsError

Seed = Annotated[int, pydantic.Field(ge=0, lt=2**64)]


class Settings(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False
    )


AnySettings = TypeVar("AnySettings", bound=Settings)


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
