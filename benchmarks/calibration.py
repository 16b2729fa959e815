"""How often intervals cover the truth, how often `compare` errs, and what removing luck saves."""

import itertools
import sys
from collections import Counter

import numpy as np
from fivecrowns_env.eval.runner.compiled_match import play_compiled

from fivecrowns_env import Rules
from fivecrowns_env.agents import make_agent
from fivecrowns_env.eval import compare, run_tournament
from fivecrowns_env.eval.play.dispatch import play_deals
from fivecrowns_env.eval.play.watcher import Watcher
from fivecrowns_env.eval.runs.outcomes import fault_cost, margins, win_shares, with_luck
from fivecrowns_env.eval.runs.settings import tournament_settings
from fivecrowns_env.eval.stats.sequential import SequentialTest
from fivecrowns_env.eval.stats.statistics import Statistics

RUNS = 400
SHORT = Rules.preset("three-thirteen", rounds=[3, 4, 5], max_turns=5)


def coverage(players: int, deals: int) -> dict[str, float]:
    """Copies of `random` are equal but play differently, so the true figures are known."""
    covered, marked = Counter(), 0
    for seed in range(RUNS):
        settings = {"players": players, "deals": deals, "seed": seed, "workers": 1, "luck": False}
        agents = run_tournament(agents=["random"], rules=SHORT, **settings)["agents"]
        marked += sum(bool(agent["clear_of_next"]) for agent in agents) / (players - 1)
        row = next(agent for agent in agents if agent["name"] == "random")
        for key, truth in (("win_rate", 1 / players), ("margin", 0), ("rating", 0)):
            covered[key] += row[f"{key}_ci"][0] <= truth <= row[f"{key}_ci"][1]
    return {key: count / RUNS for key, count in covered.items()} | {"told apart": marked / RUNS}


def rating_coverage(specs: list[str], rules: Rules, pool: int) -> None:
    """Tournaments drawn from one long run's deals, so that its ratings are exactly the truth."""
    agents, random = [make_agent(spec) for spec in specs], np.random.default_rng(0)
    tables = [
        play_compiled([agents[each] for each in pair], pair, rules, 1, range(pool))[0]
        for pair in itertools.combinations(range(len(specs)), 2)
    ]
    games = np.concatenate(tables, axis=1)

    def standings(outcomes: np.ndarray) -> dict[str, dict]:
        figures = Statistics(
            lambda: [outcomes], len(specs), by_rating=False, fault_cost=fault_cost(rules)
        )
        return {specs[each]: figures.standing(rank, []) for rank, each in enumerate(figures.order)}

    truth = standings(games)
    print(
        *(f"{name} {row['rating']:.0f} (wins {row['win_rate']:.3%})" for name, row in truth.items())
    )
    for deals in (100, 400, 1600):
        runs = [standings(games[random.integers(pool, size=deals)]) for _ in range(RUNS)]
        for name, true in truth.items():
            rows = [run[name] for run in runs]
            low, high = np.array([row["rating_ci"] for row in rows]).T
            bounds = np.array([row["rating_bound"] for row in rows])
            low[bounds == "upper"], high[bounds == "lower"] = -np.inf, np.inf
            covered = np.mean((low <= true["rating"]) & (true["rating"] <= high))
            print(
                f"  {deals:4} deals, {name}: median ±{np.median(high - low) / 2:.1f}, "
                f"covers {covered:.1%}, a bound in {np.isinf(high - low).mean():.0%}",
                flush=True,
            )


def first_agents_games(specs: list[str], deals: int) -> tuple[np.ndarray, np.ndarray]:
    """Its margins and wins, by deal and rotation."""
    agents = [make_agent(spec) for spec in specs]
    outcomes, _ = play_compiled(agents, range(len(specs)), Rules(), 1, range(deals))
    mine = outcomes["entrant"] == 0
    return margins(outcomes)[mine].reshape(deals, -1), win_shares(outcomes)[mine].reshape(deals, -1)


def sequential_errors(by_deal: np.ndarray, truth: float, lucks: np.ndarray | None = None) -> str:
    """Run the default test on real deals' margins, resampled and shifted to a known mean."""
    random, wrong, lengths = np.random.default_rng(0), 0, []
    lucks = np.zeros_like(by_deal) if lucks is None else lucks - lucks.mean()
    deals = list(zip((by_deal - by_deal.mean() + truth).tolist(), lucks.tolist(), strict=True))
    for _ in range(2 * RUNS):
        test, picks = SequentialTest(3, 0.05, 0.05), random.choice(len(deals), 20_000)
        verdicts = (test.add(*deals[pick]) for pick in picks)
        wrong += next(each for each in verdicts if each is not None) != np.sign(truth)
        lengths.append(test.margins.count)
    return f"margin {truth}: {wrong / len(lengths):.1%} wrong, after {np.mean(lengths):.0f} deals"


def ratings() -> None:
    field = ["expert", "expert:lookahead=false", "greedy", "random"]
    # `random` all but never wins a whole game, and wins a short one now and then.
    for rounds in (Rules().rounds, (3, 4, 5, 6)):
        print("ratings, rounds", rounds)
        rating_coverage(field, Rules.preset(rounds=rounds), 2000)


def intervals() -> None:
    for players, deals in ((2, 100), (4, 100), (7, 50)):
        print(f"coverage, {players} players, {deals} deals:", coverage(players, deals), flush=True)


def comparisons() -> None:
    runs = (
        compare("random", "random", rules=SHORT, seed=seed, luck=False, workers=1)
        for seed in range(RUNS)
    )
    print("compare, between equal agents:", Counter(run["verdict"] for run in runs), flush=True)
    for specs in (["expert", "greedy"], ["expert", "ppo"], ["expert", "expert:counting=false"]):
        games = first_agents_games(specs, 2000)
        factors = [each.var() / len(specs) / each.mean(axis=1).var() for each in games]
        print(
            *specs,
            "- unshared deals need {:.1f}x the games for margin, {:.1f}x for wins".format(*factors),
        )
        for truth in (0, 3):
            print("  ", sequential_errors(games[0].mean(axis=1), truth), flush=True)


def games_with_luck(specs: list[str], deals: int, **keys: object) -> np.ndarray:
    """Outcomes by deal, line-up and rotation."""
    settings = tournament_settings(agents=specs, deals=deals, seed=1, workers=1, **keys)
    tables: list[list[np.ndarray]] = [[] for _ in settings.lineups()]
    for played in play_deals(settings, lambda _: range(deals), Watcher()):
        tables[played.lineup].append(with_luck(played.outcomes, played.luck))
    return np.stack([np.concatenate(each) for each in tables], axis=1)


def adjusted_coverage(games: np.ndarray, sizes: tuple[int, ...], *, fresh: bool) -> None:
    """Tournaments drawn from one long run, whose own figures are then exactly the truth."""
    pool, tables = games.shape[:2]
    lineups, random = np.sort(games["entrant"][0, :, 0]).tolist(), np.random.default_rng(0)
    options = {"by_rating": False, "fault_cost": 0, "fresh_lineups": lineups if fresh else None}

    def standings(outcomes: np.ndarray) -> list[dict]:
        by_deal = outcomes.reshape(len(outcomes), -1)
        figures = Statistics(lambda: [by_deal], lineups[-1][-1] + 1, **options)
        return [figures.standing(rank, []) for rank in np.argsort(figures.order).tolist()]

    truth = standings(games)
    print("  luck {luck:.2f} [{luck_ci[0]:.2f}, {luck_ci[1]:.2f}]".format(**truth[0]))
    for deals in sizes:
        picks = random.integers(pool, size=(RUNS, deals, tables if fresh else 1))
        runs = [standings(games[pick, np.arange(tables)]) for pick in picks]
        for key in ("adjusted_margin", "margin", "adjusted_win_rate", "win_rate", "rating"):
            ends = np.array([[row[f"{key}_ci"] for row in run] for run in runs])
            low, high, true = ends[..., 0], ends[..., 1], np.array([row[key] for row in truth])
            covered = np.mean((low <= true) & (true <= high), axis=0)
            print(
                f"  {deals:3} deals, {key}: median ±{np.median(high - low) / 2:.3f}, "
                f"covers {covered.mean():.1%}, and {covered.min():.1%} for the worst agent",
                flush=True,
            )


def luck() -> None:
    pairs = [("ppo", False), ("ppo", True), ("expert:counting=false", False), ("greedy", False)]
    for rival, fresh in pairs:
        print("expert against", rival, "on fresh deals" if fresh else "on shared deals")
        games = games_with_luck(["expert", rival], 1000, fresh_deals=fresh)
        adjusted_coverage(games, (10, 100), fresh=fresh)
        mine = games["entrant"] == 0
        margin, lucks = (
            each[mine].reshape(len(games), -1).mean(axis=1)
            for each in (margins(games), games["luck"]["margin"])
        )
        print(f"  with its luck, it needs {margin.var() / (margin - lucks).var():.1f}x the games")
        for truth in (0, 3):
            print("  compare,", sequential_errors(margin, truth, lucks), flush=True)
    print("35 line-ups of four seats, on fresh deals")
    field = ["expert", "ppo", "expert:lookahead=false", *["greedy"] * 4]
    games = games_with_luck(field, 40, players=4, rules=SHORT, fresh_deals=True)
    adjusted_coverage(games, (1, 3), fresh=True)


if __name__ == "__main__":
    for part in (intervals, ratings, comparisons, luck):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
