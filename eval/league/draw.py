"""Draw line-ups so that everyone plays, and meets everyone else, about equally often."""

import itertools
import math
from collections.abc import Collection, Iterable

import numpy as np

from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.runs.schedule import MAX_LINEUPS, Lineup

DEFAULT_LINEUPS = 24  # for each entry, at three seats or more


def further_lineups(
    entrants: int,
    players: int,
    budget: int | None,
    drawn: Iterable[Lineup],
    new: Collection[int],
    seed: int,
) -> list[Lineup]:
    """What to add to those `drawn`, so that each `new` entrant has `budget` line-ups.

    Any other gets more only if it has lost over half of its own, as its opponents left.
    """
    possible, known = math.comb(entrants - 1, players - 1), set(drawn)
    budget = min(budget or (possible if players == 2 else DEFAULT_LINEUPS), possible)
    if budget * entrants > MAX_LINEUPS * players:
        raise FiveCrownsError(
            f"{entrants} entries with {budget:,} line-ups each make over {MAX_LINEUPS:,} line-ups"
        )
    meetings = np.zeros((entrants, entrants), int)  # the diagonal counts each one's line-ups
    for lineup in known:
        meetings[np.ix_(lineup, lineup)] += 1
    played = meetings.diagonal()
    short = [each for each in range(entrants) if each in new or played[each] < budget / 2]
    if budget == possible:
        every = itertools.combinations(range(entrants), players)
        return [each for each in every if each not in known and not {*each}.isdisjoint(short)]
    added, dice, refused = [], np.random.default_rng([seed, len(known)]), 0
    dice.shuffle(short)
    while short := [each for each in short if played[each] < budget]:
        members = [min(short, key=played.__getitem__)]
        while len(members) < players:
            # Those who have met least, then those who have played least. After a line-up that
            # was drawn before, the dice get more say.
            cost = meetings[members].sum(axis=0) + 0.9 * (played - played.min()) / (
                np.ptp(played) or 1
            )
            cost += dice.random(entrants) * (0.01 + refused)
            cost[members] = np.inf
            members.append(int(cost.argmin()))
        lineup = tuple(sorted(members))
        refused = refused + 1 if lineup in known else 0
        if not refused:
            known.add(lineup)
            added.append(lineup)
            meetings[np.ix_(lineup, lineup)] += 1
    return added
