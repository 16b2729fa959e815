"""How often intervals cover the truth, how often `compare` errs, and what shared deals save."""

import itertools
import sys
from collections import Counter

import numpy as np

from fivecrowns_env import Rules
from fivecrowns_env.agents import make_agent
from fivecrowns_env.eval import compare, run_tournament
from fivecrowns_env.eval.runner.compiled_match import play_compiled
from fivecrowns_env.eval.stats.sequential import SequentialTest
from fivecrowns_env.eval.stats.statistics import Statistics
from fivecrowns_env.eval.storage.outcomes import fault_cost, margins, win_shares

RUNS = 400
SHORT = Rules.preset("three-thirteen", rounds=[3, 4, 5], max_turns=5)


def coverage(players: int, deals: int) -> dict[str, float]:
    """Copies of `random` are equal but play differently, so the true figures are known."""
    covered, marked = Counter(), 0
    for seed in range(RUNS):
        settings = {"players": players, "deals": deals, "seed": seed, "workers": 1}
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


def sequential_errors(by_deal: np.ndarray, truth: float) -> str:
    """Run the default test on real deals' margins, resampled and shifted to a known mean."""
    random, wrong, lengths = np.random.default_rng(0), 0, []
    for _ in range(2 * RUNS):
        test, draws = SequentialTest(3, 0.05, 0.05), random.choice(by_deal - by_deal.mean(), 20_000)
        wrong += next(
            v for v in map(test.add, (draws + truth).tolist()) if v is not None
        ) != np.sign(truth)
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
    runs = (compare("random", "random", rules=SHORT, seed=seed, workers=1) for seed in range(RUNS))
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


if __name__ == "__main__":
    for part in (intervals, ratings, comparisons):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
