"""How often intervals cover the truth, how often the best agent is first, and how `compare` errs.

python benchmarks/calibration.py [gaps] [first] [figures] [comparisons]

Short runs are drawn, with replacement, from the deals of one long run, whose own figures are then
exactly the truth.
"""

import dataclasses
import sys
from collections import Counter
from typing import Any

import numpy as np

from fivecrowns_env import Rules
from fivecrowns_env.eval import compare
from fivecrowns_env.eval.comparison import first_agents_lead
from fivecrowns_env.eval.results import places_in
from fivecrowns_env.eval.runs.schedule import Schedule
from fivecrowns_env.eval.runs.settings import default_forfeit
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.stats.ranking import Ranking
from fivecrowns_env.eval.stats.sequential import SequentialTest
from fivecrowns_env.eval.stats.statistics import Statistics
from fivecrowns_env.eval.tournament import played, tournament_settings

RUNS = 200
CLOSE = ["master", "expert", "ppo", "expert:defence=false", "expert:wilds=false"]
FIELD = [*CLOSE, "greedy", "random"]
Run = tuple[Schedule, np.ndarray]  # with its `[deal, game]` outcomes


def long_run(agents: list[str], deals: int, **keys: Any) -> Run:
    settings = tournament_settings(agents=agents, seed=77, **keys)
    with played(settings, settings.agents, deals, Watcher()) as store:
        return store.schedule, np.concatenate(list(store.windows()))


def short_run(run: Run, deals: int, dice: np.random.Generator) -> Run:
    schedule, outcomes = run
    tables = outcomes.reshape(len(outcomes), len(schedule.lineups), -1)
    picks = dice.integers(len(tables), size=(deals, tables.shape[1] if schedule.fresh else 1))
    drawn = tables[picks, np.arange(tables.shape[1])].reshape(deals, -1)
    return dataclasses.replace(schedule, deals=deals), drawn


def with_faults(run: Run, rates: dict[int, float]) -> Run:
    """These entrants forfeit that share of their games, at random."""
    schedule, outcomes = run[0], run[1].copy()
    chances = np.array([rates.get(each, 0) for each in range(len(schedule.entrants))])
    failed = (
        np.random.default_rng(0).random(outcomes["entrant"].shape) < chances[outcomes["entrant"]]
    )
    outcomes["faulted"] = failed @ (1 << np.arange(schedule.players))
    return schedule, outcomes


def gap_coverage(label: str, run: Run, sizes: tuple[int, ...]) -> None:
    """Of each gap to whichever agent the short run puts first."""
    forfeit, dice, cells = default_forfeit(run[0].rules), np.random.default_rng(0), []
    truth = Ranking(run[0], [run[1]], forfeit)
    true = np.array([truth.margin(each).mean for each in range(len(truth.order))])
    for deals in sizes:
        covered = []
        for _ in range(RUNS):
            schedule, outcomes = short_run(run, deals, dice)
            ranking = Ranking(schedule, [outcomes], forfeit)
            for agent, place in list(zip(ranking.order, places_in(ranking), strict=True))[1:]:
                if (ends := place["behind_leader_ci"])[0] is not None:
                    covered.append(ends[0] <= true[ranking.order[0]] - true[agent] <= ends[1])
        cells.append(
            f"{deals} deals: {np.mean(covered):.1%}" if covered else f"{deals} deals: none"
        )
    print(f"{label}: {', '.join(cells)}", flush=True)


def gaps() -> None:
    for players, agents, pool in ((2, FIELD, 1000), (4, FIELD, 300), (7, [*FIELD, "greedy"], 400)):
        for fresh in (False, True):
            run = long_run(agents, pool, players=players, fresh_deals=fresh)
            label = f"{players} seats, {'fresh' if fresh else 'shared'} deals"
            gap_coverage(label, run, (2, 5, 20, 100))
            gap_coverage(f"{label}, faults", with_faults(run, {1: 0.05, 2: 0.3}), (2, 5, 20, 100))
    equals = long_run(["random"] * 7, 3000, rules={"rounds": [3, 4]}, fresh_deals=True)
    gap_coverage("seven equal agents", equals, (1, 2, 5, 20, 100))
    gap_coverage("near twins", long_run(["expert", "expert:counting=false"], 4000), (2, 5, 20, 100))


def first() -> None:
    """Leagues of 20 deals, with one more entry that crashes in most games and is not withdrawn."""
    run = with_faults(long_run([*FIELD, "greedy"], 500, fresh_deals=True), {len(FIELD): 0.8})
    forfeit, dice, leaders = default_forfeit(run[0].rules), np.random.default_rng(0), Counter[str]()
    for _ in range(5 * RUNS):
        schedule, outcomes = short_run(run, 20, dice)
        leaders[schedule.names[Ranking(schedule, [outcomes], forfeit).order[0]]] += 1
    print("first in the leagues:", dict(leaders), flush=True)


def figures() -> None:
    """The coverage of the figures that only describe a run."""
    for players, fresh in ((2, False), (2, True), (4, False), (4, True)):
        run = long_run(
            ["expert", "ppo", "expert:lookahead=false", "greedy"],
            1000,
            players=players,
            fresh_deals=fresh,
        )

        def rows(schedule: Schedule, outcomes: np.ndarray) -> list[dict[str, Any]]:
            statistics = Statistics(schedule, lambda: [outcomes], 0, adjusted=True)
            return [statistics.standing(each) for each in range(len(schedule.entrants))]

        truth, dice = rows(*run), np.random.default_rng(0)
        for deals in (10, 100):
            runs, shares = [rows(*short_run(run, deals, dice)) for _ in range(RUNS)], {}
            for key in ("margin", "adjusted_margin", "win_rate", "adjusted_win_rate", "rating"):
                low, high = np.array([[row[f"{key}_ci"] for row in each] for each in runs]).T
                true = np.array([[row[key]] for row in truth])
                shares[key] = f"{np.mean((low <= true) & (true <= high)):.1%}"
            print(f"{players} seats, fresh={fresh}, {deals} deals: {shares}", flush=True)


def sequential_errors(leads: np.ndarray, lucks: np.ndarray, truth: float) -> str:
    """Run the default test on real deals' margins, resampled and shifted to a known mean."""
    dice, wrong, lengths = np.random.default_rng(0), 0, []
    deals = np.stack([leads - leads.mean() + truth, lucks - lucks.mean()], axis=1).tolist()
    for _ in range(4 * RUNS):
        test, picks = SequentialTest(3, 0.05, 0.05), dice.choice(len(deals), 20_000)
        verdicts = (test.add(*deals[pick]) for pick in picks)
        wrong += next(each for each in verdicts if each is not None) != np.sign(truth)
        lengths.append(test.deals)
    return f"at {truth}, {wrong / len(lengths):.1%} wrong after {np.mean(lengths):.0f} deals"


def comparisons() -> None:
    short = Rules.preset("three-thirteen", rounds=[3, 4, 5], max_turns=5)
    runs = (compare("random", "random", rules=short, seed=n, workers=1) for n in range(2 * RUNS))
    print("between equal agents:", dict(Counter(run["verdict"] for run in runs)), flush=True)
    for rival in ("ppo", "expert:counting=false", "greedy"):
        spreads = {}
        for fresh in (False, True):
            leads, lucks = first_agents_lead(
                long_run(["expert", rival], 2000, fresh_deals=fresh)[1], 0
            )
            spreads[fresh] = (leads - lucks).var()
            errors = "; ".join(sequential_errors(leads, lucks, truth) for truth in (0, 3))
            print(f"expert against {rival}, fresh={fresh}: {errors}", flush=True)
        print(f"  fresh deals need {spreads[True] / spreads[False]:.1f}x the games", flush=True)


if __name__ == "__main__":
    for part in (gaps, first, figures, comparisons):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
