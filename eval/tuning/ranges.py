"""The range in which each option is searched."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from fivecrowns_env._util.checks import brief, one_of
from fivecrowns_env.agents.outside.workspace import located
from fivecrowns_env.agents.specs import parse_options, parse_spec
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.tuning.options import Option, Signature

MOST_OPTIONS = 20
_LARGEST = 1e15
_DIGITS = 4  # that tell two values of one range apart

Values = dict[str, float]
Params = Mapping[str, Sequence[Any] | str] | Sequence[str] | str


class Range(NamedTuple):
    """Both ends are included. They are `int` if only whole numbers are tried."""

    low: float
    high: float
    log: bool = False

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    @property
    def size(self) -> float:
        return self.high - self.low + 1 if self.whole else math.inf

    def at(self, share: float) -> float:
        """The value that lies this far along it, from 0 to 1."""
        slack = 0.5 * self.whole
        low, high = self.low - slack, self.high + slack
        return self.rounded(low * (high / low) ** share if self.log else low + (high - low) * share)

    def rounded(self, value: float) -> float:
        """With few enough digits to copy into a spec."""
        scale = min(value, self.high - self.low) if self.log else self.high - self.low
        digits = None if self.whole else _DIGITS - math.ceil(math.log10(scale))
        return min(self.high, max(self.low, round(value, digits)))


def _number(end: Any) -> float | None:
    if isinstance(end, str):
        end = None if "," in end else parse_options(f"end={end}")["end"]
    if not (isinstance(end, numbers.Real) and abs(end) <= _LARGEST):  # type: ignore[operator]
        return None
    return int(end) if isinstance(end, numbers.Integral) else float(end)


def _range(name: Any, given: Any) -> Range:
    parts = given.split(":") if isinstance(given, str) else given
    is_named = isinstance(name, str) and name.isidentifier()
    if not (is_named and isinstance(parts, list | tuple) and len(parts) >= 2):
        shown = f"{name}={given}" if given != "" else name
        raise FiveCrownsError(f"write a range as NAME=LOW:HIGH, not {brief(shown)}")
    low, high, scale = _number(parts[0]), _number(parts[1]), list(parts[2:])
    scale = ["log"] * scale[0] if scale in ([True], [False]) else scale  # as a `Range` is stored
    if low is None or high is None:
        problem = f"its ends must be numbers from {-_LARGEST:g} to {_LARGEST:g}"
    elif scale not in ([], ["log"]):
        problem = "only 'log' may follow its ends"
    elif low >= high:
        problem = "its low end must come first, and be below its high end"
    elif scale and low < 1 / _LARGEST:
        problem = "a log range must start above 0"
    else:
        return Range(low, high, bool(scale))
    raise FiveCrownsError(f"the range of {name} cannot be {brief(given)}: {problem}")


def parse_ranges(params: Params) -> dict[str, Range]:
    """From texts such as `x=0:5`, or from a mapping such as `{"x": (0, 5)}`."""
    if isinstance(params, Mapping):
        pairs = list(params.items())
    else:
        texts = params if isinstance(params, list | tuple) else [params]
        pairs = [(name.strip(), ends) for name, _, ends in (str(t).partition("=") for t in texts)]
    if not 1 <= len(pairs) <= MOST_OPTIONS:
        raise FiveCrownsError(f"give 1 to {MOST_OPTIONS} options to tune, as --param NAME=LOW:HIGH")
    ranges = {}
    for name, given in pairs:
        if name in ranges:
            raise FiveCrownsError(f"{name} is given two ranges")
        ranges[name] = _range(name, given)
    return dict(sorted(ranges.items()))


def fitted_ranges(
    ranges: dict[str, Range], spec: str, signature: Signature
) -> tuple[dict[str, Range], Values | None]:
    """Each range with its option's type, and the spec's own values if the ranges hold them."""
    given, fitted, own = parse_options(located(spec)[0].options), {}, {}
    for name, (low, high, log) in ranges.items():
        if signature.complete:
            one_of(f"option of {brief(spec)}:", name, signature.options)
        default, annotation = signature.options.get(name, Option())
        value = given.get(name, default)
        if isinstance(value, str) and "int" not in annotation and "float" not in annotation:
            raise FiveCrownsError(f"{name} is {brief(value)}, and only a number can be tuned")
        is_float = any(isinstance(each, float) for each in (low, high, default, value))
        kind = float if is_float or "float" in annotation else int
        fitted[name] = Range(kind(low), kind(high), log)
        if isinstance(value, int | float) and low <= value <= high:
            own[name] = kind(value)
    return fitted, own if len(own) == len(ranges) else None


def as_options(values: Values) -> str:
    return ",".join(f"{name}={value}" for name, value in values.items())


def with_values(spec: str, values: Values) -> str:
    """The spec with these options set, and its others as they were written."""
    _, target, class_name, options = parse_spec(spec)
    items = filter(str.strip, options.split(","))
    kept = [item for item in items if item.partition("=")[0].strip() not in values]
    return ":".join(filter(None, [target, class_name, ",".join([*kept, as_options(values)])]))
