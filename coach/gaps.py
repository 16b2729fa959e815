"""The gap between two moves, as parts that add up in the very figures that are shown."""

from dataclasses import dataclass

import numpy as np

from fivecrowns_env.coach.rating import Forecast, Parts, Rating

_DECIDERS = {
    "own": "The gap comes mainly from the points that {whom} would be left with.",
    "rivals": "The gap comes mainly from the points that the others would be left with.",
    "opinion": "The gap rests mainly on the opinion of master, the built-in bot.",
}


@dataclass(frozen=True)
class Gap:
    """How far one move lies behind a better one. Points are rounded to tenths.

    Attributes:
        points: The whole gap, which is the sum of the three parts.
        own: How many more points the worse move leaves the mover with.
        rivals: How many fewer points the worse move leaves the others with.
        opinion: How much worse `master` thinks it, for as much as that still weighs.
        decided_by: The name of the largest part.
        better: The fields of the better move's `Forecast`, or None unless both moves have one.
        worse: The same for the worse move. The two differ by `own` and by `rivals`.
    """

    points: float
    own: float
    rivals: float
    opinion: float
    decided_by: str
    better: dict[str, float | None] | None
    worse: dict[str, float | None] | None

    def decider(self, whom: str) -> str:
        """Say which part decides the gap, where `whom` names the mover."""
        return _DECIDERS[self.decided_by].format(whom=whom)


def _in_tenths(parts: np.ndarray, total: float) -> np.ndarray:
    """Round each part to whole tenths, so that they add up to the rounded total."""
    tenths = np.floor(10 * parts + 1e-9)
    missing = round(10 * round(total, 1) - tenths.sum())
    largest_remainders = np.argsort(tenths - 10 * parts, kind="stable")
    tenths[largest_remainders[:missing]] += 1
    return tenths.astype(int)


def _pair(first: float, second: float, difference: float) -> tuple[float, float]:
    """Round two figures so that the second exceeds the first by exactly `difference`."""
    lower = max(0.0, round(min(first, second), 1))  # noise can take a playout's points below 0
    higher = round(lower + abs(difference), 1)
    return (lower, higher) if difference >= 0 else (higher, lower)


def gap_between(better: Rating, worse: Rating) -> Gap:
    """Compare two moves that were rated together."""
    points = better.value - worse.value
    tenths = _in_tenths(np.subtract(better.parts, worse.parts), points)
    own, rivals, opinion = (tenths / 10).tolist()
    decided_by = Parts._fields[tenths.argmax()]
    if better.forecast is None or worse.forecast is None:
        return Gap(round(points, 1), own, rivals, opinion, decided_by, None, None)

    better_own, worse_own = _pair(better.forecast.own, worse.forecast.own, own)
    better_rivals = worse_rivals = None
    if better.forecast.rivals is not None and worse.forecast.rivals is not None:
        worse_rivals, better_rivals = _pair(worse.forecast.rivals, better.forecast.rivals, rivals)
    shown_better = Forecast(better_own, better_rivals, better.forecast.out_first)._asdict()
    shown_worse = Forecast(worse_own, worse_rivals, worse.forecast.out_first)._asdict()
    return Gap(round(points, 1), own, rivals, opinion, decided_by, shown_better, shown_worse)
