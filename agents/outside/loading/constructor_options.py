"""The options that an agent's constructor takes, which `tune` may search."""

import inspect
from typing import Any, NamedTuple


class Option(NamedTuple):
    """One named parameter of a constructor.

    Attributes:
        default: The parameter's default, or None if that is neither a number nor text.
        annotation: The parameter's annotation, as text.
    """

    default: float | str | None = None
    annotation: str = ""


class Signature(NamedTuple):
    """What a constructor takes.

    Attributes:
        options: The named parameters, by name.
        complete: False if the constructor may take other keywords too.
    """

    options: dict[str, Option]
    complete: bool

    @classmethod
    def from_json(cls, value: Any) -> "Signature":
        """Rebuild a signature from the nested lists that `json` makes of one."""
        options, complete = value
        return cls({name: Option(*fields) for name, fields in options.items()}, complete)


def signature_of_class(agent_class: type) -> Signature:
    """List the options that a class's constructor takes.

    Args:
        agent_class: The class of a built-in agent or of a user's bot.

    Returns:
        The parameters that can be given by keyword, and whether there can be no others.
    """
    options = {}
    complete = True
    for parameter in inspect.signature(agent_class).parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            complete = False
        elif parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            is_plain = isinstance(parameter.default, int | float | str)
            default = parameter.default if is_plain else None
            options[parameter.name] = Option(default, str(parameter.annotation))
    return Signature(options, complete)
