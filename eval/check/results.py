"""What `check` finds. Each field is a key of what `--json` prints."""

from dataclasses import dataclass, field

from fivecrowns_env.agents.outside.outside_bot import PeakUsage
from fivecrowns_env.coach.mistakes import MistakeKind
from fivecrowns_env.eval.stats.figures import UNKNOWN, Figure
from fivecrowns_env.eval.stats.json_form import INLINE, JsonResult
from fivecrowns_env.eval.stats.result_types import FaultReport
from fivecrowns_env.rules import Rules

CHECK_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Played:
    """How a bot did in its games.

    Attributes:
        started: True, since the bot played.
        classes: For a bot's file, the class that played, and then any others that could have.
        games: The number of games, each of which had a deal of its own.
        seed: The seed of the deals.
        faults: The number of games in which the bot faulted.
        first_faults: The first few of those faults.
        fault_cost: The least that a fault costs, in points.
        margin: The bot's margin over the opponent, with the luck taken out.
        given_up: The points a game that the bot's moves lose against `master`'s choices, and that
            its faults cost. It is unknown if every game had a fault.
        mistakes: The kinds of mistake that the bot made, the costliest first.
        confined: Whether the bot was confined as it would be in a league.
        demands: The most time and memory that the bot needed.
        near_limits: A sentence for each of those that came near its limit.
    """

    started: bool = True
    classes: tuple[str, ...]
    games: int
    seed: int
    faults: int
    first_faults: tuple[FaultReport, ...]
    fault_cost: float
    margin: Figure
    given_up: Figure
    mistakes: tuple[MistakeKind, ...]
    confined: bool
    demands: PeakUsage
    near_limits: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class StartFailure:
    """A bot's failure to start, in the form of a fault.

    Attributes:
        kind: Always "cannot start".
        cause: What went wrong, and what may mend it.
    """

    kind: str = "cannot start"
    cause: str


@dataclass(frozen=True, kw_only=True)
class Unstarted:
    """A bot that played no game. It has those keys of `Played` that a script reads first.

    Attributes:
        started: False.
        faults: 1, for the failure to start.
        first_faults: That failure.
        margin: Unknown.
        given_up: Unknown.
        mistakes: Empty.
    """

    started: bool = False
    faults: int = 1
    first_faults: tuple[StartFailure]
    margin: Figure = UNKNOWN
    given_up: Figure = UNKNOWN
    mistakes: tuple[()] = ()


@dataclass(frozen=True)
class CheckResults(JsonResult):
    """All that `check` prints.

    Attributes:
        version: The version of this format.
        bot: The bot as the user named it, without any password.
        against: The opponent's spec, without any password.
        rules: The rules of the games.
        players: The number of seats.
        outcome: How the bot did, or why it could not start.
    """

    version: int
    bot: str
    against: str
    rules: Rules
    players: int
    outcome: Played | Unstarted = field(metadata=INLINE)
