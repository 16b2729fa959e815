"""What the benchmark finds. Each field is a key of what `--json` prints."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fivecrowns_env.eval.benchmark.protocol import Row
from fivecrowns_env.eval.stats.answers import Answer
from fivecrowns_env.eval.stats.figures import Figure
from fivecrowns_env.eval.stats.json_form import INLINE, JsonResult
from fivecrowns_env.eval.stats.result_types import FaultReport


@dataclass(frozen=True)
class Scores:
    """How some of the agents did in some of the rows, with every row and agent weighing the same.

    Attributes:
        score: The margin with the luck taken out, in points a game.
        margin: The margin with the luck left in. A fault costs the same in both.
        win_rate: The share of games won, from 0 to 1.
        faults: The number of games in which one of the agents faulted.
    """

    score: Figure
    margin: Figure
    win_rate: Figure
    faults: int


@dataclass(frozen=True)
class RowScores:
    """How all the agents did in one row.

    Attributes:
        row: The row's rules, seats and opponent.
        scores: The figures.
    """

    row: Row = field(metadata=INLINE)
    scores: Scores = field(metadata=INLINE)


@dataclass(frozen=True)
class RowFault:
    """A fault, and the row in which it happened.

    Attributes:
        row: The row's rules, seats and opponent.
        fault: What went wrong, and in which of that row's games.
    """

    row: Row = field(metadata=INLINE)
    fault: FaultReport = field(metadata=INLINE)


@dataclass(frozen=True)
class AgentScores:
    """How one agent did in all the rows.

    Attributes:
        name: The agent's name.
        spec: The agent's spec, without any password.
        scores: The figures.
        first_faults: The agent's first few faults.
        identities: A digest of the agent that played each rule set, by the rule set's name.
    """

    name: str
    spec: str
    scores: Scores = field(metadata=INLINE)
    first_faults: tuple[RowFault, ...]
    identities: Mapping[str, str | None]


@dataclass(frozen=True)
class BenchmarkResults(JsonResult):
    """All that `benchmark` prints.

    Attributes:
        version: The version of this format.
        answer: The score, whether it is clearly apart from zero, and what would settle that.
        more_seeds: About how many more training seeds would settle it, or 0 if none are needed.
        benchmark: The protocol's name, such as "v2".
        departures: The names of the settings that differ from the protocol's.
        scores: The figures of all the agents in all the rows.
        by_game: The figures of each rule set, by its name.
        rows: The figures of each row.
        agents: The figures of each agent.
        deals: The number of games from each seat of each row.
        move_seconds: The longest limit for a move that any of the agents had.
        seed: The seed of the deals.
        games: The number of games in all.
        critics: The name of the critic that measured luck, by preset.
        release: The version of this package.
    """

    version: int
    answer: Answer = field(metadata=INLINE)
    more_seeds: int
    benchmark: str
    departures: tuple[str, ...]
    scores: Scores = field(metadata=INLINE)
    by_game: Mapping[str, Scores]
    rows: tuple[RowScores, ...]
    agents: tuple[AgentScores, ...]
    deals: int
    move_seconds: float
    seed: int
    games: int
    critics: Mapping[str, str]
    release: str
