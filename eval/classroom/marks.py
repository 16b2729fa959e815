"""Turn a margin into a mark, and say when borrowed agents cost an entry its mark."""

import bisect
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, NamedTuple

from pydantic import Field, field_validator

from fivecrowns_env._util import call_tally
from fivecrowns_env._util.checks import brief, one_of
from fivecrowns_env._util.config_files import Flag, Settings
from fivecrowns_env._util.names import safe_text
from fivecrowns_env.agents.specs import parse_options, parse_spec

FREE_AGENTS = ("random", "greedy")  # which any entry may call
OUT_OF_ORDER = (
    "An agent of --marks did no better than one with a lower mark. Whoever does as well as it "
    "still gets its mark. Look for a mistyped mark. If there is none, play more graded deals, "
    "or choose agents that are further apart."
)
_DECIMALS = 2
_EXAMPLE = '"random=0,greedy=60,expert=100"'

# A spec's options have commas and `=` too, so its mark is what follows its last option's value.
_OPTION = r"\s*\w+\s*=[^,=]*"
_SPEC_WITH_OPTIONS = rf"[^,=]+:{_OPTION}(?:,{_OPTION})*"
_SPEC_AND_MARK = re.compile(rf"(?P<spec>{_SPEC_WITH_OPTIONS}|[^,]+)=(?P<mark>[^,=]+)(?:,|\Z)")

Mark = Annotated[float, Field(ge=0, le=10**6)]


class MarkSettings(Settings):
    """How margins become marks. `league` and `check` share these flags."""

    marks: Annotated[dict[str, Mark], Flag(str, metavar="SPEC=MARK,...")] = Field(
        {}, description=f"The mark for playing as well as each agent, as in {_EXAMPLE}."
    )
    allow_agent: Annotated[list[str], Flag(metavar="NAME")] = Field(
        [], description="Give a mark even to a bot that calls this built-in agent."
    )

    @field_validator("marks", mode="before")
    @classmethod
    def _read_text(cls, given: Any) -> Any:
        """Read marks that are given as text. Leave other values for pydantic to judge."""
        return parse_marks(given) if isinstance(given, str) else given

    @field_validator("marks")
    @classmethod
    def _check_marks(cls, marks: dict[str, float]) -> dict[str, float]:
        """Refuse a malformed spec, and a scale on which everyone would get the same mark."""
        for spec in marks:
            parse_options(parse_spec(spec).options)
        if len(set(marks.values())) == 1:
            raise ValueError(f"marks needs two agents with different marks, as in {_EXAMPLE}")
        return marks

    @field_validator("allow_agent")
    @classmethod
    def _check_names(cls, names: list[str]) -> list[str]:
        """Refuse a name that no entry can use, since a typo would withhold marks."""
        for name in names:
            one_of("built-in agent", name, call_tally.NAMES)
        return names


def parse_marks(text: str) -> dict[str, float]:
    """Read the text of `--marks`.

    Args:
        text: Specs with their marks, such as `"greedy=60,mcts:simulations=50,depth=2=100"`.

    Returns:
        Each spec's mark. Empty text gives none.

    Raises:
        ValueError: The text has another form, or names an agent twice.
    """
    marks: dict[str, float] = {}
    rest = text.strip()
    while rest:
        complaint = f"write marks as in {_EXAMPLE}, not {brief(safe_text(rest))}"
        match = _SPEC_AND_MARK.match(rest)
        if match is None:
            raise ValueError(complaint)
        spec = match["spec"].strip()
        if spec in marks:
            raise ValueError(f"marks names {safe_text(spec)} twice")
        try:
            marks[spec] = float(match["mark"])
        except ValueError:
            raise ValueError(complaint) from None
        rest = rest[match.end() :]
    return marks


class Anchor(NamedTuple):
    """An agent of `--marks`, as a point on the scale.

    Attributes:
        margin: Its margin over the first baseline, on the graded deals.
        mark: The mark for playing as well as it does.
    """

    margin: float
    mark: float


class MarkScale:
    """The mark for each margin, which is interpolated between the anchors' marks.

    Measured margins may tie or come out of order. An entry that does as well as an anchor still
    gets at least that anchor's mark, so a better margin never gets a lower mark.

    Args:
        anchors: One anchor or more, in any order.

    Attributes:
        anchors: The points of the scale, from the lowest margin up, with the marks that count.
        lowest: The lowest of the anchors' marks.
        highest: The highest of them.
        is_in_order: Whether every anchor did better than all those with a lower mark.
    """

    def __init__(self, anchors: Iterable[Anchor]) -> None:
        by_margin = sorted(anchors)
        self._margins = [anchor.margin for anchor in by_margin]
        self._marks = list(itertools.accumulate((anchor.mark for anchor in by_margin), max))
        self.anchors = list(map(Anchor, self._margins, self._marks))
        self.lowest = min(anchor.mark for anchor in by_margin)
        self.highest = max(anchor.mark for anchor in by_margin)
        self.is_in_order = all(
            higher.margin > lower.margin
            for lower, higher in itertools.permutations(by_margin, 2)
            if higher.mark > lower.mark
        )

    def mark(self, margin: float | None) -> float:
        """Give the mark for a margin.

        Args:
            margin: An entry's margin over the first baseline, or None if the entry was rejected
                or withdrawn.

        Returns:
            The mark, to two decimals. None, and a margin below every anchor's, get the lowest.
        """
        if margin is None or margin < self._margins[0]:
            return self.lowest
        if margin >= self._margins[-1]:
            return self.highest
        above = bisect.bisect_right(self._margins, margin)
        below = above - 1
        share = (margin - self._margins[below]) / (self._margins[above] - self._margins[below])
        mark = self._marks[below] + share * (self._marks[above] - self._marks[below])
        rounded = round(mark, _DECIMALS)
        return min(max(rounded, self._marks[below]), self._marks[above])


def scale_text(specs: Sequence[str], anchors: Sequence[Anchor], baseline: str) -> str:
    """Give the margins behind the marks, from which a teacher can work out any entry's mark.

    Args:
        specs: The agents of `--marks`.
        anchors: Their margins and marks, in the same order.
        baseline: The name of their opponent.

    Returns:
        One sentence.
    """
    scale = MarkScale(anchors)
    points = [
        f"{anchor.margin:z.1f} ({safe_text(spec)}) gets {scale.mark(anchor.margin):g}"
        for spec, anchor in zip(specs, anchors, strict=True)
    ]
    return f"The scale of marks, by margin over {baseline}: {', '.join(points)}."


def forbidden_agents(uses: Iterable[str], allowed: Iterable[str]) -> tuple[str, ...]:
    """Find the borrowed agents for which an entry gets no mark.

    Args:
        uses: The built-in agents and shipped networks that the entry called to choose a move.
        allowed: The names that `--allow-agent` gave.

    Returns:
        Those that are neither free to all nor allowed, in alphabetical order.
    """
    return tuple(sorted(set(uses) - {*FREE_AGENTS, *allowed}))


def no_mark_text(forbidden: Sequence[str]) -> str:
    """Tell a bot's author why it gets no mark.

    Args:
        forbidden: What `forbidden_agents` returned, which is not empty.

    Returns:
        A sentence that names the flags that would allow those agents.
    """
    flags = " ".join(f"--allow-agent {name}" for name in forbidden)
    return (
        f"It gets no mark while it calls {' and '.join(forbidden)}, unless the teacher allows "
        f"that with {flags}."
    )
