"""Numbers, figures and rules as short texts."""

import json

from fivecrowns_env.eval.stats.figures import Figure
from fivecrowns_env.rules import Rules

MISSING = "-"  # stands for a value that there is none of


def figure_text(figure: Figure | None, style: str = ".1f", scale: float = 1) -> str:
    """Write a value with its interval, such as `78.1 [76.0, 80.1]`.

    Args:
        figure: The value and its interval, or None if the value was not measured.
        style: Python's format for each of the three numbers.
        scale: What each number is first multiplied by.

    Returns:
        The text. It is `-` if there is no value, and ends in `[?]` if there is no interval.
    """
    if figure is None or figure.value is None:
        return MISSING
    style = f"z{style}"  # so that a number that rounds to zero gets no minus sign
    value = format(figure.value * scale, style)
    if figure.low is None or figure.high is None:
        return f"{value} [?]"
    return f"{value} [{figure.low * scale:{style}}, {figure.high * scale:{style}}]"


def percent_text(rate: Figure | None, style: str = ".1f") -> str:
    """Write a rate and its interval in percent, without the percent sign.

    Args:
        rate: A rate from 0 to 1, or None if the rate was not measured.
        style: Python's format for each of the three numbers.

    Returns:
        A text such as `78.1 [76.0, 80.1]`.
    """
    return figure_text(rate, style, scale=100)


def number(value: float | None, style: str = "z.1f") -> str:
    """Write a number that may be missing.

    Args:
        value: The number, or None.
        style: Python's format for the number.

    Returns:
        The number in that format, or `-` for None.
    """
    if value is None:
        return MISSING
    return format(value, style)


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, such as `1 game` or `2,000 games`.

    Args:
        count: How many there are.
        noun: The singular of a noun whose plural adds an s.

    Returns:
        The text.
    """
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def duration(seconds: float | None) -> str:
    """Write a length of time in seconds, milliseconds or microseconds, whichever suits its size.

    Args:
        seconds: The length of time, or None if it is unknown.

    Returns:
        A text such as `2.5 ms`, or `-` for None.
    """
    if seconds is None:
        return MISSING
    if seconds >= 1:
        return f"{seconds:.1f} s"
    if seconds >= 1e-3:
        return f"{seconds * 1e3:.1f} ms"
    return f"{seconds * 1e6:.1f} µs"


def rules_text(rules: Rules) -> str:
    """Name a set of rules by its preset and the house rules that change the preset.

    Args:
        rules: The rules.

    Returns:
        A text such as `five-crowns` or `five-crowns (jokers=2, rounds=[3, 4])`.
    """
    changes = [f"{key}={json.dumps(value)}" for key, value in rules.changes().items()]
    if not changes:
        return rules.name
    return f"{rules.name} ({', '.join(changes)})"
