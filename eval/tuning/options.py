"""The options that an agent takes, and how tuned values go into its spec."""

from typing import NamedTuple

from fivecrowns_env._util.checks import brief, one_of
from fivecrowns_env.agents.making import build_agent
from fivecrowns_env.agents.outside.bots.class_bot import ClassBot
from fivecrowns_env.agents.outside.faults import BotFault
from fivecrowns_env.agents.outside.loading.constructor_options import (
    Option,
    Signature,
    signature_of_class,
)
from fivecrowns_env.agents.outside.outside_bot import Limits
from fivecrowns_env.agents.outside.workspace import located
from fivecrowns_env.agents.specs import parse_options, parse_spec
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.tuning.ranges import Range, Values


class SearchSpace(NamedTuple):
    """The values that a search may try.

    Attributes:
        ranges: Each option's range, whose ends have that option's type.
        untuned: The values that the spec has as given, or None if a range leaves one out.
    """

    ranges: dict[str, Range]
    untuned: Values | None


def signature_of(spec: str, startup_seconds: float) -> Signature:
    """Find which options an agent takes. A user's class is asked in a process of its own.

    Args:
        spec: The spec of a built-in agent or of a class.
        startup_seconds: How long a user's class may take to load.

    Returns:
        The signature, which is empty and incomplete for a class that does not load here.
    """
    agent = build_agent(spec, Limits(startup_seconds=startup_seconds))
    if not isinstance(agent, ClassBot):
        return signature_of_class(type(agent))
    try:
        with agent:
            return agent.signature()
    except BotFault:  # it may load only on a cluster's workers
        return Signature({}, complete=False)


def search_space(ranges: dict[str, Range], spec: str, signature: Signature) -> SearchSpace:
    """Give each range the type of its option, and find the values that the spec starts with.

    Args:
        ranges: The ranges as the user wrote them, by the option's name.
        spec: The agent's spec, which may set some options itself.
        signature: The options that the agent takes.

    Returns:
        The typed ranges, with the spec's values if every one of them lies in its range.

    Raises:
        FiveCrownsError: If the agent has no such option, or the option is not a number.
    """
    set_by_spec = parse_options(located(spec).spec.options)
    typed_ranges: dict[str, Range] = {}
    untuned: Values = {}
    for name, written in ranges.items():
        if signature.complete:
            one_of(f"option of {brief(spec)}:", name, signature.options)
        option = signature.options.get(name, Option())
        value = set_by_spec.get(name, option.default)
        number_type = _number_type(name, option, value, written)
        typed_ranges[name] = Range(number_type(written.low), number_type(written.high), written.log)
        if isinstance(value, int | float) and written.low <= value <= written.high:
            untuned[name] = number_type(value)
    if len(untuned) < len(ranges):
        return SearchSpace(typed_ranges, None)
    return SearchSpace(typed_ranges, untuned)


def _number_type(name: str, option: Option, value: object, written: Range) -> type[int | float]:
    """Choose `float` if the annotation, default, present value or range has one, or else `int`."""
    is_annotated_as_number = "int" in option.annotation or "float" in option.annotation
    if isinstance(value, str) and not is_annotated_as_number:
        raise FiveCrownsError(f"{name} is {brief(value)}, and only a number can be tuned")
    examples = (written.low, written.high, option.default, value)
    if "float" in option.annotation or any(isinstance(number, float) for number in examples):
        return float
    return int


def as_options(values: Values) -> str:
    """Write values as a spec's options.

    Args:
        values: A value for each option, by name.

    Returns:
        A text such as `depth=2,weight=0.5`.
    """
    return ",".join(f"{name}={value}" for name, value in values.items())


def with_values(spec: str, values: Values) -> str:
    """Set some options in a spec.

    Args:
        spec: An agent's spec, which may have options already.
        values: The options to set, by name.

    Returns:
        The spec with these values, and with its other options as they were written.
    """
    parsed = parse_spec(spec)
    other_options = []
    for assignment in parsed.options.split(","):
        name = assignment.partition("=")[0].strip()
        if assignment.strip() and name not in values:
            other_options.append(assignment)
    options = ",".join([*other_options, as_options(values)])
    return ":".join(part for part in (parsed.target, parsed.class_name, options) if part)
