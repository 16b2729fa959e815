"""Tournaments and comparisons."""

if __name__ != "fivecrowns_env.eval":
    raise ImportError("import this package as fivecrowns_env.eval")

from typing import TYPE_CHECKING

from fivecrowns_env._util.lazy import lazy_names

if TYPE_CHECKING:
    from fivecrowns_env.agents.critic import luck
    from fivecrowns_env.eval.comparison import compare
    from fivecrowns_env.eval.league.run import run_league
    from fivecrowns_env.eval.tournament import run_tournament

__all__ = ["compare", "luck", "run_league", "run_tournament"]
__getattr__ = lazy_names(
    __name__,
    {
        "compare": ".comparison",
        "luck": "..agents.critic",
        "run_league": ".league.run",
        "run_tournament": ".tournament",
    },
)
