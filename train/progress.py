"""How far a run has come, and how well its policy plays."""

import contextlib
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.files import replacing
from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.making import as_agent
from fivecrowns_env.errors import AgentError
from fivecrowns_env.eval.report.formatting import figure
from fivecrowns_env.eval.runs.entrants import Entrant
from fivecrowns_env.eval.runs.matches.match import play_match, refuse_withdrawn
from fivecrowns_env.eval.runs.outcomes import margins, means_by_deal, win_shares
from fivecrowns_env.eval.runs.schedule import Schedule
from fivecrowns_env.eval.runs.settings import Machines
from fivecrowns_env.eval.runs.storage.store import Store
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.stats.intervals import Estimate
from fivecrowns_env.train.settings import TrainingSettings

# A tournament seed of its own: no training table and no usual tournament has these deals.
EVALUATION_SEED = 2**64 - 1
_CURE = "Mend it or choose another eval_opponent, to carry on."


@dataclass(frozen=True)
class Evaluation:
    steps: int
    seconds: float
    win_rate: float
    win_rate_ci: list[float | None]
    margin: float
    opponent: str = "greedy"  # which a checkpoint of release 0.1 does not name
    identity: str | None = None  # the opponent's


@dataclass
class Progress:
    steps: int = 0
    updates: int = 0
    seconds: float = 0.0
    curve: list[Evaluation] = field(default_factory=list)

    def summary(self) -> str:
        point = self.curve[-1]
        return (
            f"After {self.steps:,} steps in {self.seconds:.0f} s, the policy wins "
            f"{figure(vars(point), 'win_rate', scale=100)}% of games against {point.opponent}"
        )


def evaluate(
    agent: Agent, opponent: Entrant, settings: TrainingSettings, progress: Progress
) -> Evaluation:
    """Play whole games with the opponent in every other seat. Its faults win the policy nothing."""
    others = range(1, settings.players[0])
    entrants = [Entrant("policy", "policy", 0, agent=as_agent(agent))]
    entrants += [replace(opponent, slot=slot) for slot in others]
    schedule = Schedule(
        settings.rules, entrants, [(0, *others)], settings.eval_deals, EVALUATION_SEED
    )
    if opponent.located()[0].kind == "web":  # which cannot be made to forget a deal
        schedule = replace(schedule, fresh=True, seed=EVALUATION_SEED - progress.updates)
    with contextlib.closing(Store(None, schedule)) as store:
        store.seat()
        play_match(store, Machines(), Watcher(), needed=others)
        refuse_withdrawn(store.schedule, others, _CURE)
        outcomes = np.concatenate(list(store.windows()))
        own = (outcomes["entrant"] == 0) & (outcomes["faulted"] == 0)[..., None]
        if not own.any():
            first = next(iter(store.game(0).faults.values()))
            raise AgentError(f"{opponent.name} faulted in every game ({first.cause}). {_CURE}")
    wins, margin = (Estimate.of(means_by_deal(of(outcomes), own)) for of in (win_shares, margins))
    figures = wins.mean, wins.rate_interval(), margin.mean
    return Evaluation(progress.steps, progress.seconds, *figures, opponent.name, opponent.identity)


def line_names(curve: list[Evaluation]) -> list[str]:
    """For each point. An opponent that was edited is another, and has a line of its own."""
    versions: dict[str, list[str]] = {}
    for point in curve:
        own = versions.setdefault(point.opponent, [])
        own += [point.identity] if point.identity and point.identity not in own else []
    numbers = (versions[p.opponent].index(p.identity) if p.identity else 0 for p in curve)
    return [
        p.opponent + f" (version {n + 1})" * (n > 0) for p, n in zip(curve, numbers, strict=True)
    ]


def draw_curve(curve: list[Evaluation], players: int, path: Path) -> None:
    """Draw a line for each opponent that the run has been measured against."""
    from matplotlib.figure import Figure  # slow to import

    drawing = Figure(figsize=(7, 4), layout="constrained")
    axes = drawing.subplots()
    names = line_names(curve)
    for opponent in dict.fromkeys(names):
        points = [point for point, name in zip(curve, names, strict=True) if name == opponent]
        steps = [point.steps / 1e6 for point in points]
        low, high = np.array([point.win_rate_ci for point in points], float).T * 100
        axes.fill_between(steps, low, high, alpha=0.25, linewidth=0)
        wins = [100 * point.win_rate for point in points]
        axes.plot(steps, wins, marker=".", label=f"against {brief(opponent)}".replace("$", r"\$"))
    axes.axhline(100 / players, color="grey", linestyle="--", label="an even share")
    axes.set(xlabel="million steps", ylabel="games won (%), with 95% interval", ylim=(0, 100))
    axes.legend(loc="lower right")
    with replacing(path) as partial:
        drawing.savefig(partial, format="png", dpi=110)
