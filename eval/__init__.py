"""Tournaments, and all that is built on them."""

if __name__ != "fivecrowns_env.eval":
    raise ImportError("import this package as fivecrowns_env.eval")

from typing import TYPE_CHECKING

from fivecrowns_env._util.lazy import lazy_names

if TYPE_CHECKING:
    from fivecrowns_env.agents.coach.advice import advise
    from fivecrowns_env.agents.coach.review import review
    from fivecrowns_env.agents.critic import luck
    from fivecrowns_env.eval.benchmark import run_benchmark
    from fivecrowns_env.eval.comparison import compare
    from fivecrowns_env.eval.exporting import export
    from fivecrowns_env.eval.league.run import run_league
    from fivecrowns_env.eval.stored import stored_games
    from fivecrowns_env.eval.tournament import run_tournament
    from fivecrowns_env.eval.tuning.run import tune

__all__ = [
    "advise",
    "compare",
    "export",
    "luck",
    "review",
    "run_benchmark",
    "run_league",
    "run_tournament",
    "stored_games",
    "tune",
]
__getattr__ = lazy_names(
    __name__,
    {
        "advise": "..agents.coach.advice",
        "review": "..agents.coach.review",
        "compare": ".comparison",
        "export": ".exporting",
        "luck": "..agents.critic",
        "run_benchmark": ".benchmark",
        "run_league": ".league.run",
        "run_tournament": ".tournament",
        "stored_games": ".stored",
        "tune": ".tuning.run",
    },
)
