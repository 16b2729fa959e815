"""Make a command's flags from the settings that it takes."""

import functools
import inspect
import types
from collections.abc import Callable, Collection
from typing import Annotated, Any, get_args

import typer
from pydantic.fields import FieldInfo

from fivecrowns_env._util.config_files import Flag, Settings

Command = Callable[..., None]


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    flag = next((each for each in field.metadata[::-1] if isinstance(each, Flag)), Flag())
    kind: Any = flag.kind or field.annotation
    kind = get_args(kind)[0] if isinstance(kind, types.UnionType) else kind
    default = flag.default
    if isinstance(field.default, bool):
        default = "on" if field.default else "off"
    elif default is None and isinstance(field.default, int | float | str):
        default = field.default if isinstance(field.default, str) else f"{field.default:,g}"
    repeated = " It may be repeated." * (kind == list[str])
    option = typer.Option(
        *filter(None, [flag.name]),
        help=f"{field.description}{repeated}",
        metavar=flag.metavar,
        show_default=default or False,
    )
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def with_flags(
    settings: type[Settings], only: Collection[str] | None = None
) -> Callable[[Command], Command]:
    """Each described setting becomes a flag. The command's first parameter gets those given."""
    fields = settings.model_fields
    names = only or sorted(
        (name for name, field in fields.items() if field.description),
        key=lambda name: name not in settings.__annotations__,
    )

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            given = {
                name: value for name in names if (value := values.pop(name, None)) not in (None, [])
            }
            command(given, **values)

        _, *own = inspect.signature(command).parameters.values()
        own = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in own]
        parameters = [*(_parameter(name, fields[name]) for name in names), *own]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate
