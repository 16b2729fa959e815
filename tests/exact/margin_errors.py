"""How far a tournament's margins lie from the true ones."""

import functools
from typing import NamedTuple

from small_games import tree_of

from fivecrowns_env.eval import run_tournament
from fivecrowns_env.eval.exploiting.strategies import strategy_for
from fivecrowns_env.exact.response import expected_margin

ERRORS_IN_INTERVAL = 2 * 1.96


class Measure(NamedTuple):
    """A tournament's figure, with its standard error, beside the true value."""

    truth: float
    found: float
    error: float

    @property
    def errors_off(self):
        """The distance from the truth, in standard errors."""
        return (self.found - self.truth) / self.error


@functools.cache
def _strategy(spec, rules):
    return strategy_for(spec, tree_of(rules))


def _measure(truth, row, key):
    low, high = row[f"{key}_ci"]
    return Measure(truth, row[key], (high - low) / ERRORS_IN_INTERVAL)


def measure_margins(rules, agent, rival, deals, seed):
    """Play a tournament of two, and set each of the first agent's margins beside the truth."""
    own, rivals = _strategy(agent, rules), _strategy(rival, rules)
    by_seat = [expected_margin(own, rivals), -expected_margin(rivals, own)]
    results = run_tournament(
        agents=[agent, rival], rules=rules.to_dict(), deals=deals, seed=seed, workers=1, luck=True
    )
    row = next(row for row in results["agents"] if row["spec"] == agent)
    return {
        "adjusted": _measure(sum(by_seat) / 2, row, "adjusted_margin"),
        "as played": _measure(sum(by_seat) / 2, row, "margin"),
        "in seat 0": _measure(by_seat[0], row["seats"][0], "margin"),
        "in seat 1": _measure(by_seat[1], row["seats"][1], "margin"),
    }
