"""How far a run has come, and how well its policy plays."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fivecrowns_env._util.checks import brief
from fivecrowns_env._util.files import replacing
from fivecrowns_env._util.passwords import without_passwords
from fivecrowns_env.agents.base import Agent
from fivecrowns_env.agents.batched import is_batched
from fivecrowns_env.agents.compiled import is_compiled
from fivecrowns_env.agents.specs import as_agent, parse_spec
from fivecrowns_env.errors import AgentError
from fivecrowns_env.eval.runner.compiled_match import play_compiled
from fivecrowns_env.eval.stats.intervals import rate_interval
from fivecrowns_env.eval.storage.outcomes import margins, win_shares
from fivecrowns_env.eval.tournament import run_tournament
from fivecrowns_env.train.settings import TrainingSettings

# A tournament seed of its own: no training table and no usual tournament has these deals.
EVALUATION_SEED = 2**64 - 1
_Figures = tuple[float, list[float | None], float]  # the win rate, its interval and the margin


@dataclass(frozen=True)
class Evaluation:
    steps: int
    seconds: float
    win_rate: float
    win_rate_ci: list[float | None]
    margin: float
    opponent: str = "greedy"  # which a checkpoint of release 0.1 does not name


@dataclass
class Progress:
    steps: int = 0
    updates: int = 0
    seconds: float = 0.0
    curve: list[Evaluation] = field(default_factory=list)


def evaluate(agent: Agent, settings: TrainingSettings, progress: Progress) -> Evaluation:
    """Play whole games with `eval_opponent` in every other seat."""
    spec, figures = settings.eval_opponent, None
    if parse_spec(spec).kind in ("built-in", "model"):
        agents = [as_agent(agent), *[as_agent(spec)] * (settings.players[0] - 1)]
        if all(is_compiled(each) or is_batched(each) for each in agents):
            figures = _all_at_once(agents, settings)
    figures = figures or _in_a_tournament(agent, settings)
    return Evaluation(progress.steps, progress.seconds, *figures, without_passwords(spec))


def _all_at_once(agents: list[Agent], settings: TrainingSettings) -> _Figures:
    """The same games as a tournament's, which would begin with small and slow batches."""
    players, deals = len(agents), settings.eval_deals
    outcomes, _ = play_compiled(
        agents, range(players), settings.rules, EVALUATION_SEED, range(deals)
    )
    mine = outcomes["entrant"] == 0
    wins = win_shares(outcomes)[mine].reshape(deals, players).mean(axis=1)
    rate = float(wins.mean())
    interval = rate_interval(rate, float(wins.var(ddof=1)), deals)
    return rate, interval, float(margins(outcomes)[mine].mean())


def _in_a_tournament(agent: Agent, settings: TrainingSettings) -> _Figures:
    players, spec = settings.players[0], settings.eval_opponent
    others = {f"opponent {place}": spec for place in range(1, players)}
    results = run_tournament(
        agents={"policy": agent} | others,
        rules=settings.rules,
        players=players,
        deals=settings.eval_deals,
        seed=EVALUATION_SEED,
        luck=False,
    )
    rows = {row["name"]: row for row in results["agents"]}
    if faults := [fault for name in others for fault in rows[name]["first_faults"]]:
        raise AgentError(  # a fault forfeits the game, which would flatter the policy
            f"the policy cannot be measured against {without_passwords(spec)}, which made a fault: "
            f"{faults[0]['cause']}. Mend it or choose another eval_opponent, to carry on."
        )
    return rows["policy"]["win_rate"], rows["policy"]["win_rate_ci"], rows["policy"]["margin"]


def draw_curve(curve: list[Evaluation], players: int, path: Path) -> None:
    """Draw a line for each opponent that the run has been measured against."""
    from matplotlib.figure import Figure  # slow to import

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for opponent in dict.fromkeys(point.opponent for point in curve):
        points = [point for point in curve if point.opponent == opponent]
        steps = [point.steps / 1e6 for point in points]
        low, high = np.array([point.win_rate_ci for point in points], float).T * 100
        axes.fill_between(steps, low, high, alpha=0.25, linewidth=0)
        wins = [100 * point.win_rate for point in points]
        axes.plot(steps, wins, marker=".", label=f"against {brief(opponent)}".replace("$", r"\$"))
    axes.axhline(100 / players, color="grey", linestyle="--", label="an even share")
    axes.set(xlabel="million steps", ylabel="games won (%), with 95% interval", ylim=(0, 100))
    axes.legend(loc="lower right")
    with replacing(path) as partial:
        figure.savefig(partial, dpi=110)
