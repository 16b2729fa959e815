"""The range in which each option is searched."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from fivecrowns_env._util.checks import brief
from fivecrowns_env.agents.specs import parse_options
from fivecrowns_env.errors import FiveCrownsError

MOST_OPTIONS = 20
_LARGEST_END = 1e15
_SIGNIFICANT_DIGITS = 4  # enough to tell two values of one range apart

Values = dict[str, int | float]  # a value for each tuned option, by the option's name
Params = Mapping[str, Sequence[Any] | str] | Sequence[str] | str  # ranges, as a user gives them


class Range(NamedTuple):
    """The values that one option may take. Both ends are included.

    Attributes:
        low: The smallest value. Both ends are `int` if only whole numbers are tried.
        high: The largest value.
        log: Whether values are spread evenly on a log scale.
    """

    low: int | float
    high: int | float
    log: bool = False

    @property
    def whole(self) -> bool:
        """Whether only whole numbers are tried."""
        return isinstance(self.low, int) and isinstance(self.high, int)

    @property
    def size(self) -> float:
        """The number of different values, which is infinite unless they are whole numbers."""
        if self.whole:
            return self.high - self.low + 1
        return math.inf

    def at(self, share: float) -> float:
        """Find the value that lies a given share of the way through the range.

        Args:
            share: From 0 for the low end to 1 for the high end.

        Returns:
            The value, rounded as by `rounded`.
        """
        low, high = self.low, self.high
        if self.whole:  # so that rounding gives each end as many shares as any other number
            low -= 0.5
            high += 0.5
        if self.log:
            return self.rounded(low * (high / low) ** share)
        return self.rounded(low + (high - low) * share)

    def rounded(self, value: float) -> float:
        """Round a value to few enough digits to copy into a spec.

        Args:
            value: A number in or near the range.

        Returns:
            The nearest such value that lies within the range.
        """
        if self.whole:
            nearest: float = round(value)
        else:
            width = self.high - self.low
            magnitude = min(value, width) if self.log else width
            decimals = _SIGNIFICANT_DIGITS - math.ceil(math.log10(magnitude))
            nearest = round(value, decimals)
        return min(self.high, max(self.low, nearest))


def parse_ranges(params: Params) -> dict[str, Range]:
    """Read the ranges that a user gave.

    Args:
        params: One text such as `x=0:5`, a list of such texts, or a mapping such as
            `{"x": (0, 5)}`.

    Returns:
        Each option's range, in the order of the options' names.

    Raises:
        FiveCrownsError: If there are too few or too many ranges, or one is malformed.
    """
    named_ranges = _names_and_ranges(params)
    if not 1 <= len(named_ranges) <= MOST_OPTIONS:
        raise FiveCrownsError(f"give 1 to {MOST_OPTIONS} options to tune, as --param NAME=LOW:HIGH")
    ranges = {}
    for name, given in named_ranges:
        if name in ranges:
            raise FiveCrownsError(f"{name} is given two ranges")
        ranges[name] = _parse_range(name, given)
    return dict(sorted(ranges.items()))


def _names_and_ranges(params: Params) -> list[tuple[Any, Any]]:
    """Split the user's ranges into pairs of an option's name and its range, both unchecked."""
    if isinstance(params, Mapping):
        return list(params.items())
    texts = params if isinstance(params, list | tuple) else [params]
    pairs = []
    for text in texts:
        name, _, ends = str(text).partition("=")
        pairs.append((name.strip(), ends))
    return pairs


def _parse_range(name: Any, given: Any) -> Range:
    """Read one option's range from a text such as `1:64:log`, or from a list of those parts."""
    parts = given.split(":") if isinstance(given, str) else given
    has_name = isinstance(name, str) and name.isidentifier()
    has_two_ends = isinstance(parts, list | tuple) and len(parts) >= 2
    if not (has_name and has_two_ends):
        shown = name if given == "" else f"{name}={given}"
        raise FiveCrownsError(f"write a range as NAME=LOW:HIGH, not {brief(shown)}")

    low = _parse_end(parts[0])
    high = _parse_end(parts[1])
    scale = list(parts[2:])
    # A folder stores a range as [low, high, true or false].
    is_log = scale in (["log"], [True])
    is_linear = scale in ([], [False])
    if low is None or high is None:
        problem = f"its ends must be numbers from {-_LARGEST_END:g} to {_LARGEST_END:g}"
    elif not (is_log or is_linear):
        problem = "only 'log' may follow its ends"
    elif low >= high:
        problem = "its low end must come first, and be below its high end"
    elif is_log and low < 1 / _LARGEST_END:
        problem = "a log range must start above 0"
    else:
        return Range(low, high, is_log)
    raise FiveCrownsError(f"the range of {name} cannot be {brief(given)}: {problem}")


def _parse_end(end: Any) -> float | None:
    """Read one end of a range as an `int` or a `float`, or give None if it is no usable number."""
    if isinstance(end, str):
        if "," in end:  # a spec would read that as two options
            return None
        end = parse_options(f"end={end}")["end"]
    if not isinstance(end, numbers.Real):
        return None
    number = int(end) if isinstance(end, numbers.Integral) else float(end)
    if abs(number) <= _LARGEST_END:  # which NaN is not
        return number
    return None
