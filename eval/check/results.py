"""What `check` finds. Each field is a key of what `--json` prints."""

from dataclasses import dataclass, field

from fivecrowns_env.agents.outside.outside_bot import PeakUsage
from fivecrowns_env.coach.mistakes import MistakeKind
from fivecrowns_env.eval.stats.figures import UNKNOWN, Figure
from fivecrowns_env.eval.stats.json_form import INLINE, OPTIONAL, JsonResult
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
        uses: The built-in agents and shipped networks that the bot called to choose a move. Only
            a bot in a process of its own is watched, so this is empty under `--debug`.
        forbidden: Those of `uses` for which a league would give the bot no mark.
        left_out_cells: For a notebook, a sentence for each cell that did not run, with its reason.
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
    uses: tuple[str, ...]
    forbidden: tuple[str, ...]
    left_out_cells: tuple[str, ...]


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


@dataclass(frozen=True, kw_only=True)
class Marking:
    """The mark that `--marks` gives, with the figures of the graded games on which it rests.

    Attributes:
        mark: The mark, or None if the bot calls a forbidden agent. A bot that cannot start, or
            that was withdrawn, gets the lowest.
        margin: The bot's margin in those games. It is unknown if the bot could not play them.
        games: The number of those games.
        faults: The number of those games in which the bot faulted.
        forbidden: The agents that hold the mark back.
    """

    mark: float | None
    margin: Figure = UNKNOWN
    games: int = 0
    faults: int = 0
    forbidden: tuple[str, ...] = ()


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
        marking: The bot's mark, or None without `--marks`.
    """

    version: int
    bot: str
    against: str
    rules: Rules
    players: int
    outcome: Played | Unstarted = field(metadata=INLINE)
    marking: Marking | None = field(default=None, metadata=OPTIONAL)
