"""How often intervals cover the truth, how often the best agent is first, and how `compare` errs.

python benchmarks/calibration.py [gaps] [first] [figures] [comparisons] [--runs 200]

Short runs are drawn, with replacement, from the deals of one long run, whose own figures are then
exactly the truth.
"""

import argparse
import dataclasses
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from fivecrowns_env import Rules
from fivecrowns_env.eval import compare
from fivecrowns_env.eval.comparison import first_agents_gaps
from fivecrowns_env.eval.runs.run import open_run
from fivecrowns_env.eval.runs.schedule import Schedule
from fivecrowns_env.eval.runs.settings import default_forfeit
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.stats.answers import Finding
from fivecrowns_env.eval.stats.figures import Figure
from fivecrowns_env.eval.stats.ranking import Ranking
from fivecrowns_env.eval.stats.sequential import SequentialTest
from fivecrowns_env.eval.stats.statistics import AgentFigures, Statistics
from fivecrowns_env.eval.tournament import tournament_settings

CLOSE = ["master", "expert", "ppo", "expert:defence=false", "expert:wilds=false"]
FIELD = [*CLOSE, "greedy", "random"]
SHORT_DEALS = (2, 5, 20, 100)
FAULT_RATES = {1: 0.05, 2: 0.3}  # by entrant
DESCRIPTIVE_FIGURES = ("margin", "adjusted_margin", "win_rate", "adjusted_win_rate", "rating")
SMALLEST_GAP = 3  # as in `compare`


class Games(NamedTuple):
    """A whole run in memory.

    Attributes:
        schedule: The run's schedule.
        outcomes: `[deal, game]`: the games.
    """

    schedule: Schedule
    outcomes: np.ndarray

    def ranking(self) -> Ranking:
        """Return the ranking, at the usual forfeit."""
        return Ranking(self.schedule, [self.outcomes], default_forfeit(self.schedule.rules))

    def figures(self) -> list[AgentFigures]:
        """Return each entrant's descriptive figures, at the usual forfeit."""
        forfeit = default_forfeit(self.schedule.rules)
        statistics = Statistics(self.schedule, lambda: [self.outcomes], forfeit, adjusted=True)
        return [statistics.figures(entrant) for entrant in range(len(self.schedule.entrants))]


def _long_run(agents: list[str], deals: int, **keys: Any) -> Games:
    """Play a round robin of these specs, with any further settings of a tournament."""
    settings = tournament_settings(agents=agents, seed=77, **keys)
    with open_run(settings, Watcher()) as run:
        run.admit()
        run.play(deals)
        return Games(run.schedule, np.concatenate(list(run.store.windows())))


def _short_run(long_run: Games, deals: int, dice: np.random.Generator) -> Games:
    """Draw some deals from a long run. With fresh deals, each line-up draws its own."""
    schedule = long_run.schedule
    lineups = len(schedule.lineups)
    tables = long_run.outcomes.reshape(schedule.deals, lineups, -1)
    draws_per_deal = lineups if schedule.fresh else 1
    drawn_deals = dice.integers(schedule.deals, size=(deals, draws_per_deal))
    outcomes = tables[drawn_deals, np.arange(lineups)].reshape(deals, -1)
    return Games(dataclasses.replace(schedule, deals=deals), outcomes)


def _with_faults(run: Games, rates: dict[int, float]) -> Games:
    """Mark a share of some entrants' games as faults, at random. `rates` is by entrant."""
    outcomes = run.outcomes.copy()
    seated = outcomes["entrant"]
    chances = np.array([rates.get(entrant, 0) for entrant in range(len(run.schedule.entrants))])
    has_faulted = np.random.default_rng(0).random(seated.shape) < chances[seated]
    seat_bits = 1 << np.arange(run.schedule.players)
    outcomes["faulted"] = has_faulted @ seat_bits
    return Games(run.schedule, outcomes)


def _holds(figure: Figure, truth: float) -> bool:
    """Tell whether a figure has an interval with the truth in it."""
    return figure.low is not None and figure.high is not None and figure.low <= truth <= figure.high


def _gaps_that_hold(ranking: Ranking, truth: Ranking) -> list[bool]:
    """Tell, for each gap to a short run's leader that has an interval, whether it holds."""
    leader, *others = ranking.places()
    return [
        _holds(place.behind_leader, truth.gap(leader.agent, place.agent).mean)
        for place in others
        if place.behind_leader.low is not None
    ]


def _print_gap_coverage(label: str, long_run: Games, sizes: tuple[int, ...], runs: int) -> None:
    """Print how often the gaps' intervals hold the truth, in short runs of each size in deals."""
    dice = np.random.default_rng(0)
    truth = long_run.ranking()
    cells = []
    for deals in sizes:
        held = []
        for _ in range(runs):
            held += _gaps_that_hold(_short_run(long_run, deals, dice).ranking(), truth)
        share = f"{np.mean(held):.1%}" if held else "none"
        cells.append(f"{deals} deals: {share}")
    print(f"{label}: {', '.join(cells)}", flush=True)


def gaps(runs: int) -> None:
    """Print how often the interval of a gap to the leader holds the truth.

    Args:
        runs: The number of short runs in each case.
    """
    for players, agents, deals in ((2, FIELD, 1000), (4, FIELD, 300), (7, [*FIELD, "greedy"], 400)):
        for fresh in (False, True):
            sound = _long_run(agents, deals, players=players, fresh_deals=fresh)
            faulty = _with_faults(sound, FAULT_RATES)
            label = f"{players} seats, {'fresh' if fresh else 'shared'} deals"
            _print_gap_coverage(label, sound, SHORT_DEALS, runs)
            _print_gap_coverage(f"{label}, faults", faulty, SHORT_DEALS, runs)
    equals = _long_run(["random"] * 7, 3000, rules={"rounds": [3, 4]}, fresh_deals=True)
    _print_gap_coverage("seven equal agents", equals, (1, *SHORT_DEALS), runs)
    twins = _long_run(["expert", "expert:counting=false"], 4000)
    _print_gap_coverage("near twins", twins, SHORT_DEALS, runs)


def first(runs: int) -> None:
    """Print who leads leagues of 20 deals, with an entry that crashes often but is not withdrawn.

    Args:
        runs: A fifth of the number of leagues.
    """
    sound = _long_run([*FIELD, "greedy"], 500, fresh_deals=True)
    long_run = _with_faults(sound, {len(FIELD): 0.8})
    dice = np.random.default_rng(0)
    leaders = Counter[str]()
    for _ in range(5 * runs):
        leader = _short_run(long_run, 20, dice).ranking().order[0]
        leaders[long_run.schedule.names[leader]] += 1
    print("first in the leagues:", dict(leaders), flush=True)


def _print_figure_coverage(label: str, long_run: Games, runs: int) -> None:
    """Print how often each descriptive figure's interval holds the truth, in short runs."""
    dice = np.random.default_rng(0)
    true_rows = long_run.figures()
    for deals in (10, 100):
        held: dict[str, list[bool]] = {name: [] for name in DESCRIPTIVE_FIGURES}
        for _ in range(runs):
            rows = _short_run(long_run, deals, dice).figures()
            for row, true_row in zip(rows, true_rows, strict=True):
                for name in DESCRIPTIVE_FIGURES:
                    held[name].append(_holds(getattr(row, name), getattr(true_row, name).value))
        shares = ", ".join(f"{name} {np.mean(held[name]):.1%}" for name in held)
        print(f"{label}, {deals} deals: {shares}", flush=True)


def figures(runs: int) -> None:
    """Print how often the intervals of the figures that only describe a run hold the truth.

    Args:
        runs: The number of short runs in each case.
    """
    agents = ["expert", "ppo", "expert:lookahead=false", "greedy"]
    for players in (2, 4):
        for fresh in (False, True):
            sound = _long_run(agents, 1000, players=players, fresh_deals=fresh)
            label = f"{players} seats, {'fresh' if fresh else 'shared'} deals"
            _print_figure_coverage(label, sound, runs)
            _print_figure_coverage(f"{label}, faults", _with_faults(sound, FAULT_RATES), runs)


def _sequential_errors(gaps: np.ndarray, lucks: np.ndarray, true_gap: float, runs: int) -> str:
    """Say how often the default test errs on real `[deal]` gaps, shifted to a known mean."""
    dice = np.random.default_rng(0)
    shifted_gaps = (gaps - gaps.mean() + true_gap).tolist()
    centred_lucks = (lucks - lucks.mean()).tolist()
    right_finding = Finding.AHEAD if true_gap > 0 else Finding.LEVEL
    were_wrong = []
    lengths = []
    for _ in range(runs):
        test = SequentialTest(SMALLEST_GAP, alpha=0.05, beta=0.05)
        for deal in dice.choice(len(gaps), 20_000):
            finding = test.add(shifted_gaps[deal], centred_lucks[deal])
            if finding is not Finding.UNCLEAR:
                break
        were_wrong.append(finding is not right_finding)
        lengths.append(test.deals)
    return f"at {true_gap}, {np.mean(were_wrong):.1%} wrong after {np.mean(lengths):.0f} deals"


def comparisons(runs: int) -> None:
    """Print how often `compare` errs, and how many more games fresh deals need.

    Args:
        runs: Half the number of real comparisons, and a quarter of the resampled ones.
    """
    short = Rules.preset("three-thirteen", rounds=[3, 4, 5], max_turns=5)
    verdicts = Counter(
        compare("random", "random", rules=short, seed=seed, workers=1)["verdict"]
        for seed in range(2 * runs)
    )
    print("between equal agents:", dict(verdicts), flush=True)
    for rival in ("ppo", "expert:counting=false", "greedy"):
        variances = {}
        for fresh in (False, True):
            outcomes = _long_run(["expert", rival], 2000, fresh_deals=fresh).outcomes
            played_gaps = first_agents_gaps(outcomes, 0, adjusted=False)
            adjusted_gaps = first_agents_gaps(outcomes, 0, adjusted=True)
            variances[fresh] = adjusted_gaps.var()
            errors = "; ".join(
                _sequential_errors(played_gaps, played_gaps - adjusted_gaps, true_gap, 4 * runs)
                for true_gap in (0, SMALLEST_GAP)
            )
            print(f"expert against {rival}, fresh={fresh}: {errors}", flush=True)
        print(f"  fresh deals need {variances[True] / variances[False]:.1f}x the games", flush=True)


def main() -> None:
    """Run the parts that the command line names, or all of them."""
    parts = {part.__name__: part for part in (gaps, first, figures, comparisons)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}")
    parser.add_argument("--runs", type=int, default=200, help="the short runs in each case")
    arguments = parser.parse_args()
    for name in arguments.parts:
        if name not in parts:
            parser.error(f"there is no part called {name}")
    for name in arguments.parts or parts:
        parts[name](arguments.runs)


if __name__ == "__main__":
    main()
