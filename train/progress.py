"""How far a training run has come, and how well its policy plays."""

from collections import defaultdict
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.files import replacing
from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.making import as_agent
from fivecrowns_env.errors import AgentError
from fivecrowns_env.eval.report.formatting import figure_text, percent_text
from fivecrowns_env.eval.runs.entrants import Entrant, Entry, needs_fresh_deals
from fivecrowns_env.eval.runs.outcomes import Fault, means_by_deal, win_shares
from fivecrowns_env.eval.runs.run import MatchSettings, open_run
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.stats.figures import Figure, Interval
from fivecrowns_env.eval.stats.intervals import Estimate
from fivecrowns_env.eval.stats.margins import gaps_by_game
from fivecrowns_env.train.settings import TrainingSettings

# A tournament seed of its own: no training table and no usual tournament has these deals.
EVALUATION_SEED = 2**64 - 1
_POLICY = 0  # its number among the entrants of an evaluation
_CURE = "Mend it or choose another eval_opponent, to carry on."


@dataclass(frozen=True)
class Evaluation:
    """One point of a learning curve. A checkpoint stores these fields under these names.

    Attributes:
        steps: The steps that had been trained.
        seconds: The time that they had taken.
        win_rate: The share of games that the policy won. A seat that faults finishes last.
        win_rate_ci: The low and high ends of that share's 95% interval.
        margin: The policy's lead in points a game, after the opponent has paid for any faults.
        opponent: The name of the agent in every other seat.
        identity: A digest of the opponent's options and files, or None if none was stored.
        margin_ci: The ends of the margin's 95% interval, which are None if they were not stored.
        exploitability: The points a game that a best response wins, or None if not measured.
    """

    steps: int
    seconds: float
    win_rate: float
    win_rate_ci: Interval
    margin: float
    opponent: str = "greedy"  # which a checkpoint of release 0.1 does not name
    identity: str | None = None
    margin_ci: Interval = field(default_factory=lambda: [None, None])
    exploitability: float | None = None

    def is_against(self, opponent: Entrant) -> bool:
        """Tell whether this point was measured against an opponent in its present version.

        Args:
            opponent: An entrant with its identity.

        Returns:
            Whether the name is the same, and so is the identity if one was stored.
        """
        return self.opponent == opponent.name and self.identity in (None, opponent.identity)


@dataclass
class Progress:
    """How far a run has come. A checkpoint stores these fields under these names.

    Attributes:
        steps: The steps that have been trained.
        updates: The number of times that the learner has been updated.
        seconds: The time that training has taken, over all the commands that carried it on.
        curve: Every measurement so far, the earliest first.
    """

    steps: int = 0
    updates: int = 0
    seconds: float = 0.0
    curve: list[Evaluation] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        """Return the fields as JSON values, which `from_json` reads."""
        return asdict(self)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Progress":
        """Read what `to_json` returned, in this release or an earlier one."""
        curve = [Evaluation(**point) for point in fields["curve"]]
        return cls(fields["steps"], fields["updates"], fields["seconds"], curve)

    def summary(self) -> str:
        """Describe a finished run and its last measurement, of which there must be one.

        Returns:
            A sentence with no full stop.
        """
        point = self.curve[-1]
        win_rate = percent_text(Figure.of(point.win_rate, point.win_rate_ci))
        margin = figure_text(Figure.of(point.margin, point.margin_ci))
        sentence = (
            f"After {self.steps:,} steps in {self.seconds:.0f} s, the policy wins "
            f"{win_rate}% of games against {point.opponent}, with a margin of {margin}"
        )
        if point.exploitability is not None:
            sentence += f", and its exact exploitability is {point.exploitability:.3f} points"
        return sentence

    def status(self) -> str:
        """Give the steps so far and the last measurement, briefly enough for a progress bar."""
        point = self.curve[-1]
        return (
            f"{self.steps:,} steps; at {point.steps:,} its margin over {point.opponent} "
            f"was {point.margin:z.1f}"
        )


def evaluate(
    agent: Agent,
    opponent: Entrant,
    settings: TrainingSettings,
    progress: Progress,
    watcher: Watcher | None = None,
) -> Evaluation:
    """Measure a policy in whole games, with the opponent in every other seat.

    The opponent loses each game in which it faults. To leave those games out would flatter an
    opponent that crashes whenever it is about to lose.

    Args:
        agent: The policy.
        opponent: The agent to play against, which has been admitted already.
        settings: The run's settings, which give the rules, the seats and the number of deals.
        progress: How far the run has come, which the new point records.
        watcher: Hears of the opponent's first fault, if there is one.

    Returns:
        The new point of the learning curve.

    Raises:
        AgentError: If the opponent is withdrawn, or faults in every game.
    """
    match = _match_settings(opponent, settings, progress)
    opponents = range(1, match.players)
    policy = Entrant("policy", "policy", _POLICY, agent=as_agent(agent))
    copies = [replace(opponent, slot=slot) for slot in opponents]
    with open_run(match, _OnlyFaults(watcher or Watcher())) as run:
        run.enter([policy, *copies])
        run.play(settings.eval_deals, needed=opponents)
        run.refuse_withdrawn(opponents, _CURE)
        outcomes = np.concatenate(list(run.store.windows()))
        if outcomes["faulted"].all():  # in too few deals to be withdrawn
            first = next(iter(run.store.game(0).faults.values()))
            raise AgentError(f"{opponent.name} faulted in every game ({first.cause}). {_CURE}")

    is_policy = outcomes["entrant"] == _POLICY
    wins = Estimate.of(means_by_deal(win_shares(outcomes), is_policy))
    gaps = gaps_by_game(outcomes, _POLICY, run.forfeit, adjusted=False)
    margin = Estimate.of(gaps.mean(axis=1))  # by deal
    return Evaluation(
        steps=progress.steps,
        seconds=progress.seconds,
        win_rate=wins.mean,
        win_rate_ci=wins.rate_interval(),
        margin=margin.mean,
        opponent=opponent.name,
        identity=opponent.identity,
        margin_ci=margin.interval(),
    )


def _match_settings(
    opponent: Entrant, settings: TrainingSettings, progress: Progress
) -> MatchSettings:
    """Describe an evaluation's match, which has the same deals every time if that is fair."""
    entries = [Entry(spec=opponent.spec)]
    seed = EVALUATION_SEED
    if needs_fresh_deals(entries):  # it would remember those of the last evaluation
        seed -= progress.updates
    return MatchSettings(
        agents=entries, rules=settings.rules, players=settings.players[0], seed=seed, luck=False
    )


class _OnlyFaults(Watcher):
    """Keeps an evaluation quiet, except for the faults that will raise the curve."""

    def __init__(self, whole: Watcher) -> None:
        self._whole = whole

    def first_fault(self, name: str, fault: Fault) -> None:
        """Pass a bot's first fault on to the watcher of the whole training run."""
        self._whole.first_fault(name, fault)


def line_names(curve: list[Evaluation]) -> list[str]:
    """Name the line on which each point lies. Each version of an opponent has a line of its own.

    Args:
        curve: The points, the earliest first.

    Returns:
        A name for each point: the opponent's, with "(version 2)" and so on after each edit.
    """
    identities_seen: dict[str, list[str]] = defaultdict(list)  # by the opponent's name
    names = []
    for point in curve:
        version = 1
        if point.identity is not None:
            identities = identities_seen[point.opponent]
            if point.identity not in identities:
                identities.append(point.identity)
            version = identities.index(point.identity) + 1
        names.append(point.opponent if version == 1 else f"{point.opponent} (version {version})")
    return names


def write_curve(curve: list[Evaluation], path: Path) -> None:
    """Write the curve as a table, with a row for each point.

    Args:
        curve: The points, the earliest first.
        path: The CSV file to write.

    Raises:
        FileError: If the file cannot be written.
    """
    from fivecrowns_env.eval.report.files import write_csv  # imports matplotlib, which is slow

    rows = [
        {
            "steps": point.steps,
            "seconds": point.seconds,
            "margin": point.margin,
            "margin_ci": point.margin_ci,
            "win_rate": point.win_rate,
            "win_rate_ci": point.win_rate_ci,
            "exploitability": point.exploitability,
            "opponent": opponent,
        }
        for point, opponent in zip(curve, line_names(curve), strict=True)
    ]
    write_csv(path, rows, for_excel=False)


def draw_curve(curve: list[Evaluation], players: int, path: Path) -> None:
    """Draw the win rate against the steps, with a line for each opponent that measured it.

    Args:
        curve: The points, the earliest first.
        players: The number of seats, which sets the line of an even share.
        path: The PNG file to write.

    Raises:
        FileError: If the file cannot be written.
    """
    import matplotlib.figure  # slow to import

    lines: dict[str, list[Evaluation]] = defaultdict(list)
    for name, point in zip(line_names(curve), curve, strict=True):
        lines[name].append(point)

    drawing = matplotlib.figure.Figure(figsize=(7, 4), layout="constrained")
    axes = drawing.subplots()
    for name, points in lines.items():
        million_steps = [point.steps / 1e6 for point in points]
        percent_won = [100 * point.win_rate for point in points]
        lows, highs = 100 * np.array([point.win_rate_ci for point in points], float).T
        label = f"against {brief(name)}".replace("$", r"\$")  # which would start a formula
        axes.fill_between(million_steps, lows, highs, alpha=0.25, linewidth=0)
        axes.plot(million_steps, percent_won, marker=".", label=label)
    axes.axhline(100 / players, color="grey", linestyle="--", label="an even share")
    axes.set(xlabel="million steps", ylabel="games won (%), with 95% interval", ylim=(0, 100))
    axes.legend(loc="lower right")
    with replacing(path) as partial:
        drawing.savefig(partial, format="png", dpi=110)
