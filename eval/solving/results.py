"""What `solve` finds. Each field is a key of what `--json` prints."""

import math
from dataclasses import dataclass

from fivecrowns_env.agents.networks.solved_file import Measurement
from fivecrowns_env.eval.report.formatting import rules_text
from fivecrowns_env.eval.stats.json_form import JsonResult
from fivecrowns_env.rules import Rules

_FEWEST_DECIMALS = 3


@dataclass(frozen=True)
class Solution(JsonResult):
    """All that `solve` prints.

    Attributes:
        version: The version of this format.
        answer: The finding, in a sentence.
        value: Seat 0's margin when the model plays both seats, in points. The margin at a perfect
            equilibrium is within twice the exploitability of it.
        exploitability: The mean over both seats of what a best response wins from the model.
        decisions: The number of positions in which a player has to choose.
        iterations: The solver's iterations that made the model.
        target: The exploitability that was asked for.
        rules: The rules that were solved.
        model: The path of the agent's file.
        seconds: The time that this command took.
    """

    version: int
    answer: str
    value: float
    exploitability: float
    decisions: int
    iterations: int
    target: float
    rules: Rules
    model: str
    seconds: float


def points_text(points: float, target: float) -> str:
    """Write a number of points, with enough decimals to show two digits of the target."""
    decimals = 1 - math.floor(math.log10(target))
    return f"{points:z.{max(decimals, _FEWEST_DECIMALS)}f}"


def answer_text(rules: Rules, measurement: Measurement, target: float) -> str:
    """Say in one sentence what a game is worth, and how exploitable its solution is."""
    return (
        f"The value of {rules_text(rules)} is {points_text(measurement.value, target)} points to "
        f"the first player, and a best response wins "
        f"{points_text(measurement.exploitability, target)} points a game from the solved agent."
    )
