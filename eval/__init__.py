"""Tournaments and comparisons."""

if __name__ != "fivecrowns_env.eval":
    raise ImportError("import this package as fivecrowns_env.eval")

from fivecrowns_env.eval.comparison import compare
from fivecrowns_env.eval.tournament import run_tournament

__all__ = ["compare", "run_tournament"]
