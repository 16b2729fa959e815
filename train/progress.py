"""How far a run has come, and how well its policy plays."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fivecrowns_env._util.files import replacing
from fivecrowns_env.agents.builtin.greedy import GreedyAgent
from fivecrowns_env.agents.compiled import CompiledAgent
from fivecrowns_env.eval.runner.compiled_match import play_compiled
from fivecrowns_env.eval.stats.intervals import rate_interval
from fivecrowns_env.eval.storage.outcomes import margins, win_shares
from fivecrowns_env.rules import Rules

# A tournament seed of its own: no training table and no usual tournament has these deals.
EVALUATION_SEED = 2**64 - 1


@dataclass(frozen=True)
class Evaluation:
    steps: int
    seconds: float
    win_rate: float
    win_rate_ci: list[float | None]
    margin: float


@dataclass
class Progress:
    steps: int = 0
    updates: int = 0
    seconds: float = 0.0
    curve: list[Evaluation] = field(default_factory=list)


def against_greedy(
    agent: CompiledAgent, rules: Rules, players: int, deals: int, progress: Progress
) -> Evaluation:
    """Play whole games against `greedy` in every other seat."""
    agents = [agent, *[GreedyAgent()] * (players - 1)]
    outcomes, _ = play_compiled(agents, range(players), rules, EVALUATION_SEED, range(deals))
    mine = outcomes["entrant"] == 0
    wins = win_shares(outcomes)[mine].reshape(deals, players).mean(axis=1)
    rate = float(wins.mean())
    interval = rate_interval(rate, float(wins.var(ddof=1)), deals)
    margin = float(margins(outcomes)[mine].mean())
    return Evaluation(progress.steps, progress.seconds, rate, interval, margin)


def draw_curve(curve: list[Evaluation], players: int, path: Path) -> None:
    from matplotlib.figure import Figure  # slow to import

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    steps = [point.steps / 1e6 for point in curve]
    low, high = np.array([point.win_rate_ci for point in curve], float).T * 100
    axes.fill_between(steps, low, high, alpha=0.25, linewidth=0, label="95% interval")
    axes.plot(steps, [100 * point.win_rate for point in curve], marker=".", label="policy")
    axes.axhline(100 / players, color="grey", linestyle="--", label="level with greedy")
    axes.set(xlabel="million steps", ylabel="games won against greedy (%)", ylim=(0, 100))
    axes.legend(loc="lower right")
    with replacing(path) as partial:
        figure.savefig(partial, dpi=110)
